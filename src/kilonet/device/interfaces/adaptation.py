"""The proof of learning on the device: one sequence of calls, and the state's bytes after each."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.device.build import TEMPLATES
from kilonet.device.calls import Answers, Function, State
from kilonet.device.cases import TestCase, as_integers, expected_of
from kilonet.graph import UNKNOWN, Model
from kilonet.graph.adaptation.adapter import Adapter
from kilonet.graph.adaptation.calls import AnsweringCall, answering_calls
from kilonet.graph.adaptation.examples import whole_outputs
from kilonet.graph.adaptation.kind import BAD_STATE
from kilonet.graph.arrays import Floats
from kilonet.graph.indices import evenly_spread
from kilonet.graph.integer import NO_READING
from kilonet.graph.ood import BROKEN

# What a call of the shim does. Its x is the number of that, an argument, a reference and a row.
LEARN, SHOW, FLIP, FIRST_ANSWER, FIRST_COMMAND = 0, 1, 2, 10, 30
SHOWN_WORDS = 32  # of the state, by one call
ROUNDS = 3  # of learning and then answering
FEWEST_LESSONS, MOST_LESSONS = 4, 40  # in a round
LESSON_WORK = 2_000_000  # multiplications in a round, at most
LEARNING_INSTRUCTIONS = 20_000_000  # beside the network's


@dataclass(frozen=True)
class Call:
    what: int
    argument: int = 0
    reference: NDArray[Any] | None = None
    row: NDArray[Any] | None = None


class Sequence:
    """Makes each call in Python, and notes what the C must give for it."""

    def __init__(self, model: Model, form: str) -> None:
        self.model, self.form, self.adapter = model, form, Adapter(model)
        self.width = max(SHOWN_WORDS, len(model.classes), model.outputs)
        self.calls: list[Call] = []
        self.returned: list[int] = []
        self.shown: list[NDArray[np.uint32]] = []

    def learn(self, row: NDArray[Any], label: Any, is_damaged: bool = False) -> None:
        adapt = self.adapter.adapt_int if self.form else self.adapter.adapt
        returned = BAD_STATE if is_damaged else adapt(row[None], label)[0]
        is_class, is_value = (self.model.task == task for task in ("classify", "regress"))
        call = Call(LEARN, label if is_class else 0, label if is_value else None, row)
        self._note(call, returned, self._words[1:2])

    def command(self, index: int) -> None:
        returned = self.adapter.call(self.adapter.kind.commands[index].name)
        self._note(Call(FIRST_COMMAND + index), returned, self._words[1:2])

    def answer(self, rows: NDArray[Any], is_damaged: bool = False) -> None:
        model = self.adapter.model
        for index, call in enumerate(answering_calls(model)):
            if call.form == self.form:
                expected = expected_of(model, call.method + call.form, rows)
                expected = _refused(expected, call) if is_damaged else expected
                for row, returned, y in zip(rows, expected.returned, expected.y, strict=True):
                    self._note(Call(FIRST_ANSWER + index, row=row), returned, y)

    def flip(self, word: int) -> None:
        self._note(Call(FLIP, word), 0, self._words[:0])

    def show(self) -> None:
        words = self._words
        for start in range(0, len(words), SHOWN_WORDS):
            self._note(Call(SHOW, start), 4 * len(words), words[start : start + SHOWN_WORDS])

    def case(self, name: str, like: Function, row: NDArray[Any]) -> TestCase:
        """`row` is like those of the calls."""
        first = 2 + self.model.outputs
        x = np.zeros((len(self.calls), 4 * first + row.nbytes + -row.nbytes % 4), np.uint8)
        y = np.zeros((len(self.calls), self.width), np.uint32)
        for at, (call, shown) in enumerate(zip(self.calls, self.shown, strict=True)):
            x[at, :8] = np.array([call.what, call.argument], np.int32).view(np.uint8)
            for start, values in ((8, call.reference), (4 * first, call.row)):
                if values is not None:
                    x[at, start : start + values.nbytes] = np.frombuffer(values.tobytes(), np.uint8)
            y[at, : len(shown)] = shown
        size = self.adapter.layout.size
        like = replace(
            like,
            state=State(f"{name}_adaptation_init", size),
            instruction_limit=like.instruction_limit + LEARNING_INSTRUCTIONS,
            stack_limit=like.stack_limit + size,
        )
        expected = Answers(np.array(self.returned), y.view(np.int32))
        return TestCase.of(f"{name}_adaptation_call{self.form}", like, x.view(np.int32), expected)

    @property
    def _words(self) -> NDArray[np.uint32]:
        return np.frombuffer(bytes(self.adapter), np.uint32)

    def _note(self, call: Call, returned: Any, shown: NDArray[Any]) -> None:
        self.calls.append(call)
        self.returned.append(int(returned))
        self.shown.append(np.frombuffer(shown.tobytes(), np.uint32))


def adaptation_cases(model: Model, name: str, vectors: Floats, like: Function) -> list[TestCase]:
    """One for each form of the functions. They need the `adaptation_shim`."""
    if not model.adaptation:
        return []
    forms = ["_int", ""] if model.has_int_functions else [""]
    cases = []
    for form in forms:
        rows = as_integers(model, vectors) if form else vectors
        cases.append(_sequence(model, form, vectors, rows).case(name, like, rows[0]))
    return cases


def adaptation_shim(model: Model, name: str) -> str:
    if not model.adaptation:
        return ""
    return TEMPLATES.get_template("adaptation_shim.c.j2").render(
        globals(), model=model, name=name, calls=answering_calls(model)
    )


def _sequence(model: Model, form: str, vectors: Floats, rows: NDArray[Any]) -> Sequence:
    """Most lessons pass the guard. Their labels are often wrong, and some are out of range."""
    sequence, passes = Sequence(model, form), model.accepts(vectors)
    count = int(np.clip(LESSON_WORK // model.cost.operations, FEWEST_LESSONS, MOST_LESSONS))
    good, bad = (np.flatnonzero(each) for each in (passes | ~passes.any(), ~passes))
    lessons = np.resize(good[evenly_spread(len(good), ROUNDS * count)], (count, ROUNDS)).T
    odd = bad[evenly_spread(len(bad), count // 2)] if len(bad) else bad
    labels = _labels(model, form, vectors)
    sequence.answer(rows[[good[0], *odd[:1]]])
    for turn, own in enumerate(lessons):
        for at in [*own, *odd[turn::ROUNDS]]:
            sequence.learn(rows[at], labels[at])
        sequence.answer(rows[[*lessons[turn - 1][: max(count // 8, 1)], *odd[turn::ROUNDS][:2]]])
        if turn == ROUNDS - 2:
            for index in range(len(sequence.adapter.kind.commands)):
                sequence.command(index)
    last = sequence.adapter.layout.size // 4 - 1
    sequence.flip(last)
    sequence.learn(rows[good[0]], labels[good[0]], is_damaged=True)
    sequence.answer(rows[good[:1]], is_damaged=True)
    sequence.flip(last)
    sequence.show()
    return sequence


def _labels(model: Model, form: str, vectors: Floats) -> Any:
    """One for each vector."""
    turns = np.arange(len(vectors))
    if model.task == "anomaly":
        return [None] * len(vectors)
    if model.task == "classify":
        classes = len(model.classes)
        labels = np.where(turns % 3, np.maximum(model.classify(vectors), 0), turns // 3 % classes)
        return np.where(turns % 11 == 10, turns % 2 * (classes + 1) - 1, labels).tolist()
    with np.errstate(all="ignore"):
        values = model.forward(vectors) * (1.1 + 0.01 * (turns % 5))[:, None].astype(np.float32)
    values[6::7, 0], values[10::11, -1] = np.nan, 1e30
    assert model.adaptation
    whole = whole_outputs(values, model.adaptation.scales(model)).astype(np.int32)
    return whole if form else values


def _refused(expected: Answers, call: AnsweringCall) -> Answers:
    returned = np.full_like(expected.returned, BROKEN if call.method == "examine" else UNKNOWN)
    filler = NO_READING if call.form else np.nan
    return Answers(returned, np.full_like(expected.y, filler) if call.fills_y else expected.y)
