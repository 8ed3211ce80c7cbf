"""The --data of a tensor import: arrays of whole inputs, or logs."""

from dataclasses import dataclass, replace

import numpy as np

from kilonet.data.files.loading import Loaded
from kilonet.data.table import Table
from kilonet.data.table.labels import read_labels
from kilonet.data.table.names import is_numbered, listed, split_list
from kilonet.errors import InputError
from kilonet.graph import Model, Target
from kilonet.graph.compose import with_dataset
from kilonet.importers.job.logs import columns_named, described, read_logs, with_class_column
from kilonet.jobs.log_columns import check_not_ignored, spec_for
from kilonet.jobs.saved_logs import as_model_reads, placed_rows
from kilonet.jobs.tensor_arrays import Arrays, read_arrays
from kilonet.jobs.tensors import TensorData, data_of
from kilonet.options import ImportOptions, LaterData
from kilonet.progress import Progress
from kilonet.results.model_file import SavedModel


@dataclass(frozen=True, eq=False)
class Given:
    model: Model  # with what the logs say of their columns and rate
    options: ImportOptions  # with the target that the labels gave
    arrays: Arrays | None = None  # of logs: each input, with the answers of its last row
    table: Table | None = None

    @property
    def targets(self) -> tuple[Target, ...]:
        if not self.table:
            return tuple(map(Target, split_list(self.options.targets)))
        return tuple(
            Target(c.name, c.unit) for c in columns_named(self.options.targets, self.table)
        )

    def for_named(self, model: Model) -> tuple[Model, TensorData | None]:
        """Once the classes have names. Columns that have none are not remembered."""
        saved, spec = SavedModel(model), model.dataset
        source = as_model_reads(saved, self.table) if self.table else self.arrays
        if not model.has_float_functions and all(map(is_numbered, spec.input_names)):
            model = with_dataset(model, replace(spec, inputs=()))
        return model, data_of(saved, source) if source else None


def read_given(model: Model, options: ImportOptions, notes: list[str], progress: Progress) -> Given:
    given = LaterData(options.data, label_files=options.labelling)
    arrays = read_arrays(model, given, split_list(options.targets))
    if arrays and options.targets and arrays.answers is None:
        raise InputError(f"--data has no array {listed(options.targets)} for --target.")
    options, loaded = read_logs(replace(options, data=()) if arrays else options, progress)
    if not loaded:
        return Given(with_dataset(model, described(model.dataset, options, None)), options, arrays)
    table = loaded.table
    if options.task != "regress" and (
        options.task or options.classes or model.tensor_output.is_probability
    ):
        options, table = with_class_column(options, table, model.outputs, ())
    model = _with_columns(model, options, replace(loaded, table=table), notes)
    return Given(model, options, _with_last_answers(SavedModel(model), table, options), table)


def _with_columns(model: Model, options: ImportOptions, loaded: Loaded, notes: list[str]) -> Model:
    table, own = loaded.table, model.dataset.input_names
    ignored, targets = (
        [each.name for each in columns_named(names, table)]
        for names in (options.ignore, options.targets)
    )
    spec = spec_for(model, table, [*ignored, *targets])
    check_not_ignored(spec.input_names, table, ignored)
    if spec.input_names != own:
        what, names = "channels" if spec.window else "inputs", listed(spec.input_names)
        notes.append(f"The network names no {what}, so they are taken in order: {names}.")
    return with_dataset(model, described(spec, options, loaded))


def _with_last_answers(saved: SavedModel, table: Table, options: ImportOptions) -> Arrays:
    table = as_model_reads(saved, table)
    x, rows = placed_rows(saved, table)
    rows = rows + (saved.model.dataset.window or 1) - 1
    if not (columns := columns_named(options.targets, table)):
        return Arrays(x[:])
    if columns[0].kind != "text":
        return Arrays(x[:], np.column_stack([each.numbers[rows] for each in columns]))
    labels = read_labels(columns[0])
    return Arrays(x[:], np.array([*labels.classes, ""])[labels.index][rows, None])
