"""Gradient descent on a correction to a classifier's last layer, in integers.

The device keeps a few examples of each class: their features, and the logits that the trained
network gave them. An example's loss is the cross-entropy of its label against the strongest rival,
log(1 + exp(-margin)). Its slope is clipped, so that one wrong label cannot pull hard. Weight decay
pulls the correction back to zero. The sum is convex, so the order of the examples matters little.

A class that has fewer examples than another borrows that one's, moved over to its own typical
place. It so meets the new user too, and the classes that were shown do not swallow it. A new
user's classes lie closer together than training's, so the move is scaled by their own spread.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from kilonet.graph.adaptation.layout import member
from kilonet.graph.arrays import Doubles, Integers
from kilonet.graph.integer import INT32_MAX, TOP, freeze_integers, within
from kilonet.graph.op import require
from kilonet.graph.serial import stored

DEVIATION, LARGEST_FEATURE = 32, 127  # a feature's steps to one standard deviation, and its end
CONSTANT = 64  # one more feature, whose weights are the biases
MOST_FEATURES, MOST_SLOTS = 64, 8
LOGIT = 256  # steps to 1, as in GAPS
GAP_BITS = 4  # that a kept gap loses, to fit a byte
WEIGHT_BITS = 8  # from a sum of products to the steps of a logit
LARGEST_CORRECTION = 64 * LOGIT
RATE = 8  # for features of unit length
STEEPEST = 1 / 8  # the slope of the loss is clipped here
SLOPE_BITS, MARGIN_BITS, MARGINS = 12, 6, 32  # slopes go by quarters of a logit, up to 8
DECAY_BITS = 4  # each pass over the examples takes 1/16 from every weight
STEPS_PER_CALL, MOST_ROUNDS = 240, 24  # a round is one step for each class
REPEATS_BITS = 2  # once a class is full, a slot takes 4 examples in turn, and keeps the last
# A spread counts in 32nds. It is a little less than the examples suggest: with more, the shown
# classes gain more, and the others lose more.
SPREAD_BITS, TAKEN_SPREAD, USUAL_SPREAD, SPREAD_ENDS = 5, 27, 18, (10, 64)
PAIR_BITS = 7  # that a pair's products lose, so that their sum fits
STRANGER = 3  # an example vouches for input near it that is up to so many times as strange


@dataclass(frozen=True, eq=False)
class Memory:
    """What is learnt, and from what. Learning changes the arrays in place."""

    weights: Integers = member("int16_t", "by class: the correction to the last layer")
    features: Integers = member("int8_t", "of each class's examples. The last is a constant.")
    gaps: Integers = member("uint8_t", "how far each trained logit lay behind their largest")
    strangeness: Integers = member("int16_t", "theirs, by the trained checks")
    seen: Integers = member("uint8_t", "examples of the class. Past the slots, it goes round.")
    spread: Integers = member("uint8_t", "of this user's classes, in 32nds of training's")

    @property
    def counts(self) -> Integers:
        """Of the slots that are in use."""
        return np.asarray(np.minimum(self.seen, self.features.shape[1]))


@dataclass(frozen=True, eq=False)
class LastLayer:
    # The means of each class in training.
    typical_features: Integers = stored("features")  # (classes, features)
    typical_gaps: Integers = stored("gaps")  # (classes, classes)
    slots: int = stored("slots")  # examples that it keeps of each class
    reach: int = stored("reach")  # the squared distance within which input is near an example

    def __post_init__(self) -> None:
        freeze_integers(self, "typical_features", "typical_gaps")

    def check(self, classes: int, features: int) -> None:
        require(0 < features <= MOST_FEATURES and 0 < self.slots <= MOST_SLOTS)
        require(self.typical_features.shape == (classes, features))
        require(self.typical_gaps.shape == (classes, classes))
        require(within(self.typical_features, -LARGEST_FEATURE, LARGEST_FEATURE))
        require(within(self.typical_gaps, 0, 255) and self.reach <= INT32_MAX)

    @property
    def classes(self) -> int:
        return len(self.typical_gaps)

    @property
    def width(self) -> int:
        return int(self.typical_features.shape[1]) + 1

    @property
    def rounds(self) -> int:
        """In one call. Each slot gets at least one."""
        return int(np.clip(STEPS_PER_CALL // self.classes, self.slots, MOST_ROUNDS))

    @cached_property
    def slopes(self) -> Integers:
        """Of the loss, by the margin, times the rate. The last is 0."""
        length_squared = (self.width - 1) * DEVIATION**2 + CONSTANT**2
        rate = RATE * (LOGIT << WEIGHT_BITS + SLOPE_BITS) / length_squared
        margins = (np.arange(MARGINS - 1) + 0.5) * 2**MARGIN_BITS / LOGIT
        slopes = np.minimum(1 / (1 + np.exp(margins)), STEEPEST)
        return np.append(np.rint(rate * slopes), 0).astype(np.int64)

    def fresh(self) -> Memory:
        classes, kept = (self.classes,), (self.classes, self.slots)
        shapes = ((*classes, self.width), (*kept, self.width), kept + classes, kept, classes)
        return Memory(*(np.zeros(shape, np.int64) for shape in (*shapes, 1)))

    def keep(
        self, memory: Memory, features: Integers, gaps: Integers, strangeness: int, label: int
    ) -> None:
        """Windows in a row are much alike, so only some of a long run stay."""
        seen, slots = int(memory.seen[label]), self.slots
        slot = seen if seen < slots else seen - slots >> REPEATS_BITS
        memory.features[label, slot] = features
        memory.gaps[label, slot] = gaps >> GAP_BITS
        memory.strangeness[label, slot] = strangeness
        memory.seen[label] = seen + 1 if seen + 1 < slots + (slots << REPEATS_BITS) else slots
        memory.spread[:] = self._spread(memory)

    def descend(self, memory: Memory) -> Iterator[None]:
        """The steps of one call. It yields after each."""
        counts, weights, donor = memory.counts.tolist(), memory.weights, 0
        moved = cache(partial(self._moved, memory))
        for round_ in range(self.rounds):
            if not (slot := round_ % max(counts)):
                weights -= np.sign(weights) * (np.abs(weights) >> DECAY_BITS)
            for label, count in enumerate(counts):
                if count <= slot:  # the classes that can lend take turns
                    donor = _lender(counts, slot, donor + 1)
                features, logits = moved(label if count > slot else donor, slot, label)
                margin, rival = _margin(logits + corrections(weights, features), label)
                if slope := self.slopes[min(max(margin, 0) >> MARGIN_BITS, MARGINS - 1)]:
                    change = slope * features + (1 << SLOPE_BITS - 1) >> SLOPE_BITS
                    weights[label] = held(weights[label] + change, TOP)
                    weights[rival] = held(weights[rival] - change, TOP)
                yield

    def vouched(self, memory: Memory, features: Integers, answer: int) -> int:
        """The most strangeness that the answer's near examples allow, or -1 if none is near."""
        counts, most = memory.counts.tolist(), -1
        for slot in range(max(counts)):
            owner = _lender(counts, slot, answer)
            move = _move(memory, self.typical_features, owner, answer)
            if np.square((features - memory.features[owner, slot])[:-1] - move).sum() <= self.reach:
                most = max(most, STRANGER * int(memory.strangeness[owner, slot]))
        return most

    def loss(self, memory: Memory) -> float:
        """The mean over the examples that are kept, unclipped. The device never needs it."""
        margins: list[int] = []
        for label, count in enumerate(memory.counts):
            for slot in range(count):
                features, logits = self._moved(memory, label, slot, label)
                margins.append(_margin(logits + corrections(memory.weights, features), label)[0])
        losses: Doubles = np.logaddexp(0, -np.array(margins) / LOGIT)
        return float(losses.mean())

    def _spread(self, memory: Memory) -> int:
        """The regression of the examples' differences on those of their classes' means."""
        products = squares = 0
        for slot in range(self.slots):
            shown = np.flatnonzero(memory.seen > slot)
            typical = np.diff(self.typical_features[shown], axis=0)
            own = np.diff(memory.features[shown, slot, :-1], axis=0)
            products += ((own * typical).sum(axis=1) >> PAIR_BITS).sum()
            squares += (np.square(typical).sum(axis=1) >> PAIR_BITS).sum()
        if not squares:
            return USUAL_SPREAD
        return int(np.clip(TAKEN_SPREAD * products // squares, *SPREAD_ENDS))

    def _moved(self, memory: Memory, owner: int, slot: int, to: int) -> tuple[Integers, Integers]:
        """An example's features and trained logits, as if it were of the class `to`."""
        features = memory.features[owner, slot].copy()
        features[:-1] += _move(memory, self.typical_features, owner, to)
        gaps = memory.gaps[owner, slot] + _move(memory, self.typical_gaps, owner, to)
        return held(features, LARGEST_FEATURE), -gaps << GAP_BITS


def corrections(weights: Integers, features: Integers) -> Integers:
    """What is added to each class's logit, in steps of LOGIT, for one example or for rows."""
    return held(features @ weights.T >> WEIGHT_BITS, LARGEST_CORRECTION)


def held(values: Integers, largest: int) -> Integers:
    return np.maximum(np.minimum(values, largest), -largest)


def _move(memory: Memory, typical: Integers, owner: int, to: int) -> Integers:
    return np.asarray((typical[to] - typical[owner]) * memory.spread >> SPREAD_BITS)


def _lender(counts: list[int], slot: int, first: int) -> int:
    """From `first` on and round again, the first class that has an example in this slot."""
    in_turn = ((first + each) % len(counts) for each in range(len(counts)))
    return next(each for each in in_turn if counts[each] > slot)


def _margin(logits: Integers, label: int) -> tuple[int, int]:
    """How far the label leads the first of its strongest rivals, and which that is."""
    rivals = logits.tolist()
    own = rivals.pop(label)
    at = rivals.index(max(rivals))
    return own - rivals[at], at + (at >= label)
