"""Whether a target is a class or a quantity, and whether it can be learnt at all."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kilonet.data.examples.class_codes import holds_codes
from kilonet.data.table import Column
from kilonet.data.table.labels import read_labels
from kilonet.data.table.limits import MAX_CLASSES
from kilonet.data.table.names import listed
from kilonet.data.table.runs import run_starts
from kilonet.errors import InputError
from kilonet.graph import Task

FEW_VALUES = 20  # whole numbers up to so many distinct ones are classes
ROWS_OF_A_CODE = 4  # on average, at least
MOST_SPELLINGS = 10  # of one class, on average; a column with more is not worth merging
FEW_CLASSES = 10  # so few are not taken for ids, even if most have only one row
_CHOOSE_ANOTHER = "Give --target the column that holds the class or the quantity to predict."


@dataclass(frozen=True)
class ChosenTask:
    task: Task
    classes: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def choose_goal(
    targets: list[Column], inputs: list[Column], usable: NDArray[np.bool_], asked: str | None
) -> ChosenTask:
    """`usable` marks the rows whose inputs are all good."""
    if asked not in (None, "classify", "regress", "anomaly", "detect"):
        raise InputError(
            f"{asked!r} is not a task. Give --task classify, regress, anomaly or detect."
        )
    if asked == "anomaly":
        if len(targets) > 1:
            raise InputError("An anomaly model takes one --target at most.")
        found = (
            _classification(targets[0], usable, (), fewest=1) if targets else ChosenTask("anomaly")
        )
        return replace(found, task="anomaly")
    for column in targets:
        _check_target(column, usable, asked)
    if asked == "detect":
        if len(targets) > 1:
            raise InputError("A detector has one column of labels. Give one --target.")
        return replace(_classification(targets[0], usable, (), fewest=1), task="detect")
    if len(targets) > 1 and asked == "classify":
        raise InputError("A classifier has one target. Give one --target, or --task regress.")
    first = targets[0]
    if len(targets) > 1 or asked == "regress":
        return _regression(targets, usable, ())
    if asked == "classify" or first.kind == "text":
        return _classification(first, usable, ())
    values = _values(first)
    if len(values) <= FEW_VALUES and not (values % 1).any():
        why = f"{first.name!r} holds {len(values)} distinct whole numbers, so they are classes"
        return _classification(first, usable, (f"{why}; --task regress predicts a quantity.",))
    could_be_classes = len(values) <= MAX_CLASSES and ROWS_OF_A_CODE * len(values) <= usable.sum()
    if could_be_classes and not (values % 1).any() and holds_codes(first, inputs, usable):
        why = f"{first.name!r} holds {len(values)} codes, so they are classes"
        return _classification(first, usable, (f"{why}; --task regress predicts a quantity.",))
    why = f"{first.name!r} holds {len(values)} distinct numbers, so it is a quantity"
    notes = (f"{why}; --task classify makes them classes.",) if could_be_classes else ()
    return _regression(targets, usable, notes)


def _values(column: Column) -> NDArray[np.float64]:
    return np.unique(column.numbers[np.isfinite(column.numbers)])


def _check_target(column: Column, usable: NDArray[np.bool_], asked: str | None) -> None:
    if column.kind == "empty":
        raise InputError(f"The target {column.name!r} is empty in every row. {_CHOOSE_ANOTHER}")
    if column.kind not in ("clock", "counter") or asked is not None:
        return
    distinct = column.text.n_unique()
    # Classes that come in turn count up too, but each of them comes again and again.
    in_turn = column.kind == "counter" and distinct <= min(
        MAX_CLASSES, len(usable) / ROWS_OF_A_CODE
    )
    if not in_turn and (distinct > FEW_VALUES or 2 * distinct > len(usable)):
        what = "a clock" if column.kind == "clock" else "an id or a row counter"
        raise InputError(
            f"The target {column.name!r} is {what}, with {distinct} different values. "
            f"{_CHOOSE_ANOTHER} If it is a quantity after all, add --task regress."
        )


def _regression(
    targets: list[Column], usable: NDArray[np.bool_], notes: tuple[str, ...]
) -> ChosenTask:
    for column in targets:
        values = column.numbers[usable & np.isfinite(column.numbers)]
        if column.kind == "text" or not len(values):
            remedy = "Train one model for each" if len(targets) > 1 else "Use --task classify"
            raise InputError(
                f"The target {column.name!r} does not hold numbers, so it is no quantity to "
                f"predict. {remedy}, or choose another --target."
            )
        if values.min() == values.max():
            raise InputError(
                f"The target {column.name!r} is {values[0]:g} in every usable row, so there is "
                "nothing to learn. Log a range of values, or choose another --target."
            )
    return ChosenTask("regress", (), notes)


def _classification(
    column: Column, usable: NDArray[np.bool_], notes: tuple[str, ...], fewest: int = 2
) -> ChosenTask:
    name = column.name
    distinct = column.text.drop_nulls().n_unique()
    if distinct <= MOST_SPELLINGS * MAX_CLASSES:
        labels = read_labels(column)
        distinct = len(labels.classes)
    rows = len(column.text) - column.text.null_count()
    if distinct > MAX_CLASSES or (distinct > FEW_CLASSES and 2 * distinct > rows):
        limit = f" (the limit is {MAX_CLASSES})" if distinct > MAX_CLASSES else ""
        raise InputError(
            f"The target {name!r} has {distinct} different values in {rows} rows: too many for "
            f"classes{limit}. Is it an id? {_CHOOSE_ANOTHER}"
        )
    starts = run_starts(labels.index)  # a long sound has few, and many rows
    present = np.isin(range(distinct), labels.index[starts][np.logical_or.reduceat(usable, starts)])
    classes = tuple(label for label, kept in zip(labels.classes, present, strict=True) if kept)
    if lost := [label for label in labels.classes if label not in classes]:
        notes += (
            f"Every row of {listed(lost)} has a bad reading, so the model has no such class.",
        )
    if len(classes) < fewest:
        held = f"only one class, {classes[0]!r}," if classes else "no class"
        raise InputError(
            f"The target {name!r} holds {held} in its usable rows. "
            "Log at least two classes, or choose another --target."
        )
    merges = tuple(f"The spellings {listed(group)} are one class." for group in labels.merged)
    return ChosenTask("classify", classes, notes + merges)
