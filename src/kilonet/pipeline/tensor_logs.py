"""The inputs of a tensor model, and their true answers, from arrays or from logs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.data.examples.schema import select_readings
from kilonet.data.files.formats.numpy_files import numpy_arrays
from kilonet.data.files.read import read_table
from kilonet.data.files.sources import find_sources, read_bytes
from kilonet.data.table import ReadOptions, Table
from kilonet.data.table.kinds import names_a_label
from kilonet.data.table.labels import read_labels
from kilonet.data.table.names import find_name, listed, matches, short_paths, split_list
from kilonet.errors import InputError
from kilonet.model.arrays import Floats
from kilonet.model.scores import Places
from kilonet.model.tensor_model import TensorModel
from kilonet.options import Reading
from kilonet.pipeline.ranges import check_not_ignored, input_columns, numbered
from kilonet.progress import Progress, silent


@dataclass(frozen=True, eq=False)
class TensorData:
    x: Floats  # (rows, size), in real units
    answers: NDArray[Any] | None = None  # (rows, values): numbers or text
    columns: tuple[str, ...] = ()  # the log's name for each value of an input, if it has them
    places: Places | None = None


def read_inputs(
    model: TensorModel,
    paths: Sequence[Path],
    reading: Reading,
    targets: Sequence[str] = (),
    ignore: Sequence[str] = (),
    progress: Progress = silent,
) -> TensorData:
    """The answers are those of `targets`, where every file has them."""
    sources = find_sources(paths)[0]
    arrays = [
        numpy_arrays(source.name, read_bytes(source))
        for source in sources
        if source.path.suffix.lower() in (".npy", ".npz")
    ]
    if len(arrays) == len(sources) and all(_fitting(model, each, targets) for each in arrays):
        parts = [_of_arrays(model, each, split_list(targets)) for each in arrays]
        answers = [part.answers for part in parts if part.answers is not None]
        if len({each.shape[1] for each in answers}) > 1:
            raise InputError(
                f"The files give {listed(targets)} in different shapes. Save them alike."
            )
        every = np.concatenate(answers) if len(answers) == len(parts) else None
        sizes = [len(part.x) for part in parts]
        rows = np.concatenate([np.arange(1, size + 1, dtype=np.int32) for size in sizes])
        files = tuple(short_paths([source.name for source in sources]))
        places = Places(files, np.repeat(np.arange(len(parts)), sizes), rows, rows)
        return TensorData(np.concatenate([part.x for part in parts]), every, places=places)
    for each in arrays:  # only a flat one can still be a log of samples
        for array in each.values():
            if array.ndim > 2:
                model.input.readings(array)
    named = (*targets, *ignore, *(model.inputs if model.has_float_functions else ()))
    table = read_table(paths, ReadOptions(**vars(reading), named=named), progress)
    return _of_table(
        model, table, split_list(targets, table.names), split_list(ignore, table.names)
    )


def _fitting(model: TensorModel, arrays: dict[str, Any], targets: Sequence[str]) -> list[str]:
    others = (name for name in arrays if name not in split_list(targets))
    return [name for name in others if model.input.fits(arrays[name])]


def _of_arrays(model: TensorModel, arrays: dict[str, Any], targets: list[str]) -> TensorData:
    if len(names := _fitting(model, arrays, targets)) > 1:
        raise InputError(f"{listed(names)} could each be the inputs. Save only one of them.")
    x = model.input.readings(arrays[names[0]])
    if not targets or not all(name in arrays for name in targets):
        return TensorData(x)
    if any(
        arrays[name].size % len(x) or (arrays[name].shape[:1] not in ((len(x),), ()) and len(x) > 1)
        for name in targets
    ):
        raise InputError(
            f"{listed(targets)} must have an answer for each of the {len(x):,} inputs."
        )
    return TensorData(x, np.hstack([arrays[name].reshape(len(x), -1) for name in targets]))


def _of_table(
    model: TensorModel, table: Table, targets: list[str], ignore: list[str]
) -> TensorData:
    found = [table.columns[at[0]] for name in targets if (at := matches(name, table.names))]
    ignored = [table.names[find_name(name, table.names, "--data")] for name in ignore]
    besides = [*(each.name for each in found), *ignored]
    size = model.specs[0].size
    besides += [name for name in table.names if names_a_label(name) and name not in model.inputs]
    names = [c.name for c in table.columns if c.kind == "number" and c.name not in besides]
    if model.has_float_functions:
        names = input_columns(model.inputs, table, besides)
    elif all(matches(name, table.names) for name in numbered("x", min(size, len(names) + 1))):
        names = names[:size] if len(names) < size else numbered("x", size)
    check_not_ignored(names, table, ignored)
    x, rows = select_readings(table, names), np.arange(table.rows)
    if len(names) != size:
        x, rows = _windows(model, table, x, names)
    answers = None
    if targets and len(found) == len(targets):
        if found[0].kind == "text":
            labels = read_labels(found[0])
            answers = np.array([*labels.classes, ""])[labels.index][rows, None]
        else:
            answers = np.column_stack([each.numbers[rows] for each in found])
    files, firsts = tuple(short_paths(table.files)), rows + 1 - size // len(names)
    places = Places(files, table.file_index[rows], table.line[firsts], table.line[rows])
    return TensorData(x, answers, tuple(names) if len(names) == size else (), places)


def _windows(
    model: TensorModel, table: Table, samples: Floats, names: list[str]
) -> tuple[Floats, NDArray[Any]]:
    """A log of samples, cut into one input after another. Also the last row of each."""
    shape = [size for size in model.input.shape if size > 1]
    shape = [*shape, 1] if len(shape) == 1 else shape
    if len(shape) != 2 or shape.count(len(names)) != 1:
        raise InputError(
            f"The model takes inputs of shape {model.input.shape}, and the log has {len(names)} "
            f"columns of readings: {listed(names)}. Give a .npy file of such inputs, a log with "
            "one of them in each row, or a log with a column for each channel."
        )
    length = model.specs[0].size // len(names)
    files = (np.flatnonzero(table.file_index == index) for index in range(len(table.files)))
    rows = np.concatenate([each[: len(each) - len(each) % length] for each in files]).reshape(
        -1, length
    )
    if not len(rows):
        raise InputError(f"The model needs {length} unbroken samples, and the log has fewer.")
    windows = samples[rows] if shape[1] == len(names) else samples[rows].transpose(0, 2, 1)
    return windows.reshape(len(rows), -1), rows[:, -1]
