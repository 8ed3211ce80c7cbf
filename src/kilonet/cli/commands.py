"""The commands. Each imports its work late, so that `kilonet --help` is quick."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from kilonet.cli.arguments import Json, Logs, ModelFile, Without
from kilonet.cli.config import Config
from kilonet.cli.console import complain, progress_display, show_export, show_report, show_rows
from kilonet.errors import InputError
from kilonet.options import (
    Answering,
    Connection,
    Device,
    ImportOptions,
    LabelFiles,
    LaterData,
    Listening,
    Output,
    Reading,
    TableOptions,
    Toolchain,
    TrainOptions,
)

Everything = Annotated[
    bool, typer.Option("--all", help="List every column, class, skipped line and bad row.")
]
SomeLogs = Annotated[
    list[Path] | None,
    typer.Argument(metavar="FILE...", help="Logs or folders of logs; - is standard input."),
]
Against = Annotated[
    Path | None, typer.Option("--against", metavar="OTHER", help="Compare with this model.")
]
Labels = Annotated[LabelFiles, Without(["test_labels"])]
Network = Annotated[Path, typer.Argument(metavar="FILE", help="A .tflite or an .onnx file.")]


def train(
    options: TrainOptions, config: Config, logs: SomeLogs = None, as_json: Json = False
) -> None:
    """Train on logs, write the C, prove it and measure it."""
    from kilonet.jobs import training

    if not logs:
        raise InputError("Name the logs to train on, or give --config.")
    config.check()
    with progress_display() as progress:
        exported = training.train(logs, options, progress, config.pinned)
    assert exported.interface
    config.save(exported.interface, exported.report.build)
    show_export(exported, as_json)


def inspect(
    logs: Logs,
    options: Annotated[TableOptions, Without(["test_labels"])],
    everything: Everything = False,
    as_json: Json = False,
) -> None:
    """Show what is read from logs, and what is not."""
    from kilonet.data.examples.survey import survey
    from kilonet.data.files.loading import load_logs
    from kilonet.report.inspection import inspection

    if options.window_samples is not None and options.window_samples < 2:
        raise InputError(f"--window takes a number of samples, such as 64, not {options.window}.")
    with progress_display() as progress:
        loaded = load_logs(logs, options, progress=progress)
    found = survey(loaded.table, loaded.selection, options.frame)
    for note in found.notes:
        complain("note", note)
    typer.echo(json.dumps(asdict(found), indent=2) if as_json else inspection(found, everything))
    if found.refusal:
        raise InputError(found.refusal)


def predict(
    model_file: ModelFile,
    wanted: Answering,
    how: Listening,
    labels: Labels,
    reading: Reading,
    logs: SomeLogs = None,
) -> None:
    """Print, as CSV, what the C would answer for logs or from a port: each row, or its events."""
    from kilonet.jobs import predicting
    from kilonet.results.model_file import read

    if bool(logs) == bool(how.port):
        raise InputError("Give logs to answer, or --port, but not both.")
    if how.port:
        from kilonet.live.following import follow

        if wanted.truth:
            raise InputError("A port brings no labels. Leave --truth out.")
        for answers in follow(read(model_file).model, how, reading, wanted):
            typer.echo(answers.encode(), nl=False)
        return
    given = LaterData(data=tuple(logs or ()), label_files=labels, reading=reading)
    with progress_display() as progress:
        answers = predicting.predict(read(model_file), given, wanted, progress)
    typer.echo(answers.encode(), nl=False)


def evaluate(
    model_file: ModelFile,
    logs: Logs,
    labels: Labels,
    reading: Reading,
    against: Against = None,
    as_json: Json = False,
) -> None:
    """Score a saved model on new logs, or compare two."""
    from kilonet.jobs import evaluating
    from kilonet.report.evaluation import evaluation_summary
    from kilonet.report.json_output import evaluation_json

    given = LaterData(data=tuple(logs), label_files=labels, reading=reading)
    with progress_display() as progress:
        found = evaluating.evaluate(model_file, against, given, progress)
    for warning in found.warnings:
        complain("warning", warning)
    if as_json:
        print(json.dumps(evaluation_json(found), indent=2))
    else:
        show_rows(evaluation_summary(found))


def export(
    model_file: ModelFile,
    device: Device,
    logs: LaterData,
    toolchain: Toolchain,
    output: Output,
    as_json: Json = False,
) -> None:
    """Write and prove a model's C again. What you leave out stays as it was."""
    from kilonet.jobs import exporting
    from kilonet.jobs.output_files import last_build
    from kilonet.jobs.shipping import ExportOptions
    from kilonet.results.model_file import read

    saved = read(model_file)
    export_options = ExportOptions.of(
        device, output, toolchain, last_build(saved, model_file), model_file
    )
    with progress_display() as progress:
        exported = exporting.export(saved, export_options, logs, progress)
    show_export(exported, as_json)


def adapt(
    model_file: ModelFile,
    logs: Logs,
    folder: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="Where to write the new model.")
    ],
    later: Annotated[LaterData, Without(["data"])],
    device: Annotated[Device, Without(["precision"])],
    toolchain: Toolchain,
    output: Annotated[Output, Without(["out", "adapt"])],
    as_json: Json = False,
) -> None:
    """Learn from logs as the device would, and write the model that it ends with."""
    from kilonet.jobs import adapting
    from kilonet.jobs.output_files import last_build
    from kilonet.jobs.shipping import ExportOptions
    from kilonet.results.model_file import read

    saved = read(model_file)
    export_options = ExportOptions.of(
        device, replace(output, out=folder), toolchain, last_build(saved, model_file), model_file
    )
    with progress_display() as progress:
        exported = adapting.adapt(saved, export_options, replace(later, data=tuple(logs)), progress)
    show_export(exported, as_json)


def verify(
    model_file: ModelFile,
    device: Annotated[Device, Without(["precision", "optimize", "portable"])],
    logs: Annotated[LaterData, Without(["test", "labels", "test_labels", "label_times"])],
    toolchain: Toolchain,
    board: Connection,
    as_json: Json = False,
) -> None:
    """Prove the C beside a model again: with your own compiler, data or board.

    For --port, flash the harness that export --format harness writes.
    """
    from kilonet.jobs import verifying
    from kilonet.results.model_file import read

    saved = read(model_file)
    with progress_display() as progress:
        verified = verifying.verify(saved, model_file, device, toolchain, logs, progress, board)
    checked = str(verified.source or "freshly generated C, since no C beside the model is its own")
    show_report(verified.report, as_json, ("Checked", checked))


def import_network(
    network: Network,
    options: Annotated[ImportOptions, Without(["test_labels"])],
    device: Device,
    toolchain: Toolchain,
    output: Output,
    as_json: Json = False,
) -> None:
    """Turn a network trained elsewhere into C, prove it and measure it."""
    from kilonet.jobs import importing
    from kilonet.jobs.shipping import ExportOptions
    from kilonet.results.model_file import BuildSettings

    export_options = ExportOptions.of(device, output, toolchain, BuildSettings(network.stem))
    with progress_display() as progress:
        exported = importing.import_network(network, options, export_options, progress)
    assert exported.report.training.imported
    for note in exported.report.training.imported.notes:
        complain("note", note)
    show_export(exported, as_json)
