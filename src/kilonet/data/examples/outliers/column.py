"""Judge the readings that a gap cuts off from the bulk of one column.

The range starts as the densest half of the readings, and grows until it meets a gap. What lies
beyond is taken in if it is real, and the range grows on. Distances are in spans of the range.
"""

from dataclasses import dataclass

import numpy as np

from kilonet.data.examples.outliers.codes import is_usual_code
from kilonet.data.examples.outliers.evidence import Evidence, Mask
from kilonet.data.examples.ranges import column_ends
from kilonet.graph.sensor import Sensor

FEWEST_ROWS = 6  # fewer cannot show what is ordinary
APART = 0.5  # a smaller gap is only a thin tail
FAR = 1.5  # a lone reading or an unusual code that is nearer is taken to be real
DISTANT = 10  # from here on, taking a reading in would squeeze all the others
# How strongly far rows must agree with their answers, when near and when distant.
SOME_AGREEMENT, CLEAR_AGREEMENT = 0.3, 0.7
MANY_VALUES = 20  # a column with fewer may hold settings, which repeat by nature
MOST_CODES = 4  # at one end
# The most rows that an unusual code may fill, in a column of many values and in one of few.
CODE_SHARE, SETTING_SHARE = 0.25, 0.1
EDGE_SHARE = 0.1
STATE_SHARE = 0.05  # scattered readings in more rows than this are no glitches
LONE_WINDOWS = 3  # spikes in more windows than this may be part of the signal
GARBAGE = 100  # spans: lone samples this far out are no part of it, however often they come
SAMPLE_ROWS = 1000  # enough to see a gap, and quick to sort
ROWS_PER_TRIMMED = 200  # one row in so many is left off each end of that sample, as a thin tail
CODE_GAP = 10  # usual steps between values: a code that is nearer may be the last reading
NEIGHBOURS = 3  # of the finest steps between values: a reading so near is always beside another
COMMON_RATIO = 10  # a value that fills one in so many of the far rows is common among them
ROWS_TO_KNOW_RANGE = 20  # with fewer, a real reading may well lie far from the rest
# Glitches may fill one row in so many: of a long log, and at most of a short one.
ROWS_PER_GLITCH, FEWEST_ROWS_PER_GLITCH = 500, 12


@dataclass(frozen=True, eq=False)
class ColumnVerdict:
    broken: Mask
    rare: Mask  # far, and agreeing with their answers
    codes: list[float]


