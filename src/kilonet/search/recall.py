"""Move a classifier's decision until a class is caught often enough on unseen rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.schema import Schema
from kilonet.data.table.labels import label_key
from kilonet.data.table.names import listed
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Integers
from kilonet.graph.events import for_each_class
from kilonet.results.record import RecallTarget

ROUNDS = 50  # in which several classes settle their claims on the same rows
CLEARANCE = 0.01  # past the logit of the last row that must be caught
CURVE_POINTS = 40


def wanted_recall(typed: Mapping[str, float], schema: Schema, train: Examples) -> dict[str, float]:
    """By the classes' own names. Raises unless the rows can show each share."""
    if typed and schema.task != "classify":
        other = " For anomalies, give --false-alarms." if schema.task == "anomaly" else ""
        raise InputError(f"--recall is for a model of classes.{other}")
    known, wanted = {label_key(label): label for label in schema.classes}, {}
    for name, share in typed.items():
        if (label := known.get(label_key(name))) is None:
            raise InputError(
                f"--recall names no class: {name!r}. They are {listed(schema.classes)}."
            )
        own = train.take(train.y == schema.classes.index(label))
        if not own:
            raise InputError(f"--recall names {label!r}, of which the log has no example.")
        has, needs = int(own.independent_rows), ceil(round(share / (1 - share), 6))
        if has < needs:
            kind = "examples" if train.extent == 1 else "windows that do not overlap"
            raise InputError(
                f"To show a recall of {100 * share:g} %, training needs {needs:,} {kind} of "
                f"{label}, and it has {has:,}. Log {needs - has:,} more, or ask for "
                f"{has * 1000 // (has + 1) / 1000:g} at most."
            )
        wanted[label] = share
    return wanted


def recall_targets(
    wanted: Mapping[str, float], classes: Sequence[str], validation: tuple[Doubles, Examples] | None
) -> tuple[RecallTarget, ...]:
    """`validation` has the logits of some rows, from networks that did not train on them."""
    if not wanted:
        return ()
    if not validation:
        raise InputError("Nothing can be held out, so --recall has nothing to go by. Log more.")
    logits, unseen = for_each_class(validation[0]), validation[1]
    shares, y = {classes.index(label): share for label, share in wanted.items()}, unseen.y
    if missing := [classes[at] for at in shares if at not in y]:
        raise InputError(
            f"No example of {listed(missing)} can be held out, so --recall has nothing to go by. "
            "Log it in several separate takes."
        )
    shifts = np.zeros(len(classes))
    for _ in range(ROUNDS):
        before = shifts.copy()
        for at, share in shares.items():
            own = unseen.take(y == at)
            margins = np.sort(_margins(logits + shifts, at)[y == at])
            independent = own.independent_rows
            misses = int((safe_rank(1 - share, independent) - 1) * len(own) / independent)
            if (last := margins[misses]) <= 0:
                shifts[at] += CLEARANCE - last
        if (shifts == before).all():
            return tuple(_target(classes, at, s, shifts, logits, y) for at, s in shares.items())
    raise InputError(
        f"The model cannot tell {listed(wanted)} apart well enough to catch each so often. Ask for "
        "less, or for one class only."
    )


def safe_rank(chance: float, rows: float) -> int:
    """The k, from 1, for which a new row passes the k-th most extreme of n by this chance.

    That chance is k / (n + 1). It holds only on average, to within about the root of k, so k is
    lowered by that much.
    """
    expected = chance * (rows + 1)
    return int(max(round(expected - expected**0.5), 1))


def _margins(logits: Doubles, at: int) -> Doubles:
    return np.asarray(logits[:, at] - np.delete(logits, at, axis=1).max(axis=1))


def _target(
    classes: Sequence[str], at: int, share: float, shifts: Doubles, logits: Doubles, y: Integers
) -> RecallTarget:
    margins, is_own = _margins(logits + shifts, at), y == at

    def point(margins: Doubles) -> tuple[float, float]:
        false_alarms = np.mean(margins[~is_own] > 0) if (~is_own).any() else 0
        return round(float(false_alarms), 5), round(float(np.mean(margins[is_own] > 0)), 5)

    cuts = np.quantile(margins[is_own], [*np.geomspace(0.5, 1e-4, CURVE_POINTS), 0], method="lower")
    chosen, before = point(margins), point(_margins(logits, at))
    curve = sorted({chosen, *(point(margins - cut + CLEARANCE) for cut in cuts)})
    return RecallTarget(classes[at], share, round(float(shifts[at]), 4), before, chosen, curve)


def with_recall(model: Model, targets: Sequence[RecallTarget]) -> Model:
    """The shifts go into the last biases of a float model, so they cost nothing."""
    if not targets:
        return model
    shifts, last = np.zeros(len(model.classes)), model.layers[-1]
    for target in targets:
        shifts[model.classes.index(target.label)] = target.shift
    moved = last.plus(np.diff(shifts) if last.outputs == 1 else shifts)
    return replace(model, graph=model.graph.replacing(last, moved))
