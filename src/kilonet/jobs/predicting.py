"""`kilonet predict`, for files."""

import numpy as np

from kilonet.data.examples.sample_numbers import SampleNumbers
from kilonet.data.examples.schema import find_column
from kilonet.data.table import Table
from kilonet.data.table.names import matches
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.jobs.data import Arrays, Log, read_labelled, read_unlabelled
from kilonet.jobs.data.arrays import class_labels
from kilonet.jobs.data.events import events_in
from kilonet.jobs.data.logs import read_as_printed
from kilonet.options import Answering, LaterData
from kilonet.progress import Progress
from kilonet.report.predictions import events_csv, predictions_csv
from kilonet.results.model_file import SavedModel


def predict(saved: SavedModel, given: LaterData, wanted: Answering, progress: Progress) -> str:
    """CSV. A window's row also says where the window starts."""
    model = saved.model
    if prints_events(model, wanted):
        return _events(saved, read_as_printed(model, given.data, given.reading, progress))
    if wanted.truth:
        data = read_labelled(saved, given, progress)[0]
        assert data
    else:
        data = read_unlabelled(saved, given, progress)
    x, more = data.x, {}
    if wanted.truth:
        more = _truth_in_arrays(data) if isinstance(data, Arrays) else _truth_in_log(data)
    if isinstance(data, Log) and (data.spec.window or data.spec.has_pictures):
        more["file"] = [data.table.files[index] for index in data.table.file_index[data.starts]]
    if isinstance(data, Log) and data.spec.window:
        more["line"] = list(map(str, data.table.line[data.starts]))
    return predictions_csv(model, x, wanted.probabilities, more)


def prints_events(model: Model, wanted: Answering) -> bool:
    """A detector has no other answers. Raises if the model cannot give what is wanted."""
    if model.task != "detect":
        return wanted.events and bool(model.stream_rule())
    if wanted.probabilities or wanted.truth:
        flag = "--truth" if wanted.truth else "--probabilities"
        raise InputError(
            f"A detector prints events, each with its confidence. Leave {flag} out. To compare "
            "them with labels, use evaluate."
        )
    return True


def _truth_in_arrays(arrays: Arrays) -> dict[str, list[str]]:
    if arrays.answers is None or not arrays.model.classes:
        name = arrays.model.targets[0].name
        raise InputError(f"--truth needs classes under {name!r}, and the data has none.")
    return {"truth": class_labels(arrays.answers)}


def _truth_in_log(log: Log) -> dict[str, list[str]]:
    """That of a window's last sample, or of the row that the model looks ahead to."""
    table, spec, rows = log.table, log.spec, log.starts
    if not (targets := spec.target_names):
        raise InputError("The model was trained without labels, so --truth has none to show.")
    if spec.labels_from == "file" and not matches(targets[0], table.names):
        raise InputError("The model's labels came from a file of their own. Give --labels.")
    if spec.window:
        last = np.searchsorted(table.take, table.take[rows], "right") - 1
        rows = np.minimum(rows + spec.window - 1, last)
    elif ahead := log.model.targets[0].ahead:
        rows = log.timeline.later(rows, ahead)
    columns = {}
    for name in targets:
        cells = find_column(table, name).text.gather(rows.clip(0))
        texts = np.where(rows >= 0, cells.fill_null("").to_list(), "").tolist()
        columns[f"truth_{name}" if len(targets) > 1 else "truth"] = texts
    return columns


def _events(saved: SavedModel, printed: Table) -> str:
    log = Log.of(saved, printed)
    rows, classes, confidence = events_in(log)
    numbers = SampleNumbers.of(log.table, printed, log.spec)
    names = [log.table.files[index] for index in numbers.files(rows)]
    places = numbers.samples(rows), numbers.lines[rows], names, numbers.missed(rows)
    return events_csv(saved.model, classes, confidence, *places)
