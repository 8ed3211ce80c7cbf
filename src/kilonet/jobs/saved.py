"""The jobs that start from a saved model: export and verify."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kilonet.codegen import generate
from kilonet.data.table import Table
from kilonet.data.table.names import listed
from kilonet.device.board import prove_on_port
from kilonet.device.chips import find_chip
from kilonet.device.probes import proof_vectors
from kilonet.device.verify import prove
from kilonet.errors import CheckError, InputError
from kilonet.graph import Model
from kilonet.graph.inputs import Readings
from kilonet.jobs.export_precision import converted_for_chip
from kilonet.jobs.guards import earlier_limits, with_earlier_guard, with_limits
from kilonet.jobs.last_run import last_build, retargeted
from kilonet.jobs.output_files import same_training, same_weights, saved_in
from kilonet.jobs.precision import at_precision
from kilonet.jobs.ranges import with_columns_of, with_ranges
from kilonet.jobs.saved_logs import model_rows, read_labelled, read_unlabelled
from kilonet.jobs.shipping import ExportOptions, ExportResult, ship
from kilonet.jobs.tensor_arrays import read_arrays
from kilonet.jobs.tensors import TensorData, read_data, ship_tensors
from kilonet.options import Connection, Device, LaterData, Reading, Toolchain
from kilonet.progress import Progress, silent
from kilonet.report.document import Report, report_document
from kilonet.report.plot_data import plot_data
from kilonet.results.model_file import BuildSettings, SavedModel, load
from kilonet.results.source import CSource
from kilonet.search.budget import Goal, enforce


@dataclass(frozen=True)
class Verified:
    report: Report
    source: Path | None  # the .c beside the model, or None for C that was generated afresh


def read_readings(saved: SavedModel, logs: Sequence[Path], reading: Reading) -> Readings | None:
    """One row for each of the logs' rows or windows, with NaN for a bad cell."""
    if arrays := read_arrays(saved.model, LaterData(tuple(logs))):
        return arrays.x
    return model_rows(saved, read_unlabelled(saved, logs, reading)) if logs else None


def export(
    saved: SavedModel, export_options: ExportOptions, logs: LaterData, progress: Progress = silent
) -> ExportResult:
    export_options.check()
    if saved.model.in_arena:
        data, scored = read_data(saved, logs, progress)
        if scored and not scored.labelled:
            names = listed(saved.model.dataset.target_names)
            raise InputError(f"The --test files lack {names}, the true answers.")
        return ship_tensors(saved, export_options, data, scored, progress)
    table, test_table = read_labelled(saved, logs, progress)
    saved, export_options = _resume(saved, export_options, table)
    saved, test, export_options = converted_for_chip(saved, export_options, table, test_table)
    rows = model_rows(saved, table) if table else None
    return ship(saved, export_options, rows, progress, plot_data(saved.model, test, saved.training))


def export_with_rows(
    saved: SavedModel, export_options: ExportOptions, rows: Readings | None
) -> ExportResult:
    """For rows that come from Python, and have no answers."""
    export_options.check()
    if saved.model.in_arena:
        return ship_tensors(
            saved, export_options, None if rows is None else TensorData(rows[:]), None
        )
    saved, export_options = _resume(saved, export_options, rows)
    return ship(at_precision(saved, export_options, rows), export_options, rows)


def _resume(
    saved: SavedModel, export_options: ExportOptions, data: Table | Readings | None
) -> tuple[SavedModel, ExportOptions]:
    """Start from what earlier exports left: a guard, its limits, a record of the training."""
    model = saved.model
    if lacked_ranges := model.has_guessed_ranges:
        earlier = export_options.earlier_models()
        if export_options.keep:  # an export of a file never replaces another network
            earlier = [each for each in earlier if same_weights(each, model)]
        if data is None:
            model = with_earlier_guard(model, earlier)
        else:
            measured = (
                with_columns_of(model, data)
                if isinstance(data, Table)
                else with_ranges(model, data[:])
            )
            model = with_limits(measured, earlier_limits(measured, [model, *earlier]))
    file = f"{export_options.name}.kilonet"
    there = (
        None
        if export_options.keep
        else saved_in(export_options.folder, export_options.name).get(file)
    )
    if there and same_training(there.model, model):  # a model from Python that the folder holds
        export_options = replace(export_options, keep=export_options.folder / file)
        gave_its_guard = lacked_ranges and data is None and there.model.sensors == model.sensors
        is_quantised = there.model.precision == "int8"
        if there.model.fingerprint == model.fingerprint or (gave_its_guard and is_quantised):
            return there, export_options
    return replace(saved, model=model), export_options


def verify(
    saved: SavedModel,
    path: Path | None,
    device: Device,
    toolchain: Toolchain,
    rows: Readings | None,
    progress: Progress = silent,
    connection: Connection | None = None,
) -> Verified:
    """Prove the C beside the model's file, which is what ships. Without any, generate it."""
    model, written = saved.model, last_build(saved, path) if path else BuildSettings("model")
    build = retargeted(written, device)
    on_disk = _source_beside(model, path.parent, build.name) if path else None
    # C that is there has the tables and the arena of the chip that it was written for.
    cores = Goal((written if on_disk else build).chip, portable=build.portable).cores
    source = generate(model, build.name, build.optimize, cores)
    source = replace(source, code=on_disk.code, header=on_disk.header) if on_disk else source
    vectors = proof_vectors(model, rows, all_rows=True)
    chip = find_chip(build.chip, build.clock)
    measured = prove(model, source, vectors, chip, toolchain, progress)
    if not (measured.verified or (connection and connection.port)):
        raise CheckError(f"The C is not verified. {measured.remark}")
    enforce(device.budget, measured)
    on_port = None
    if connection and connection.port:
        on_port = prove_on_port(model, build.name, vectors, connection, progress)
    report = report_document(replace(saved, build=build), measured, port=on_port)
    return Verified(report, path.with_name(f"{build.name}.c") if path and on_disk else None)


def _source_beside(model: Model, folder: Path, name: str) -> CSource | None:
    paths = [folder / f"{name}{suffix}" for suffix in (".c", ".h")]
    if not any(path.exists() for path in paths):
        return None
    texts = [path.read_text("utf-8", errors="replace") if path.exists() else "" for path in paths]
    if all(model.digest in text for text in texts):
        return CSource(name, texts[0], texts[1])
    for sibling in map(load, folder.glob(f"{name}.*kilonet")):
        if same_training(sibling, model) and all(sibling.digest in text for text in texts):
            return None  # the C is of this network at its other precision
    raise CheckError(
        f"{paths[0]} and {paths[1].name} are not both there and from model {model.digest}. "
        "Run kilonet export to write them again."
    )
