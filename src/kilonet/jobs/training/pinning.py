"""Stop a run that cannot keep the interface that its config file pins."""

from dataclasses import replace
from itertools import zip_longest

from kilonet.data.prepare import Prepared
from kilonet.errors import InputError
from kilonet.graph.c_names import constant_names
from kilonet.graph.dataset_spec import ColumnSpec, DatasetSpec, Sampled
from kilonet.jobs.dataset_changes import dataset_changes
from kilonet.options import Interface

_OF_THE_DATA = ("units", "fills", "rate", "clock_step")
_REMEDY = (
    "Nothing was written. Mend the logs or the options; or, if the firmware may change, delete "
    "the file's [interface] and use --save-config."
)


def check_planned(pinned: Interface, prepared: Prepared) -> None:
    """Before training, all that the logs settle."""
    schema, window = prepared.schema, prepared.signals and prepared.signals.window
    answers = {"regress": schema.targets, "anomaly": ()}.get(schema.task, schema.classes)
    silent = () if prepared.events else prepared.preparation.background
    planned = replace(
        pinned,
        task=schema.task,
        inputs=schema.inputs,
        answers=answers or pinned.answers,
        window=(window.length, window.hop) if window else (),
        image=schema.image.sides if schema.image else (),
        history=bool(prepared.history),
        background=tuple(schema.classes[at] for at in silent),
    )
    check_pinned(pinned, planned)
    if changes := dataset_changes(_dataset_of(pinned), prepared.preparation.dataset(schema)):
        raise InputError(f"The config pins other readings. {' '.join(changes)} {_REMEDY}")


def _dataset_of(pinned: Interface) -> DatasetSpec:
    names = (*pinned.inputs, *(pinned.answers if pinned.task == "regress" else ()))
    columns = tuple(
        ColumnSpec(name, unit, float(fill) if fill else None)
        for name, unit, fill in zip_longest(names, pinned.units, pinned.fills, fillvalue="")
    )
    inputs, targets = columns[: len(pinned.inputs)], columns[len(pinned.inputs) :]
    timing = Sampled(step=pinned.clock_step or None)
    return DatasetSpec(inputs, targets, rate=pinned.rate or None, timing=timing)


def check_pinned(pinned: Interface, found: Interface) -> None:
    """A model may gain functions, and a name may be spelt anew if its constant stays."""
    for key, wanted in vars(pinned).items():
        now = getattr(found, key)
        if key in _OF_THE_DATA:
            continue
        if key in ("inputs", "answers", "background"):
            is_kept = constant_names(wanted) == constant_names(now)
        else:
            is_kept = wanted == now or (
                key.endswith(("scales", "strangeness", "adapts", "image", "output_type"))
                and not wanted
            )
        if not is_kept:
            raise InputError(
                f"The config pins the {key.replace('_', ' ')} as {_shown(wanted)}, and this run "
                f"would give {_shown(now)}. {_REMEDY}"
            )


def _shown(value: object) -> str:
    return ", ".join(map(repr, value)) or "none" if isinstance(value, tuple) else str(value)
