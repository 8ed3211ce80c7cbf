"""An imported network, whose functions work in the caller's arena."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.device.build import TEMPLATES, Build
from kilonet.device.calls import Answers, Arena, Array, Function, Job, Port
from kilonet.device.cases import TestCase, closing_cases, no_values, row_case
from kilonet.device.chips import Chip
from kilonet.device.interfaces.adaptation_calls import Shim, adaptation_shim
from kilonet.device.interfaces.adapting_arenas import images_case, with_room_to_learn
from kilonet.device.interfaces.interface import Interface, some_for_board
from kilonet.device.interfaces.row_probes import odd_rows
from kilonet.device.runners import Runner
from kilonet.errors import CheckError
from kilonet.graph.arrays import Floats, Mask
from kilonet.graph.heads import UNKNOWN, winners
from kilonet.graph.inputs import Readings
from kilonet.graph.ood import FAMILIAR
from kilonet.graph.ops.conv import Conv

WORK, MOST_VALUES = 60_000_000, 1_000_000  # multiplications and inputs, of all the probes together
FEWEST, MOST = 4, 200
ALL_ROWS = 10  # times that number: a call is costly, so even `all_rows` has a limit
# Several times what soft float at -O0 needs.
INSTRUCTIONS_PER_OPERATION, INSTRUCTIONS_PER_VALUE = 1_000, 20_000
TIMED_WORK, MOST_TIMED = 2_000_000, 24  # multiplications in all, and calls
SOFT_FLOAT_SLOWNESS = 50
LONGEST_TIMED = 40_000_000  # multiplications of one call, or it is not timed at all


class ArenaInterface(Interface):
    """A vector holds all the inputs in real units, flat and in turn."""

    def vectors(self, rows: Readings | None, all_rows: bool) -> Floats:
        """The user's rows; noise of several strengths, slow waves, and both ends of the range."""
        model, size = self.model, self.model.input.size
        affordable = min(WORK // max(model.cost.operations, 1), MOST_VALUES // size)
        rng, count = np.random.default_rng(0), int(np.clip(affordable, FEWEST, MOST))
        shares = rng.uniform(-1, 1, (count, size))
        shares[1::4] = np.sign(shares[1::4])
        shares[2::4] = np.sin(np.cumsum(0.2 * shares[2::4], axis=1))
        shares[3::4] *= rng.uniform(0.02, 0.5, (len(shares[3::4]), 1))
        if count > FEWEST:
            shares[-2:] = [[-1], [1]]
        low, high = model.tensor_input.by_value([(each.low, each.high) for each in model.sensors]).T
        probes = (low + (shares + 1) / 2 * (high - low)).astype(np.float32)
        if rows is None:
            return probes
        given = rows[:][model.accepts(rows)]
        step = -(-len(given) // ((ALL_ROWS if all_rows else 1) * count))
        return np.concatenate([given[:: max(step, 1)], probes])

    def cases(self, vectors: Floats, chip: Chip) -> list[TestCase]:
        model, vectors = self.model, vectors[:1] if self._work(chip) > LONGEST_TIMED else vectors
        invoked, is_finite = self._invoked(vectors)
        if not is_finite.any():
            raise CheckError(
                "The network's sums overflow float32 on every input. Check its weights."
            )
        cases, like = [invoked], Function("", instruction_limit=2 * self._instruction_limit)
        if model.margin_check:
            cases += self._answer_cases(invoked.expected.y)
        if model.has_float_functions:
            rows = np.concatenate([vectors[is_finite], odd_rows(model, len(vectors))])
            suffixes = ["forward", "classify"] if model.classes else ["forward"]
            cases += [row_case(model, self.name, suffix, rows, like) for suffix in suffixes]
        cases += [images_case(shim, vectors[is_finite]) for shim in self.learning_shims(chip)]
        self_test = with_room_to_learn(model, replace(like, arena=Arena(0)))
        return [*cases, *closing_cases(model, self.name, self_test)]

    def learning_shims(self, chip: Chip) -> list[Shim]:
        """The shim keeps an arena on its stack, and the functions of frames another."""
        stack = Function.stack_limit + 3 * self._arena.size
        like = Function("", instruction_limit=2 * self._instruction_limit, stack_limit=stack)
        return [Shim(self.model, self.name, like, "")] if self.model.adaptation else []

    def vectors_proven(self, first: TestCase, vectors: Floats) -> int:
        return len(first.rows)

    def shim(self, only_costs: bool) -> str:
        template = TEMPLATES.get_template("arena_shim.c.j2")
        learning = "" if only_costs else adaptation_shim(self.model, self.name)
        return template.render(name=self.name, arena=self._arena) + learning

    def as_built(self, cases: list[TestCase], built: Build, runner: Runner) -> list[TestCase]:
        """The C says how large its arena is, and where the inputs and outputs lie."""
        invoke, ports = cases[0].function.name, self._arena.ports
        y, limit = Array(np.int32, 1 + len(ports)), self._instruction_limit
        asking = Function(f"{self.name}_arena_layout", y=y, instruction_limit=limit)
        layout = runner.run(built, [Job(asking, no_values(1))])[0].answers
        size, *starts = layout.y[0].tolist()
        placed = tuple(replace(port, start=at) for port, at in zip(ports, starts, strict=True))
        if not all(0 <= port.start <= size - port.size for port in placed):
            raise CheckError(f"The input or the output of {invoke} lies outside its arena.")
        if layout.returned[0]:
            raise CheckError(f"The first input or output of {invoke} has two places in its arena.")
        count = len(self._arena.inputs)

        def sized(function: Function) -> Function:
            if not function.arena:  # it may keep one on its stack
                more = size + 4 * self.model.outputs
                return replace(function, stack_limit=function.stack_limit + more)
            ends = (placed[:count], placed[count:]) if function.arena.ports else ()
            return replace(function, arena=Arena(size, *ends))

        return [replace(case, function=sized(case.function)) for case in cases]

    @property
    def in_integers(self) -> bool:
        return all(spec.dtype != "float32" for spec in self.model.specs.values())

    def timed(self, first: TestCase, vectors: Floats, chip: Chip) -> TestCase | None:
        if (work := self._work(chip)) > LONGEST_TIMED:
            return None
        fewest = 1 if work > self.model.cost.operations else 2
        count = int(np.clip(TIMED_WORK // work, fewest, MOST_TIMED))
        return first.only(np.arange(min(count, len(first.rows))))

    def answered(self, timed: TestCase, vectors: Floats) -> Mask:
        return np.ones(len(timed.rows), bool)

    def slow_calls(self, chip: Chip) -> None:
        return None

    def board_cases(self, vectors: Floats) -> list[TestCase]:
        bytes_each = sum(port.size for port in self._arena.inputs)
        return [self._invoked(some_for_board(vectors, bytes_each))[0]]

    def _invoked(self, vectors: Floats) -> tuple[TestCase, Mask]:
        """Only on the vectors whose outputs are finite, since chips differ in the bits of a NaN."""
        inputs = self.model.input.encoded(vectors)
        given = self.model.invoke(inputs if len(inputs) > 1 else inputs[0])
        outputs = [y.reshape(len(y), -1) for y in (given if isinstance(given, list) else [given])]
        is_finite = np.logical_and.reduce([np.isfinite(y).all(axis=1) for y in outputs])
        x, y = (_side_by_side(arrays)[is_finite] for arrays in (inputs, outputs))
        parts = tuple(f"{self.name}_layer{number + 1}" for number in range(len(self.model.ops)))
        like = Function(
            "", instruction_limit=self._instruction_limit, arena=self._arena, parts=parts
        )
        expected = Answers(np.zeros(len(x), np.int32), y)
        return TestCase.of(f"{self.name}_invoke", like, x, expected), is_finite

    def _answer_cases(self, outputs: NDArray[Any]) -> list[TestCase]:
        """On the network's own outputs, and on those with each column shuffled, which are odd."""
        y = np.concatenate([outputs, np.random.default_rng(0).permuted(outputs, axis=0)])
        strangeness = self.model.tensor_output.strangeness(y)
        answers = np.where(strangeness > FAMILIAR, UNKNOWN, winners(y))
        returned = {"strangeness": strangeness.astype(np.int32), "answer": answers.astype(np.int32)}
        return [
            TestCase.of(f"{self.name}_{suffix}", Function(""), y, Answers(each, no_values(len(y))))
            for suffix, each in returned.items()
        ]

    @property
    def _arena(self) -> Arena:
        """Only the least that it can be, until `as_built` has asked the C."""
        inputs, outputs = self.model.tensor_input.bindings, self.model.tensor_output.bindings
        getters = [f"input_{at}" for at in range(len(inputs))]
        getters += [f"output_{at}" for at in range(len(outputs))]
        if len(getters) == 2:
            getters = ["input", "invoke"]
        ports = tuple(
            Port(f"{self.name}_{getter}", each.size * np.dtype(each.dtype).itemsize)
            for getter, each in zip(getters, inputs + outputs, strict=True)
        )
        least = max((layer.memory_bytes for layer in self.layers), default=0)
        return Arena(least, ports[: len(inputs)], ports[len(inputs) :])

    @property
    def _instruction_limit(self) -> int:
        values = sum(spec.size for spec in self.model.specs.values())
        operations = self.model.cost.operations
        return INSTRUCTIONS_PER_OPERATION * operations + INSTRUCTIONS_PER_VALUE * values

    def _work(self, chip: Chip) -> int:
        """About how many multiplications a call is worth to the emulator."""
        model = self.model
        floats = sum(n.op.cost(model.specs[n.input]).operations for n in model.graph.nodes_of(Conv))
        return max(model.cost.operations, 1 if chip.has_fpu else SOFT_FLOAT_SLOWNESS * floats, 1)


def _side_by_side(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    """Arrays of different types are joined as bytes."""
    if len({each.dtype for each in arrays}) > 1:
        arrays = [np.ascontiguousarray(each).view(np.uint8) for each in arrays]
    return np.hstack(arrays)
