"""A running count of what a board prints: its readings, their rate, and lost lines."""

import re
from collections import Counter, deque
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

_NUMBER = re.compile(r"(?<![A-Za-z_\d.])[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|\b(?:nan|-?inf|ovf)\b")
USUAL_LINES = 3  # of one form, before it counts as readings
STEPS_JUDGED = 30
GAP = 1.75  # usual steps of a clock or counter


@dataclass
class Tally:
    """A line's form is its text without its numbers. A rare form among the readings is damaged."""

    latest: str = ""
    _forms: Counter[str] = field(default_factory=Counter)
    _banner: set[str] = field(default_factory=set)  # the forms from before any was usual
    _usual: str | None = None
    _times: dict[str, tuple[float, float]] = field(default_factory=dict)  # first and last
    _counts: deque[float] = field(default_factory=lambda: deque(maxlen=STEPS_JUDGED))
    missing: int = 0  # by the gaps in a first number that rises steadily

    def add(self, line: str, now: float) -> None:
        if not line.strip():
            return
        form = " ".join(_NUMBER.sub("\0", line).split())
        self._forms[form] += 1
        self._times[form] = (self._times.get(form, (now,))[0], now)
        if self._usual is None:
            self._banner.add(form)
        most = self._forms[self._usual] if self._usual else USUAL_LINES - 1
        if "\0" in form and "\\x" not in form and self._forms[form] > most:
            self._usual = form
        if form == self._usual:
            self.latest = line
            self._count_gaps(next(_NUMBER.finditer(line))[0])

    @property
    def readings(self) -> int:
        return self._forms[self._usual] if self._usual else 0

    @property
    def rate(self) -> float | None:
        first, last = self._times[self._usual] if self._usual else (0, 0)
        return (self.readings - 1) / (last - first) if last - first > 0.2 else None

    @property
    def damaged(self) -> int:
        rare = (form for form, count in self._forms.items() if count < USUAL_LINES or "\\x" in form)
        return sum(self._forms[f] for f in rare if f not in self._banner or "\\x" in f)

    def _count_gaps(self, first: str) -> None:
        steps = [later - earlier for earlier, later in pairwise(self._counts)]
        self._counts.append(float(first.replace("ovf", "nan")))
        if len(steps) < USUAL_LINES * 3 or not all(step > 0 for step in steps):
            return
        usual, step = median(steps), self._counts[-1] - self._counts[-2]
        is_steady = sum(usual / GAP < each < GAP * usual for each in steps) > 0.8 * len(steps)
        if is_steady and GAP * usual < step < 1e15:
            self.missing += round(step / usual) - 1

    def __str__(self) -> str:
        parts = [f"{self.readings:,} lines of readings"]
        parts += [f"{self.rate:.4g} a second"] if self.rate else []
        parts += [f"{self.damaged:,} damaged"]
        parts += [f"{self.missing:,} missing by the first number's gaps"] if self.missing else []
        return ", ".join(parts)
