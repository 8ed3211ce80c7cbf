"""A loop over a channel's samples that takes two at a time, as the halves of one register.

It gives the sums of graph/signal/integer_sums.py, and the tapered samples.
"""

from dataclasses import dataclass
from functools import partial
from itertools import islice, product

import numpy as np

from kilonet.codegen.ops.features import Sweep
from kilonet.codegen.targets.assembly import macros_used
from kilonet.codegen.targets.functions import MACRO_FILES, Thumb2, cheapest, reach
from kilonet.codegen.targets.schedule import REGISTERS, STACK, Block, Operand, word_at
from kilonet.graph.arrays import Integers
from kilonet.graph.signal import integer_spectrum
from kilonet.graph.signal.integer_sums import SQUARE_SHIFT

GIVEN, TOTALS = 0, 1  # registers, on entry
TOTALS_SLOT, COUNT_SLOT, CONSTANTS_SLOT = 0, 4, 8
TURN = 4  # samples. More would gain little, and crowd the flash's cache.
LONG_SUMS = ("squares", "cubes", "fourths", "lagged", "joint", "ahead")
BOTH_SIGNS, LOWER_SIGN = 0x80008000, 0x8000


@dataclass(frozen=True, eq=False)
class DspSweep:
    """A function of the words `given`, which fills 64-bit `totals`.

    The words are these `pointers`, then each channel's stretch and bias, both times 2^15.
    """

    code: Thumb2
    pointers: list[str]
    totals: list[str]  # the crossings are two counts, in the halves of the lower word
    taper: Integers  # two weights to a word

    @property
    def macros(self) -> dict[str, str]:
        return macros_used(self.code.steps, *MACRO_FILES)

    @property
    def cycles(self) -> float:
        return self.code.cycles

    @property
    def size(self) -> int:
        return self.code.size


def tune_sweep(sweep: Sweep, length: int, channels: int) -> DspSweep | None:
    """None where the registers are too few."""
    choices = product((True, False), repeat=2)
    return cheapest((partial(_Writer(sweep, length, channels).write, *c) for c in choices), 0)


