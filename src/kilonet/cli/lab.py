"""The lab command."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kilonet.cli import options as shared
from kilonet.cli.console import complain, progress_display
from kilonet.cli.options import option
from kilonet.errors import InputError
from kilonet.report.wording import counted, printable

if TYPE_CHECKING:
    from kilonet.lab import Result


def lab(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="An experiment, or all.")
    ] = None,
    seeds: Annotated[int, typer.Option(help="How often to repeat each run.", metavar="N")] = 10,
    data: Annotated[
        list[Path] | None, option("Your own log, in the pump's place. Repeatable.", "FILE")
    ] = None,
    target: Annotated[list[str] | None, option("Its column to predict.", "COL")] = None,
    inputs: Annotated[list[str] | None, option("Use only these columns.", "COL,...")] = None,
    ignore: Annotated[list[str] | None, option("Leave these columns out.", "COL,...")] = None,
    group: Annotated[str | None, option("Keep each value's rows in one part.", "COL")] = None,
    task: Annotated[str | None, option("[default: by the target]", "classify|regress")] = None,
    out: Annotated[Path, typer.Option(help="Where to write.", metavar="DIR")] = Path("build/lab"),
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    columns: shared.Columns = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
) -> None:
    """Run experiments that show how a network learns. With no NAME, list them."""
    from kilonet.data.schema import Selection
    from kilonet.lab import ALL, EXPERIMENTS, Plan, run
    from kilonet.pipeline import DataOptions

    selection = Selection(
        targets=tuple(target or ()),
        inputs=tuple(inputs or ()),
        ignore=tuple(ignore or ()),
        group=group,
        task=task,
    )
    if selection != Selection() and not data:
        raise InputError("Those options describe a log of your own. Name it with --data.")
    if name is None:
        if data:
            raise InputError(f"Name the experiment to run on your log, or {ALL}.")
        _list({each.name: each.question for each in EXPERIMENTS.values()}, as_json)
        return

    reading = shared.read_options(columns, separator, decimal, encoding, sheet)
    plan = Plan(name, out, seeds, data or (), DataOptions(selection, reading))
    with progress_display() as progress:
        results = {result.experiment.name: result for result in run(plan, progress)}
    if name == ALL and (skipped := [each for each in EXPERIMENTS if each not in results]):
        complain("note", f"These do not apply to your log and did not run: {', '.join(skipped)}.")
    if as_json:
        print(json.dumps({key: result.document() for key, result in results.items()}, indent=2))
        return
    for result in results.values():
        _show(result)
    page = out / f"{'index' if name == ALL else name}.html"
    typer.echo(f"The plots, and what to see in them: {printable(str(page))}")


def _list(questions: dict[str, str], as_json: bool) -> None:
    if as_json:
        print(json.dumps(questions, indent=2))
        return
    for name, question in questions.items():
        typer.echo(typer.style(f"{name:<16}", bold=True) + question)
    typer.echo("\nRun one with kilonet lab NAME, or every one with kilonet lab all.")


def _show(result: "Result") -> None:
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
        typer.echo()
