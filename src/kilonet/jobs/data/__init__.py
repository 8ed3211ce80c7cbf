"""Read data for a model that exists: logs, or arrays of whole inputs.

Both kinds have `x`, what the model's functions take, and `labelled`, the part with true answers.
"""

from dataclasses import replace
from typing import TypeAlias

from kilonet.jobs.data.arrays import Arrays, read_arrays
from kilonet.jobs.data.logs import Log, read_as_printed, read_with_labels
from kilonet.options import LaterData
from kilonet.progress import Progress, silent
from kilonet.results.model_file import SavedModel

__all__ = ["Arrays", "Data", "Log", "read_labelled", "read_unlabelled"]

Data: TypeAlias = Arrays | Log


def read_unlabelled(saved: SavedModel, given: LaterData, progress: Progress = silent) -> Data:
    """--data, without a look at the paths or files that may label it."""
    return read_arrays(saved.model, given) or Log.of(
        saved, read_as_printed(saved.model, given.data, given.reading, progress)
    )


def read_labelled(
    saved: SavedModel, given: LaterData, progress: Progress = silent
) -> tuple[Data | None, Data | None]:
    """--data and --test."""
    model, files = saved.model, given.label_files
    test_files = replace(files, labels=files.test_labels or files.labels)
    data = read_arrays(model, given)
    test = read_arrays(model, replace(given, data=given.test, label_files=test_files))
    logs = replace(given, data=() if data else given.data, test=() if test else given.test)
    data_log, test_log = (
        Log.of(saved, table) if table else None for table in read_with_labels(model, logs, progress)
    )
    return data or data_log, test or test_log
