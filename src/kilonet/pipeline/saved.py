"""The jobs that start from a saved model: export, verify and predict."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from kilonet.codegen import generate, model_name
from kilonet.data.loading import for_test, load_alike, reading_for
from kilonet.data.sources import find_sources
from kilonet.data.table import ReadOptions, Table
from kilonet.data.targets import LabelSource
from kilonet.data.windows import Windows
from kilonet.device.chips import find_chip
from kilonet.device.probes import proof_vectors
from kilonet.device.toolchain import Toolchain
from kilonet.device.verify import prove
from kilonet.errors import CheckError
from kilonet.model import Model, load
from kilonet.model.file_format import Build, SavedModel
from kilonet.model.routines import Floats
from kilonet.model.source import CSource
from kilonet.pipeline.adoption import with_columns_of, with_ranges
from kilonet.pipeline.conversion import convention_of, convert, in_model_order, model_rows
from kilonet.pipeline.delivery import Delivery, Shipment, ship
from kilonet.pipeline.guards import earlier_limits, with_earlier_guard, with_limits
from kilonet.pipeline.ownership import same_training, same_weights, saved_in
from kilonet.progress import Progress, silent
from kilonet.report.document import report_document
from kilonet.report.predictions import predictions_csv
from kilonet.report.record import distrusting
from kilonet.search.budget import Budget


@dataclass(frozen=True)
class Verdict:
    shipment: Shipment
    checked: Path | None  # the .c beside the model, or None for C that was generated afresh


def last_build(saved: SavedModel, path: Path) -> Build:
    """How the model was last built, or the defaults for one that was saved from Python."""
    build = saved.build or Build(path.stem, "cortex-m4f", "speed")
    build = replace(build, name=model_name(build.name))
    # An export into the model's own folder leaves the model alone, so its report knows better.
    with suppress(OSError, ValueError, LookupError, TypeError):
        report = json.loads(path.with_name("report.json").read_bytes())
        if (report["kilonet_report"], report["model"]) == (build.name, saved.model.digest):
            device = report["device"]
            return replace(build, chip=str(device["chip"]), optimize=str(device["optimize"]))
    return build


def _read_unlabelled(
    saved: SavedModel, logs: Sequence[Path], options: ReadOptions, progress: Progress = silent
) -> Table:
    convention = convention_of(saved)
    options = reading_for(options, convention.labels)
    return load_alike(logs, options, replace(convention, labels=LabelSource()), progress=progress)


def _read_labelled(
    saved: SavedModel,
    data: Sequence[Path],
    test: Sequence[Path],
    reading: ReadOptions,
    given: LabelSource,
) -> tuple[Table | None, Table | None]:
    convention = convention_of(saved)
    rate = saved.model.front.rate if saved.model.front else None
    source = convention.labels
    if given.file or given.test_file:
        source = replace(given, rate=given.rate or rate)
    reading = reading_for(reading, source)
    table = test_table = None
    if data:
        table = load_alike(data, reading, replace(convention, labels=source))
    if test:
        if table or source.test_file:
            logs = [each.name for each in find_sources([*data, *test])[0]]
            source = for_test(source, logs, next(iter(convention.targets), None), reading.encoding)
        test_table = load_alike(test, reading, replace(convention, labels=source))
    return table, test_table


def read_readings(
    saved: SavedModel, logs: Sequence[Path], options: ReadOptions
) -> Floats | Windows | None:
    """One row for each of the logs' rows or windows, with NaN for a bad cell."""
    return model_rows(saved, _read_unlabelled(saved, logs, options)) if logs else None


def predict(
    saved: SavedModel,
    logs: Sequence[Path],
    options: ReadOptions,
    probabilities: bool,
    progress: Progress = silent,
) -> str:
    """CSV. A window's row also says where the window starts."""
    table = in_model_order(saved, _read_unlabelled(saved, logs, options, progress))
    rows, places = model_rows(saved, table), {}
    if isinstance(rows, Windows):
        files = [table.files[index] for index in table.file_index[rows.starts]]
        places = {"file": files, "line": list(map(str, table.line[rows.starts]))}
    return predictions_csv(saved.model, rows, probabilities, places)


