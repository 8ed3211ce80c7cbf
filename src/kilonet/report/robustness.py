"""How the score falls with noise, gain and tilt: tables with bars, and what they mean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import log

from kilonet.report.document import Report
from kilonet.report.wording import amount, counted, is_sound_file, percent
from kilonet.results.record import NumberScore
from kilonet.results.robustness import DisturbedScore, Robustness

HOLDS = 0.05  # the most that a score which holds may lose; for numbers, of the baseline's error


@dataclass(frozen=True)
class Kind:
    """Of disturbance."""

    name: str  # its field in the record
    level: str  # a format
    phrase: str  # the same, to follow a score
    severity: Callable[[float], float]  # of a level
    usual: tuple[float, ...]  # the summary gives the worst of these levels
    remedy: str


def _from_one(factor: float) -> float:
    return round(abs(log(factor)), 1)  # so that 0.7 and 1.4 are alike


KINDS = (
    Kind(
        "noise",
        "{:g} dB",
        "with noise at {:g} dB",
        lambda decibels: -decibels,
        (10,),
        "If the field is that noisy, train on data from there too.",
    ),
    Kind(
        "gain",
        "x{:g}",
        "at a gain of {:g}",
        _from_one,
        (0.7, 1.4),
        "That is as it should be where the level is the signal: then calibrate each device. "
        "Otherwise train on weaker and stronger signals too.",
    ),
    Kind(
        "brightness",
        "x{:g}",
        "at a brightness of {:g}",
        _from_one,
        (0.7, 1.4),
        "Fix the exposure and the light, or train on darker and brighter pictures too.",
    ),
    Kind(
        "tilt",
        "{:g}°",
        "tilted by {:g} degrees",
        lambda degrees: degrees,
        (15,),
        "Mount every sensor alike, or train on several mountings.",
    ),
)
# By task: what the score is, and what `wrong` is.
_MEASURES = {
    "classify": ("right", "wrong"),
    "regress": ("RMSE", ""),
    "anomaly": ("false alarms", ""),
    "detect": ("caught", "false events"),
}


@dataclass(frozen=True)
class Row:
    label: str
    bar: dict[str, float]  # by style, its parts' shares of the whole width
    cells: list[str]
    is_clean: bool


@dataclass(frozen=True)
class Chart:
    title: str
    headings: list[str]
    rows: list[Row]
    finding: str


@dataclass(frozen=True)
class RobustnessView:
    report: Report
    found: Robustness

    @property
    def tested_on(self) -> str:
        found, task = self.found, self.report.model.task
        noun = "event" if task == "detect" else self.report.row
        whole = counted(found.among, f"{'healthy ' * (task == 'anomaly')}test {noun}")
        return f"{found.used:,} of the {whole}" if found.used < found.among else f"the {whole}"

    @property
    def signal(self) -> str:
        """What the noise is measured against."""
        if self.report.detector:
            return "the RMS variation of the median event near it"
        if self.found.brightness:
            return "each picture's own RMS contrast"
        if any(map(is_sound_file, self.report.training.logs.files)):
            return "each clip's or window's own RMS level"
        return "the channel's usual RMS variation within a window"

    @property
    def summary(self) -> str:
        """One line, at levels that the field often brings."""
        parts: list[str] = []
        for kind, scores in self._by_kind:
            if usual := [each for each in scores if each.level in kind.usual]:
                worst = max(usual, key=self._loss)
                measure = "" if parts else f" {_MEASURES[self.report.model.task][0]}"
                parts.append(f"{self._score(worst)}{measure} {kind.phrase.format(worst.level)}")
        return ", ".join(parts)

    @property
    def charts(self) -> list[Chart]:
        headings = [*filter(None, _MEASURES[self.report.model.task]), self.report.refusal]
        charts = []
        for kind, scores in self._by_kind:
            rows = [self._row(kind.level.format(each.level), each) for each in scores]
            weaker = sum(_level(each) < 1 for each in scores) if kind.severity is _from_one else 0
            rows.insert(weaker, self._row("as tested", self.found.clean))
            title = kind.name.capitalize()
            charts.append(Chart(title, headings, rows, self._finding(kind, scores)))
        return charts

    @property
    def _by_kind(self) -> list[tuple[Kind, list[DisturbedScore]]]:
        return [(kind, scores) for kind in KINDS if (scores := getattr(self.found, kind.name))]

    def _score(self, each: DisturbedScore) -> str:
        if not isinstance(test := self.report.training.test, NumberScore):
            return percent(each.score)
        return amount(each.score, test.targets[0].unit if len(test.targets) == 1 else "")

    def _row(self, label: str, each: DisturbedScore) -> Row:
        wrong, more = each.wrong or 0, []
        match self.report.model.task:
            case "classify":
                bar = {"good": each.score, "bad": wrong, "refused": each.unknown}
                more = [percent(wrong)]
            case "detect":
                bar, more = {"good": each.score}, [f"{self._false_events(each):,}"]
            case "anomaly":
                bar = {"bad": wrong, "refused": each.unknown}
            case _:
                scores = (one.score for _, own in self._by_kind for one in own)
                bar = {"bad": each.score / (max(self.found.clean.score, *scores) or 1)}
        score = amount(each.score) if self.report.model.task == "regress" else percent(each.score)
        cells = [score, *more, percent(each.unknown)]
        return Row(label, bar, cells, is_clean=each.level is None)

    def _false_events(self, each: DisturbedScore) -> int:
        return round((each.wrong or 0) * self.found.used)

    def _loss(self, each: DisturbedScore) -> float:
        clean, task = self.found.clean, self.report.model.task
        rise = each.score - clean.score
        if isinstance(test := self.report.training.test, NumberScore):
            return rise / (test.baseline or 1)
        if task == "detect":
            return (each.wrong or 0) - (clean.wrong or 0) - rise
        return rise if task == "anomaly" else -rise

    def _finding(self, kind: Kind, scores: Sequence[DisturbedScore]) -> str:
        """It names the mildest level that hurts."""
        if not (hurt := [each for each in scores if self._loss(each) > HOLDS]):
            return "The score holds at all of these levels."
        first = min(hurt, key=lambda each: (kind.severity(_level(each)), -self._loss(each)))
        change = f"from {self._score(self.found.clean)} to {self._score(first)}"
        when = kind.phrase.format(first.level)
        return f"{when[0].upper()}{when[1:]}, {self._effect(first, change)}. {kind.remedy}"

    def _effect(self, each: DisturbedScore, change: str) -> str:
        clean, refusal = self.found.clean, self.report.refusal
        refused = each.unknown - clean.unknown
        match self.report.model.task:
            case "classify":
                seen = f'"{refusal}", which firmware can see'
                how = seen if refused > self._loss(each) / 2 else "wrong answers"
                return f"the accuracy falls {change}, mostly through {how}"
            case "anomaly":
                return f"false alarms rise {change}"
            case "detect":
                before, after = self._false_events(clean), self._false_events(each)
                more = f", and false events rise from {before:,} to {after:,}" * (after > before)
                return f"the share that is caught goes {change}{more}"
        also = f', and {percent(each.unknown)} get "{refusal}"' if refused > HOLDS else ""
        return f"the RMSE rises {change}{also}"


def robustness_view(report: Report) -> RobustnessView | None:
    return RobustnessView(report, found) if (found := report.training.robustness) else None


def _level(each: DisturbedScore) -> float:
    assert each.level is not None
    return each.level
