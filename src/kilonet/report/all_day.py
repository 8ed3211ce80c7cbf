"""Words for events and --recall."""

from kilonet.report.document import Report, ScoredModel
from kilonet.report.wording import counted, listed, percent, rounded
from kilonet.results.intervals import count_interval
from kilonet.results.record import EventScore

STREAMS = {
    "own": "in the log's own stream",
    "joined": "in a stream that kilonet joined from separate takes",
    "partly joined": "partly in a stream that kilonet joined from separate takes",
}
NOT_SCORED = "not scored: that needs takes which are long enough to fire"


def duration(report: ScoredModel, samples: float) -> str:
    if not (rate := report.model.dataset.rate):
        return counted(round(samples), "sample")
    seconds = samples / rate
    return f"{seconds:.3g} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def events(report: ScoredModel) -> list[str]:
    if not (found := report.training.events):
        return [NOT_SCORED] if report.model.has_events and report.training.test else []
    parts = [f"{caught(found)} caught"] if found.episodes else []
    false = f"{found.false_events:,} false in {duration(report, found.samples)}"
    parts.append(f"{false} ({hourly} an hour)" if (hourly := an_hour(report, found)) else false)
    if found.delay is not None:
        parts.append(f"usually {duration(report, found.delay)} after the start")
    return [", ".join(parts), *notes(found)]


def caught(found: EventScore) -> str:
    return f"{found.caught:,} of {counted(found.episodes, found.counted or 'episode')}"


def an_hour(report: ScoredModel, found: EventScore) -> str:
    """The interval of the rate of false events. An older record has only their count."""
    if not (rate := report.model.dataset.rate):
        return ""
    hours = found.samples / rate / 3600
    ends = count_interval(found.false_events)
    return " to ".join(rounded(each / hours) for each in ends)


def notes(found: EventScore) -> list[str]:
    said = [STREAMS[found.stream] + ", with made-up pauses" * found.has_pauses]
    if found.counted == "recording" and found.episodes:
        said.append("a recording counts once, however many movements or sounds it holds")
    if found.repeats:
        said.append(f"{found.repeats:,} of the false events only repeat the right class")
    if found.too_short:
        said.append(f"{found.too_short:,} more had no room to fire, and are not counted")
    return said


def rule(report: Report) -> str:
    found = report.model.stream_rule()
    sure = f", each at least {found.sure} % sure" if found.sure else ""
    rest = f" Events are at least {found.rest} windows apart." if found.rest > 1 else ""
    silent = f" Never fired: {listed(report.background)}." if report.background else ""
    others = f"{found.release} windows in a row differ"
    release = "a window differs" if found.release == 1 else others
    return (
        f"A class fires after {counted(found.agree, 'window')} in a row{sure}. It stays the "
        f"steady answer until {release}.{rest}{silent}"
    )


def recall_targets(report: Report) -> list[str]:
    def false(share: float) -> str:
        return rounded(100 * share) if report.detector else percent(share)

    alarms = "false events for every 100" if report.detector else "false alarms"
    return [
        f"{each.label}: {100 * each.asked:g} % asked for; validation catches "
        f"{percent(each.after[1])} with {false(each.after[0])} {alarms}"
        + (
            f", {'up' if each.after[1] >= each.before[1] else 'down'} from "
            f"{percent(each.before[1])} with {false(each.before[0])}"
            if each.before != each.after
            else ", with nothing moved"
        )
        for each in report.training.recall_targets
    ]
