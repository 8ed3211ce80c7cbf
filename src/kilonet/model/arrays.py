"""Check the arrays and data frames that users hand to a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.errors import InputError


def as_table(X: Any, inputs: Sequence[str]) -> NDArray[Any]:
    """(rows, inputs). A data frame is matched by name, unless the model's inputs have none."""
    names = [name for name in getattr(X, "columns", ()) if isinstance(name, str)]
    missing = [name for name in inputs if name not in names]
    if names and not missing:
        X = X[list(inputs)]
    elif names and list(inputs) != [f"x{index}" for index in range(len(inputs))]:
        raise InputError(f"The data frame has no column {missing[0]!r}, which the model needs.")
    try:
        x = np.asarray(X)
        x = x if x.dtype.kind in "fiu" else x.astype(np.float64)
    except ValueError as error:
        raise InputError(f"The model takes a table of numbers: {error}.") from error
    if x.ndim != 2 or x.shape[1] != len(inputs):
        raise InputError(
            f"The model takes an array of shape (rows, {len(inputs)}), not {x.shape}. "
            f"Its inputs are {', '.join(inputs)}."
        )
    return x


def as_windows(X: Any, length: int, channels: Sequence[str]) -> Any:
    """Whatever slices into (rows, length, channels). Flat windows, as the C takes them, do too."""
    windows, shape = X if hasattr(X, "shape") else np.asarray(X), (length, len(channels))
    if windows.shape[1:] == (length * len(channels),):
        return np.reshape(np.asarray(windows), (-1, *shape))
    if windows.shape[1:] != shape:
        raise InputError(
            f"The model takes windows: an array of shape (rows, {shape[0]}, {shape[1]}), "
            f"not {windows.shape}. Its channels are {', '.join(channels)}."
        )
    return windows


def as_int32(x: NDArray[Any]) -> NDArray[np.int64]:
    if not (np.abs(x.astype(np.float64)) <= 2**31).all() or (x != np.rint(x)).any():
        raise InputError("The _int methods take int32 values: round(reading * input_scales).")
    return x.astype(np.int64)
