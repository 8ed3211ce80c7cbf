"""A depthwise layer as one function. Each channel in turn is widened to a padded plane.

Neighbours along a line then share a word, so SMLAD makes two of their products at once. Outputs
that start on a word's second half pair the weights the other way, and the table holds both.
"""

from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from kilonet.codegen.kernel import TunedKernel
from kilonet.codegen.ops.layer_kernels import in_place, raw_biases
from kilonet.codegen.ops.strips import directions
from kilonet.codegen.targets.dsp.requantize import (
    CONDITION,
    TEMPLATE,
    OneShift,
    constants,
    requantize,
)
from kilonet.codegen.targets.dsp.widen import Widener
from kilonet.codegen.targets.functions import LONGEST_OFFSET, Thumb2, cheapest, reach
from kilonet.codegen.targets.schedule import REGISTERS, STACK, Block, Operand, word_at
from kilonet.graph.arrays import Integers
from kilonet.graph.ops.conv import IntegerConv

PLANE, WEIGHTS, SPARE = 0, 1, 2  # registers
X_SLOT, Y_SLOT, PLANE_SLOT, OUT, CHANNELS, LINES, TURNS = range(0, 28, 4)
BIAS, SCALING, FIRST_WEIGHT = 0, (4, 8), 12  # in a channel's part of the table
TILES = (2, 4, 6, 8)  # outputs that are summed together
MOST_PRODUCTS_PER_TURN = 250  # a little over 1 KB of code
MOST_TAPS = 600

Pair = tuple[int | None, int | None]  # the taps whose weights a word holds


@dataclass(frozen=True)
class Term:
    """One instruction for one output and one line of the kernel."""

    word: int  # of the plane's line
    output: int
    macro: str
    pair: Pair


@dataclass(frozen=True, eq=False, kw_only=True)
class DspDepthwise(TunedKernel):
    code: Thumb2
    table: Integers

    @property
    def cycles(self) -> float:
        return self.code.cycles

    @property
    def size(self) -> int:
        return self.code.size + 4 * len(self.table)