class _Writer:
    def __init__(self, sweep: Sweep, length: int, channels: int) -> None:
        self.sums, self.length, self.code = sweep.sums, length, Thumb2()
        self.sources = ["x", "partner"] if sweep.is_paired else ["x"]
        self.sample_bytes = dict.fromkeys(self.sources, 2 * channels)  # of each pointer
        self.sample_bytes |= {"z": 4, "taper": 2} if sweep.tapers else {}
        sizes = {field: 2 for field in LONG_SUMS if field in self.sums}
        sizes |= {"crossings": 1} if "crossings" in self.sums else {}
        # r0 and r1 stay free for the way in and the way out.
        registers = iter(REGISTERS[::-1])
        self.totals = {field: list(islice(registers, size)) for field, size in sizes.items()}
        self.pointers = {name: next(registers) for name in self.sample_bytes}
        looks_back = 2 if "ahead" in self.sums else bool(self.sums & {"lagged", "crossings"})
        self.previous = list(islice(registers, looks_back))
        self.free = sorted(registers)

    def write(self, holds_count: bool, holds_constants: bool) -> DspSweep:
        """What is not held in a register is on the stack."""
        code, (turns, rest) = self.code, divmod(self.length, TURN)
        constants = 2 * len(self.sources)
        with code.frame(CONSTANTS_SLOT + 4 * constants):
            code.add("STORE", TOTALS, STACK, TOTALS_SLOT)
            for index, register in enumerate(self.pointers.values()):
                code.add("LOAD", register, GIVEN, 4 * index)
            for index in range(constants):
                code.add("LOAD", TOTALS, GIVEN, 4 * (len(self.pointers) + index))
                code.add("STORE", TOTALS, STACK, CONSTANTS_SLOT + 4 * index)
            for registers in (*self.totals.values(), self.previous):
                for register in registers:
                    code.set(register, 0)
            count = self.free.pop() if holds_count else None
            with code.counting(turns, count) if count else code.counting_in(turns, COUNT_SLOT, 0):
                self._samples(TURN, holds_constants)
                for name, register in self.pointers.items():
                    code.bump(register, TURN * self.sample_bytes[name])
            self._samples(rest, holds_constants)
            code.add("LOAD", TOTALS, STACK, TOTALS_SLOT)
            for index, registers in enumerate(self.totals.values()):
                for half, register in enumerate(registers):
                    code.add("STORE", register, TOTALS, 8 * index + 4 * half)
        weights = np.pad(integer_spectrum.taper(self.length), (0, self.length % 2))
        taper = weights[0::2] | weights[1::2] << 16
        return DspSweep(code, list(self.pointers), list(self.totals), taper)

    def _samples(self, count: int, holds_constants: bool) -> None:
        block = Block(self.free)
        for first in range(0, count, 2):
            if not (first and holds_constants):
                constants = [word_at(STACK, CONSTANTS_SLOT + 4 * index) for index in range(4)]
            places = range(first, min(first + 2, count))
            pairs = [
                self._centred(block, source, places, *constants[2 * index : 2 * index + 2])
                for index, source in enumerate(self.sources)
            ]
            self._powers(block, pairs[0])
            if "z" in self.pointers:
                self._taper(block, pairs[0], first)
            if "joint" in self.sums:
                block.add("ADD_PRODUCTS", *self.totals["joint"], *pairs)
            self._neighbours(block, pairs, BOTH_SIGNS if len(places) == 2 else LOWER_SIGN)
        block.write(self.code)

    def _centred(
        self, block: Block, source: str, places: range, stretch: Operand, bias: Operand
    ) -> Operand:
        """Each product has its centred sample in the upper half. A lone one pairs with 0."""
        base, step = self.pointers[source], self.sample_bytes[source]
        samples = (Operand(("LOAD_SIGNED_HALF", base, reach(step * at))) for at in places)
        raised = [block.new("MAC", sample, stretch, bias) for sample in samples]
        if len(raised) == 1:
            return block.new("UPPER_HALF", raised[0])
        return block.new("PACK_UNDER", raised[1], raised[0], 16)

    def _powers(self, block: Block, pair: Operand) -> None:
        factors = {"squares": (pair, pair)}
        if self.sums & {"cubes", "fourths"}:
            upper = block.new("RAISE", block.new("TIMES_TT", pair, pair), 16 - SQUARE_SHIFT)
            rough = block.new("PACK_UNDER", upper, block.new("TIMES_BB", pair, pair), SQUARE_SHIFT)
            factors |= {"cubes": (rough, pair), "fourths": (rough, rough)}
        for field, each in factors.items():
            if field in self.sums:
                block.add("ADD_PRODUCTS", *self.totals[field], *each)

    def _taper(self, block: Block, pair: Operand, first: int) -> None:
        """After a lone sample it writes 0, where the FFT's padding begins."""
        weights = word_at(self.pointers["taper"], 2 * first)
        shift = integer_spectrum.taper_shift(self.length)
        for at, macro in enumerate(("TIMES_BB", "TIMES_TT"), first):
            tapered = block.new("LOWER", block.new(macro, pair, weights), shift)
            block.add("STORE", tapered, self.pointers["z"], 4 * at)

    def _neighbours(self, block: Block, pairs: list[Operand], signs: int) -> None:
        """With its halves swapped, `previous` becomes the pair that lies one sample earlier."""
        kept = list(zip(self.previous, pairs, strict=False))
        for previous, pair in kept:
            block.add("REPLACE_LOWER", previous, pair)
        if "lagged" in self.sums:
            block.add("ADD_CROSSED", *self.totals["lagged"], pairs[0], self.previous[0])
        if "crossings" in self.sums:
            changes = block.new("CHANGED_SIGNS", pairs[0], self.previous[0], signs, cycles=2)
            block.add("COUNT_SIGNS", *self.totals["crossings"], changes)
        if "ahead" in self.sums:
            block.add("ADD_DETERMINANT", *self.totals["ahead"], *self.previous)
            block.add("ADD_DETERMINANT", *self.totals["ahead"], *pairs[::-1])
        for previous, pair in kept:
            block.add("COPY", previous, pair)
