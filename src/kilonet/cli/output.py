"""A standard output that takes every byte or fails the command."""

import errno
import io
import os
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from kilonet.errors import KilonetError


class _WholeWrites(io.RawIOBase):
    """Python's own streams may drop the rest of a short write, or fail only after the exit."""

    name = "<stdout>"

    def __init__(self, stream: Any) -> None:
        self._stream = stream  # None if the command started without a standard output

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._stream is not None and self._stream.isatty()

    def fileno(self) -> int:
        return super().fileno() if self._stream is None else self._stream.fileno()

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest:
                if self._stream is None:
                    raise OSError(errno.EBADF, os.strerror(errno.EBADF))
                if (count := self._stream.write(rest)) is None:  # a full pipe that does not block
                    select.select([], [self._stream], [])
                rest = rest[count or 0 :]
        except OSError as error:
            raise KilonetError(
                f"Cannot write to standard output: {error.strerror}. The output is cut short, so "
                "do not use it."
            ) from error
        return len(data)


@contextmanager
def whole_output() -> Iterator[None]:
    stream, encoding = None, "utf-8"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.flush()
        stream, encoding = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer), sys.stdout.encoding
    elif sys.stdout is not None:  # a caller's own, such as a notebook's
        yield
        return
    # A pipe on Windows lacks most letters.
    text = io.TextIOWrapper(_WholeWrites(stream), encoding, "backslashreplace", write_through=True)
    with redirect_stdout(text):
        yield
