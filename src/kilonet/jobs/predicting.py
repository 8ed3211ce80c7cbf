"""`kilonet predict`, for logs."""

import numpy as np

from kilonet.data.examples.schema import find_column
from kilonet.data.table import Table
from kilonet.data.table.clock import read_clock
from kilonet.data.table.machines import ranks
from kilonet.data.table.names import matches
from kilonet.data.table.runs import run_starts
from kilonet.data.table.time_order import machine_names
from kilonet.errors import InputError
from kilonet.graph.arrays import Integers
from kilonet.graph.dataset_spec import DatasetSpec
from kilonet.jobs.log_columns import spec_for
from kilonet.jobs.saved_logs import (
    as_model_reads,
    placed_rows,
    read_as_printed,
    read_labelled,
    read_unlabelled,
    timeline_of,
)
from kilonet.jobs.streams import events_in
from kilonet.jobs.tensor_arrays import class_labels, read_arrays
from kilonet.options import Answering, LaterData
from kilonet.progress import Progress
from kilonet.report.predictions import events_csv, predictions_csv
from kilonet.results.model_file import SavedModel


def predict(saved: SavedModel, given: LaterData, wanted: Answering, progress: Progress) -> str:
    """CSV. A window's row also says where the window starts."""
    model = saved.model
    if wanted.events:
        model.stream_rule()
        return _events(saved, read_as_printed(saved, given.data, given.reading, progress))
    if arrays := read_arrays(model, given):
        if wanted.truth and (arrays.answers is None or not model.classes):
            name = model.targets[0].name
            raise InputError(f"--truth needs classes under {name!r}, and the data has none.")
        more = {"truth": class_labels(arrays.answers)} if wanted.truth else {}  # type: ignore[arg-type]
        return predictions_csv(model, arrays.x, wanted.probabilities, more)
    if wanted.truth:
        table = read_labelled(saved, given, progress)[0]
        assert table
    else:
        table = read_unlabelled(saved, given.data, given.reading, progress)
    (x, rows), spec = placed_rows(saved, table), spec_for(model, table)
    more = _truth(saved, spec, table, rows) if wanted.truth else {}
    if spec.window:
        more["file"] = [table.files[index] for index in table.file_index[rows]]
        more["line"] = list(map(str, table.line[rows]))
    return predictions_csv(model, x, wanted.probabilities, more)


def _truth(
    saved: SavedModel, spec: DatasetSpec, table: Table, rows: Integers
) -> dict[str, list[str]]:
    """That of a window's last sample, or of the row that the model looks ahead to."""
    if not (targets := spec.target_names):
        raise InputError("The model was trained without labels, so --truth has none to show.")
    if spec.labels_from == "file" and not matches(targets[0], table.names):
        raise InputError("The model's labels came from a file of their own. Give --labels.")
    if spec.window:
        last = np.searchsorted(table.take, table.take[rows], "right") - 1
        rows = np.minimum(rows + spec.window - 1, last)
    elif ahead := saved.model.targets[0].ahead:
        rows = timeline_of(saved, table).later(rows, ahead)
    columns = {}
    for name in targets:
        cells = find_column(table, name).text.gather(rows.clip(0))
        texts = np.where(rows >= 0, cells.fill_null("").to_list(), "").tolist()
        columns[f"truth_{name}" if len(targets) > 1 else "truth"] = texts
    return columns


def _events(saved: SavedModel, printed: Table) -> str:
    """A row names the sample that fired. Machines that take turns each count their own."""
    spec, table = saved.model.dataset, as_model_reads(saved, printed)
    rows, classes, confidence = events_in(saved, table)
    files = table.file_index[rows]
    firsts = np.searchsorted(table.file_index, files)
    for name in machine_names(printed, spec.timing.ignored, spec.group):
        starts = run_starts(ranks(find_column(table, name)))
        firsts = np.maximum(firsts, starts[np.searchsorted(starts, rows, "right") - 1])
    clock = read_clock(table, spec.timing.ignored)
    samples, missed = rows - firsts + 1, clock.missed_before(rows) - clock.missed_before(firsts)
    names = [table.files[index] for index in files]
    return events_csv(saved.model, classes, confidence, samples, table.line[rows], names, missed)
