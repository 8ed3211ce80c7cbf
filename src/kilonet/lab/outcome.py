"""What an experiment finds."""

from dataclasses import dataclass
from math import isfinite
from statistics import median
from typing import Any

from kilonet.report.plots import Plot

REFERENCE_NOTE = (
    "Reference: this experiment repeats a worked example that is older than kilonet, and this "
    "column quotes its result. The example ran once, with its own code and data, and some of its "
    "settings are not known. So the reference is only a rough check. It can lie outside the range."
)


@dataclass(frozen=True)
class Row:
    label: str
    values: tuple[float, ...]  # one for each seed, or just one where chance plays no part
    reference: str = ""  # what the worked example printed, from its one seed
    tally: bool = False  # the values are 1 or 0, and the seeds with 1 are counted

    @property
    def finite(self) -> list[float]:
        """A run that diverged has NaN."""
        return [float(value) for value in self.values if isfinite(value)]

    @property
    def result(self) -> str:
        if self.tally:
            return f"{sum(self.values):.0f} of {len(self.values)} seeds"
        return _number(median(self.finite)) if self.finite else "NaN"

    @property
    def spread(self) -> str:
        finite = self.finite
        varies = len(set(map(_number, finite))) > 1 and not self.tally
        parts = [f"{_number(min(finite))} to {_number(max(finite))}"] if varies else []
        if len(finite) < len(self.values) > 1:
            parts.append(f"{len(self.values) - len(finite)} diverged")
        return "; ".join(parts)

    def document(self) -> dict[str, Any]:
        return {
            "median": median(self.finite) if self.finite else None,
            "values": [float(value) if isfinite(value) else None for value in self.values],
            "reference": self.reference or None,
        }


@dataclass(frozen=True)
class ResultTable:
    name: str  # its key in the JSON
    title: str
    rows: tuple[Row, ...]
    note: str = ""

    @property
    def has_reference(self) -> bool:
        return any(row.reference for row in self.rows)

    @property
    def cells(self) -> list[list[str]]:
        """The headings, then the rows, without any column that is empty."""
        lines = [[row.label, row.result, row.spread, row.reference] for row in self.rows]
        medians = any(len(row.values) > 1 and not row.tally for row in self.rows)
        headings = ["", "median" if medians else "result", "range", "reference"]
        used = [index for index in range(len(headings)) if any(line[index] for line in lines)]
        return [[line[index] for index in used] for line in (headings, *lines)]


@dataclass(frozen=True)
class Outcome:
    tables: tuple[ResultTable, ...]
    plots: tuple[Plot, ...]

    @property
    def first_with_reference(self) -> ResultTable | None:
        """The table under which REFERENCE_NOTE stands."""
        return next((table for table in self.tables if table.has_reference), None)


def fixed(label: str, value: float, reference: str = "") -> Row:
    """A figure that is the same on every run."""
    return Row(label, (float(value),), reference)


def _number(value: float) -> str:
    if value and not 1e-4 <= abs(value) < 1e7:
        return f"{value:.1e}".replace("e-0", "e-")
    if abs(value) < 1:
        return f"{round(value, 4):g}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
