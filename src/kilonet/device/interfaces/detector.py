"""A detector's stream, which takes samples and returns events."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.device.build import TEMPLATES
from kilonet.device.calls import Answers, Function
from kilonet.device.cases import (
    TestCase,
    as_integers,
    closing_cases,
    no_values,
    size_case,
    stream_of,
)
from kilonet.device.chips import Chip, find_chip
from kilonet.device.interfaces import detector_probes as probes
from kilonet.device.interfaces.adaptation_calls import Shim, adaptation_shim
from kilonet.device.interfaces.adapting_arenas import detector_case, with_room_to_learn
from kilonet.device.interfaces.interface import BOARD_BYTES, Interface, Pace
from kilonet.device.interfaces.rows import INSTRUCTIONS_PER_NEURON, INSTRUCTIONS_PER_WEIGHT
from kilonet.device.interfaces.window_probes import MOST_PUSHES
from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.detecting import good_runs, pushes
from kilonet.graph.detection import THRESHOLD_ENDS
from kilonet.graph.events import WAIT
from kilonet.graph.inputs import Readings, StreamInput
from kilonet.graph.integer import INT16_ENDS
from kilonet.graph.stream import as_readings

ALL_ROWS = 10  # times the usual number of the user's samples
# A step's loops do not depend on the data, so a few steps give the cost. The first also starts.
FEWEST_TIMED, MOST_TIMED, TIMED_PUSHES = 2, 12, 1000
PERCENTS = (INT16_ENDS[0], 0, 1, 1, 2, 5, 10, 20, 50, 100, 101, INT16_ENDS[1])  # for thresholds
CONFIDENCE_FACTOR = 128  # in the shim's checksum: over any answer less WAIT


class DetectorInterface(Interface):
    """The vectors are the samples of one recording.

    A row of a shim's case is a class, its new threshold, the length of each block, and samples.
    """

    @property
    def pace(self) -> Pace:
        assert isinstance(self.model.input, StreamInput)
        return Pace(self.model.input.hop, self.model.input.rate)

    @property
    def waits_are_quick(self) -> bool:
        return False

    def vectors(self, rows: Readings | None, all_rows: bool) -> Floats:
        model, made = self.model, probes.probe_recording(self.model)
        if rows is None:
            return made
        count = (ALL_ROWS if all_rows else 1) * probes.steps_of_a_run(model) * self.pace.hop
        given = probes.around_events(model, model.input.readings(rows[:])[:], count)
        return np.concatenate([made, np.full_like(made[:1], np.nan), given])

    def cases(self, vectors: Floats, chip: Chip) -> list[TestCase]:
        like = self._limits(chip)
        assert like.state
        cases = self._own_cases(vectors, like)
        if self.in_integers:
            cases.append(self._shimmed("floats", vectors, like, self.pace.hop))
            cases.append(self._shimmed("blocks", self._as_passed(vectors), like, self._block))
        limit = probes.steps_of_a_run(self.model) * like.instruction_limit
        self_test = replace(like, state=None, instruction_limit=limit)
        closing = closing_cases(self.model, self.name, with_room_to_learn(self.model, self_test))
        cases += map(detector_case, self.learning_shims(chip))
        return [*cases, size_case(self.name, like.state), *closing]

    def learning_shims(self, chip: Chip) -> list[Shim]:
        form, int_bytes = "_int" * self.model.has_int_functions, 2 if chip.is_avr else 4
        shim = Shim(self.model, self.name, self._limits(chip), form, True, int_bytes)
        return [shim] if self.model.adaptation else []

    def shim(self, only_costs: bool) -> str:
        if only_costs:
            return ""
        return self._shim(on_board=False) + adaptation_shim(self.model, self.name)

    def timed(self, first: TestCase, vectors: Floats, chip: Chip) -> TestCase:
        hop, is_soft = self.pace.hop, not (chip.has_fpu or self.model.precision == "int8")
        steps = FEWEST_TIMED if is_soft else np.clip(TIMED_PUSHES // hop, FEWEST_TIMED, MOST_TIMED)
        return self._pushed(self._as_passed(probes.bursts(self.model, steps * hop)), first.function)

    def answered(self, timed: TestCase, vectors: Floats) -> Mask:
        return self.usual(timed)

    def usual(self, case: TestCase) -> Mask:
        """The pushes that end a step."""
        ends_step, hop = np.zeros(len(case.rows), bool), self.pace.hop
        for start, end in good_runs(self.model, self._as_readings(case.rows)):
            ends_step[start + hop - 1 : end : hop] = True
        return ends_step

    def slow_calls(self, chip: Chip) -> None:
        return None

    def board_cases(self, vectors: Floats) -> list[TestCase]:
        most = BOARD_BYTES // self._as_passed(vectors[:1]).nbytes
        return self._own_cases(vectors[:most], self._limits(find_chip("host")))

    def board_shim(self) -> str:
        return self._shim(on_board=True)

    @property
    def _block(self) -> int:
        """Samples in a row of blocks. Its steps end all over it, and it may hold two answers."""
        return (2 * self.pace.hop + 3) if self.pace.hop > 8 else 37

    def _shim(self, on_board: bool) -> str:
        return TEMPLATES.get_template("detector_shim.c.j2").render(
            model=self.model,
            name=self.name,
            block=self._block,
            on_board=on_board,
            confidence_factor=CONFIDENCE_FACTOR,
        )

    def _limits(self, chip: Chip) -> Function:
        model, state = self.model, stream_of(self.model, self.name, 2 if chip.is_avr else 4)
        values = sum(spec.size for spec in model.specs.values())
        step = INSTRUCTIONS_PER_WEIGHT * model.cost.operations + INSTRUCTIONS_PER_NEURON * values
        return Function(
            f"{self.name}_stream_push{'_int' * self.in_integers}",
            instruction_limit=step * (self._block // self.pace.hop + 1),
            state=state,
            stack_limit=Function.stack_limit + state.size + 4 * values,
        )

    def _own_cases(self, vectors: Floats, like: Function) -> list[TestCase]:
        """In the stream's own number type. Each single push is a call, and so costly."""
        samples, hop = self._as_passed(vectors), self.pace.hop
        singly = self._pushed(samples[: max(MOST_PUSHES, 3 * hop)], like)
        return [singly, self._shimmed("outputs", samples, like, hop)]

    def _pushed(self, samples: NDArray[Any], like: Function) -> TestCase:
        returned = pushes(self.model, self._as_readings(samples)).returned.astype(np.int32)
        return TestCase.of(like.name, like, samples, Answers(returned, no_values(len(samples))))

    def _shimmed(self, suffix: str, samples: NDArray[Any], like: Function, length: int) -> TestCase:
        """What detector_shim.c.j2 gives for rows of `length` samples."""
        count = -(-len(samples) // length)
        samples = samples[np.arange(count * length) % len(samples)]
        settings = self._settings(count, length)
        thresholds = self._thresholds(settings)
        found = pushes(self.model, self._as_readings(samples), thresholds.repeat(length, axis=0))
        is_answer, ends = (
            (found.returned != WAIT).reshape(count, -1),
            slice(length - 1, None, length),
        )
        terms = (found.returned - WAIT + CONFIDENCE_FACTOR * found.confidence).reshape(count, -1)
        checksums = (is_answer * terms * np.arange(1, length + 1)).sum(axis=1)
        checksums += thresholds.sum(axis=1)
        logits = found.logits[ends]
        bits = logits.view(np.int32) if logits.dtype == np.float32 else logits
        kept = [bits, found.confidence[ends], found.scores[ends], checksums]
        y = np.column_stack(kept).astype(np.int32)
        rows = np.hstack([settings.astype(samples.dtype), samples.reshape(count, -1)])
        expected = Answers(is_answer.sum(axis=1), y)
        return TestCase.of(f"{self.name}_stream_push_{suffix}", like, rows, expected)

    def _settings(self, count: int, length: int) -> Integers:
        """(count, 3). The first rows name no class, and so prove the usual thresholds."""
        rng, classes = np.random.default_rng(0), len(self.model.classes)
        indices = rng.choice([INT16_ENDS[0], *range(-1, classes + 1)], count)
        indices[: count // 8] = -1
        cuts = np.rint(length ** rng.random(count)).astype(np.int64)
        cuts[::3] = length
        return np.column_stack([indices, rng.choice(PERCENTS, count), cuts])

    def _thresholds(self, settings: Integers) -> Integers:
        """(rows, classes)"""
        thresholds = np.tile(self.model.detection.thresholds, (len(settings), 1))
        for row, (index, percent, _) in enumerate(settings.tolist()):
            if 0 <= index < thresholds.shape[1]:
                thresholds[row:, index] = np.clip(percent, *THRESHOLD_ENDS)
        return thresholds

    def _as_passed(self, readings: Floats) -> NDArray[Any]:
        return as_integers(self.model, readings) if self.in_integers else readings

    def _as_readings(self, samples: NDArray[Any]) -> Floats:
        return samples if samples.dtype == np.float32 else as_readings(self.model, samples)
