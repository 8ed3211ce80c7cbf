"""What `inspect` prints, and what `train` says of the lines that it left out."""

from collections import defaultdict
from collections.abc import Sequence

from kilonet.report.wording import counted, listed, printable
from kilonet.results.record import Logs
from kilonet.results.survey import ColumnSurvey, Skipped, Survey

MOST_LINES = 10
MOST_COLUMNS = 40
MOST_CLASSES = 12
MOST_RUNS = 8
_NUMBERS = ("min", "max", "mean", "missing")


def inspection(survey: Survey, everything: bool = False) -> str:
    """Unless asked for everything, it cuts long lists short."""
    files, columns = survey.files, survey.columns
    read = f"{counted(survey.rows, 'row')} and {counted(len(columns), 'column')}"
    if any(column.kind == "picture" for column in columns):
        read = counted(survey.rows, "picture")
    read += _rates(list(survey.rates.values()))
    usable = f"; {survey.usable_rows:,} rows are usable" if survey.bad_rows else ""
    task = f"; the task is to {survey.task}" if survey.task else ""
    shown = columns if everything else columns[:MOST_COLUMNS]
    blocks = [
        [f"{listed(files, len(files) if everything else 3)}: {read}{usable}{task}"],
        _column_table(shown) + _more(len(columns) - len(shown)),
        [_classes(column, everything) for column in shown if column.classes],
        _lines("skipped line", survey.skipped_lines, len(files) > 1, everything),
        _lines("bad row", survey.bad_rows, len(files) > 1, everything),
    ]
    return "\n\n".join("\n".join(map(_one_line, block)) for block in blocks if block)


def _rates(rates: list[float]) -> str:
    ends = dict.fromkeys(f"{rate:,.7g}" for rate in (min(rates), max(rates))) if rates else {}
    return f" at {' to '.join(ends)} Hz" if ends else ""


def lines_by_file(logs: Logs) -> dict[str, list[int]]:
    """The first that training left out."""
    by_file = defaultdict(list)
    for line in logs.lines:
        by_file[line.path or line.file].append(line.line)
    return by_file


def lost_lines(logs: Logs) -> str:
    """Where those are, or nothing if there are none."""
    places = [
        f"line{'s' * (len(lines) > 1)} {_runs(sorted(lines))} of {_one_line(file)}"
        for file, lines in lines_by_file(logs).items()
    ]
    if not places:
        return ""
    more = "; and more" if len(places) > 3 else ""
    return f"Left out: {'; '.join(places[:3])}{more}. kilonet inspect lists each with its reason."


def _runs(lines: list[int]) -> str:
    runs: list[list[int]] = []
    for line in lines:
        if runs and line <= runs[-1][1] + 1:
            runs[-1][1] = line
        else:
            runs.append([line, line])
    texts = [str(first) if first == last else f"{first}-{last}" for first, last in runs]
    return ", ".join(texts[:MOST_RUNS]) + (" and others" if len(texts) > MOST_RUNS else "")


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def _more(count: int) -> list[str]:
    return [f"  and {count:,} more; --all lists them"] if count > 0 else []


def _column_table(columns: Sequence[ColumnSurvey]) -> list[str]:
    found = [vars(column) for column in columns]
    keys = ["name", "kind", "unit", "role", *_NUMBERS]
    keys = [key for key in keys if any(column[key] not in (None, "") for column in found)]
    rows = [["column", *keys[1:]], *([_cell(column[key]) for key in keys] for column in found)]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(width) if key in _NUMBERS else cell.ljust(width)
            for cell, width, key in zip(row, widths, keys, strict=True)
        )
        for row in rows
    ]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.6g}"
    return "" if value is None else _one_line(str(value))


def _classes(column: ColumnSurvey, everything: bool) -> str:
    counts = [f"{label} ({rows:,})" for label, rows in (column.classes or {}).items()]
    return f"{column.name}: {listed(counts, len(counts) if everything else MOST_CLASSES)}"


def _lines(noun: str, lines: Sequence[Skipped], with_file: bool, everything: bool) -> list[str]:
    shown = lines if everything else lines[:MOST_LINES]
    texts = [f"  {(line.file + ', ') * with_file}line {line.line}: {line.reason}" for line in shown]
    return [counted(len(lines), noun), *texts, *_more(len(lines) - len(shown))] if lines else []
