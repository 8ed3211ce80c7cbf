"""Words for a detector and its events, shared by the terminal and the page."""

from kilonet.graph.events import CERTAIN
from kilonet.report import wording
from kilonet.report.all_day import STREAMS, duration
from kilonet.report.document import ScoredModel
from kilonet.report.wording import amount, counted, listed, natural_key, rounded
from kilonet.results.detection_score import DetectionScore, EventCounts, EventMistake

NOTHING = "(nothing)"  # in place of a class


def steps(report: ScoredModel) -> str:
    if not (found := report.detector):
        return ""
    rate = f" at {amount(found.rate, 'Hz')}" if found.rate else ""
    frames = ", on log-mel frames" if found.frame else ""
    return (
        f"one every {counted(found.hop, 'sample')}{rate}{frames}; an event fires "
        f"{duration(report, found.delay)} after its middle"
    )


def length(report: ScoredModel, samples: int) -> str:
    """In samples, and in time too if there is a rate."""
    count = counted(samples, "sample")
    return f"{count}, {duration(report, samples)}" if report.model.dataset.rate else count


def threshold(report: ScoredModel, label: str) -> str:
    assert report.detector
    least = report.detector.thresholds[label]
    return f"{least} %" if least <= CERTAIN else "never fires"


def thresholds(report: ScoredModel) -> str:
    if not report.detector:
        return ""
    by_class = {name: threshold(report, name) for name in report.model.classes}
    if len(shared := set(by_class.values())) == 1:
        return shared.pop() + " for every class" * (len(by_class) > 1)
    names = sorted(by_class, key=natural_key)
    return listed([f"{wording.class_prefix(name)} {by_class[name]}" for name in names], 12)


def caught(counts: EventCounts) -> str:
    return f"{counts.caught:,} of {counted(counts.events, 'event')}"


def hourly(counts: EventCounts) -> str:
    """Never without its interval: a short test cannot show that a rate is low."""
    if counts.false_per_hour is None or not counts.false_per_hour_interval:
        return ""
    low, high = map(rounded, counts.false_per_hour_interval)
    if not counts.false_events:
        return f"up to {high}"
    return f"{rounded(counts.false_per_hour)} ({low} to {high})"


def false_events(report: ScoredModel, test: DetectionScore) -> str:
    count, rate = test.overall.false_events, hourly(test.overall)
    found = f"{counted(count, 'false event')} in {duration(report, test.rows)}"
    return f"{found}: {'' if count else 'the true rate may be '}{rate} an hour" if rate else found


def stream(test: DetectionScore) -> str:
    return STREAMS[test.stream] + ", with made-up pauses" * (test.stream != "own")


def notes(test: DetectionScore) -> list[str]:
    said = [stream(test)]
    if (misnamed := test.any_class.caught - test.overall.caught) > 0:
        said.append(f"{misnamed:,} found under a wrong class, which counts as missed and as false")
    if strangers := test.overall.events - sum(each.events for each in test.classes.values()):
        said.append(f"{strangers:,} of a class that the model lacks, counted as missed")
    if test.overall.no_room:
        said.append(f"{test.overall.no_room:,} more had no room to fire, and are not counted")
    return said


def worst_first(test: DetectionScore) -> list[str]:
    """The classes. Those without events come last."""

    def rank(label: str) -> tuple[object, ...]:
        own = test.classes[label]
        return not own.events, own.share_caught or 0, -own.false_events, natural_key(label)

    return sorted(test.classes, key=rank)


def by_class(report: ScoredModel, test: DetectionScore) -> list[str]:
    lines = []
    for label in worst_first(test) if len(test.classes) > 1 else ():
        own = test.classes[label]
        parts = [f"{own.caught:,} of {own.events:,} caught" if own.events else "not in the test"]
        parts.append(f"{own.false_events:,} false")
        if own.delay is not None:
            parts.append(f"delay {duration(report, own.delay)}")
        lines.append(f"{label}: {', '.join(parts)}")
    return lines


def moment(file: str, line: int, seconds: float | None) -> str:
    time = "" if seconds is None else f"{seconds:,.2f} s, "
    return time + wording.lines(file, line, line)


def place(file: str, line: int, seconds: float | None) -> str:
    return f"{file}, {moment(file, line, seconds)}"


def misses(test: DetectionScore) -> list[str]:
    return [
        f"{_place(each)}: {each.label}" + (f", taken for {each.answer}" if each.answer else "")
        for each in test.misses
    ]


def false_ones(test: DetectionScore) -> list[str]:
    return [
        f"{_place(each)}: {each.answer}, {each.confidence} % sure{_during(each)}"
        for each in test.false_events
    ]


def summary_rows(
    report: ScoredModel, classes: int, most: int, rest: str
) -> list[tuple[str, list[str]]]:
    """Headings, with so many classes and mistakes. `rest` says where the others are."""
    if not isinstance(test := report.training.test, DetectionScore):
        return []
    return [
        ("By class", wording.first_of(by_class(report, test), classes, rest)),
        ("Missed", wording.first_of(misses(test), most, rest, test.overall.missed)),
        ("False", wording.first_of(false_ones(test), most, rest, test.overall.false_events)),
    ]


def _place(each: EventMistake) -> str:
    return place(each.file, each.line, each.seconds)


def _during(each: EventMistake) -> str:
    if not each.label:
        return ""
    return ", a second time" if each.label == each.answer else f", during {each.label}"
