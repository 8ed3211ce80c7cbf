"""`kilonet export`: write and prove the C of a model that exists."""

from dataclasses import replace

from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.compose import with_sensors
from kilonet.graph.inputs import Readings
from kilonet.jobs.adaptation import examples_in, with_adaptation
from kilonet.jobs.adapting_curve import with_adapting_curve
from kilonet.jobs.data import Arrays, Data, Log, read_labelled
from kilonet.jobs.exporting.chip_precision import converted_for_chip
from kilonet.jobs.guards import comparable, earlier_limits, with_earlier_guard, with_limits
from kilonet.jobs.output_files import same_training, same_weights, saved_in
from kilonet.jobs.ranges import with_ranges
from kilonet.jobs.shipping import ExportOptions, ExportResult, ship
from kilonet.options import LaterData
from kilonet.progress import Progress, silent
from kilonet.report.plot_data import plot_data
from kilonet.results.model_file import SavedModel
from kilonet.results.scores import TestSet


def export(
    saved: SavedModel,
    export_options: ExportOptions,
    given: LaterData | Readings,
    progress: Progress = silent,
) -> ExportResult:
    """`given` names files, or is rows from Python, which have no answers."""
    export_options.check()
    data, test = (
        read_labelled(saved, given, progress)
        if isinstance(given, LaterData)
        else (Arrays(saved.model, given), None)
    )
    for each in (data, test):
        if isinstance(each, Log):
            each.check_classes()
    saved, export_options = _resume(saved, export_options, data)
    data, test = (each and each.bound_to(saved) for each in (data, test))
    before = saved.model
    if before.has_learnt:
        _check_keeps_state(before, export_options)
    saved, scored, export_options = converted_for_chip(saved, export_options, data, test, progress)
    adapts = bool(before.adaptation) if export_options.adapt is None else export_options.adapt
    was_prepared = saved.model.adaptation
    if not adapts:
        saved = replace(saved, model=saved.model.plain)
    elif not saved.model.adaptation:
        x, y = examples_in(data)
        model = with_adaptation(saved.model, x, y, before.adaptation, saved.training)
        saved = replace(saved, model=model)
    if scored or saved.model.adaptation is not was_prepared:
        saved = with_adapting_curve(saved, scored if isinstance(scored, TestSet) else None)
    plots = plot_data(saved.model, scored, saved.training)
    return ship(saved, export_options, data.x if data else None, progress, plots)


def _check_keeps_state(model: Model, export_options: ExportOptions) -> None:
    if export_options.adapt is False or export_options.goal.precision not in (
        None,
        model.precision,
    ):
        raise InputError(
            f"What this model has learnt needs --adapt and {model.precision}. Export the model "
            "that it started from, and then run kilonet adapt on that."
        )


def _resume(
    saved: SavedModel, export_options: ExportOptions, data: Data | None
) -> tuple[SavedModel, ExportOptions]:
    """Start from what earlier exports left: a guard, its limits, a record of the training."""
    lacked_ranges = saved.model.has_guessed_ranges
    model = _guarded(saved.model, export_options, data) if lacked_ranges else saved.model
    folder, file = export_options.folder, f"{export_options.name}.kilonet"
    there = None if export_options.keep else saved_in(folder, export_options.name).get(file)
    if there and same_training(there.model, model):  # a model from Python that the folder holds
        export_options = replace(export_options, keep=folder / file)
        gave_its_guard = lacked_ranges and data is None and there.model.sensors == model.sensors
        is_quantised = there.model.precision == "int8"
        if there.model.fingerprint == model.fingerprint or (gave_its_guard and is_quantised):
            return there, export_options
    return replace(saved, model=model), export_options


def _guarded(model: Model, export_options: ExportOptions, data: Data | None) -> Model:
    earlier = comparable(model, export_options.earlier_models())
    if export_options.keep:  # an export of a file never replaces another network
        earlier = [each for each in earlier if same_weights(each, model)]
    if data is None:
        return with_earlier_guard(model, earlier)
    named = model
    if isinstance(data, Log) and not model.in_arena:  # whose inputs only an import names
        pairs = zip(model.sensors, data.spec.input_names, strict=True)
        named = with_sensors(model, (replace(sensor, name=name) for sensor, name in pairs))
    measured = with_ranges(named, data.x[:])
    return with_limits(measured, earlier_limits(measured, [model, *earlier]))
