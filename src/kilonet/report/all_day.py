"""Words for "none of these", events and --recall."""

from kilonet.report.wording import Report, counted, listed, percent, row
from kilonet.results.intervals import count_interval

STREAMS = {
    "own": "in the log's own stream",
    "joined": "in a stream that kilonet joined from separate takes",
    "partly joined": "partly in a stream that kilonet joined from separate takes",
}
NOT_SCORED = "not scored: that needs takes which are long enough to fire"


def ood(report: Report) -> str:
    return f"any {row(report)} unlike all of training" if report["refuses_unfamiliar"] else ""


def duration(report: Report, samples: float) -> str:
    if not (rate := report["window"]["rate"]):
        return counted(round(samples), "sample")
    seconds = samples / rate
    return f"{seconds:.3g} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def events(report: Report) -> list[str]:
    if not (found := report["events"]):
        return [NOT_SCORED] if report["window"] and report["classes"] and report["test"] else []
    parts = [f"{caught(found)} caught"] if found["episodes"] else []
    false = f"{found['false_events']:,} false in {duration(report, found['samples'])}"
    parts.append(f"{false} ({an_hour(report)} an hour)" if an_hour(report) else false)
    if found["delay"] is not None:
        parts.append(f"usually {duration(report, found['delay'])} after the start")
    return [", ".join(parts), *notes(found)]


def caught(found: Report) -> str:
    return f"{found['caught']:,} of {counted(found['episodes'], found['counted'] or 'episode')}"


def an_hour(report: Report) -> str:
    """The interval of the rate of false events. An older record has only their count."""
    if not (rate := report["window"]["rate"]):
        return ""
    hours = report["events"]["samples"] / rate / 3600
    ends = count_interval(report["events"]["false_events"])
    return " to ".join(f"{float(f'{each / hours:.2g}'):,.10g}" for each in ends)


def notes(found: Report) -> list[str]:
    said = [STREAMS[found["stream"]] + ", with made-up pauses" * found["has_pauses"]]
    if found["counted"] == "recording" and found["episodes"]:
        said.append("a recording counts once, however many movements or sounds it holds")
    if found["repeats"]:
        said.append(f"{found['repeats']:,} of the false events only repeat the right class")
    if found["too_short"]:
        said.append(f"{found['too_short']:,} more had no room to fire, and are not counted")
    return said


def rule(report: Report) -> str:
    found = report["window"]["debounce"]
    sure = f", each at least {found['sure']} % sure" if found["sure"] else ""
    rest = f" Events are at least {found['rest']} windows apart." if found["rest"] > 1 else ""
    silent = f" Never fired: {listed(report['background'])}." if report["background"] else ""
    others = f"{found['release']} windows in a row differ"
    release = "a window differs" if found["release"] == 1 else others
    return (
        f"A class fires after {counted(found['agree'], 'window')} in a row{sure}. It stays the "
        f"steady answer until {release}.{rest}{silent}"
    )


def recall_targets(report: Report) -> list[str]:
    return [
        f"{each['label']}: {100 * each['asked']:g} % asked for; validation catches "
        f"{percent(each['after'][1])} with {percent(each['after'][0])} false alarms"
        + (
            f", up from {percent(each['before'][1])} with {percent(each['before'][0])}"
            if each["before"] != each["after"]
            else ", with nothing moved"
        )
        for each in report["recall_targets"]
    ]
