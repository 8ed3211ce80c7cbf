"""From a stream's answers, window after window, to a steady answer and to events."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import ClassVar

import numpy as np

from kilonet.graph.arrays import Integers, Mask
from kilonet.graph.min_max import MinMaxQuantizer
from kilonet.graph.op import Tensor, require
from kilonet.graph.serial import stored

UNKNOWN = -1
WAIT = -2  # from a stream: no answer, or no event, yet
CERTAIN = 100  # percent
GAPS = MinMaxQuantizer.of([0, 16])  # how far a logit is behind the largest: 256 steps to 1
LOG2_E = 369  # times 256
HALVING = (65536, 168, 40)  # 2^(-f / 256) is about a - b f + c f² / 256, over 65,536
SHARE_SHIFT = 4  # leaves room for the sum of thousands of classes
LONGEST_COUNT = 30_000


@dataclass(frozen=True)
class Debounce:
    """All but `sure` count windows."""

    agree: int = stored("agree", 2)  # in a row, for a class to become the steady answer
    sure: int = stored("sure", 0)  # percent: a window that is less confident counts for no class
    release: int = stored("release", 2)  # in a row without that class, for it to end
    rest: int = stored("rest", 0)  # at least, from an event to the next steady answer

    ENDS: ClassVar = ((1, LONGEST_COUNT), (0, CERTAIN), (1, LONGEST_COUNT), (0, LONGEST_COUNT))

    @classmethod
    def nearest(cls, *numbers: int) -> "Debounce":
        """What NAME_stream_set_debounce makes of its arguments."""
        return cls(*np.clip(numbers, *np.transpose(cls.ENDS)).tolist())

    def check(self) -> None:
        require(self == self.nearest(*astuple(self)))


@dataclass(frozen=True, eq=False)
class Events:
    """For each window."""

    fired: Integers  # a class, or WAIT
    state: Integers  # the steady answer
    confidence: Integers  # in its own answer, in percent


def for_each_class(logits: Tensor) -> Tensor:
    """A single logit counts against zero."""
    return np.column_stack([np.zeros_like(logits), logits]) if logits.shape[1] == 1 else logits


def relative_shares(logits: Tensor, scale: float = 0) -> Integers:
    """exp(logit - the largest), out of 4,096. Integer logits have a `scale`."""
    with np.errstate(all="ignore"):
        gaps = GAPS.steps(logits.max(axis=1, keepdims=True) - logits, [scale])
    whole, fraction = np.divmod(gaps * LOG2_E >> 8, 256)
    one, slope, bend = HALVING
    return (one - slope * fraction + (bend * fraction * fraction >> 8)) >> whole + SHARE_SHIFT


def confidence_of(logits: Tensor, scale: float = 0) -> Integers:
    """The largest probability, in percent, to within one."""
    total = relative_shares(for_each_class(logits), scale).sum(axis=1)
    return np.asarray((CERTAIN * (HALVING[0] >> SHARE_SHIFT) + total // 2) // total)


class Debouncer:
    """Follows one stream under several rules at once. `silent` classes never fire."""

    def __init__(self, rules: Sequence[Debounce], silent: Sequence[int]) -> None:
        self.rules, self.silent = rules, silent  # the rules may change from run to run
        nothing, zeros = np.full(len(rules), UNKNOWN), np.zeros(len(rules), np.int64)
        self._fresh = self._kept = (nothing, nothing, zeros, zeros, zeros)

    def run(
        self, answers: Integers, confidence: Integers, restarts: Mask | None = None
    ) -> tuple[Integers, Integers]:
        """For the next windows, what fires and the steady answer. Each is (rules, windows)."""
        agree, sure, release, rest = np.array([astuple(rule) for rule in self.rules]).T
        votes = np.where(confidence[:, None] >= sure, answers[:, None], UNKNOWN)
        speaks = ~np.isin(votes, self.silent)
        fired, states = np.full_like(votes, WAIT), np.empty_like(votes)
        state, last, agreed, missed, resting = self._kept
        for at, vote in enumerate(votes):
            if restarts is not None and restarts[at]:
                state, last, agreed, missed, resting = self._fresh
            agreed, last = np.where(vote == last, agreed + 1, 1), vote
            missed, resting = np.where(vote == state, 0, missed + 1), resting - 1
            state = np.where(missed >= release, UNKNOWN, state)
            begins = (vote != UNKNOWN) & (vote != state) & (agreed >= agree) & (resting <= 0)
            if begins.any():
                state, missed = np.where(begins, vote, state), np.where(begins, 0, missed)
                fires = begins & speaks[at]
                fired[at, fires], resting = vote[fires], np.where(fires, rest, resting)
            states[at] = state
        self._kept = (state, last, agreed, missed, resting)
        return fired.T, states.T
