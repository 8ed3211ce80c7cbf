"""The summary of `kilonet evaluate`."""

from collections.abc import Sequence

from kilonet.report import all_day, detections, wording
from kilonet.report.document import EvaluatedModel, EvaluationReport
from kilonet.report.scores import score_view
from kilonet.report.wording import amount, counted, listed, percent
from kilonet.results.evaluation import (
    Answer,
    Comparison,
    Difference,
    Drift,
    FileScore,
    UnscoredRows,
)
from kilonet.results.record import Suspect

MOST_FILES, MOST_SUSPECTS, MOST_DIFFERENCES, MOST_DRIFTS = 8, 10, 10, 8
MOST_MISTAKES = 10  # of a detector, of each kind
VERDICTS = {
    "better": "is clearly better",
    "worse": "is clearly worse",
    "no clear difference": "is not clearly better or worse",
}


def evaluation_summary(found: EvaluationReport) -> list[tuple[str, str]]:
    """(heading, text) pairs."""
    own, score, test = found.own, score_view(found.own), found.own.training.test
    assert test
    unknown = f"{counted(test.unknown, own.row)} ({percent(test.unknown / test.rows)})"
    rows = [
        ("Model", [f"{own.file} ({own.model.digest})"]),
        ("Score", score.summary()),
        ("By class", score.recalls()),
        *detections.summary_rows(own, len(own.model.classes), MOST_MISTAKES, "--json"),
        ("By file", _cut([_file(own, each) for each in found.by_file], MOST_FILES)),
        (own.refusal.capitalize(), [unknown + score.of_refused * bool(test.unknown)]),
        ("Left out", _left_out(own.left_out)),
        ("Events", all_day.events(own)),
        ("Drift", _drift(found.drift)),
        ("Suspects", suspects(found.suspects, MOST_SUSPECTS)),
        ("Against", _against(own, *found.against) if found.against else []),
    ]
    return [(heading, "\n".join(lines)) for heading, lines in rows if lines]


def suspects(found: Sequence[Suspect], most: int) -> list[str]:
    lines = [f"{_place(each)}: {each.label} looks like {each.likelier}" for each in found]
    return _cut(lines, most)


def _place(each: Suspect | Difference) -> str:
    return wording.place(each.file, each.line)


def _cut(lines: list[str], most: int, total: int = 0) -> list[str]:
    return wording.first_of(lines, most, "--json", total)


def _file(own: EvaluatedModel, each: FileScore) -> str:
    if own.detector:
        parts = [f"{each.caught:,} of {each.rows:,} caught"] * bool(each.rows)
        parts.append(f"{each.false_events:,} false")
        parts += [f"{counted(each.unknown, 'sample')} {own.refusal}"] * bool(each.unknown)
        return f"{each.file}: {', '.join(parts)}"
    score = f"{percent(each.accuracy)} right" if each.rmse is None else f"RMSE {amount(each.rmse)}"
    unknown = f", {each.unknown:,} {own.refusal}" if each.unknown else ""
    return f"{each.file}: {score} on {counted(each.rows, own.row)}{unknown}"


def _left_out(found: UnscoredRows) -> list[str]:
    if not found.rows:
        return []
    files = found.by_file.items()
    lines = _cut([f"{file}: {counted(rows, 'row')}" for file, rows in files], MOST_FILES)
    for first in found.lines[:1]:
        lines.append(f"such as line {first.line} of {first.file}, where {first.reason}")
    return lines


def _drift(inputs: Sequence[Drift]) -> list[str]:
    lines = []
    for each in (each for each in inputs if each.drifted):
        parts = []
        if each.shift is not None:
            shift = f"{each.shift:+.3g} ({each.deviations:+.1f} deviations)"
            parts.append(f"moved by {shift}, spread {each.spread:.2g} times as wide")
        if each.outside:
            parts.append(f"{percent(each.outside)} outside the range of training")
        lines.append(f"{each.input}: {', '.join(parts)}")
    return ["no input has drifted"] if inputs and not lines else _cut(lines, MOST_DRIFTS)


def _against(own: EvaluatedModel, other: EvaluatedModel, found: Comparison) -> list[str]:
    lines = [f"{other.file} ({other.model.digest})", *score_view(other).lines()]
    if found.gain is None or found.gain_interval is None:
        why = "the two cut other windows or answer other questions"
        why = "the two were given other labels" if own.detector else why
        return [*lines, f"{why}, so neither is called better"]
    scale, unit = (100, "points of accuracy") if own.model.classes else (-1, "in squared error")
    if own.detector:
        scale, unit = -100, "missed or false events for every 100"
    ends = sorted(scale * end for end in found.gain_interval)
    gain, low, high = (f"{each:+z.3g}" for each in (scale * found.gain, *ends))
    lines.append(f"{other.file} {VERDICTS[found.verdict]}: {gain} ({low} to {high}) {unit}")
    compared = counted(found.rows, "labelled event" if own.detector else own.row)
    lines.append(f"they differ on {found.differing:,} of {compared}")

    def shown(value: Answer) -> str:
        if isinstance(value, str):
            return value
        return listed([own.refusal if each is None else amount(each) for each in value], 4)

    differences = [
        f"{_place(each)}: {shown(each.truth)} gets "
        f"{shown(each.answer)}, and from the other {shown(each.other)}"
        for each in found.differences
    ]
    return lines + _cut(differences, MOST_DIFFERENCES, found.differing)
