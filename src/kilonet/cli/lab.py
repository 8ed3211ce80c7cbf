"""The lab command."""

import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kilonet.cli.arguments import Json
from kilonet.cli.console import complain, progress_display
from kilonet.errors import InputError
from kilonet.options import DataOptions, Reading, Selection
from kilonet.report.wording import counted, printable

if TYPE_CHECKING:
    from kilonet.lab import Lesson

WIDTH = 80  # of a line of prose


def lab(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="An experiment, or all.")
    ] = None,
    *,
    seeds: Annotated[int, typer.Option(help="How often to repeat each run.", metavar="N")] = 10,
    data: Annotated[
        list[Path] | None,
        typer.Option(help="Your own log, in the pump's place. Repeatable.", metavar="FILE"),
    ] = None,
    selection: Selection,
    reading: Reading,
    out: Annotated[Path, typer.Option(help="Where to write.", metavar="DIR")] = Path("build/lab"),
    as_json: Json = False,
) -> None:
    """Run experiments that show how a network learns. With no NAME, list them."""
    from kilonet.lab import ALL, EXPERIMENTS, LabOptions, run

    if selection != Selection() and not data:
        raise InputError("Those options describe a log of your own. Name it with --data.")
    if name is None:
        if data:
            raise InputError(f"Name the experiment to run on your log, or {ALL}.")
        _list({each.name: each.question for each in EXPERIMENTS.values()}, as_json)
        return

    plan = LabOptions(name, out, seeds, data or (), DataOptions(selection, reading=reading))
    with progress_display() as progress:
        results = {result.experiment.name: result for result in run(plan, progress)}
    if name == ALL and (skipped := [each for each in EXPERIMENTS if each not in results]):
        complain("note", f"These do not apply to your log and did not run: {', '.join(skipped)}.")
    if as_json:
        print(json.dumps({key: result.document() for key, result in results.items()}, indent=2))
        return
    for result in results.values():
        _show(result, out)
    if name == ALL:
        typer.echo(f"The index of all pages: {printable(str(out / 'index.html'))}")


def _list(questions: dict[str, str], as_json: bool) -> None:
    if as_json:
        print(json.dumps(questions, indent=2))
        return
    for name, question in questions.items():
        typer.echo(typer.style(f"{name:<16}", bold=True) + question)
    typer.echo("\nRun one with kilonet lab NAME, or every one with kilonet lab all.")


def _show(result: "Lesson", folder: Path) -> None:
    from kilonet.lab import REFERENCE_NOTE

    experiment = result.experiment
    heading = typer.style(f"{experiment.name}: {experiment.question}", bold=True)
    typer.echo(f"{heading} ({counted(result.seeds, 'seed')})\n")
    for table in result.outcome.tables:
        lines = table.cells
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        typer.echo(f"  {table.title}")
        for label, *cells in lines:
            figures = map(str.rjust, cells, widths[1:])
            typer.echo(f"    {'   '.join([label.ljust(widths[0]), *figures])}".rstrip())
        if table is result.outcome.first_with_reference:
            _paragraph(REFERENCE_NOTE)
        if table.note:
            _paragraph(table.note)
        typer.echo()
    page = folder / f"{experiment.name}.html"
    typer.echo(f"  Plots and explanation: {printable(str(page))}\n")
    typer.echo(typer.style("  What to do in kilonet train", bold=True))
    for advice in experiment.advice:
        _paragraph(advice.replace("`", ""), bullet="- ")
    typer.echo()


def _paragraph(text: str, bullet: str = "") -> None:
    first, rest = f"    {bullet}", " " * (4 + len(bullet))
    typer.echo(
        textwrap.fill(
            text, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
        )
    )
