"""Whole inputs of a tensor model, and their true answers, from NumPy's files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.data.files.formats.numpy_files import numpy_arrays
from kilonet.data.files.sources import find_sources, read_bytes
from kilonet.data.table.labels import label_key, label_of
from kilonet.data.table.names import listed, short_paths
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.inputs import Readings
from kilonet.options import LaterData
from kilonet.results.intervals import Sampling
from kilonet.results.model_file import SavedModel
from kilonet.results.scores import Places, TestSet


@dataclass(frozen=True, eq=False)
class Arrays:
    """Rows that are ready for a model's functions."""

    model: Model
    x: Readings  # in real units
    answers: NDArray[Any] | None = None  # (rows, values): numbers or text
    places: Places | None = None  # a row's line is its number

    def bound_to(self, saved: SavedModel) -> "Arrays":
        """For the same network, which may have gained names since."""
        return replace(self, model=saved.model)

    @cached_property
    def labelled(self) -> TestSet | None:
        if self.answers is None:
            return None
        y: NDArray[Any]
        if self.model.classes:
            y = class_indices(self.model, class_labels(self.answers))
            is_known = y >= 0
        else:
            check_numbers(self.model, self.answers)
            y = self.answers.astype(np.float64)
            is_known = np.isfinite(y).all(axis=1)
        rows = np.arange(is_known.sum())
        if not len(rows):
            return None
        x, y = self.x[:][is_known], y[is_known]
        sampling = Sampling.of(rows, rows, y, len(np.unique(x, axis=0)))
        return TestSet(x, y, sampling, self.places and self.places.take(is_known))


def read_arrays(
    model: Model, given: LaterData, targets: Sequence[str] | None = None
) -> Arrays | None:
    """None for logs, and for a model that takes only those. Answers need to be in every file."""
    if not (given.data and model.in_arena):
        return None
    targets = model.dataset.target_names if targets is None else targets
    sources = find_sources(given.data, model.dataset.labels_from == "folder")[0]
    arrays = [
        numpy_arrays(source.name, read_bytes(source))
        for source in sources
        if source.path.suffix.lower() in (".npy", ".npz")
    ]
    if len(arrays) < len(sources) or not all(_fitting(model, each, targets) for each in arrays):
        for array in (array for each in arrays for array in each.values() if array.ndim > 2):
            model.input.readings(array)  # it raises: only a flat one can be a log of samples
        return None
    if given.label_files.labels:
        raise InputError(
            "--labels is for logs. Save the answers beside the inputs in one .npz file, and name "
            "their array with import's --target."
        )
    parts = [_of_file(model, each, targets) for each in arrays]
    answers = [part.answers for part in parts if part.answers is not None]
    if len({each.shape[1] for each in answers}) > 1:
        raise InputError(f"The files give {listed(targets)} in different shapes. Save them alike.")
    every = np.concatenate(answers) if len(answers) == len(parts) else None
    sizes = [len(part.x) for part in parts]
    rows = np.concatenate([np.arange(1, size + 1, dtype=np.int32) for size in sizes])
    files = tuple(short_paths([source.name for source in sources]))
    places = Places(files, np.repeat(np.arange(len(parts)), sizes), rows, rows)
    return Arrays(model, np.concatenate([part.x[:] for part in parts]), every, places)


def _fitting(model: Model, arrays: dict[str, Any], targets: Sequence[str]) -> list[str]:
    return [
        name for name in arrays if name not in targets and model.tensor_input.fits(arrays[name])
    ]


def _of_file(model: Model, arrays: dict[str, Any], targets: Sequence[str]) -> Arrays:
    if len(names := _fitting(model, arrays, targets)) > 1:
        raise InputError(f"{listed(names)} could each be the inputs. Save only one of them.")
    x = model.tensor_input.readings(arrays[names[0]])
    if not targets or not all(name in arrays for name in targets):
        return Arrays(model, x)
    if any(
        arrays[name].size % len(x) or (arrays[name].shape[:1] not in ((len(x),), ()) and len(x) > 1)
        for name in targets
    ):
        raise InputError(
            f"{listed(targets)} must have an answer for each of the {len(x):,} inputs."
        )
    return Arrays(model, x, np.hstack([arrays[name].reshape(len(x), -1) for name in targets]))


def class_labels(answers: NDArray[Any]) -> list[str]:
    """A row of several numbers is one-hot."""
    values = answers.argmax(axis=1) if answers.shape[1] > 1 else answers[:, 0]
    return [
        label_of(each.decode() if isinstance(each, bytes) else each) for each in values.tolist()
    ]


def class_indices(model: Model, labels: Sequence[str]) -> NDArray[np.int64]:
    """-1 where there is no label. A label is a class's name or its number."""
    indices = {str(index): index for index in range(len(model.classes))}
    indices |= {label_key(label): index for index, label in enumerate(model.classes)}
    if strangers := sorted(
        {each for each in labels if label_key(each) not in indices} - {"", "nan"}
    ):
        raise InputError(
            f"The data has the classes {listed(strangers)}, which are none of the network's: "
            f"{listed(model.classes)}. Name those, in the network's order, with --classes."
        )
    return np.array([indices.get(label_key(label), -1) for label in labels], np.int64)


def check_numbers(model: Model, answers: NDArray[Any]) -> None:
    if not (
        answers.dtype.kind in "fiu" and answers.shape[1] == len(model.targets) == model.outputs
    ):
        advice = " If they are the logits of classes, give --task classify."
        raise InputError(
            f"The network gives {model.outputs:,} numbers, and --target does not name a column of "
            f"numbers for each.{advice if len(model.graph.outputs) == 1 else ''}"
        )
