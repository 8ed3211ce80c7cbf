"""A walk through a MAT 5 file in constant memory, before scipy loads it.

scipy allocates whatever the file states, and crashes on an element of an unknown type. The walk
takes the elements in the same order as scipy does, and raises ValueError where one is damaged.
"""

import io
import math
import struct
import zlib
from collections.abc import Iterator

from kilonet.data.files.formats.variables import check_cells, check_count, check_depth
from kilonet.data.files.log import too_large
from kilonet.data.table.limits import MAX_ARRAYS, MAX_BYTES
from kilonet.errors import InputError

_MATRIX, _COMPRESSED = 14, 15
_PLAIN_TYPES = frozenset([1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18])
_CELL, _STRUCT, _OBJECT, _CHAR, _SPARSE, _FUNCTION, _OPAQUE = 1, 2, 3, 4, 5, 16, 17
_COMPLEX = 0x800
_BLOCK = 1 << 20


def check_matlab(file: str, data: bytes) -> dict[str, bool]:
    """The name of each variable, and whether it is more than an opaque object."""
    walk = _Walk(file, "<" if data[126:128] == b"IM" else ">")
    found: dict[str, bool] = {}
    for count, stream in enumerate(_variables(data, walk.order), 1):
        check_count(file, count)
        name, kind = walk.variable(stream)
        if name in found:
            raise InputError(f"{file} has two variables called {name!r}. Save it again.")
        if name:  # MATLAB keeps the insides of objects in a variable without a name
            found[name] = kind != _OPAQUE
    return found


class _Inflated(io.RawIOBase):
    def __init__(self, packed: memoryview) -> None:
        self.packed, self.inflater = packed, zlib.decompressobj()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        while True:
            if not (more := self.inflater.unconsumed_tail):
                more, self.packed = bytes(self.packed[:65536]), self.packed[65536:]
            block = self.inflater.decompress(more, len(buffer))
            if block or not more or self.inflater.eof:
                buffer[: len(block)] = block
                return len(block)


def _variables(data: bytes, order: str) -> Iterator[io.BufferedIOBase]:
    at, plain = 128, io.BytesIO(data)
    while at < len(data):
        kind, size = struct.unpack_from(f"{order}II", data, at)
        if at + 8 + size > len(data):
            raise ValueError("it is cut short")
        if kind == _COMPRESSED:
            yield io.BufferedReader(_Inflated(memoryview(data)[at + 8 : at + 8 + size]))
        else:
            plain.seek(at)
            yield plain
        at += 8 + size


class _Walk:
    def __init__(self, file: str, order: str) -> None:
        self.file, self.order = file, order
        self.stream: io.BufferedIOBase = io.BytesIO()
        self.bytes = self.cells = self.arrays = 0

    def variable(self, stream: io.BufferedIOBase) -> tuple[str, int]:
        self.stream = stream
        return self._matrix(0)

    def _matrix(self, depth: int) -> tuple[str, int]:
        """Passes one array and all that is in it. Gives its name and its class."""
        check_depth(self.file, depth)
        tag, size = struct.unpack(f"{self.order}II", self._read(8))
        if tag != _MATRIX or not (size or depth):
            raise ValueError("an array was expected")
        if self.bytes + size > MAX_BYTES:
            raise too_large(self.file)
        if not size:
            return "", 0
        (flags,) = struct.unpack(f"{self.order}8xI4x", self._read(16))
        kind, parts = flags & 0xFF, 2 if flags & _COMPLEX else 1
        shape = (1,) if kind == _OPAQUE else self._integers()
        name = self._element().decode("latin1")
        count, extent = math.prod(shape), math.prod(max(length, 1) for length in shape)
        if kind == _OPAQUE:
            self._element(), self._element()
        if kind == _OBJECT:
            self._element()
        if kind in (_CELL, _STRUCT, _OBJECT, _FUNCTION, _OPAQUE):
            fields = self._fields() if kind in (_STRUCT, _OBJECT) else 1
            self._count_arrays(extent * max(fields, 1))
            for _ in range(1 if kind == _FUNCTION else count * fields):
                self._matrix(depth + 1)
        elif kind == _SPARSE:
            for _ in range(2 + parts):
                self._skip_values(0)
        else:
            self.cells += extent * parts
            check_cells(self.file, self.cells)
            for _ in range(1 if kind == _CHAR else parts):
                self._skip_values(count if count > 1 else 0)
        return name, kind

    def _count_arrays(self, more: int) -> None:
        self.arrays += more
        if self.arrays > MAX_ARRAYS:
            raise InputError(
                f"{self.file} has over {MAX_ARRAYS:,} arrays in its cells and structs, the limit. "
                "Save plain matrices."
            )

    def _fields(self) -> int:
        (name_length,) = self._integers()
        return len(self._element()) // max(name_length, 1)

    def _integers(self) -> tuple[int, ...]:
        body = self._element()
        values = struct.unpack(f"{self.order}{len(body) // 4}i", body)
        if not 0 < len(values) <= 32 or min(values) < 0:
            raise ValueError("an array has an impossible shape")
        return values

    def _tag(self) -> tuple[int, bytes | None]:
        """The length of an element, and its body if that fits in the tag."""
        tag = self._read(8)
        kind, size = struct.unpack(f"{self.order}II", tag)
        if kind & 0xFFFF not in _PLAIN_TYPES or kind >> 16 > 4:
            raise ValueError("an element has an unknown type")
        return (kind >> 16, tag[4 : 4 + (kind >> 16)]) if kind >> 16 else (size, None)

    def _element(self) -> bytes:
        size, body = self._tag()
        if size > _BLOCK:
            raise ValueError("a name or a shape is too long")
        return self._read(size + -size % 8)[:size] if body is None else body

    def _skip_values(self, count: int) -> None:
        size, body = self._tag()
        if size < count or (count and size > 8 * count):
            raise ValueError("an array's values do not fit its shape")
        if body is None:
            if self.bytes + size > MAX_BYTES:
                raise too_large(self.file)
            for start in range(0, size, _BLOCK):
                self._read(min(_BLOCK, size - start))
            self.stream.read(-size % 8)

    def _read(self, size: int) -> bytes:
        self.bytes += size
        if len(block := self.stream.read(size)) < size:
            raise ValueError("it is cut short")
        return block
