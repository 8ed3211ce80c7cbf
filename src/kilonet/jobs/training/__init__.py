"""`kilonet train`: from logs to proven C.

`prepare` reads and splits the logs. `fit` searches for a network that meets the goal: the chip and
its budget. A detector has a search of its own. `ship` writes the C, proves it, and puts the files
where the `ExportOptions` says.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kilonet.data.examples.schema import choose_schema
from kilonet.data.files.loading import reading_for
from kilonet.data.files.sources import find_sources
from kilonet.data.files.targets import LabelSource
from kilonet.data.prepare import Prepared, prepare
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.compose import with_ahead, with_dataset
from kilonet.jobs.adaptation import with_adaptation
from kilonet.jobs.adapting_curve import with_adapting_curve
from kilonet.jobs.naming import default_name
from kilonet.jobs.retraining import Earlier, earlier_in, interface_of, with_scales
from kilonet.jobs.scoring import score
from kilonet.jobs.shipping import ExportOptions, ExportResult, ship
from kilonet.jobs.training.detector import train_detector
from kilonet.jobs.training.pinning import check_pinned, check_planned
from kilonet.jobs.training.post_processing import PostProcessing
from kilonet.jobs.training.record import Trained, describe_training
from kilonet.options import DataOptions, Interface, TrainOptions
from kilonet.passes.quantize import FREE_SCALES, Scales, with_integer_features
from kilonet.passes.quantize.windows import sample_scales
from kilonet.progress import Progress, silent
from kilonet.report.plot_data import plot_data
from kilonet.results.model_file import BuildSettings, SavedModel
from kilonet.results.scores import TestSet
from kilonet.search.adapting_anomalies import with_room_to_shake
from kilonet.search.budget import Goal
from kilonet.search.detector import check_detector_options
from kilonet.search.options import check_options
from kilonet.search.precision import in_integers
from kilonet.search.problem import Problem
from kilonet.search.recall import wanted_recall
from kilonet.search.select import fit


def train(
    logs: Sequence[Path],
    options: TrainOptions,
    progress: Progress = silent,
    pinned: Interface | None = None,
) -> ExportResult:
    """Read, split, learn, score, prove, and only then write."""
    detects = options.data.selection.task == "detect"
    (check_detector_options if detects else check_options)(options.learning)
    name = default_name(logs[0], options.output.out)
    export_options = ExportOptions.of(options.device, options.output, last=BuildSettings(name))
    export_options.check()
    progress("Reading", None)
    earlier = (
        Earlier.pinned(pinned) if pinned else earlier_in(export_options.folder, export_options.name)
    )
    if options.output.adapt is None and earlier and earlier.interface.adapts:
        options = replace(options, output=replace(options.output, adapt=True))
        export_options = replace(export_options, adapt=True)
    choose = earlier.choose_schema if earlier else choose_schema
    prepared = prepare(logs, _with_earlier_size(options.data, logs, earlier), choose, progress)
    if pinned:
        check_planned(pinned, prepared)
    learn = train_detector if prepared.events else _train_on_examples
    goal = replace(export_options.goal, kept_precision=earlier.precision if earlier else None)
    trained = learn(prepared, options, goal, earlier, progress)
    interface = replace(interface_of(trained.saved.model), adapts=bool(options.output.adapt))
    if pinned:
        check_pinned(pinned, interface)
    goal = replace(export_options.goal, optimize=trained.optimize)
    exported = ship(
        trained.saved,
        replace(export_options, goal=goal),
        trained.proof_rows,
        progress,
        trained.plots,
        prepared.schema.changes,
    )
    return replace(exported, interface=interface)


def _with_earlier_size(
    options: DataOptions, logs: Sequence[Path], earlier: Earlier | None
) -> DataOptions:
    """Firmware scales its pictures for the earlier model, whatever size would suit the new ones."""
    if options.size or options.flags_of_logs or not (earlier and earlier.picture_size):
        return options
    reading = reading_for(options.reading, LabelSource.of(options.labelling, options.rate))
    sources = find_sources(logs, reading.subfolders, reading.not_logs)[0]
    are_pictures = any(each.is_picture for each in sources)
    return replace(options, size=earlier.picture_size) if are_pictures else options


def _train_on_examples(
    prepared: Prepared,
    options: TrainOptions,
    goal: Goal,
    earlier: Earlier | None,
    progress: Progress,
) -> Trained:
    """Rows or windows, each with its answer."""
    signals, history = prepared.signals, prepared.history

    def kept_scales(model: Model) -> Scales:
        return earlier.scales_for(model) if earlier else FREE_SCALES

    if options.learning.model == "conv" and not (signals or prepared.schema.image):
        raise InputError(
            "--model conv slides filters along a window. Give --window too, or --frame for images."
        )

    wanted = wanted_recall(options.learning.recall, prepared.schema, prepared.train)
    learning, all_day = (
        replace(options.learning, recall=wanted),
        PostProcessing.of(prepared, options.learning),
    )
    recorded = signals or history
    readings = (recorded.test or recorded.train) if recorded else None
    proof_rows = (prepared.test or prepared.train).x if readings is None else readings
    windows = (signals.train, prepared.train.y) if signals else None
    goal = replace(goal, readings=readings, complete=all_day.complete, windows=windows)
    lessons = (recorded.train if recorded else prepared.train.x), prepared.train.y
    if options.output.adapt:
        goal = replace(goal, with_learning=lambda model: with_adaptation(model, *lessons))
    problem = Problem.of(prepared)
    if prepared.schema.image and earlier and not earlier.saved and learning.model == "auto":
        # A config pins the functions, and those of convolutions are others.
        if earlier.interface.arena:
            learning = replace(learning, model="conv")
        elif not prepared.schema.has_pictures:
            problem = replace(problem, schema=replace(problem.schema, image=None))
    fitted = fit(problem, learning, goal, progress)

    if signals:
        extractor = fitted.extractor
        assert extractor
        progress("Choosing when to answer", None)
        fitted = with_scales(fitted, Scales(outputs=kept_scales(fitted.model).outputs))
        model = all_day.tuned(all_day.complete(extractor.feeding(fitted.model)), fitted, extractor)
        kept = kept_scales(model)
        if options.output.adapt and model.task == "anomaly":
            kept = with_room_to_shake(model, signals.train, kept)
        if fitted.reason == "cheaper" and sample_scales(model, kept) == sample_scales(model):
            model = with_integer_features(model)  # on which that choice was made
        else:
            model = in_integers(model, signals.train, prepared.train.y, kept)
    elif history:
        model = history.extractor.feeding(fitted.model)
    else:
        fitted = with_scales(fitted, kept_scales(fitted.model))
        model = all_day.tuned(all_day.complete(fitted.model), fitted)

    progress("Scoring", None)
    model = with_dataset(model, prepared.preparation.dataset(prepared.schema))
    if ahead := options.data.selection.ahead:
        model = with_ahead(model, ahead)
    origins = prepared.test.origins(prepared.preparation.known_groups, prepared.preparation.hop)
    test = TestSet.of(prepared.test, proof_rows, prepared.preparation.test_paths, origins)
    training = describe_training(prepared, fitted, model, test, options.learning.false_alarms)
    if options.output.adapt:
        model = with_adaptation(model, *lessons, training=training)
    takes = signals.test_takes if signals and test else None
    training = score(SavedModel(model, training=training), test, takes, fitted.run.train.y)
    plots = plot_data(model, test, training, windows)
    saved = with_adapting_curve(SavedModel(model, training=training), test)
    return Trained(saved, fitted.variant.optimize, proof_rows, plots)
