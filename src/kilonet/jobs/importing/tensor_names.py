"""Settle the task and the names of a network whose C takes tensors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kilonet.data.files.loading import Loaded
from kilonet.data.table.labels import label_key, read_labels, sort_classes
from kilonet.data.table.names import is_numbered, listed, split_list
from kilonet.errors import InputError
from kilonet.graph import Model, Target
from kilonet.graph.arrays import Floats
from kilonet.graph.compose import with_dataset, with_sensors
from kilonet.graph.indices import numbered
from kilonet.importers.imported import Imported
from kilonet.jobs.data import Arrays, Log
from kilonet.jobs.data.arrays import check_numbers, class_labels, read_arrays
from kilonet.jobs.data.columns import check_not_ignored, spec_for, with_channels
from kilonet.jobs.importing.logs import columns_named, described, read_logs, with_class_column
from kilonet.jobs.importing.names import (
    IN_SORTED_ORDER,
    Named,
    counted,
    earlier_import,
    guessed_classes,
    taken_in_order,
    tested_classes,
)
from kilonet.options import ImportOptions, LaterData
from kilonet.progress import Progress
from kilonet.results.model_file import SavedModel

MOST_READINGS = 2048  # of a dense network that gets float functions, whose arena is on the stack
MOST_CLASSES = 4096


def named_tensors(
    imported: Imported,
    options: ImportOptions,
    earlier: Sequence[Model],
    notes: list[str],
    progress: Progress,
) -> Named:
    before = earlier_import(imported.model, earlier)
    model = _with_readings(imported.model, options, before)
    if imported.stated.task == "classify" and not options.task:
        options = replace(options, task="classify")
    targets = tuple(map(Target, names := split_list(options.targets)))
    arrays = read_arrays(model, LaterData(options.data, label_files=options.labelling), names)
    if arrays and targets and arrays.answers is None:
        raise InputError(f"--data has no array {listed(options.targets)} for --target.")
    options, loaded = read_logs(replace(options, data=()) if arrays else options, progress)
    if loaded:
        has_classes = options.task or options.classes or model.tensor_output.is_probability
        if has_classes and options.task != "regress":
            options, loaded = with_class_column(options, loaded, model.outputs, ())
        model = _with_columns(model, options, loaded, notes)
        targets = tuple(
            Target(c.name, c.unit) for c in columns_named(options.targets, loaded.table)
        )
        arrays = _with_last_answers(Log.of(SavedModel(model), loaded.table), options)
    else:
        model = with_dataset(model, described(model.dataset, options, None))
    if arrays:
        _check_range(model, arrays.x[:])
    model = _with_answers(model, options, targets, arrays, before, notes)
    if names and arrays and arrays.answers is not None and not model.tensor_output.columns:
        check_numbers(model, arrays.answers)  # --target fits neither classes nor the outputs

    saved = SavedModel(model)
    data = Log.of(saved, loaded.table) if loaded else arrays and arrays.bound_to(saved)
    if isinstance(data, Log):
        data.check_classes()
    if not model.has_float_functions and all(map(is_numbered, model.dataset.input_names)):
        model = with_dataset(model, replace(model.dataset, inputs=()))  # they were no names
    return Named(model, data, data.labelled if data else None)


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
    names = counted("--inputs", names, size, "inputs")
    model = with_sensors(model, (replace(model.sensors[0], name=name) for name in names))
    return with_dataset(model, before.dataset) if before and before.inputs == names else model


def _with_columns(model: Model, options: ImportOptions, loaded: Loaded, notes: list[str]) -> Model:
    """With what the logs say of their columns and rate."""
    ignored, targets = (
        [each.name for each in columns_named(names, loaded.table)]
        for names in (options.ignore, options.targets)
    )
    spec = spec_for(model, loaded.table, [*ignored, *targets])
    check_not_ignored(spec.input_names, loaded.table, ignored)
    if spec.input_names != model.dataset.input_names:
        notes.append(taken_in_order("channels" if spec.window else "inputs", spec.input_names))
    return with_dataset(model, described(spec, options, loaded))


def _with_last_answers(log: Log, options: ImportOptions) -> Arrays:
    """Each input, with the answers of its last row."""
    rows, answers = log.starts + (log.spec.window or 1) - 1, None
    if (columns := columns_named(options.targets, log.table)) and columns[0].kind == "text":
        labels = read_labels(columns[0])
        answers = np.array([*labels.classes, ""])[labels.index][rows, None]
    elif columns:
        answers = np.column_stack([each.numbers[rows] for each in columns])
    return Arrays(log.model, log.x[:], answers)


def _check_range(model: Model, rows: Floats) -> None:
    """A file's own int8 shows the range that the network was made for."""
    inputs = model.tensor_input.split(rows[np.isfinite(rows).all(axis=1)])
    for at, (sensor, x) in enumerate(zip(model.sensors, inputs, strict=False)):
        if not sensor.guessed and len(x) and sensor.accepts(x).all(axis=1).mean() < 0.5:
            taker = f"Input {at}" if len(inputs) > 1 else "The network"
            raise InputError(
                f"{taker} takes values from {sensor.low:.4g} to {sensor.high:.4g}, and --data "
                f"has {x.min():.4g} to {x.max():.4g}. Scale the data as it was for training."
            )


def _with_answers(
    model: Model,
    options: ImportOptions,
    targets: tuple[Target, ...],
    data: Arrays | None,
    before: Model | None,
    notes: list[str],
) -> Model:
    head, answers = model.tensor_output, data.answers if data else None
    given = split_list(options.classes)
    is_one_choice = max(shape := head.bindings[0].shape) == model.outputs <= MOST_CLASSES
    has_labels = answers is not None and (
        answers.dtype.kind not in "fiu" or answers.shape[1] < model.outputs
    )
    is_stated = bool(given) or options.task == "classify"
    is_likely = has_labels or (before.task == "classify" if before else head.is_probability)
    columns = targets or (before.tensor_output.columns if before else ())
    if options.task == "regress" or not (is_stated or (is_likely and is_one_choice)):
        columns = columns if len(columns) == model.outputs else ()
        return replace(model, head=replace(head, columns=columns))
    if not is_one_choice:
        count = len(head.bindings)
        what = f" has {count} outputs" if count > 1 else f"'s output has the shape {shape}"
        raise InputError(
            f"The network{what}, which is not one choice among "
            f"up to {MOST_CLASSES:,} classes. Leave --classes and --task out."
        )
    numbers = numbered("", max(model.outputs, 2))
    names: Sequence[str] = given or (before.classes if before else []) or numbers
    if data and answers is not None and names == numbers:
        unnamed = replace(model, head=replace(head, names=tuple(numbers)))
        names = _classes_by_data(unnamed, data.x[:], class_labels(answers), notes)
    names = tuple(counted("--classes", names, len(numbers), "classes"))
    return replace(model, head=replace(head, names=names, columns=columns[:1]))


def _classes_by_data(
    unnamed: Model, x: Floats, labels: list[str], notes: list[str]
) -> Sequence[str]:
    """In the order that encoders give them, unless another is clearly right more often."""
    numbers, found = unnamed.classes, sort_classes(set(labels) - {"", "nan"})
    if len(found) != len(numbers) or {*map(label_key, found)} <= set(numbers):
        return numbers
    names = list(found) if found[0].lstrip("-").isdigit() else sorted(found)
    y = np.array([names.index(label) if label in names else -1 for label in labels])
    tested, origin = tested_classes(unnamed, names, IN_SORTED_ORDER, x, y)
    notes.append(guessed_classes(tested, origin))
    return tested
