"""Which columns of a log a network reads, where it came without names for them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from kilonet.data.files.added_columns import with_column
from kilonet.data.table import Table
from kilonet.data.table.counters import counting_columns
from kilonet.data.table.kinds import names_a_label
from kilonet.data.table.labels import label_key, read_labels
from kilonet.data.table.names import listed, matches
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.dataset_spec import ColumnSpec, DatasetSpec
from kilonet.graph.indices import numbered


def input_columns(inputs: list[str], table: Table, besides: Sequence[str] = ()) -> list[str]:
    """Inputs that have no names, only numbers, are the table's numeric columns in order."""
    if inputs != numbered("x", len(inputs)) or all(matches(name, table.names) for name in inputs):
        return inputs
    if len(found := _readings(table, besides, lambda count: count == len(inputs))) != len(inputs):
        raise InputError(
            f"The network has {len(inputs)} inputs without names, and the log has {len(found)} "
            f"columns of readings: {listed(found)}. Import it with --inputs, in the network's "
            "order, or with --target or --ignore for the other columns."
        )
    return found


def check_not_ignored(inputs: Sequence[str], table: Table, ignored: Sequence[str]) -> None:
    columns = [table.names[at] for name in inputs for at in matches(name, table.names)[:1]]
    if both := [name for name in columns if name in ignored]:
        raise InputError(f"The model needs {listed(both)}. Take that out of --ignore.")


def spec_for(model: Model, table: Table, ignored: Sequence[str] = ()) -> DatasetSpec:
    """The model's own, with this table's columns where it has no names."""
    spec = model.dataset
    if model.image or not (model.in_arena or model.has_guessed_ranges):
        return spec
    check_one_input(model)
    own = list(spec.input_names)
    besides = [*ignored, *(name for name in table.names if names_a_label(name))]
    if model.in_arena and not model.tensor_output.columns:
        # Nobody named the target, so a column y is a reading wherever the network has room for it.
        has_room = model.tensor_input.takes_columns(
            len(_readings(table, besides, model.tensor_input.takes_columns))
        )
        if not model.classes and (matches("y", own) or has_room):
            spec = replace(spec, targets=())
    besides += [table.names[at] for name in spec.target_names for at in matches(name, table.names)]
    if not model.in_arena or model.has_float_functions:
        names = input_columns(own, table, besides)
        return spec if names == own else replace(spec, inputs=tuple(map(ColumnSpec, names)))
    size, names = model.input.size, _readings(table, besides, model.tensor_input.takes_columns)
    has_other_form = (len(names) == size) == bool(spec.window)
    if own and (not has_other_form or any(matches(name, table.names) for name in own)):
        return spec
    if len(names) >= size and all(matches(name, table.names) for name in numbered("x", size)):
        names = numbered("x", size)
    return with_channels(model, spec, names)


def check_one_input(model: Model) -> None:
    if (count := len(model.graph.inputs)) > 1:
        raise InputError(
            f"The network has {count} inputs, and only a network with one reads logs or has named "
            f"columns. Give a .npy file of shape (rows, {model.input.size}), with the inputs flat "
            "and in turn."
        )


def with_channels(model: Model, spec: DatasetSpec, names: Sequence[str]) -> DatasetSpec:
    """These columns hold a whole input in each row, or else one sample of it."""
    check_one_input(model)
    length = None
    if len(names) != model.input.size and not (length := model.tensor_input.samples_of(len(names))):
        raise InputError(
            f"The model takes inputs of shape {model.input.shape}, which {len(names)} columns of "
            f"readings do not fill: {listed(names)}. Give a .npy file of such inputs, a log with "
            "one of them in each row, or a log with a column for each channel."
        )
    return replace(spec, inputs=tuple(map(ColumnSpec, names)), window=length, hop=length)


def with_class_names(table: Table, model: Model) -> Table:
    """Labels that only number the network's outputs become the names of those."""
    if not model.classes or not (found := matches(model.targets[0].name, table.names)):
        return table
    labels = read_labels(column := table.columns[found[0]])
    names = dict(zip(numbered("", len(model.classes)), model.classes, strict=True))
    names |= {label_key(name): name for name in model.classes}
    named = [names.get(label_key(label), label) for label in labels.classes]
    if named == list(labels.classes):
        return table
    index = np.where(labels.index < 0, len(named), labels.index)
    return with_column(table, column.name, [*named, ""], index)


def _readings(table: Table, besides: Sequence[str], fit: Callable[[int], bool]) -> list[str]:
    """Columns that only count up are passed over, unless the network has room for them."""
    numbers = [c for c in table.columns if c.kind == "number" and c.name not in besides]
    counting = [] if fit(len(numbers)) else counting_columns(table)
    return [column.name for column in numbers if column not in counting]
