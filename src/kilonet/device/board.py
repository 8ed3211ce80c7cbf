"""The proof on the user's own board, through the harness."""

import io
import struct
from contextlib import closing
from pathlib import Path

import numpy as np

from kilonet.device import harness
from kilonet.device.calls import Answers
from kilonet.device.cases import TestCase
from kilonet.device.interfaces import Interface, interface_of
from kilonet.device.link import FRAME_BYTES, PATIENCE_SECONDS, Link
from kilonet.errors import CheckError, InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.events import WAIT
from kilonet.options import Connection
from kilonet.port import Port, known_ports
from kilonet.progress import Progress
from kilonet.results.measurement import PortProof, Timing

OPERATIONS_PER_SECOND = 20_000  # of a slow AVR, in floats
LONGEST_SECONDS = 120
GREETING = struct.Struct("<IIIBB")
UNITS = {harness.CYCLES: "cycles", harness.MICROSECONDS: "microseconds"}


def prove_on_port(
    model: Model, name: str, vectors: Floats, connection: Connection, progress: Progress
) -> PortProof:
    assert connection.port
    interface = interface_of(model, name)
    cases = interface.board_cases(vectors)
    functions = harness.functions_of(cases)
    numbers = {each.name: harness.FIRST_CALL + at for at, each in enumerate(functions)}
    room, times = harness.buffer_bytes(functions), []
    with closing(Port(connection.port, connection.baud)) as port:
        progress(f"Waiting for the harness on {port.name}", None)
        link = Link(port)
        overhead, clock = _greeting(link, model, harness.layout_mark(functions))
        for done, case in enumerate(cases):
            progress(f"Comparing the C on {port.name} with Python", done / len(cases))
            answers, ticks = _run(link, interface, case, numbers[case.function.name], room)
            if (found := case.differences(answers)).any():
                first = case.describe(answers, *np.argwhere(found)[0])
                raise CheckError(
                    f"The C on {port.name} differs from Python in {found.sum():,} of "
                    f"{found.size:,} values. The first: {first}. "
                    "Do not ship this build."
                )
            times.append(ticks)
    timing = None
    if clock in UNITS:
        timing = _timing(interface, cases[0], times[0] - overhead, UNITS[clock])
    calls = sum(len(case.rows) for case in cases)
    devices = {Path(each).resolve() for each in known_ports()}
    return PortProof(port.name, Path(port.name).resolve() in devices, calls, timing)


def _greeting(link: Link, model: Model, mark: int) -> tuple[int, int]:
    """What reading the clock costs, and which clock that is."""
    reply = link.greet().ljust(GREETING.size, b"\0")
    digest, its_mark, overhead, clock, link.piece_bytes = GREETING.unpack_from(reply)
    again = "Write the harness with kilonet export --format harness, build it and flash it."
    if f"{digest:08x}" != model.digest:
        raise CheckError(
            f"The firmware on {link.port.name} holds another model, {digest:08x}, and not "
            f"{model.digest}. {again}"
        )
    if its_mark != mark:
        raise InputError(f"The harness on {link.port.name} has another name or version. {again}")
    return overhead, clock


def _run(
    link: Link, interface: Interface, case: TestCase, number: int, room: int
) -> tuple[Answers, Integers]:
    function, rows = case.function, np.ascontiguousarray(case.rows, case.function.x.dtype)
    each = min(room // function.x.size, harness.MOST_ROWS)
    working = answering = each  # calls that run the network, and those that send an answer
    if interface.pace:
        samples = each * (function.x.count // len(interface.model.sensors))
        working = min(-(-samples // interface.pace.hop), each)
        answering = working if interface.waits_are_quick else each
    operations = working * interface.model.cost.operations
    seconds = PATIENCE_SECONDS + operations / OPERATIONS_PER_SECOND
    reply_bytes = FRAME_BYTES + each + answering * (8 + function.y.size)
    if function.state:
        link.ask(harness.START_STREAM, 0, b"", FRAME_BYTES, PATIENCE_SECONDS, function.state.init)
    # A push that waits sends no output.
    returned, y, ticks = (
        np.full(len(rows), WAIT, np.int32),
        case.expected.y.copy(),
        np.zeros(len(rows), np.int64),
    )
    for start in range(0, len(rows), each):
        part, what = rows[start : start + each], f"row {start} of {function.name}"
        reply = io.BytesIO(
            link.ask(
                number, len(part), part.tobytes(), reply_bytes, min(seconds, LONGEST_SECONDS), what
            )
        )
        for row in range(start, start + len(part)):
            if reply.read(1) == bytes([harness.ANSWERED]):
                returned[row], ticks[row] = struct.unpack("<iI", reply.read(8))
                y[row] = np.frombuffer(reply.read(function.y.size), y.dtype)
    return Answers(returned, y), ticks


def _timing(interface: Interface, case: TestCase, ticks: Integers, unit: str) -> Timing:
    usual = interface.usual(case)
    answered = ticks[usual] if usual.any() else ticks.max(keepdims=True)
    return Timing(
        case.function.name, unit, max(round(np.median(answered)), 0), max(int(ticks.max()), 0)
    )
