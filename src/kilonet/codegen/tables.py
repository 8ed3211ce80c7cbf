"""Where a program's C keeps the numbers that the bound on its cycles must change."""

from dataclasses import dataclass, replace

import numpy as np

from kilonet.codegen.lower import Program
from kilonet.codegen.ops.trees import is_code
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.integer import IntegerRangeCheck
from kilonet.graph.op import Op, RangeCheck
from kilonet.graph.ops.bounds import Bounds, IntegerBounds
from kilonet.graph.ops.trees import Ensemble
from kilonet.results.source import Patch

# As the templates name them. NAME_table holds the range check, unless that has one of the first two
# to itself, and then the dense layers. Nothing pads between them.
RANGES, STEPS, FOREST = "ranges", "steps", "forest"


@dataclass(frozen=True, eq=False)
class ProgramTables:
    """It is the `Tables` of a CSource."""

    program: Program
    name: str
    optimize: str

    def with_widths(self, widths: Integers) -> Patch:
        table, check = self._range_check
        return Patch(table, 0, _bytes(check.words()), _bytes(check.words(widths)))

    def with_biases(self, layer: int, biases: Floats | Integers) -> Patch:
        assert self.program.table
        *before, own = map(self.program.table.entry, self.program.table.layers[: layer + 1])
        table, check = self._range_check
        offset = len(_bytes(check.words())) if table == self._main else 0
        offset += sum(len(each.content) for each in before)
        raised = replace(own, layer=replace(own.layer, biases=biases))  # type: ignore[arg-type]
        return Patch(self._main, offset, own.content, raised.content)

    def with_deepest_trees(self) -> Patch:
        (trees,) = (step.op for step in self.program.layers.steps if isinstance(step.op, Ensemble))
        old, new = trees.table.patch_to_slowest()
        return Patch(FOREST, 0, old, new, is_needed=not is_code(trees, self.optimize))

    @property
    def _main(self) -> str:
        return f"{self.name}_table"

    @property
    def _range_check(self) -> tuple[str, RangeCheck]:
        """Its table and itself, in the `_int` functions if the model has them."""
        step = self.program.layers.steps[0]
        check: Op | None = step.op
        table = RANGES if isinstance(check, Bounds | IntegerBounds) else self._main
        if isinstance(check, IntegerRangeCheck) and check.keeps_fractions:
            table, check = STEPS, check.for_integers(step.spec)
        assert isinstance(check, RangeCheck)
        return table, check


def _bytes(words: Integers) -> bytes:
    return np.asarray(words).astype("<u4").tobytes()
