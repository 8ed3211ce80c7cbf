"""A detector's head: from the logits of each step to events, in integers at either precision.

The network gives a logit for "nothing", and then one for each class. An event is a peak of the
smoothed probability that there is something.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kilonet.graph.arrays import Integers
from kilonet.graph.events import CERTAIN, relative_shares
from kilonet.graph.heads import Head, Target
from kilonet.graph.integer import are_scales, within
from kilonet.graph.op import Spec, Tensor, require
from kilonet.graph.serial import stored

SHARE_BITS = 12  # a step's probabilities count in 2^-12
SMOOTHING = (1, 2, 1)  # over the latest steps, which delays a peak by one
WHOLE = sum(SMOOTHING) << SHARE_BITS  # a smoothed probability of 1
LONGEST_WAIT = 1000  # steps
MOST_CLASSES = 100
THRESHOLD_ENDS = (1, CERTAIN + 1)  # percent. The highest never fires.


@dataclass(frozen=True, eq=False)
class Detections:
    """Events, in the order of firing."""

    fired: Integers  # the index of the sample whose push returns it
    middles: Integers  # that less the delay
    classes: Integers
    confidence: Integers  # percent

    def __len__(self) -> int:
        return len(self.fired)


@dataclass(frozen=True)
class Detection(Head, kind="events"):
    target: Target = stored("target")
    names: tuple[str, ...] = stored("classes")
    thresholds: tuple[int, ...] = stored("thresholds")  # percent, by class. Over 100 never fires.
    lookahead: int = stored("lookahead")  # steps from an event's middle to the peak of its logit
    patience: int = stored("patience")  # steps without a higher one, after which a peak fires
    event_length: int = stored("event_length")  # in samples, as training found it
    logit_scale: float = stored("logit_scale", 0.0)  # integer steps to 1, if the logits are int8

    task = "detect"
    functions = ()

    @property
    def targets(self) -> tuple[Target, ...]:
        return (self.target,)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.names

    @property
    def as_float(self) -> Self:
        return replace(self, logit_scale=0.0)

    @property
    def first_step(self) -> int:
        """A peak before it would stand for an event from before the stream began."""
        return self.lookahead + len(SMOOTHING) // 2

    @property
    def integer_odds(self) -> Integers:
        """`relative_shares` by the gap between two int8 logits. A wider gap gives the last."""
        odds = relative_shares(-np.arange(256)[None], self.logit_scale)[0]
        return odds[: np.count_nonzero(odds > odds[-1]) + 1]

    def delay(self, hop: int) -> int:
        """NAME_DELAY: samples from an event's middle to the push that returns it."""
        return (self.first_step + self.patience + 1) * hop - 1 - hop // 2

    def check(self, specs: Sequence[Spec]) -> None:
        (logits,) = specs
        require(logits.dtype == ("int8" if self.logit_scale else "float32"))
        require(not self.logit_scale or are_scales((self.logit_scale,)))
        require(0 < len(self.names) == len(self.thresholds) <= MOST_CLASSES)
        require(within(self.thresholds, *THRESHOLD_ENDS))
        require(0 < self.patience < LONGEST_WAIT > self.lookahead and self.event_length)

    def outputs(self, width: int) -> int:
        require(width == len(self.names) + 1)
        return width

    def smoothed(self, logits: Tensor) -> Integers:
        """(steps, classes): each class's probability out of WHOLE, from a reset on."""
        wide = logits.astype(np.int64) if self.logit_scale else logits
        shares = relative_shares(wide, self.logit_scale)
        inverse = (1 << 2 * SHARE_BITS) // shares.sum(axis=1, keepdims=True)
        padded = np.pad(shares[:, 1:] * inverse >> SHARE_BITS, ((len(SMOOTHING) - 1, 0), (0, 0)))
        return np.asarray(sum(n * padded[at:][: len(logits)] for at, n in enumerate(SMOOTHING)))

    def peaks(
        self,
        smoothed: Integers,
        thresholds: Integers | None = None,
        trace: list[tuple[int, int]] | None = None,
    ) -> Integers:
        """(events, 3): the step at which each fires, its class and its confidence.

        Of the classes that reach their thresholds at the peak, the one that passes its own
        furthest wins. After an event, the probability must fall to half of that peak, and rise.
        `thresholds` are those of each step, if they change. The step that fires counts.
        `trace` gains the scores that each step leaves: of the waiting peak and of the last event.
        """
        given = np.array(self.thresholds) if thresholds is None else thresholds
        lowest, found = int(given.min(initial=THRESHOLD_ENDS[1])), []
        by_step = np.broadcast_to(given, smoothed.shape)
        best = peak_step = blocked = previous = 0
        for step, score in enumerate(smoothed.sum(axis=1).tolist()):
            if 2 * score < blocked:
                blocked = 0
            if score > max(best, previous) and not blocked and step >= self.first_step:
                best, peak_step = score, step
            elif best and step - peak_step == self.patience:
                if best * CERTAIN + WHOLE // 2 >= lowest * WHOLE:  # a quick check
                    percents = (smoothed[peak_step] * CERTAIN + WHOLE // 2) // WHOLE
                    winner = int((percents - by_step[step]).argmax())
                    if percents[winner] >= by_step[step, winner]:
                        found.append((step, winner, percents[winner]))
                        blocked = best if 2 * score >= best else 0
                best = 0
            previous = score * (step >= self.first_step)
            if trace is not None:
                trace.append((best, blocked))
        return np.array(found, np.int64).reshape(-1, 3)
