"""The C that lets `verify --port` call a model's functions on the user's own board."""

import zlib

import numpy as np

from kilonet.device.build import TEMPLATES
from kilonet.device.calls import Answers, Array, Function
from kilonet.device.cases import TestCase, cases_of, window_case, witnesses
from kilonet.device.chips import find_chip
from kilonet.device.probes import proof_vectors
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.indices import evenly_spread
from kilonet.version import __version__

HARNESS_SIGNATURE = "/* {name}_harness.c: written by kilonet "
# SLIP's framing, so that a lost byte spoils one frame and no more.
END, ESCAPE, ESCAPED_END, ESCAPED_ESCAPE = 0xC0, 0xDB, 0xDC, 0xDD
# ESCAPE and PAUSE end a piece of a request, and the next waits until the harness is READY. USB
# knows no baud rate, and an ESP32-S3 or C3 drops what its queue of 256 bytes cannot hold.
PAUSE, PIECE_BYTES = 0xDE, 240
HELLO, START_STREAM, FIRST_CALL = 0, 1, 2  # a request's operation
DONE, DAMAGED, STARTED, READY = 0, 1, 2, 3  # a reply's status
WAITED, ANSWERED = 0, 1  # before each row of a reply
NO_CLOCK, CYCLES, MICROSECONDS = 0, 1, 2
LEAST_BUFFER_BYTES, MOST_ROWS = 128, 255
MOST_BYTES = 300_000  # of whole windows or tensors: half a minute at 115,200 baud
FEWEST_VECTORS, MOST_VECTORS = 3, 32


def board_cases(model: Model, name: str, vectors: Floats) -> list[TestCase]:
    """Users call the first. A function may have several, each for a fresh stream."""
    if model.in_arena:
        x = _some(model.input.encoded(vectors)[0])
        y = model.invoke(x).reshape(len(x), -1)
        x, y = (each[np.isfinite(y).all(axis=1)] for each in (x, y))  # chips differ in a NaN's bits
        takes, gives = (Array(each.dtype.type, each.shape[1]) for each in (x, y))
        function = Function(f"{name}_invoke", takes, gives)
        return [TestCase(function, x, Answers(np.zeros(len(x), np.int32), y))]
    # A board has no room for a window beside its stream, so whole windows go through that.
    cases = cases_of(model, name, vectors, find_chip("host"))
    if not model.window:
        return [each for each in cases if each.function.x.count and not each.function.gives_text]
    shows_all = cases[1 if model.classes else 0]
    windows = _some(vectors, shows_all.rows.itemsize)
    return [
        *dict.fromkeys([cases[0], shows_all]),
        *(window_case(model, shows_all, x) for x in windows),
    ]


def _some(rows: np.ndarray, itemsize: int = 0) -> np.ndarray:
    affordable = MOST_BYTES // (rows.shape[1] * (itemsize or rows.itemsize))
    count = int(np.clip(affordable, FEWEST_VECTORS, MOST_VECTORS))
    return rows[evenly_spread(len(rows), count)]


def functions_of(cases: list[TestCase]) -> list[Function]:
    return list({each.function.name: each.function for each in cases}.values())


def layout_mark(functions: list[Function]) -> int:
    """Differs between harnesses that number or size their calls differently."""
    return zlib.crc32(repr([(each.name, each.x.size, each.y.size) for each in functions]).encode())


def buffer_bytes(model: Model, functions: list[Function]) -> int:
    """A tensor goes straight into the arena."""
    largest = max(each.x.size for each in functions)
    return largest if model.in_arena else max(largest, LEAST_BUFFER_BYTES)


def harness_source(model: Model, name: str) -> str:
    functions = functions_of(board_cases(model, name, proof_vectors(model)[:FEWEST_VECTORS]))
    shows = bool(model.window and model.classes)
    return TEMPLATES.get_template("harness.c.j2").render(
        {key: value for key, value in globals().items() if key.isupper()},
        name=name,
        version=__version__,
        digest=model.digest,
        functions=functions,
        waits=bool(model.window),
        mark=layout_mark(functions),
        buffer_bytes=buffer_bytes(model, functions),
        is_tensors=bool(model.in_arena),
        shim=witnesses(model, name, only_outputs=True)["kilonet-shim.c"] if shows else "",
    )
