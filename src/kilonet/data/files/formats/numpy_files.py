"""NumPy's .npy and .npz files. Pickles are never opened."""

import io
import math
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from kilonet.data.files.formats.array_table import array_table
from kilonet.data.files.formats.variables import (
    Array,
    Variables,
    check_cells,
    check_count,
    check_depth,
    reporting_damage,
)
from kilonet.data.files.log import Log, check_size, too_large
from kilonet.data.table import ReadOptions
from kilonet.data.table.limits import MAX_BYTES
from kilonet.errors import InputError

NPY_MAGIC = b"\x93NUMPY"
_LONGEST_HEADER = 1 << 17
_BEST_DEFLATE = 1040  # no deflated stream unpacks to more times its size


def is_npz(data: bytes) -> bool:
    """A zip file whose first member is an array."""
    name_end = 30 + int.from_bytes(data[26:28], "little")
    return data.startswith(b"PK\x03\x04") and data[30:name_end].endswith(b".npy")


def numpy_arrays(name: str, data: bytes) -> dict[str, Array]:
    """Of either kind of file, without their axes of length 1."""
    return (
        _npz_variables(name, data, False) if is_npz(data) else _npy_variables(name, data)
    ).arrays


def read_npy(name: str, data: bytes, options: ReadOptions) -> Log:
    with reporting_damage(name, "NumPy"):
        return array_table(_npy_variables(name, data), options)


def read_npz(name: str, data: bytes, options: ReadOptions) -> Log:
    with reporting_damage(name, "NumPy"):
        return array_table(_npz_variables(name, data, options.sheet is not None), options)


def _npy_variables(name: str, data: bytes) -> Variables:
    variables = Variables(name)
    with reporting_damage(name, "NumPy"):
        cells, pickled = _case(name, io.BytesIO(data), len(data))
        if pickled:
            raise _pickle(name, "")
        check_cells(name, cells)
        _add(variables, "", _load(io.BytesIO(data)))
    return variables


def _npz_variables(name: str, data: bytes, skips_pickles: bool) -> Variables:
    variables, wanted, total = Variables(name), {}, 0
    with reporting_damage(name, "NumPy"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        _check_archive(name, archive.infolist(), len(data))
        for member in archive.infolist():
            variable = member.filename.removesuffix(".npy")
            if variable == member.filename:
                variables.unread[variable] = "no array"
                continue
            cells, pickled = _case(name, archive.open(member), member.file_size)
            if pickled and cells > 1 and not skips_pickles:
                raise _pickle(name, variable)
            if pickled:
                variables.unread[variable] = "a pickle"
            else:
                wanted[member] = variable
                check_cells(name, total := total + cells)
        for member, variable in wanted.items():
            _add(variables, variable, _load(archive.open(member)))
    return variables


def _check_archive(name: str, members: list[zipfile.ZipInfo], size: int) -> None:
    check_count(name, len(members))
    if (unpacked := sum(member.file_size for member in members)) > MAX_BYTES:
        raise too_large(name)
    if any(
        each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members
    ):
        raise ValueError("it is not packed as numpy packs")
    if unpacked > _BEST_DEFLATE * size:
        raise ValueError("it is shorter than it states")


def _case(name: str, stream: IO[bytes], size: int) -> tuple[int, bool]:
    """From the header alone: the array's cells, and whether it is pickled."""
    head = io.BytesIO(stream.read(_LONGEST_HEADER))
    first_version = npy.read_magic(head) == (1, 0)
    read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(head, max_header_size=_LONGEST_HEADER)
    count = math.prod(shape)
    if dtype.hasobject:
        return count, True
    check_size(name, 0, min(shape) if len(shape) == 2 else 0)  # too wide either way round
    check_cells(name, cells := count * _cells_in(name, dtype, 0))
    stated, present = count * dtype.itemsize, size - head.tell()
    if stated > present or min(shape, default=0) < 0:
        raise ValueError(f"it states {stated:,} bytes of values and holds {present:,}")
    if stated < present:
        raise InputError(
            f"{name} goes on after its array, as when np.save writes to one file several times. "
            "Join the parts with np.concatenate, and save them once."
        )
    return cells, False


def _cells_in(name: str, dtype: np.dtype[Any], depth: int) -> int:
    check_depth(name, depth)
    fields = (_cells_in(name, dtype.base[field], depth + 1) for field in dtype.base.names or ())
    return math.prod(dtype.shape) * (sum(fields) or 1)


def _load(stream: IO[bytes]) -> Array:
    return npy.read_array(stream, allow_pickle=False, max_header_size=_LONGEST_HEADER)


def _add(variables: Variables, name: str, array: Array) -> None:
    if not array.dtype.names:
        variables.add(name, array)
    for field in array.dtype.names or ():
        _add(variables, f"{name}.{field}" if name else field, array[field])


def _pickle(name: str, variable: str) -> InputError:
    what = f"{variable!r} in {name}" if variable else name
    others = ", or choose the other variables with --sheet" if variable else ""
    return InputError(
        f"{what} holds Python objects as a pickle, which could run code and is never opened. "
        f"Save it as numbers or text, with .astype(float) or .astype(str){others}."
    )
