"""What firmware that was written for one model would get wrong in the readings of another."""

from collections.abc import Iterator

from kilonet.data.table.names import listed, matches
from kilonet.data.table.rates import differ, tolerance
from kilonet.data.table.units import same_unit
from kilonet.graph.dataset_spec import ColumnSpec, DatasetSpec


def dataset_changes(before: DatasetSpec, after: DatasetSpec) -> list[str]:
    """What `before` leaves open is no change."""
    inputs, targets = _pairs(before.inputs, after.inputs), _pairs(before.targets, after.targets)
    units = (
        f"{new.name!r} was in {old.unit} and is now in {new.unit}."
        for old, new in (*inputs, *targets)
        if not same_unit(old.unit, new.unit)
    )
    return [*units, *_fill_changes(inputs), *_rate_changes(before, after)]


def _pairs(
    before: tuple[ColumnSpec, ...], after: tuple[ColumnSpec, ...]
) -> list[tuple[ColumnSpec, ColumnSpec]]:
    names = [each.name for each in after]
    return [(old, after[at]) for old in before for at in matches(old.name, names)[:1]]


def _fill_changes(inputs: list[tuple[ColumnSpec, ColumnSpec]]) -> Iterator[str]:
    names: dict[tuple[float, float | None], list[str]] = {}
    for old, new in inputs:
        if old.fill is not None and old.fill != new.fill:
            names.setdefault((old.fill, new.fill), []).append(new.name)
    for (was, now), changed in names.items():
        value = "has no value now" if now is None else f"is now {now:.7g}"
        yield f"An absent reading of {listed(changed)} was {was:.7g}, and {value}."


def _rate_changes(before: DatasetSpec, after: DatasetSpec) -> Iterator[str]:
    share = max(tolerance(before), tolerance(after))
    old, new = before.timing.step, after.timing.step
    if before.rate and after.rate:
        if differ(before.rate, after.rate, share):
            yield f"The sample rate was {before.rate:g} Hz, and is now {after.rate:g} Hz."
    elif before.rate:
        yield (
            f"The sample rate was {before.rate:g} Hz, and is no longer known, so the header has no "
            "macro for it. --rate gives one."
        )
    elif old and new and differ(old, new, share):
        yield f"The logs' clock stepped by {old:g} a sample, and now steps by {new:g}."
