"""The inspect command."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from kilonet.cli import options as shared
from kilonet.cli.console import complain, progress_display
from kilonet.cli.options import option
from kilonet.errors import InputError


def inspect(
    logs: shared.Logs,
    target: Annotated[list[str] | None, option("Judge the rows as train would.", "COL")] = None,
    target_from_filename: shared.FromFilename = False,
    target_from_folder: shared.FromFolder = False,
    name_pattern: shared.NamePattern = None,
    labels: shared.Labels = None,
    label_times: shared.LabelTimes = None,
    fill: shared.Fill = None,
    group: shared.Group = None,
    window: shared.Window = None,
    layout: shared.Layout = None,
    rate: shared.Rate = None,
    inputs: Annotated[list[str] | None, option("Use only these columns.", "COL,...")] = None,
    ignore: Annotated[list[str] | None, option("Leave these columns out.", "COL,...")] = None,
    task: Annotated[str | None, option("[default: by the target]", "classify|regress")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="List every column, class, skipped line and bad row.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print everything as JSON.")] = False,
    columns: shared.Columns = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
) -> None:
    """Show what is read from logs, and what is not."""
    from kilonet.data.loading import load_logs
    from kilonet.data.schema import Selection
    from kilonet.data.survey import survey
    from kilonet.report.inspection import inspection

    reading = shared.read_options(columns, separator, decimal, encoding, sheet)
    selection = Selection(
        tuple(target or ()), tuple(inputs or ()), tuple(ignore or ()), group, task
    )
    source = shared.label_source(
        target_from_filename, target_from_folder, name_pattern, labels, None, label_times, rate
    )
    form = shared.parse_form(source, fill, layout, window)
    if window is not None and window < 2:
        raise InputError(f"--window takes a number of samples, such as 64, not {window}.")
    with progress_display() as progress:
        loaded = load_logs(logs, reading, selection, form, window, progress=progress)
    found = survey(loaded.table, loaded.selection)
    for note in found.notes:
        complain("note", note)
    document = asdict(found)
    typer.echo(json.dumps(document, indent=2) if as_json else inspection(document, everything))
    if found.refusal:
        raise InputError(found.refusal)
