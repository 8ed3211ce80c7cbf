"""What `inspect` finds in logs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Skipped:
    """A line that is not a row, or a row that cannot be used."""

    file: str
    line: int  # from 1, as an editor shows it
    reason: str


@dataclass(frozen=True)
class ColumnSurvey:
    name: str
    kind: str
    unit: str
    role: str | None  # with a target: input, target, group or left out
    min: float | None
    max: float | None
    mean: float | None
    missing: int  # rows without a value, damaged lines aside
    classes: dict[str, int] | None  # the rows of each label, where the column could be a class


@dataclass(frozen=True)
class Survey:
    """The fields of `inspect --json`."""

    files: tuple[str, ...]
    rows: int  # damaged lines aside
    usable_rows: int
    rate: float | None  # in hertz, of the median file
    rates: dict[str, float]  # of each file that states its rate, or has a clock with a unit
    task: str | None
    columns: tuple[ColumnSurvey, ...]
    skipped_lines: tuple[Skipped, ...]
    bad_rows: tuple[Skipped, ...]
    notes: tuple[str, ...]
    refusal: str | None  # why training would stop at this table