def export(
    saved: SavedModel,
    delivery: Delivery,
    data: Sequence[Path] = (),
    test: Sequence[Path] = (),
    reading: ReadOptions | None = None,
    progress: Progress = silent,
    labels: LabelSource | None = None,
) -> Shipment:
    delivery.check()
    table, test_table = _read_labelled(
        saved, data, test, reading or ReadOptions(), labels or LabelSource()
    )
    saved, delivery = resume(saved, delivery, table)
    saved, scored = convert(
        saved,
        delivery.goal.precision or saved.model.precision,
        table,
        test_table,
        delivery.scales_for(saved.model),
    )
    rows = model_rows(saved, table) if table else None
    return ship(saved, delivery, rows, progress, scored)


def resume(
    saved: SavedModel, delivery: Delivery, data: Table | Floats | None
) -> tuple[SavedModel, Delivery]:
    """Start from what earlier exports left: a guard, its limits, a record of the training."""
    model = saved.model
    if lacked_ranges := model.has_guessed_ranges:
        earlier = delivery.earlier_models()
        if delivery.keep:  # an export of a file never replaces another network
            earlier = [each for each in earlier if same_weights(each, model)]
        if data is None:
            model = with_earlier_guard(model, earlier)
        else:
            measured = (
                with_columns_of(model, data)
                if isinstance(data, Table)
                else with_ranges(model, data)
            )
            model = with_limits(measured, earlier_limits(measured, [model, *earlier]))
    file = f"{delivery.name}.kilonet"
    there = None if delivery.keep else saved_in(delivery.folder, delivery.name).get(file)
    if there and same_training(there.model, model):  # a model from Python that the folder holds
        delivery = replace(delivery, keep=delivery.folder / file)
        at_its_precision = lacked_ranges and data is None and there.model.sensors == model.sensors
        if there.model.digest == model.digest or (at_its_precision and there.model.integer):
            return there, delivery
    return replace(saved, model=model), delivery


def verify(
    saved: SavedModel,
    folder: Path | None,
    build: Build,
    toolchain: Toolchain,
    rows: Floats | Windows | None,
    budget: Budget,
    progress: Progress = silent,
) -> Verdict:
    """Prove the C in `folder`, which is what ships. Where there is none, generate it."""
    model = saved.model
    on_disk = _source_beside(model, folder, build.name) if folder else None
    source = on_disk or generate(model, build.name, build.optimize)
    vectors = proof_vectors(model, rows, all_rows=True)
    measured = prove(model, source, vectors, find_chip(build.chip), toolchain, progress)
    if not measured.verified:
        raise CheckError(f"The C is not verified. {measured.remark}")
    budget.enforce(measured)
    report = report_document(replace(saved, build=build), measured)
    with distrusting(report):
        return Verdict(Shipment(report), folder / f"{build.name}.c" if folder and on_disk else None)


def _source_beside(model: Model, folder: Path, name: str) -> CSource | None:
    paths = [folder / f"{name}{suffix}" for suffix in (".c", ".h")]
    if not any(path.exists() for path in paths):
        return None
    texts = [path.read_text("utf-8", errors="replace") if path.exists() else "" for path in paths]
    if all(model.digest in text for text in texts):
        return CSource(name, *texts)
    for sibling in map(load, folder.glob(f"{name}.*kilonet")):
        if same_training(sibling, model) and all(sibling.digest in text for text in texts):
            return None  # the C is of this network at its other precision
    raise CheckError(
        f"{paths[0]} and {paths[1].name} are not both there and from model {model.digest}. "
        "Run kilonet export to write them again."
    )
