"""From tapered samples to the power in each part of their spectrum, as one function.

It gives the bits of graph/signal/integer_spectrum.py. Each sweep over the points makes two passes.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from kilonet.codegen.targets.assembly import macros_used
from kilonet.codegen.targets.functions import MACRO_FILES, OutOfReachError, Thumb2, reach
from kilonet.codegen.targets.schedule import REGISTERS, STACK, Block, Operand, word_at
from kilonet.graph.arrays import Integers
from kilonet.graph.signal import integer_spectrum

Z, TABLE, COUNT, SUMS, IMAGINARY, TOP = range(6)  # registers. The last three serve the powers.
SUMS_SLOT, BLOCKS_SLOT = 0, 4
POINT_BYTES = SUM_BYTES = 8
RAISE = 16 - integer_spectrum.TURN_BITS  # the multiplications drop 16 bits, and a value has room

Point = tuple[Operand, Operand]


@dataclass(frozen=True, eq=False)
class DspSpectrum:
    code: Thumb2  # a function of z, the table and the sums, which start at 0
    table: Integers

    @property
    def macros(self) -> dict[str, str]:
        return macros_used(self.code.steps, *MACRO_FILES)


def tune_spectrum(parts: Integers, finds_peak: bool = False) -> DspSpectrum | None:
    """`parts` gives the sums that each frequency up to the middle, and its mirror, go to.

    The peak's mark comes after the last sum: how many rows of `parts` were left, with the bits
    inverted for a mirror. None for the longest windows, whose points lie too far apart.
    """
    with suppress(OutOfReachError):
        return _Writer(parts, finds_peak).write()
    return None


class _Writer:
    def __init__(self, parts: Integers, finds_peak: bool) -> None:
        self.parts, self.finds_peak = parts, finds_peak
        self.points, self.code = 2 * (len(parts) - 1), Thumb2()
        cosines, sines = integer_spectrum.roots(2 * self.points)
        self.roots = cosines & 0xFFFF | sines << 16
        self.tables: list[Integers] = []  # in the order of use

    def write(self) -> DspSpectrum:
        code, span = self.code, self.points
        with code.frame(BLOCKS_SLOT + 4):
            code.add("STORE", 2, STACK, SUMS_SLOT, size=2)
            while span > 1:
                count = 4 if span.bit_length() % 2 else 2  # an odd pass comes first
                self._sweep(span, count)
                span //= count
            self._powers()
        return DspSpectrum(code, np.concatenate(self.tables, axis=None) & 0xFFFFFFFF)

    def _sweep(self, span: int, count: int) -> None:
        """In each block of `span` points, butterflies of `count` points."""
        code, apart = self.code, span // count
        steps = np.arange(apart) * (2 * self.points // span)
        angles = [steps] if count == 2 else [steps, steps + self.points // 2, 2 * steps]
        if apart == 1:
            with code.counting(self.points // span, COUNT):
                self._butterflies(count, apart)
                code.bump(Z, POINT_BYTES * span)
        else:
            self.tables.append(self.roots[np.column_stack(angles)])
            with code.counting_in(self.points // span, BLOCKS_SLOT, COUNT):
                with code.counting(apart, COUNT):
                    self._butterflies(count, apart)
                    code.bump(Z, POINT_BYTES)
                    code.bump(TABLE, 4 * len(angles))
                code.bump(Z, POINT_BYTES * (span - apart), COUNT)
                code.bump(TABLE, -4 * len(angles) * apart, COUNT)
            code.bump(TABLE, 4 * len(angles) * apart, COUNT)
        code.bump(Z, -POINT_BYTES * self.points, COUNT)

    def _butterflies(self, count: int, apart: int) -> None:
        block, offsets = Block(REGISTERS[COUNT + 1 :]), POINT_BYTES * apart * np.arange(count)
        v = [(word_at(Z, at), word_at(Z, reach(at + 4))) for at in offsets.tolist()]
        roots = [word_at(TABLE, 4 * at) for at in range(3)]
        if count == 2:
            v[0], v[1] = _turn_pair(block, v[0], v[1], roots[0])
        elif apart > 1:
            for first, second, root in ((0, 2, 0), (1, 3, 1), (0, 1, 2), (2, 3, 2)):
                v[first], v[second] = _turn_pair(block, v[first], v[second], roots[root])
        else:  # these turn by nothing, or by a quarter of the circle
            v[0], v[2] = _pair(block, v[0], v[2])
            v[1], (less_re, im) = _pair(block, v[1], v[3])
            v[0], v[1] = _pair(block, v[0], v[1])
            (re2, re3), (im3, im2) = _both(block, v[2][0], im), _both(block, v[2][1], less_re)
            v[2], v[3] = (re2, im2), (re3, im3)
        for point, offset in zip(v, offsets.tolist(), strict=True):
            for at, value in enumerate(point):
                block.add("STORE", value, Z, offset + 4 * at)
        block.write(self.code)

    def _powers(self) -> None:
        """For each frequency and its mirror, the table has a root, two places and two parts."""
        code, k = self.code, np.arange(self.points // 2 + 1)
        places, parts = POINT_BYTES * integer_spectrum.places(self.points), self.parts
        words = [self.roots[k], places[k] | places[-k] << 16, SUM_BYTES * parts @ [1, 1 << 16]]
        self.tables.append(np.column_stack(words))
        code.add("LOAD", SUMS, STACK, SUMS_SLOT, cycles=2, size=2)
        code.add("FORWARD", IMAGINARY, Z, 4)
        if self.finds_peak:
            code.set(TOP, -1)
        with code.counting(len(k), COUNT):
            block = Block(REGISTERS[TOP + self.finds_peak :])
            places_of = [block.new("LOAD_HALF", TABLE, at) for at in (4, 6)]
            root = block.new("LOAD", TABLE, 0)
            low_re, low_im, high_re, high_im = [
                block.new("LOAD_AT", base, place) for place in places_of for base in (Z, IMAGINARY)
            ]
            sums = [Operand(("LOAD_HALF", TABLE, at)) for at in (8, 10)]
            if not self.finds_peak:  # then there are registers to load them with the rest
                for each in sums:
                    block.add("ADD", each, each, SUMS)
            (even_re, re), (im, even_im) = _pair(block, (high_re, low_im), (low_re, high_im))
            odd = _turned(block, (re, im), root)
            for side, point in enumerate(_pair(block, (even_re, even_im), odd)):
                if self.finds_peak:
                    self._add_and_compare(block, point, sums[side], side)
                else:
                    _add_power(block, point, sums[side])
            block.write(code)
            code.bump(TABLE, 4 * len(words))

    def _add_and_compare(self, block: Block, point: Point, offset: Operand, side: int) -> None:
        """`side` is 1 for the mirror."""
        place, power = block.new("ADD", offset, SUMS), (Operand(), Operand())
        block.add("SQUARE", *power, point[0])
        block.add("ADD_SQUARE", *power, point[1])
        halves = [block.new("LOAD", place, at) for at in (0, 4)]
        block.add("ADD_LONG", *halves, *power, cycles=2, size=8)
        for at, half in enumerate(halves):
            block.add("STORE", half, place, 4 * at)
        mark, spare = SUM_BYTES * (int(self.parts.max()) + 1), halves[0]
        block.add("KEEP_PEAK", spare, *power, TOP, SUMS, mark, COUNT, -side, cycles=3, size=30)


def _add_power(block: Block, point: Point, place: Operand) -> None:
    halves = [block.new("LOAD", place, at) for at in (0, 4)]
    for value in point:
        block.add("ADD_SQUARE", *halves, value)
    for at, half in enumerate(halves):
        block.add("STORE", half, place, 4 * at)


def _both(block: Block, a: Operand, b: Operand) -> tuple[Operand, Operand]:
    """a + b and a - b"""
    return block.new("ADD", a, b), block.new("SUBTRACT", a, b)


def _pair(block: Block, a: Point, b: Point) -> tuple[Point, Point]:
    """Their sum and their difference."""
    (sum_re, gap_re), (sum_im, gap_im) = _both(block, a[0], b[0]), _both(block, a[1], b[1])
    return (sum_re, sum_im), (gap_re, gap_im)


def _turn_pair(block: Block, a: Point, b: Point, root: Operand) -> tuple[Point, Point]:
    total, gap = _pair(block, a, b)
    return total, _turned(block, gap, root)


def _turned(block: Block, point: Point, root: Operand) -> Point:
    re, im = (block.new("RAISE", each, RAISE) for each in point)
    part, less = block.new("BY_COSINE", re, root), block.new("BY_SINE", re, root)
    block.add("PLUS_BY_SINE", part, im, root)
    return part, block.new("SUBTRACT", block.new("BY_COSINE", im, root), less)
