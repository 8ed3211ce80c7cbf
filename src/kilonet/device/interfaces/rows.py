"""Functions that take one row of readings, and keep nothing from call to call."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.device.calls import Function
from kilonet.device.cases import TestCase, as_integers, closing_cases, row_case
from kilonet.device.chips import Chip, find_chip
from kilonet.device.interfaces import row_probes as probes
from kilonet.device.interfaces.adaptation import STREAM_ANSWERS, rows_case, stream_case
from kilonet.device.interfaces.adaptation_calls import LEARNING_INSTRUCTIONS, Shim, adaptation_shim
from kilonet.device.interfaces.interface import Interface
from kilonet.device.worst_case import SlowCalls
from kilonet.graph.arrays import Floats, Mask
from kilonet.graph.inputs import Readings

# Several times what soft float at -O0 needs.
INSTRUCTIONS_PER_WEIGHT, INSTRUCTIONS_PER_NEURON = 1_000, 20_000
SELF_TEST_CALLS = 100
# Software floating point branches so often that timing it is slow. These cap the work x calls.
SOFT_FLOAT_WORK, FEWEST_TIMED = 50_000, 8
AVR_ROWS = 8  # simavr shows no path to follow, so its bound is the slowest of several


class RowInterface(Interface):
    def vectors(self, rows: Readings | None, all_rows: bool) -> Floats:
        count, made = probes.allowance(self.model), probes.row_probes(self.model)
        if rows is None:
            return made
        return np.concatenate([rows[:] if all_rows else probes.sample(rows, count), made])

    def cases(self, vectors: Floats, chip: Chip) -> list[TestCase]:
        like = self.limits()
        self_test = replace(like, instruction_limit=SELF_TEST_CALLS * like.instruction_limit)
        learning = [self._learning_case(shim, vectors) for shim in self.learning_shims(chip)]
        if learning:
            self_test = replace(
                self_test,
                instruction_limit=self_test.instruction_limit + LEARNING_INSTRUCTIONS,
                stack_limit=learning[0].function.stack_limit,
            )
        closing = closing_cases(self.model, self.name, self_test)
        return [*self.calls(vectors, chip), *learning, *closing]

    def _learning_case(self, shim: Shim, vectors: Floats) -> TestCase:
        if shim.has_stream:
            return stream_case(shim, self.recording(vectors))
        return rows_case(shim, vectors)

    def learning_on_board(self, vectors: Floats) -> list[TestCase]:
        return [
            self._learning_case(each, vectors)
            for each in self.learning_shims(find_chip("host"))[:1]
        ]

    def learning_shims(self, chip: Chip) -> list[Shim]:
        model, like = self.model, self.limits()
        if not model.adaptation:
            return []
        forms = ["_int", ""] if model.has_int_functions else [""]
        shims = [Shim(model, self.name, like, form) for form in forms]
        stream = replace(shims[0], has_stream=True, int_bytes=2 if chip.is_avr else 4)
        return [stream] if model.has_history else [stream, *shims] if model.window else shims

    def recording(self, vectors: Floats) -> Floats:
        """(samples, sensors) that a stream learns from."""
        return vectors[-STREAM_ANSWERS:]

    def shim(self, only_costs: bool) -> str:
        return "" if only_costs else adaptation_shim(self.model, self.name)

    def calls(self, vectors: Floats, chip: Chip) -> list[TestCase]:
        """The cases of the functions that take readings."""
        model, like = self.model, self.limits()
        more = ("examine",) if model.ood else ()
        rows: dict[str, NDArray[Any]] = dict.fromkeys((*model.head.functions, *more), vectors)
        if self.in_integers:
            integers = self.integer_vectors(vectors)
            rows = {f"{each}_int": integers for each in (*model.head.functions[:2], *more)} | rows
        return [row_case(model, self.name, suffix, each, like) for suffix, each in rows.items()]

    def integer_vectors(self, vectors: Floats) -> NDArray[Any]:
        return np.concatenate([self.as_passed(vectors), probes.integer_probes(self.model)])

    def as_passed(self, readings: Floats) -> NDArray[Any]:
        """To the function that users call."""
        return as_integers(self.model, readings) if self.in_integers else readings

    def limits(self) -> Function:
        """A function with no name. Its stack has room for a stream, the features and neurons."""
        model = self.model
        limit = INSTRUCTIONS_PER_WEIGHT * model.cost.operations
        limit += INSTRUCTIONS_PER_NEURON * sum(model.widths)
        stack = 4 * model.input.size + 16 * model.input.shape[0] + 8 * max(model.widths)
        return Function("", instruction_limit=limit, stack_limit=Function.stack_limit + stack)

    def timed(self, first: TestCase, vectors: Floats, chip: Chip) -> TestCase:
        if chip.core is None or chip.has_fpu:
            return first
        worth = SOFT_FLOAT_WORK // self.model.cost.operations
        return first.only(self.timed_without_fpu(len(first.rows), worth, vectors))

    def timed_without_fpu(self, calls: int, worth: int, vectors: Floats) -> NDArray[np.int64]:
        """Which of the calls, where the time is `worth` about so many answers."""
        if self.in_integers:
            return np.arange(calls)
        count = min(calls, max(FEWEST_TIMED, worth))
        return np.union1d(np.arange(count) * calls // count, self.model.accepts(vectors).argmax())

    def answered(self, timed: TestCase, vectors: Floats) -> Mask:
        if self.in_integers:  # the vectors, and then probes at the guard's edge
            return np.isin(np.arange(len(timed.rows)), np.flatnonzero(self.model.accepts(vectors)))
        return self.model.accepts(timed.rows)

    def slow_calls(self, chip: Chip) -> SlowCalls:
        rows = probes.in_range(self.model, probes.noise(self.model))
        return SlowCalls(rows, self.as_passed, AVR_ROWS if chip.is_avr else 1)

    def board_cases(self, vectors: Floats) -> list[TestCase]:
        calls = [each for each in self.calls(vectors, find_chip("host")) if each.function.x.count]
        return [*calls, *self.learning_on_board(vectors)]

    def board_shim(self) -> str:
        return adaptation_shim(self.model, self.name)
