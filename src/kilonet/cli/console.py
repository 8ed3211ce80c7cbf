"""Results go to standard output; progress, warnings and errors to standard error."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from kilonet.progress import Progress
from kilonet.report.wording import listed, printable

if TYPE_CHECKING:
    from kilonet.jobs.shipping import ExportResult
    from kilonet.report.document import Report

COLOURS = {"error": "red", "changed": "yellow", "warning": "yellow", "note": "cyan"}


def complain(kind: str, message: str) -> None:
    typer.echo(f"{typer.style(kind, fg=COLOURS[kind])}: {printable(message)}", err=True)


def show_rows(rows: Iterable[tuple[str, str]]) -> None:
    for heading, text in rows:
        indented = printable(text).replace("\n", "\n" + " " * 10)
        typer.echo(typer.style(f"{heading:<10}", bold=True) + indented)


def show_report(report: "Report", as_json: bool, last_row: tuple[str, str]) -> None:
    from kilonet.report.json_output import report_json
    from kilonet.report.summary import summary

    if as_json:
        print(json.dumps(report_json(report), indent=2))
    else:
        show_rows([*summary(report), last_row])


def show_export(exported: "ExportResult", as_json: bool) -> None:
    from kilonet.report.inspection import lost_lines

    training = exported.report.training
    for change in exported.report.changes:
        complain("changed", change)
    for note in filter(None, [*training.logs.notes, lost_lines(training.logs), *exported.notes]):
        complain("note", note)
    for warning in training.warnings:
        complain("warning", warning)
    folder = exported.written[0].parent
    files = listed([path.relative_to(folder).as_posix() for path in exported.written])
    show_report(exported.report, as_json, ("Wrote", f"{folder}: {files}"))


@contextmanager
def progress_display() -> Iterator[Progress]:
    """A bar on a terminal; elsewhere one line for each new activity."""
    if not sys.stderr.isatty():
        seen: set[str] = set()

        def announce(activity: str, share: float | None) -> None:
            if activity not in seen:
                seen.add(activity)
                typer.echo(f"{printable(activity)}...", err=True)

        yield announce
        return

    from rich import console, progress

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda activity, share: bar.update(
            task, description=printable(activity), completed=0.999 * (share or 0)
        )
