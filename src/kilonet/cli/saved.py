"""The commands that start from a saved model: predict, export and verify."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from kilonet.cli import options as shared
from kilonet.cli.console import progress_display, show_report, show_shipment


def predict(
    model_file: shared.ModelFile,
    logs: shared.Logs,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column for each class.")
    ] = False,
    columns: shared.Columns = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
) -> None:
    """Print, as CSV, what the C would answer for each row."""
    from kilonet.model.file_format import read
    from kilonet.pipeline import saved as jobs

    reading = shared.read_options(columns, separator, decimal, encoding, sheet)
    with progress_display() as progress:
        answers = jobs.predict(read(model_file), logs, reading, probabilities, progress)
    typer.echo(answers.encode(), nl=False)


def export(
    model_file: shared.ModelFile,
    chip: shared.Chip = None,
    precision: shared.Precision = None,
    optimize: shared.Optimize = None,
    data: shared.Data = None,
    test: Annotated[list[Path] | None, shared.option("Score on this log.", "FILE")] = None,
    labels: shared.Labels = None,
    test_labels: shared.TestLabels = None,
    label_times: shared.LabelTimes = None,
    max_flash: shared.MaxFlash = None,
    max_ram: shared.MaxRam = None,
    max_cycles: shared.MaxCycles = None,
    cc: shared.Compiler = None,
    cflags: shared.CompilerFlags = None,
    emulator: shared.Emulator = None,
    name: shared.Name = None,
    out: shared.Out = None,
    formats: shared.Format = None,
    as_json: shared.Json = False,
    columns: shared.Columns = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
) -> None:
    """Write and prove a model's C again. What you leave out stays as it was."""
    from kilonet.codegen import model_name
    from kilonet.device.toolchain import Toolchain
    from kilonet.model.file_format import read
    from kilonet.pipeline import Delivery
    from kilonet.pipeline import saved as jobs
    from kilonet.search.budget import Goal

    saved = read(model_file)
    last = jobs.last_build(saved, model_file)
    name = model_name(name or last.name)
    budget = shared.parse_budget(max_flash, max_ram, max_cycles)
    delivery = Delivery(
        name,
        out or Path("build", name),
        Goal(chip or last.chip, precision, optimize or last.optimize, budget),
        Toolchain(cc, cflags, emulator),
        keep=model_file,
        extras=shared.parse_formats(formats),
    )
    reading = shared.read_options(columns, separator, decimal, encoding, sheet)
    source = shared.label_source(labels=labels, test_labels=test_labels, times=label_times)
    with progress_display() as progress:
        shipment = jobs.export(saved, delivery, data or (), test or (), reading, progress, source)
    show_shipment(shipment, as_json)


def verify(
    model_file: shared.ModelFile,
    chip: shared.Chip = None,
    data: shared.Data = None,
    max_flash: shared.MaxFlash = None,
    max_ram: shared.MaxRam = None,
    max_cycles: shared.MaxCycles = None,
    cc: shared.Compiler = None,
    cflags: shared.CompilerFlags = None,
    emulator: shared.Emulator = None,
    as_json: shared.Json = False,
    columns: shared.Columns = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
) -> None:
    """Prove the C beside a model again, with your own compiler, emulator or data."""
    from kilonet.device.toolchain import Toolchain
    from kilonet.model.file_format import read
    from kilonet.pipeline import saved as jobs

    saved = read(model_file)
    build = jobs.last_build(saved, model_file)
    build = replace(build, chip=chip or build.chip)
    reading = shared.read_options(columns, separator, decimal, encoding, sheet)
    rows = jobs.read_readings(saved, data or (), reading)
    budget = shared.parse_budget(max_flash, max_ram, max_cycles)
    toolchain = Toolchain(cc, cflags, emulator)
    with progress_display() as progress:
        verdict = jobs.verify(saved, model_file.parent, build, toolchain, rows, budget, progress)
    checked = str(verdict.checked or "freshly generated C, since no C beside the model is its own")
    show_report(verdict.shipment.report, as_json, ("Checked", checked))
