"""The network as a textbook would write it: the yardstick for the tuned kernels.

It has no guard and no defence against the compiler, so its bits are not the model's.
"""

from dataclasses import dataclass, replace

import numpy as np

from kilonet.codegen.emitter import templates
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.op import Activation
from kilonet.graph.ops.dense import Dense
from kilonet.graph.ops.identity import Identity
from kilonet.graph.ops.offset import Offset
from kilonet.results.source import CSource


@dataclass(frozen=True, eq=False)
class Textbook:
    """A network that takes (x - offsets) * scales."""

    offsets: Floats
    scales: Floats
    layers: tuple[Dense, ...]
    activations: tuple[Activation, ...]  # after each layer
    added_last: tuple[float, ...]


def textbook_form(model: Model) -> Textbook:
    """Take the inputs' scales out of the first layer. As powers of two, they change no product."""
    spans = np.array([sensor.span for sensor in model.sensors])
    scales = np.exp2(np.clip(-np.round(np.log2(spans)), -126, 126)).astype(np.float32)
    first, *rest = model.as_float.find(Dense)
    first = replace(first, weights=first.weights / scales[:, None])
    offsets = np.array([sensor.middle for sensor in model.sensors], np.float32)
    activations = (*model.activations, Identity())
    added_last = tuple(value for each in model.find(Offset) for value in each.offsets)
    return Textbook(offsets, scales, (first, *rest), activations, added_last)


def plain_loops(model: Model, name: str) -> CSource:
    """NAME_forward and, for a classifier, NAME_classify."""
    context = {"model": model, "name": name, "network": textbook_form(model)}
    render = templates().get_template
    return CSource(
        name,
        render("templates/plain.c.j2").render(context),
        render("templates/plain.h.j2").render(context),
    )
