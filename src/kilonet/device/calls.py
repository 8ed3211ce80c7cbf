"""A C function's signature, and the stretch of memory in which one call of it works."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.errors import CheckError

Bytes = NDArray[np.uint8]

# A NaN as a float and an absurd number as an integer, so that reading it spoils the answer.
POISON = 0x7FDEAD5B
# Four bytes past a multiple of eight: C promises a float array no better alignment.
MARGIN_BYTES = 68


def poison(size: int) -> bytes:
    return (POISON.to_bytes(4, "little") * -(-size // 4))[:size]


@dataclass(frozen=True)
class Array:
    dtype: type[np.number[Any]]
    count: int

    @property
    def size(self) -> int:
        return np.dtype(self.dtype).itemsize * self.count

    @property
    def c_type(self) -> str:
        return "float" if self.dtype is np.float32 else f"{np.dtype(self.dtype).name}_t"


NOTHING = Array(np.uint8, 0)


@dataclass(frozen=True)
class State:
    """A struct that the caller declares, and that lasts from one call to the next."""

    init: str  # `void init(S *s)`, which is called before the first row
    size: int

    @property
    def fresh(self) -> bytes:
        """Its own frame: margin, struct, margin."""
        return poison(_round_up(self.size + 2 * MARGIN_BYTES))


@dataclass(frozen=True)
class Port:
    """An input or an output in an arena."""

    getter: str  # the function that returns its address
    size: int
    start: int = 0


@dataclass(frozen=True)
class Arena:
    """The one argument of a tensor model's functions. All of it may change."""

    size: int
    inputs: tuple[Port, ...] = ()  # x is all their bytes in turn
    outputs: tuple[Port, ...] = ()  # and so is y. The function then returns an address.

    @property
    def ports(self) -> tuple[Port, ...]:
        return self.inputs + self.outputs


@dataclass(frozen=True)
class Function:
    """`int name(S *s, const X *x, Y *y)`, without s, x or y where it has none.

    One call works in a frame: margin, x, margin, y, margin. Or margin, arena, margin.
    """

    name: str
    x: Array = NOTHING
    y: Array = NOTHING
    # `const char *name(int x)` instead. The caller copies the text to y and fills up with zeros.
    gives_text: bool = False
    instruction_limit: int = 100_000_000  # a call that takes more is held to be endless
    state: State | None = None
    stack_limit: int = 1 << 16  # bytes; the host watches no deeper
    arena: Arena | None = None
    parts: tuple[str, ...] = ()  # functions that it calls once each, in turn, to be timed apart

    @property
    def entries(self) -> list[str]:
        """What the caller links."""
        getters = [port.getter for port in self.arena.ports] if self.arena else []
        return list(dict.fromkeys([self.name, *([self.state.init] if self.state else getters)]))

    @property
    def state_bytes(self) -> int:
        """Of the struct that the caller declares."""
        return self.state.size if self.state else self.arena.size if self.arena else 0

    @property
    def fresh_state(self) -> bytes:
        return self.state.fresh if self.state else b""

    @property
    def x_bytes(self) -> slice:
        """Where there is no arena."""
        return slice(MARGIN_BYTES, MARGIN_BYTES + self.x.size)

    @property
    def y_bytes(self) -> slice:
        start = _round_up(self.x_bytes.stop) + MARGIN_BYTES
        return slice(start, start + self.y.size)

    @property
    def x_spans(self) -> list[slice]:
        """The parts of the frame that hold x, in turn."""
        return _spans(self.arena.inputs) if self.arena else [self.x_bytes]

    @property
    def y_spans(self) -> list[slice]:
        return _spans(self.arena.outputs) if self.arena else [self.y_bytes]

    @property
    def written_bytes(self) -> slice:
        return slice(MARGIN_BYTES, MARGIN_BYTES + self.arena.size) if self.arena else self.y_bytes

    @property
    def arrays(self) -> list[Array]:
        """The arguments x and y, or else the arena."""
        if self.arena:
            return [Array(np.uint8, self.arena.size)]
        return [array for array in (self.x, self.y) if array.count]

    @property
    def starts(self) -> list[int]:
        """Where each argument lies, from the frame's start. The state's frame follows it."""
        if self.arena:
            return [MARGIN_BYTES]
        state = [self.frame_size + MARGIN_BYTES] if self.state else []
        return state + [p.start for p in (self.x_bytes, self.y_bytes) if p.stop > p.start]

    @property
    def frame_size(self) -> int:
        return _round_up(self.written_bytes.stop + MARGIN_BYTES)

    def frames(self, rows: NDArray[Any]) -> Bytes:
        """(rows, frame_size): a row in the place of x, and poison all around it."""
        frames = np.tile(np.frombuffer(poison(self.frame_size), np.uint8), (len(rows), 1))
        frames[:, places(self.x_spans)] = np.ascontiguousarray(rows, self.x.dtype).view(np.uint8)
        return frames

    def failure(self, row: int, what: str) -> CheckError:
        return CheckError(f"{self.name} {what}, on row {row}.")


@dataclass(frozen=True, eq=False)
class Job:
    """A function, and its x for each call."""

    function: Function
    rows: NDArray[Any]


@dataclass(frozen=True, eq=False)
class Answers:
    """What a function gave for each row."""

    returned: NDArray[np.int32]  # (rows,)
    y: NDArray[Any]  # (rows, outputs)


def answers_in(function: Function, before: Bytes, after: Bytes, returned: NDArray[Any]) -> Answers:
    """Read y from the frames, having checked that the calls changed nothing else."""
    changed = before != after
    changed[:, function.written_bytes] = False
    if changed.any():
        row, place = np.argwhere(changed)[0]
        in_x = place in places(function.x_spans)
        outside = f"wrote outside its {'arena' if function.arena else 'output'}"
        raise function.failure(row, "wrote into its input" if in_x else outside)
    y = np.ascontiguousarray(after[:, places(function.y_spans)]).view(function.y.dtype)
    if function.arena and function.arena.outputs:  # an address, which the proof has asked for
        returned = np.zeros_like(returned)
    return Answers(returned.astype(np.int32), y)


def check_state(function: Function, after: bytes) -> None:
    """`after` is the state's frame when all the calls are made."""
    fresh, end = function.fresh_state, MARGIN_BYTES + function.state_bytes
    if (after[:MARGIN_BYTES], after[end:]) != (fresh[:MARGIN_BYTES], fresh[end:]):
        raise CheckError(f"{function.name} wrote outside its state.")


def places(spans: list[slice]) -> NDArray[np.int64]:
    return np.r_[tuple(spans)] if spans else np.empty(0, np.int64)


def _spans(ports: tuple[Port, ...]) -> list[slice]:
    return [slice(start := MARGIN_BYTES + port.start, start + port.size) for port in ports]


def _round_up(size: int) -> int:
    return size + -size % 8