def tune_depthwise(op: IntegerConv, byte_price: float) -> DspDepthwise | None:
    taps = op.weights[:, :, 0, 0].size
    if taps > MOST_TAPS:
        return None
    ways = {op.geometry.slides_down, op.geometry.down.outputs > op.geometry.across.outputs}
    makers = []
    for down, tile, by_weights in product(sorted(ways), TILES, (False, True)):
        outputs = directions(op, down)[0].axis.outputs
        most = max(MOST_PRODUCTS_PER_TURN // taps, tile)
        spans = {min(tile, outputs), outputs if outputs <= most else most - most % tile}
        if tile < outputs + 2:
            writers = (_Writer(op, down, tile, span, by_weights) for span in sorted(spans))
            makers += [partial(each.kernel, byte_price) for each in writers]
    return cheapest(makers, byte_price)


class _Writer:
    def __init__(self, op: IntegerConv, down: bool, tile: int, span: int, by_weights: bool) -> None:
        """`span` outputs stand in one turn of the loop along a line."""
        self.op, self.tile, self.span, self.by_weights = op, tile, span, by_weights
        self.down, (self.along, self.across) = down, directions(op, down)
        self.pitch = self.along.axis.reach + self.along.axis.reach % 2  # of the plane's lines
        self.pairs = list(dict.fromkeys(term.pair for term in self._terms(range(min(span, 2)))))
        self.code, self.one_shift = Thumb2(), OneShift.of(op)

    def kernel(self, byte_price: float) -> DspDepthwise:
        code, op = self.code, self.op
        table = self._table()
        with code.frame(TURNS + 4):
            for register, slot in ((0, X_SLOT), (2, Y_SLOT), (3, PLANE_SLOT)):
                code.add("STORE", register, STACK, slot, size=2)
            with code.counting_in(op.outputs, CHANNELS, SPARE):
                self._widen(table.shape[1], byte_price / op.outputs)
                self._lines()
                code.bump(WEIGHTS, 4 * table.shape[1])
        return DspDepthwise(
            condition=CONDITION,
            template=TEMPLATE,
            macro="depthwise",
            scratch_bytes=2 * self.pitch * self.across.axis.reach,
            overlap_offsets=in_place(op),
            is_exact=True,
            code=code,
            table=table.ravel() & 0xFFFFFFFF,
        )

    def _table(self) -> Integers:
        """(channels, words). With a depth multiplier, the last word steps to the next input."""
        op = self.op
        factors, scaling = np.ones(1, np.int64), constants(op.requantizer, op.outputs)
        if one := self.one_shift:
            factors, scaling = one.factors, (one.fractions, one.addends)
        weights = factors * op.weights.reshape(*op.geometry.taps, -1) & 0xFFFF
        lines = weights.transpose(1, 0, 2) if self.down else weights
        columns = [factors * raw_biases(op), *scaling]
        for line, pair in product(lines, self.pairs):
            low, high = (0 * line[0] if tap is None else line[tap] for tap in pair)
            columns.append(low | high << 16)
        if op.outputs > op.inputs:
            columns.append(np.diff(np.arange(op.outputs + 1) * op.inputs // op.outputs))
        return np.column_stack(columns)

    def _widen(self, words: int, byte_price: float) -> None:
        code, along, across = self.code, self.along, self.across
        source, lines, counter = 2, 3, 4
        code.add("LOAD", source, STACK, X_SLOT, cycles=2, size=2)
        code.add("LOAD", PLANE, STACK, PLANE_SLOT, size=2)
        if self.op.outputs > self.op.inputs:
            code.add("LOAD", lines, WEIGHTS, reach(4 * words - 4), size=2)
            code.add("ADD", lines, lines, source)
        else:
            code.add("FORWARD", lines, source, 1)
        code.add("STORE", lines, STACK, X_SLOT, size=2)
        code.bump(PLANE, 2 * (across.axis.before * self.pitch + along.axis.before), counter)
        widener = Widener(source, PLANE, REGISTERS[5:], by_words=False)

        def copy(into: Thumb2, unroll: int) -> Thumb2:
            with into.counting(across.axis.inside, lines):
                moved = widener.copy_row(into, along.axis.inside, along.input_step, unroll, counter)
                into.bump(source, across.input_step - moved[0], counter)
                into.bump(PLANE, 2 * self.pitch - moved[1], counter)
            return into

        trials = {unroll: partial(copy, Thumb2(), unroll) for unroll in (1, 4, 8, 16)}
        best = cheapest(trials.values(), byte_price)
        copy(code, next(unroll for unroll, trial in trials.items() if trial.args[0] is best))

    def _lines(self) -> None:
        code, along, across = self.code, self.along, self.across
        code.add("LOAD", PLANE, STACK, PLANE_SLOT, cycles=2, size=2)
        code.add("LOAD", SPARE, STACK, Y_SLOT, size=2)
        code.add("STORE", SPARE, STACK, OUT, size=2)
        code.bump(SPARE, 1)
        code.add("STORE", SPARE, STACK, Y_SLOT, size=2)
        turns, rest = divmod(along.axis.outputs, self.span)
        turns, rest = (turns, rest) if turns > 1 or rest else (0, self.span)
        stride = 2 * self.span * along.axis.stride
        with code.counting_in(across.axis.outputs, LINES, SPARE):
            to_next_line = across.output_step - turns * self.span * along.output_step
            if turns:
                with code.counting_in(turns, TURNS, SPARE):
                    self._outputs(self.span, self.span * along.output_step)
                    code.bump(PLANE, stride, SPARE)
            self._outputs(rest, to_next_line)
            code.bump(PLANE, 2 * across.axis.stride * self.pitch - turns * stride, SPARE)

    def _outputs(self, count: int, onwards: int) -> None:
        """The next `count` of a line. Then their pointer moves on by `onwards`."""
        block, step = Block(REGISTERS[2:]), self.along.output_step
        out, moved = word_at(STACK, OUT), 0
        for first in range(0, count, self.tile):
            sums = self._sums(block, range(first, min(first + self.tile, count)))
            last, operands = self.op.requantizer, tuple(word_at(WEIGHTS, at) for at in SCALING)
            if self.one_shift:
                self.one_shift.apply(block, last.ends, sums.values(), operands)
            else:
                requantize(
                    block, last, sums.values(), (*operands, block.new("SET", last.zero_point))
                )
            for output, total in sums.items():
                if output * step - moved > LONGEST_OFFSET:
                    _move(block, out, output * step - moved)
                    moved = output * step
                block.add("STORE_BYTE", total, out, output * step - moved)
        if onwards != moved:
            _move(block, out, onwards - moved)
        if count or onwards:
            block.add("STORE", out, STACK, OUT, size=2)
        block.write(self.code)

    def _sums(self, block: Block, outputs: range) -> dict[int, Operand]:
        sums: dict[int, Operand] = {}
        bias, axis, terms = word_at(WEIGHTS, BIAS), self.across.axis, self._terms(outputs)
        if self.by_weights:  # a long kernel then passes by a few words of inputs
            terms.sort(key=lambda term: min(tap for tap in term.pair if tap is not None))
        for line in range(axis.taps):
            start, first = 2 * line * axis.dilation * self.pitch, line * len(self.pairs)
            inputs = {term.word: word_at(PLANE, reach(start + 4 * term.word)) for term in terms}
            weights = {
                pair: word_at(WEIGHTS, reach(FIRST_WEIGHT + 4 * at))
                for at, pair in enumerate(self.pairs, first)
            }
            for term in terms:
                before = sums.get(term.output, bias)
                total = sums.setdefault(term.output, Operand())
                block.add(term.macro, total, weights[term.pair], inputs[term.word], before)
        return dict(sorted(sums.items()))

    def _terms(self, outputs: range) -> list[Term]:
        """In the order of their words. A tap that is alone in its word takes half of some pair."""
        axis = self.along.axis

        def taps_by_word(output: int) -> dict[int, Pair]:
            taps = {output * axis.stride + tap * axis.dilation: tap for tap in range(axis.taps)}
            return {at // 2: (taps.get(at & ~1), taps.get(at | 1)) for at in taps}

        pairings = (
            pair for output in range(min(self.span, 2)) for pair in taps_by_word(output).values()
        )
        spare = [(tap, tap + 1 if tap + 1 < axis.taps else None) for tap in range(0, axis.taps, 2)]
        holders = [*(pair for pair in pairings if None not in pair), *spare]
        terms = []
        for output in outputs:
            for word, pair in taps_by_word(output).items():
                macro = "MAC2"
                if None in pair:
                    half = int(pair[0] is None)
                    tap = pair[half]
                    pair = next(each for each in holders if tap in each)
                    macro = f"MAC_{'BT'[pair.index(tap)]}{'BT'[half]}"
                terms.append(Term(word, output, macro, pair))
        return sorted(terms, key=lambda term: term.word)


def _move(block: Block, pointer: Operand, amount: int) -> None:
    if abs(amount) <= LONGEST_OFFSET:
        block.add("FORWARD" if amount > 0 else "BACK", pointer, pointer, abs(amount))
    else:
        far = block.new("SET_WIDE", amount & 0xFFFF, amount >> 16 & 0xFFFF, cycles=2, size=8)
        block.add("ADD", pointer, pointer, far)