def suspect_columns(table: np.ndarray) -> list[int]:
    """Those with a gap, or with a usual code at an end. This spares sorting the others."""
    if len(table) < FEWEST_ROWS:
        return []
    ends = column_ends(table)
    sample = np.sort(table[:: 1 + len(table) // SAMPLE_ROWS], axis=0).astype(np.float64)
    trim = len(sample) // ROWS_PER_TRIMMED
    inner, half = sample[trim : len(sample) - trim], len(sample) // 2
    densest = (sample[half:] - sample[:-half]).min(axis=0)
    gapped = np.diff(inner, axis=0).max(axis=0) > APART * densest
    gapped |= np.maximum(inner[0] - ends[0], ends[1] - inner[-1]) > APART * np.ptp(inner, axis=0)
    return [
        index
        for index, (low, high) in enumerate(zip(*ends, strict=True))
        if low < high and (gapped[index] or is_usual_code(float(low)) or is_usual_code(float(high)))
    ]


def judge_column(column: np.ndarray, evidence: Evidence, excluded: Mask | None) -> ColumnVerdict:
    """`excluded` marks the readings outside the column's --limit, if it has one."""
    if excluded is not None and excluded.all():
        return ColumnVerdict(excluded, ~excluded, [])
    column = np.ascontiguousarray(column)
    search = _Range(column, evidence, excluded)
    while search.extend(1) | search.extend(-1):
        pass
    inside = (column >= search.low) & (column <= search.high) & ~np.isin(column, search.codes)
    return ColumnVerdict(~inside, search.rare & inside, sorted(search.codes))


class _Range:
    def __init__(self, column: np.ndarray, evidence: Evidence, excluded: Mask | None) -> None:
        self.column, self.evidence = column, evidence
        values, self.counts = np.unique(
            column if excluded is None else column[~excluded], return_counts=True
        )
        self.values = values.astype(np.float64)
        self.rare = np.zeros(len(column), bool)
        self.codes: list[float] = []
        for side in (1, -1):
            self._drop_usual_codes(side)
        after = np.cumsum(self.counts)
        ends = np.searchsorted(after, after - self.counts + after[-1] // 2 + 1)
        ends = ends[ends < len(after)]
        first = int((self.values[ends] - self.values[: len(ends)]).argmin())
        self.low, self.high = float(self.values[first]), float(self.values[ends[first]])

    @property
    def span(self) -> float:
        return Sensor("", "", self.low, self.high, 0).span

    def extend(self, side: int) -> bool:
        """One step upwards (1) or downwards (-1). False if nothing there changed."""
        edge = self.high if side > 0 else self.low
        outside = np.flatnonzero(side * self.values > side * edge)[::side]
        if not len(outside):
            return False
        distances = side * (self.values[outside] - edge) / self.span
        gaps = np.diff(distances, prepend=0)
        cut = np.flatnonzero(gaps > APART * (1 + distances - gaps))
        if not len(cut) or cut[0]:
            return self._reach(self.values[outside[cut[0] - 1 if len(cut) else -1]])
        if self._other_side_touches(side):  # so the span is not known yet
            return False
        return self._judge_repeats(outside, distances) or self._judge_varied(outside, distances)

    def _other_side_touches(self, side: int) -> bool:
        beyond = self.low - self.values if side > 0 else self.values - self.high
        return bool(((beyond > 0) & (beyond / self.span <= APART)).any())

    def _reach(self, value: float) -> bool:
        self.low, self.high = min(self.low, float(value)), max(self.high, float(value))
        return True

    def _drop_usual_codes(self, side: int) -> None:
        """Among many values, a usual code that stands alone at an end shows even near by."""
        values, counts = self.values[::-side], self.counts[::-side]  # from that end inwards
        for count in range(min(MOST_CODES, len(values) - MANY_VALUES), 0, -1):
            codes, rest = values[:count], values[count:]
            gap, spacing = abs(codes[-1] - rest[0]), np.median(np.abs(np.diff(rest[:MANY_VALUES])))
            if not all(map(is_usual_code, codes.tolist())) or gap <= CODE_GAP * spacing:
                continue
            distance, rows = gap / np.ptp(rest), counts[:count].sum()
            if distance > DISTANT or 3 <= rows <= CODE_SHARE * len(self.column):
                for code in codes.tolist():
                    if not self._is_real(code, distance):
                        self._drop(code)
            return

    def _judge_repeats(self, outside: np.ndarray, distances: np.ndarray) -> bool:
        """One or two exact values, with no noise around them, may be error codes."""
        values, counts = self.values[outside], self.counts[outside]
        ordinary = np.count_nonzero((self.values >= self.low) & (self.values <= self.high))
        share = counts.sum() / len(self.column)
        if ordinary > 2 and self._edge_matters(values[0]):
            nearest_code = APART  # a real reading out there would say even more
        elif ordinary >= MANY_VALUES:
            nearest_code = FAR if share <= CODE_SHARE else np.inf
        else:
            nearest_code = DISTANT if ordinary > 2 and share <= SETTING_SHARE else np.inf
        near = APART
        if len(self.values) >= MANY_VALUES:  # In a range of a few counts, each would stand alone.
            near = max(APART, NEIGHBOURS * np.diff(self.values).min() / self.span)
        for at in np.argsort(-counts, kind="stable")[: 2 * MOST_CODES]:
            value, distance = float(values[at]), distances[at]
            beside = values[np.abs(distances - distance) <= near]
            common = COMMON_RATIO * counts[at] >= counts.sum()
            if len(beside) <= MOST_CODES and all(map(is_usual_code, beside.tolist())):
                # Beside one other value, 255 is how a switch says "on".
                suspect = distance > FAR and ordinary > 1 and (common or counts[at] >= 3)
            else:
                suspect = len(beside) <= (MOST_CODES if ordinary >= MANY_VALUES else 2)
                suspect = suspect and common and counts[at] > 1 and distance > nearest_code
            if suspect and self._is_real(value, distance):
                return self._reach(value)
            if suspect:
                self._drop(value)
                return True
        return False

    def _is_real(self, value: float, distance: float) -> bool:
        far, strength = self.column == value, _agreement_needed(distance)
        if self.evidence.fits_answer(far, strength, value):
            self.rare |= far & (distance > APART)
            return True
        return self.evidence.fits_other_inputs(far, strength, value)

    def _edge_matters(self, beyond: float) -> bool:
        """Whether the ordinary readings nearest to this one say something of the answer."""
        ordinary = (self.column >= self.low) & (self.column <= self.high)
        distances = np.abs(self.column - np.clip(beyond, self.low, self.high))
        edge = ordinary & (distances <= np.quantile(distances[ordinary], EDGE_SHARE))
        return self.evidence.fits_answer(edge, CLEAR_AGREEMENT)

    def _drop(self, code: float) -> None:
        self.codes.append(code)
        others = self.values != code
        self.values, self.counts = self.values[others], self.counts[others]

    def _judge_varied(self, outside: np.ndarray, distances: np.ndarray) -> bool:
        """The range reaches only their middle, so that a glitch beyond them is judged alone."""
        far, evidence = np.isin(self.column, self.values[outside]), self.evidence
        counts = np.cumsum(self.counts[outside])
        first, middle, last = np.searchsorted(counts, counts[-1] * np.array([0.1, 0.5, 0.9]))
        strength = _agreement_needed(distances[middle])
        if evidence.fits_answer(far, strength):
            self.rare |= far
            return self._reach(self.values[outside[middle]])
        if distances[0] <= (FAR if len(far) >= ROWS_TO_KNOW_RANGE else 2 * DISTANT):
            return self._reach(self.values[outside[0]])
        if evidence.window > 1:
            lone = np.count_nonzero(far[1:] & far[:-1]) < counts[-1] / 4
            is_state = evidence.count(far) > LONE_WINDOWS
            is_state = is_state and not (lone and distances[middle] > GARBAGE)
        else:
            together = distances[last] - distances[first] < distances[first]
            is_state = counts[-1] > _few(len(far)) and (
                together or far.mean() > STATE_SHARE or evidence.fits_other_inputs(far, strength)
            )
        return is_state and self._reach(self.values[outside[middle]])


def _agreement_needed(distance: float) -> float:
    return CLEAR_AGREEMENT if distance > DISTANT else SOME_AGREEMENT


def _few(rows: int) -> int:
    """So many far readings may be glitches, however alike they are."""
    return max(1, min(max(3, rows // ROWS_PER_GLITCH), rows // FEWEST_ROWS_PER_GLITCH))
