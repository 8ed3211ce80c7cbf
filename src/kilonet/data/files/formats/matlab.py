"""MATLAB's .mat files, versions 4 to 7."""

import io
from typing import Any

import numpy as np

from kilonet.data.files.formats.matlab_check import check_matlab
from kilonet.data.files.formats.ragged import read_variables
from kilonet.data.files.formats.variables import Array, Variables, reporting_damage
from kilonet.data.files.log import Log
from kilonet.data.table import ReadOptions
from kilonet.errors import InputError

_HDF5 = b"\x89HDF\r\n\x1a\n"
_AN_OBJECT = "an object such as a table or a string; table2array or cellstr makes it readable"
_LONGEST_LABEL = 1024  # bytes, four to a character; a longer text is prose


def is_matlab(name: str, data: bytes) -> bool:
    """Version 4 has no signature, so its name must tell."""
    return _is_version_5(data) or (name.lower().endswith(".mat") and b"\0" in data[:4])


def _is_version_5(data: bytes) -> bool:
    return data[124:128] in (b"\0\1IM", b"\1\0MI") and b"\0" not in data[:4]


def refuse_hdf5(name: str, data: bytes) -> None:
    if data.startswith(_HDF5) or data[124:128] in (b"\0\2IM", b"\2\0MI"):
        raise InputError(
            f"{name} is an HDF5 file, as MATLAB's -v7.3 files are, and those are not read. Save it "
            "with save('NEW.mat', '-v7') in MATLAB, or with h5py and np.savez in Python."
        )


def read_matlab(name: str, data: bytes, options: ReadOptions) -> Log:
    from scipy.io import loadmat

    variables, wanted = Variables(name, matlab=True), None
    with reporting_damage(name, "MATLAB"):
        if _is_version_5(data):
            found = check_matlab(name, data)
            wanted = [variable for variable, plain in found.items() if plain]
            variables.unread = {each: _AN_OBJECT for each in found if not found[each]}
        for variable, value in loadmat(io.BytesIO(data), variable_names=wanted).items():
            if variable not in ("__header__", "__version__", "__globals__"):
                _add(variables, variable, value)
        return read_variables(variables, options)


def _add(variables: Variables, name: str, value: Any) -> None:
    if isinstance(value, str):  # scipy gives its complaint in place of the variable
        raise ValueError(value)
    if type(value) is not np.ndarray:
        is_sparse = hasattr(value, "nnz")
        variables.unread[name] = "sparse; full() makes it readable" if is_sparse else _AN_OBJECT
    elif value.dtype.names:
        for field in value.dtype.names:
            _add(variables, f"{name}.{field}", value[field])
    elif value.dtype != object:
        variables.add(name, value)
    elif not value.size:
        variables.unread[name] = "empty"
    elif value.size == 1:
        _add(variables, name, value.flat[0])
    else:
        _add_cells(variables, name, value.squeeze())


def _add_cells(variables: Variables, name: str, cells: Array) -> None:
    """Cells of one shape make one array. Unlike cells become numbered variables."""
    if (joined := _joined(cells)) is not None:
        variables.add(name, joined)
        if joined.size > cells.size:
            variables.stacked.add(name)
    elif cells.ndim == 2:
        for index, column in enumerate(cells.T, 1):
            _add_cells(variables, f"{name}.{index}", column)
    elif _differ_only_in_length(items := list(cells.flat)):
        variables.ragged[name] = [item.squeeze() for item in items]
    else:
        for index, cell in enumerate(cells.flat, 1):
            _add(variables, f"{name}.{index}", cell)


def _differ_only_in_length(items: list[Any]) -> bool:
    if any(type(item) is not np.ndarray or item.dtype.kind not in "biufc" for item in items):
        return False
    shapes = {item.squeeze().shape for item in items}
    if any(len(shape) != items[0].squeeze().ndim or 0 in shape for shape in shapes):
        return False
    return sum(len(set(sizes)) > 1 for sizes in zip(*shapes, strict=True)) == 1


def _joined(cells: Array) -> Array | None:
    items = list(cells.flat)
    if any(type(item) is not np.ndarray or item.dtype.kind not in "biufcU" for item in items):
        return None
    forms = {(item.dtype.kind == "U", item.squeeze().shape) for item in items if item.size}
    if len(forms) != 1:
        return None
    ((is_text, shape),) = forms
    if shape and (is_text or not all(item.size for item in items)):
        return None
    if is_text and max(item.itemsize for item in items) > _LONGEST_LABEL:
        return None  # every cell would be padded to its length
    missing = "" if is_text else np.nan
    values = [item.squeeze() if item.size else missing for item in items]
    return np.array(values).reshape(*cells.shape, *shape)
