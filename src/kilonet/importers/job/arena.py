"""A network of tensors becomes a named, guarded and scored model, and then C."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kilonet.data.table.labels import label_key, sort_classes
from kilonet.data.table.names import find_name, listed, split_list
from kilonet.errors import InputError
from kilonet.graph import Model, Target
from kilonet.graph.arrays import Floats
from kilonet.graph.compose import with_dataset
from kilonet.importers.imported import Imported
from kilonet.importers.job import evidence
from kilonet.importers.job.data import read_given
from kilonet.jobs import ExportOptions, ExportResult
from kilonet.jobs.log_columns import numbered, with_channels
from kilonet.jobs.output_files import same_weights, saved_in
from kilonet.jobs.tensor_arrays import Arrays, class_labels
from kilonet.jobs.tensors import ship_tensors, with_ranges, with_sensors
from kilonet.options import ImportOptions
from kilonet.progress import Progress
from kilonet.results.model_file import SavedModel
from kilonet.results.record import Origin, Training

MOST_READINGS = 2048  # of a dense network that gets float functions, whose arena is on the stack
MOST_CLASSES = 4096


def import_tensors(
    path: Path,
    imported: Imported,
    options: ImportOptions,
    export_options: ExportOptions,
    progress: Progress,
) -> ExportResult:
    if imported.model.precision == "float32":
        check_calibration(options, export_options)
    notes = list(imported.notes)
    there = (each.model for each in saved_in(export_options.folder, export_options.name).values())
    earlier = [each for each in there if each.in_arena]
    before = next((each for each in earlier if same_weights(each, imported.model)), None)
    model = _with_readings(imported.model, options, before)
    if imported.stated.task == "classify" and not options.task:
        options = replace(options, task="classify")
    given = read_given(model, options, notes, progress)
    if arrays := given.arrays:
        _check_range(model, arrays.x)
    model = _with_answers(given.model, given.options, given.targets, arrays, before, notes)
    model = _guarded(model, options, arrays.x if arrays else None, earlier, notes)
    model, data = given.for_named(model)
    compared = imported.compare(model, data.x if data else None)
    origin = Origin(path.name, imported.producer, notes, *compared)
    saved = SavedModel(model, training=Training(imported=origin))
    return ship_tensors(saved, replace(export_options, imported=path), data, data, progress)


def check_calibration(options: ImportOptions, export_options: ExportOptions) -> None:
    if export_options.goal.precision == "int8" and not options.data:
        raise InputError(
            "--precision int8 is calibrated on rows. Add --data FILE, a log or a .npy file of them."
        )


def _with_readings(model: Model, options: ImportOptions, before: Model | None) -> Model:
    """A dense network has a sensor for each reading. Any other may have names for its channels."""
    size, given = model.input.size, split_list(options.inputs)
    model = replace(model, described=before.described) if before else model
    if not (model.is_dense and max(spec.size for spec in model.specs.values()) <= MOST_READINGS):
        if options.limits:
            raise InputError(
                "--limit is for the readings of a dense network, and this one takes the shape "
                f"{model.input.shape}. Leave it out."
            )
        if len(set(given)) < len(given):
            raise InputError("Give --inputs a different name for each, in the network's order.")
        return with_dataset(model, with_channels(model, model.dataset, given)) if given else model
    names = given or (before.inputs if before else numbered("x", size))
    if len(names) != size or len(set(names)) < size:
        raise InputError(
            f"The network has {size} inputs, and the names are {listed(names)}. "
            "Give --inputs a different name for each, in the network's order."
        )
    model = with_sensors(model, tuple(replace(model.sensors[0], name=name) for name in names))
    return with_dataset(model, before.dataset) if before and before.inputs == names else model


def _with_answers(
    model: Model,
    options: ImportOptions,
    given_targets: tuple[Target, ...],
    data: Arrays | None,
    before: Model | None,
    notes: list[str],
) -> Model:
    count, answers = max(model.outputs, 2), data.answers if data else None
    given = split_list(options.classes)
    is_one_choice = (
        max(shape := model.tensor_output.bindings[0].shape) == model.outputs <= MOST_CLASSES
    )
    has_labels = answers is not None and (
        answers.dtype.kind not in "fiu" or answers.shape[1] < model.outputs
    )
    is_stated = bool(given) or options.task == "classify"
    is_likely = has_labels or (
        before.task == "classify" if before else model.tensor_output.is_probability
    )
    columns = given_targets or (before.tensor_output.columns if before else ())
    if options.task == "regress" or not (is_stated or (is_likely and is_one_choice)):
        columns = columns if len(columns) == model.outputs else ()
        return replace(model, head=replace(model.tensor_output, columns=columns))
    if not is_one_choice:
        several = len(model.graph.outputs)
        what = f" has {several} outputs" if several > 1 else f"'s output has the shape {shape}"
        raise InputError(
            f"The network{what}, which is not one choice among "
            f"up to {MOST_CLASSES:,} classes. Leave --classes and --task out."
        )
    names = given or (before.classes if before else []) or numbered("", count)
    if data and answers is not None and names == numbered("", count):
        names = _classes_by_data(model, data.x, class_labels(answers), notes) or names
    if len(names) != count or len(set(names)) < count:
        raise InputError(
            f"The network has {count} classes, and the names are {listed(names)}. "
            "Give --classes a different name for each, in the network's order."
        )
    return replace(
        model, head=replace(model.tensor_output, names=tuple(names), columns=columns[:1])
    )


def _classes_by_data(model: Model, x: Floats, labels: list[str], notes: list[str]) -> list[str]:
    """In the order that encoders give them, unless another is clearly right more often."""
    numbers, found = numbered("", max(model.outputs, 2)), sort_classes(set(labels) - {"", "nan"})
    if len(found) != len(numbers) or {*map(label_key, found)} <= set(numbers):
        return []
    names = list(found) if found[0].lstrip("-").isdigit() else sorted(found)
    y = np.array([names.index(label) if label in names else -1 for label in labels])
    unnamed = replace(model, head=replace(model.tensor_output, names=tuple(numbers)))
    x, y = evidence.sample(x, y)
    order = evidence.order_of_classes(np.maximum(unnamed.classify(x), 0), y, len(names))
    origin = "The network names no classes, so they are taken in sorted order:"
    if order != sorted(order):
        names, origin = [names[at] for at in order], "The data shows that the classes' order is"
    notes.append(f"{origin} {listed(names)}. If that is wrong, give --classes.")
    return names


def _check_range(model: Model, rows: Floats) -> None:
    """A file's own int8 shows the range that the network was made for."""
    inputs = model.tensor_input.split(rows[np.isfinite(rows).all(axis=1)])
    for at, (sensor, x) in enumerate(zip(model.sensors, inputs, strict=False)):
        if not sensor.guessed and len(x) and sensor.accepts(x).all(axis=1).mean() < 0.5:
            taker = f"Input {at}" if len(inputs) > 1 else "The network"
            raise InputError(
                f"{taker} takes values from {sensor.low:.4g} to {sensor.high:.4g}, and --data has "
                f"{x.min():.4g} to {x.max():.4g}. Scale the data as it was for training."
            )


def _guarded(
    model: Model,
    options: ImportOptions,
    rows: Floats | None,
    earlier: list[Model],
    notes: list[str],
) -> Model:
    """By the data, or else by the folder's model, or else by the range of the file's own int8."""
    alike = [
        each.sensors
        for each in earlier
        if each.inputs == model.inputs and each.input.shape == model.input.shape
        if all(sensor.always_guarded for sensor in each.sensors)
    ]
    limits = {each.name: each.limit for each in (alike[0] if alike else ()) if each.limit}
    for name, limit in options.limits.items():
        limits[model.inputs[find_name(name, model.inputs, "the inputs")]] = limit
    if rows is not None and (model.has_float_functions or model.has_guessed_ranges):
        return with_ranges(model, rows, limits)
    if alike and (model.has_float_functions or model.has_guessed_ranges):
        model = with_sensors(model, alike[0])
        if model.has_float_functions:
            notes.append(
                "The guard keeps the ranges of the folder's earlier model. --data renews them."
            )
    if limits and model.has_guessed_ranges:
        raise InputError("--limit needs the inputs' ranges. Add --data FILE, a log of them.")
    return with_sensors(
        model, tuple(replace(s, limit=limits.get(s.name, s.limit)) for s in model.sensors)
    )
