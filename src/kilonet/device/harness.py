"""The C that lets `verify --port` call a model's functions on the user's own board."""

import zlib

from kilonet.device.build import TEMPLATES
from kilonet.device.calls import POISON, Function
from kilonet.device.cases import TestCase
from kilonet.device.interfaces import interface_of
from kilonet.device.interfaces.interface import FEWEST_ON_BOARD
from kilonet.graph import Model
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


def functions_of(cases: list[TestCase]) -> list[Function]:
    return list({each.function.name: each.function for each in cases}.values())


def layout_mark(functions: list[Function]) -> int:
    """Differs between harnesses that number or size their calls differently."""
    return zlib.crc32(repr([(each.name, each.x.size, each.y.size) for each in functions]).encode())


def buffer_bytes(functions: list[Function]) -> int:
    """A tensor goes straight into the arena."""
    largest = max(each.x.size for each in functions)
    return largest if functions[0].arena else max(largest, LEAST_BUFFER_BYTES)


def harness_source(model: Model, name: str) -> str:
    interface = interface_of(model, name)
    vectors = interface.vectors(None, all_rows=False)[:FEWEST_ON_BOARD]
    functions = functions_of(interface.board_cases(vectors))
    return TEMPLATES.get_template("harness.c.j2").render(
        {key: value for key, value in globals().items() if key.isupper()},
        POISON=POISON,
        name=name,
        version=__version__,
        digest=model.digest,
        functions=functions,
        waits=interface.waits_are_quick,
        mark=layout_mark(functions),
        buffer_bytes=buffer_bytes(functions),
        shim=interface.board_shim(),
    )
