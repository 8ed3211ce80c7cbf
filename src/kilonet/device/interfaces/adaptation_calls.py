"""Calls of adaptation_shim.c.j2, and what Python says that each must give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.device.build import TEMPLATES
from kilonet.device.calls import POISON, Answers, Array, Function, Job, State
from kilonet.device.cases import TestCase, expected_of
from kilonet.graph import UNKNOWN, Model
from kilonet.graph.adaptation.calls import AnsweringCall, answering_calls
from kilonet.graph.adaptation.kind import BAD_STATE
from kilonet.graph.integer import NO_READING
from kilonet.graph.ood import BROKEN
from kilonet.graph.state import struct_bytes
from kilonet.graph.stream import stream_state

SHOWN_WORDS = 32  # of the state, by one call
LEARNING_INSTRUCTIONS = 100_000_000  # that a call may take beside the network's


class Do(IntEnum):
    """The first word of a call's x. An argument, a reference and a row follow."""

    LEARN = 0  # the argument is the class. y shows the checksum, as after all that learns.
    ANSWER = 1  # the argument says which of the `answering_calls`
    SHOW = 2  # the state, from this word on
    FLIP = 3  # one bit of this word
    LOAD = 4  # the row into the state, from this word on
    PUSH = 5  # so many of the row's samples
    LEARN_LATEST = 6
    RESTART = 7  # the stream


@dataclass(frozen=True)
class Call:
    what: Do
    argument: int = 0
    reference: NDArray[Any] | None = None
    row: NDArray[Any] | None = None

    @classmethod
    def learning(cls, what: Do, label: Any, row: NDArray[Any] | None = None) -> "Call":
        is_reference = isinstance(label, np.ndarray)
        return cls(what, 0 if is_reference else label or 0, label if is_reference else None, row)


def adaptation_shim(model: Model, name: str) -> str:
    if not model.adaptation:
        return ""
    return TEMPLATES.get_template("adaptation_shim.c.j2").render(
        model=model, name=name, calls=answering_calls(model), Do=Do, SHOWN_WORDS=SHOWN_WORDS
    )


@dataclass(frozen=True)
class Shim:
    """One of its functions. That for a stream works on a state and a stream together."""

    model: Model
    name: str
    like: Function
    form: str
    has_stream: bool = False
    int_bytes: int = 4

    @property
    def state_bytes(self) -> int:
        stream = struct_bytes(stream_state(self.model), self.int_bytes) if self.has_stream else 0
        return self.model.adapter().layout.size + stream

    def job(self, calls: Sequence[Call]) -> Job:
        first = 2 + self.model.outputs
        widest = max(call.row.nbytes for call in calls if call.row is not None)
        x = np.zeros((len(calls), 4 * first + widest + -widest % 4), np.uint8)
        for at, call in enumerate(calls):
            head = np.array([call.what, call.argument], np.int32)
            for start, values in ((0, head), (8, call.reference), (4 * first, call.row)):
                if values is not None:
                    x[at, start : start + values.nbytes] = np.frombuffer(values.tobytes(), np.uint8)
        own = f"{self.name}_adaptation"
        function = replace(
            self.like,
            name=f"{own}_stream_call" if self.has_stream else f"{own}_call{self.form}",
            x=Array(np.int32, x.shape[1] // 4),
            y=Array(np.int32, max(SHOWN_WORDS, len(self.model.classes), self.model.outputs)),
            state=State(f"{own}{'_stream' * self.has_stream}_init", self.state_bytes),
            instruction_limit=self.like.instruction_limit + LEARNING_INSTRUCTIONS,
            stack_limit=self.like.stack_limit + self.state_bytes,
        )
        return Job(function, x.view(np.int32))


class Script:
    """Makes each call in Python, and notes what the C must give for it."""

    def __init__(self, shim: Shim) -> None:
        self.shim, self.adapter = shim, shim.model.adapter()
        self._calls: list[Call] = []
        self._results: list[tuple[int, bytes]] = []

    def note(self, call: Call, returned: Any, shown: NDArray[Any] | bytes = b"") -> None:
        self._calls.append(call)
        self._results.append(
            (int(returned), shown if isinstance(shown, bytes) else shown.tobytes())
        )

    def note_learning(self, call: Call, returned: Any) -> None:
        self.note(call, returned, bytes(self.adapter)[4:8])

    def learn(self, row: NDArray[Any], label: Any, is_damaged: bool = False) -> None:
        adapt = self.adapter.adapt_int if self.shim.form else self.adapter.adapt
        returned = BAD_STATE if is_damaged else adapt(row[None], label)[0]
        self.note_learning(Call.learning(Do.LEARN, label, row), returned)

    def answer(self, rows: NDArray[Any], is_damaged: bool = False) -> None:
        model = self.adapter.model
        for index, call in enumerate(answering_calls(model)):
            if call.form == self.shim.form:
                expected = expected_of(model, call.method + call.form, rows)
                expected = refused(expected, call) if is_damaged else expected
                for row, returned, y in zip(rows, expected.returned, expected.y, strict=True):
                    self.note(Call(Do.ANSWER, index, row=row), returned, y)

    def flip(self) -> None:
        """The last word of the state."""
        self.note(Call(Do.FLIP, self.adapter.layout.size // 4 - 1), 0)

    def case(self) -> TestCase:
        """It ends by showing every byte of the state."""
        content = bytes(self.adapter)
        for start in range(0, len(content), 4 * SHOWN_WORDS):
            self.note(Call(Do.SHOW, start // 4), len(content), content[start:][: 4 * SHOWN_WORDS])
        job = self.shim.job(self._calls)
        y = np.full((len(job.rows), job.function.y.count), POISON, np.int32)
        for at, (_, shown) in enumerate(self._results):
            y[at, : len(shown) // 4] = np.frombuffer(shown, np.int32)
        returned = np.array([each for each, _ in self._results])
        return TestCase(job.function, job.rows, Answers(returned, y))


def refused(expected: Answers, call: AnsweringCall) -> Answers:
    """What a damaged state gives in their place."""
    returned = np.full_like(expected.returned, BROKEN if call.method == "examine" else UNKNOWN)
    filler = NO_READING if call.form else np.nan
    return Answers(returned, np.full_like(expected.y, filler) if call.fills_y else expected.y)
