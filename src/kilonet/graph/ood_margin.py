"""How far a classifier's logits are from a clear answer: the OOD check on the last layer.

On input of its own classes, a network leaves every rival class far behind the winner. On a class
that it never learnt, the rivals come closer, and some much closer than the others.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kilonet.graph.arrays import Integers
from kilonet.graph.events import GAPS, for_each_class
from kilonet.graph.min_max import STEPS
from kilonet.graph.ood import FAMILIAR
from kilonet.graph.op import Tensor, require
from kilonet.graph.serial import stored

LEAST_LIMIT = 32  # so that a gain fits int16, and no strangeness reaches FAR


@dataclass(frozen=True)
class MarginCheck:
    """A margin is how far a rival's logit lies behind the winner's, in the steps of GAPS."""

    usual: int = stored("usual")  # the margin that a rival usually leaves
    limits: tuple[int, ...] = stored("limits")  # of the doubt, by the winning class. 0 is none.

    SPREAD_WEIGHT: ClassVar = 2  # of the shortfalls' mean deviation, beside their mean
    MEAN_BITS: ClassVar = 16  # binary places, which take the place of divisions
    GAIN_BITS: ClassVar = 12

    def check(self, classes: int) -> None:
        require(self.usual <= STEPS and len(self.limits) == classes)
        require(all(each == 0 or LEAST_LIMIT <= each < 2**15 for each in self.limits))

    @property
    def gains(self) -> list[int]:
        return [each and (FAMILIAR << self.GAIN_BITS) // each for each in self.limits]

    def strangeness(self, logits: Tensor, scale: float, classes: Integers) -> Integers:
        """`logits` are float32, or else round(logit * scale). `classes` are their winners."""
        doubt = doubt_of(margins_of(logits, scale, classes), self.usual)
        return np.asarray(doubt * np.array(self.gains)[classes] >> self.GAIN_BITS)


def margins_of(logits: Tensor, scale: float, classes: Integers) -> Integers:
    """(rows, rivals)"""
    logits = for_each_class(logits if logits.dtype == np.float32 else logits.astype(np.int64))
    wins = np.arange(logits.shape[1]) == classes[:, None]
    with np.errstate(all="ignore"):
        margins = GAPS.steps(logits[wins][:, None] - logits, [scale])
    return margins[~wins].reshape(len(logits), logits.shape[1] - 1)


def doubt_of(margins: Integers, usual: int) -> Integers:
    """By how much the margins fall short of the usual one, and how unevenly."""
    bits = MarginCheck.MEAN_BITS
    shortfalls, share = np.maximum(usual - margins, 0), 2**bits // margins.shape[1]
    mean = shortfalls.sum(axis=1) * share >> bits
    deviation = np.abs(shortfalls - mean[:, None]).sum(axis=1) * share >> bits
    return np.asarray(mean + MarginCheck.SPREAD_WEIGHT * deviation)
