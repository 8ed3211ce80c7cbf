"""The named arrays of a NumPy or MATLAB file, and the limits on them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from warnings import catch_warnings

from numpy.typing import NDArray

from kilonet.data.table.limits import MAX_CELLS, MAX_COLUMNS, MAX_DEPTH
from kilonet.errors import InputError

Array = NDArray[Any]


@dataclass
class Variables:
    """A field of a struct goes by a dotted name, such as `run.speed`."""

    file: str
    arrays: dict[str, Array] = field(default_factory=dict)  # without axes of length 1
    unread: dict[str, str] = field(default_factory=dict)  # what each of the others is
    stacked: set[str] = field(default_factory=set)  # made of cells, which may be takes or channels
    ragged: dict[str, list[Array]] = field(default_factory=dict)  # cells that differ in length
    matlab: bool = False

    def add(self, name: str, array: Array) -> None:
        if name in self.arrays:
            raise InputError(f"{self.file} has two variables called {name!r}. Rename one.")
        check_count(self.file, len(self.arrays) + 1)
        if array.size and array.itemsize and array.dtype.kind in "biufcmMSU":
            self.arrays[name] = array.squeeze()
        else:
            self.unread[name] = "raw bytes" if array.size and array.itemsize else "empty"


def check_count(file: str, variables: int) -> None:
    if variables > MAX_COLUMNS:
        raise InputError(f"{file} has over {MAX_COLUMNS} variables, the limit. Save fewer.")


def check_cells(file: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{file} has over {MAX_CELLS:,} cells, the limit. Use a part of it.")


def check_depth(file: str, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise InputError(
            f"{file} is nested more than {MAX_DEPTH} deep, the limit. Save plain arrays."
        )


@contextmanager
def reporting_damage(file: str, kind: str) -> Iterator[None]:
    """numpy and scipy raise nearly every kind of exception on a damaged file."""
    try:
        with catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"There is not enough memory to read {file}. Use a part of it.") from None
    except Exception as error:
        cause = str(error).partition("\n")[0][:100] or type(error).__name__
        raise InputError(f"{file} is a damaged {kind} file ({cause}). Save it again.") from None
