"""Give a finished model what it needs to learn on the device."""

from dataclasses import replace

from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.adaptation.kind import Adaptation
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.inputs import Readings


def with_adaptation(
    model: Model,
    x: Readings | None = None,
    y: Floats | Integers | None = None,
    earlier: Adaptation | None = None,
) -> Model:
    """`x` and `y` are examples like those of training. `earlier` is the other precision's."""
    kinds = [kind for kind in Adaptation.kinds.values() if model.task in kind.tasks]
    if not kinds or model.in_arena:
        raise InputError(
            "--adapt serves models of rows, windows and sound. This one cannot learn on the "
            "device, so leave --adapt out."
        )
    return replace(model, adaptation=kinds[0].prepare(model, x, y, earlier))
