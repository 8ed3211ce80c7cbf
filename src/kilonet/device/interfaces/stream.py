"""A stream that takes samples and answers for each window, beside functions of whole windows."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.device.calls import POISON, Answers, Function
from kilonet.device.cases import (
    TRIED_RULES,
    TestCase,
    as_integers,
    expected_of,
    no_values,
    size_case,
    stream_of,
    stream_shim,
)
from kilonet.device.chips import Chip, find_chip
from kilonet.device.interfaces import window_probes as probes
from kilonet.device.interfaces.interface import MANY_ROWS, Pace, some_for_board
from kilonet.device.interfaces.row_probes import allowance, sample
from kilonet.device.interfaces.rows import RowInterface
from kilonet.device.worst_case import SlowCalls
from kilonet.graph import UNKNOWN, Model
from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.events import WAIT, Debounce, Debouncer, Events
from kilonet.graph.inputs import Readings, WindowInput
from kilonet.graph.integer import round_readings
from kilonet.graph.ops.conv import Filters
from kilonet.graph.ops.series import Series
from kilonet.graph.stream import as_readings, culprits_of, kept_by_stream

FEWEST_WINDOWS = 12
BLOCK = 37  # samples: a prime, so that answers fall all over the blocks


class StreamInterface(RowInterface):
    """A vector is a window. Each row of a stream's case is one push."""

    @property
    def window(self) -> WindowInput:
        assert isinstance(self.model.input, WindowInput)
        return self.model.input

    @property
    def pace(self) -> Pace:
        return Pace(self.window.hop, self.window.rate)

    def vectors(self, rows: Readings | None, all_rows: bool) -> Floats:
        count = allowance(self.model, FEWEST_WINDOWS)
        made = probes.window_probes(self.model, self.window, count)
        given = made[:0] if rows is None else sample(rows, (MANY_ROWS if all_rows else 1) * count)
        return np.concatenate([given, made]).reshape(-1, self.window.size)

    def integer_vectors(self, vectors: Floats) -> NDArray[Any]:
        return self.as_passed(vectors)  # which hold the ends of int16 already

    def limits(self) -> Function:
        model, like = self.model, super().limits()
        for series in model.as_float.find(Series):  # an arena, and no FFT
            layers = model.graph.nodes_of(Filters)
            largest = max(model.specs[name].size for n in layers for name in (n.input, n.output))
            like = replace(like, stack_limit=like.stack_limit + 8 * largest - 16 * series.length)
        return like

    def calls(self, vectors: Floats, chip: Chip) -> list[TestCase]:
        return [*self._stream_cases(vectors, chip), *super().calls(vectors, chip)]

    def _stream_cases(self, vectors: Floats, chip: Chip) -> list[TestCase]:
        model, state = self.model, stream_of(self.model, self.name, 2 if chip.is_avr else 4)
        like = replace(self.limits(), state=state)

        def case(suffix: str, rows: NDArray[Any], expected: Answers) -> TestCase:
            return TestCase.of(f"{self.name}_stream_push{suffix}", like, rows, expected)

        def pushes(samples: NDArray[Any], form: str, shows_outputs: bool) -> list[TestCase]:
            rules = self._rules(len(samples))
            full = self._pushed(samples, form, rules if shows_outputs else None)
            if not model.classes:
                return [case(form, samples, full)]
            plain = case(form, samples, replace(full, y=no_values(len(samples))))
            shown = case("_outputs", _with_rules(samples, rules), full)
            return [plain, shown] if shows_outputs else [plain]

        samples = self.recording(vectors)
        if not self.in_integers:
            return [*pushes(samples, "", not self.takes_floats), size_case(self.name, state)]
        integers = self.as_passed(samples)
        whole, floats = pushes(integers, "_int", True), pushes(samples, "", False)
        if model.task == "anomaly":
            windows = self._windows_in(samples)
            scored = _scored(model, windows, _culprits_of_floats(model, windows))
            shown = replace(floats[0].expected, y=self._on_pushes(len(samples), scored))
            floats.append(case("_floats", samples, shown))
        count = len(samples) // self._block
        returned, rows = (
            each[: count * self._block].reshape(count, -1)
            for each in (whole[0].expected.returned, integers)
        )
        blocks = case("_blocks", rows, Answers(returned.max(axis=1), no_values(count)))
        return [*whole, *floats, blocks, size_case(self.name, state)]

    def recording(self, vectors: Floats) -> Floats:
        return probes.proof_recording(self.model, self.window, vectors)

    def shim(self, only_costs: bool) -> str:
        if only_costs:
            return ""
        own = stream_shim(self.model, self.name, bool(self.model.classes), self._block)
        return own + super().shim(only_costs)

    def timed_without_fpu(self, calls: int, worth: int, vectors: Floats) -> NDArray[np.int64]:
        hops = max(probes.LEAD_HOPS, worth)
        return np.arange(min(calls, self.window.length + hops * self.window.hop))

    def answered(self, timed: TestCase, vectors: Floats) -> Mask:
        samples = as_readings(self.model, timed.rows) if self.in_integers else timed.rows
        answered = np.zeros(len(samples), bool)
        answered[self._answering] = self.model.accepts(self._windows_in(samples))
        return answered

    def slow_calls(self, chip: Chip) -> SlowCalls:
        """The last call answers, and the last hop is a whole one."""

        def pushes(windows: Floats) -> NDArray[Any]:
            samples = probes.recording(self.window, [windows[0].reshape(self.window.shape)], lead=1)
            samples[0] = np.nan  # the first answer, which shifts nothing, then costs little time
            return self.as_passed(samples)

        return SlowCalls(probes.lively_windows(self.model), pushes, guards_features=True)

    def board_cases(self, vectors: Floats) -> list[TestCase]:
        """A board has no room for a window beside its stream, so each goes through a fresh one."""
        cases = self._stream_cases(vectors, find_chip("host"))[: 2 if self.model.classes else 1]
        shows_all, form = cases[-1].function, "_int" if self.in_integers else ""
        for window in some_for_board(vectors, self.window.length * shows_all.x.size):
            samples = self.as_passed(window.reshape(self.window.shape))
            rules = np.zeros(len(samples), np.int64)
            rows = _with_rules(samples, rules) if self.model.classes else samples
            cases.append(TestCase(shows_all, rows, self._pushed(samples, form, rules)))
        return [*cases, *self.learning_on_board(vectors)]

    def board_shim(self) -> str:
        own = stream_shim(self.model, self.name, True, on_board=True) if self.model.classes else ""
        return own + super().board_shim()

    @property
    def _block(self) -> int:
        """At most one of its samples gets an answer."""
        return min(self.window.hop, BLOCK)

    @property
    def _answering(self) -> slice:
        """Of the pushes."""
        return slice(self.window.length - 1, None, self.window.hop)

    def _windows_in(self, samples: NDArray[Any]) -> NDArray[Any]:
        """(answers, length x channels)"""
        ends = np.arange(len(samples))[self._answering] + 1
        return np.stack([samples[end - self.window.length : end].ravel() for end in ends])

    def _rules(self, pushes: int) -> Integers:
        """For each push: one of TRIED_RULES, from 1, or 0, as in all of the first half."""
        rules = np.zeros(pushes, np.int64)
        later = np.array_split(np.arange(pushes)[self._answering], 2)[1]
        for number, own in enumerate(np.array_split(later, len(TRIED_RULES)), 1):
            rules[own[:1]] = number
        return rules

    def _pushed(self, samples: NDArray[Any], form: str, rules: Integers | None) -> Answers:
        """What each push returns, and the outputs of the window that it ends.

        With `rules`, a stream of classes shows all that it keeps.
        """
        model, windows = self.model, self._windows_in(samples)
        first = expected_of(model, model.head.functions[0] + form, windows)
        outputs = first.y
        if model.classes and rules is not None:
            outputs = _shimmed(model, windows, rules[self._answering])
        returned = np.full(len(samples), WAIT)
        returned[self._answering] = first.returned
        if not outputs.shape[1]:
            return Answers(returned, no_values(len(samples)))
        return Answers(returned, self._on_pushes(len(samples), outputs))

    def _on_pushes(self, pushes: int, outputs: NDArray[Any]) -> NDArray[Any]:
        """Each window's outputs, in the row of its last push. One that waits must leave y alone."""
        y = np.full((pushes, outputs.shape[1]), POISON, np.uint32).view(outputs.dtype)
        y[self._answering] = outputs
        return y


