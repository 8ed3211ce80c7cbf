"""Words for "none of these", events and --recall."""

from kilonet.report.wording import Report, amount, counted, listed, percent, row

POORLY_CAUGHT = 0.8


def familiarity(report: Report) -> str:
    return f"any {row(report)} unlike all of training" if report["refuses_unfamiliar"] else ""


def duration(report: Report, samples: float) -> str:
    if not (rate := report["window"]["rate"]):
        return counted(round(samples), "sample")
    seconds = samples / rate
    return f"{seconds:.3g} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def events(report: Report) -> list[str]:
    if not (found := report["events"]):
        return []
    false = f"{found['false_events']:,} false in {duration(report, found['samples'])}"
    if found["false_events"] and found["false_per_hour"]:
        false += f" ({amount(round(found['false_per_hour'], 1))} an hour)"
    parts = [f"{found['caught']:,} of {found['episodes']:,} caught"] if found["episodes"] else []
    parts.append(false)
    if found["delay"] is not None:
        parts.append(f"usually {duration(report, found['delay'])} after the start")
    lines = [", ".join(parts)]
    if misses_many(found):
        lines.append("a stream cuts takes anywhere: try a longer --window and a shorter --hop")
    return lines


def misses_many(found: Report | None) -> bool:
    """Whether a stream misses many of the takes that come between pauses."""
    if not (found and found["has_pauses"]):
        return False
    return bool(found["caught"] < POORLY_CAUGHT * found["episodes"])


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