def _culprits_of_floats(model: Model, windows: Floats) -> Integers:
    """A float that no int16 stands for is blamed as the plain model does, whatever was learnt."""
    whole = as_integers(model, windows)
    if not model.has_learnt:
        return culprits_of(model, whole)
    scales, is_guarded = (
        np.resize(each, windows.shape[1])
        for each in (np.array(model.input_scales, np.float32), [s.guarded for s in model.sensors])
    )
    is_beyond = ((round_readings(windows, scales) != whole) & is_guarded).any(axis=1)
    return np.where(is_beyond, culprits_of(model.plain, whole), culprits_of(model, whole))


def _scored(model: Model, readings: Floats, culprits: Integers) -> NDArray[np.int32]:
    """An anomaly stream's culprit, and the status and the bits of its score."""
    score = expected_of(model, "forward", readings)
    culprits = np.where(score.returned == UNKNOWN, UNKNOWN, culprits)
    return np.column_stack([culprits, score.returned, score.y.view(np.int32)]).astype(np.int32)


def _with_rules(samples: NDArray[Any], rules: Integers) -> NDArray[Any]:
    return np.column_stack([samples, rules.astype(samples.dtype)])


def _events(model: Model, readings: Floats, rules: Integers) -> Events:
    """`rules` are as the shim gets them with the last sample of each window."""
    (answers, confidence), found = model.votes(readings), []
    debouncer = Debouncer([model.stream_rule()], model.head.silent)
    for own in np.split(np.arange(len(rules)), np.flatnonzero(rules[1:]) + 1):
        if rules[own[0]]:
            debouncer.rules = [Debounce.nearest(*TRIED_RULES[rules[own[0]] - 1])]
        found.append(debouncer.run(answers[own], confidence[own]))
    fired, state = np.concatenate(found, axis=2)[:, 0]
    return Events(fired, state, confidence)


def _shimmed(model: Model, windows: NDArray[Any], rules: Integers) -> NDArray[np.int32]:
    """What stream_shim.c.j2 writes down after each answer."""
    whole = model.has_int_functions
    readings = as_readings(model, windows) if whole else windows
    events, (strangeness, logits) = _events(model, readings, rules), kept_by_stream(model, windows)
    sure, strangeness = events.confidence, strangeness * bool(model.ood)
    counts = [events.fired, sure * (events.fired != WAIT), events.state, sure, strangeness]
    if model.task == "classify":
        numbers = [logits, model.probabilities(readings)]
        numbers += [model.forward(readings)] if whole else []
    else:
        numbers = [_scored(model, readings, culprits_of(model, windows))]
    numbers.append(model.forward_int(windows) if whole else model.forward(windows))
    bits = [np.ascontiguousarray(each).view(np.int32) for each in numbers]
    return np.column_stack([*counts, *bits]).astype(np.int32)
