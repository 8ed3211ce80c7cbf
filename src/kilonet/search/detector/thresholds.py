"""The peaks that a network gave on held-out streams, and the thresholds that suit them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from kilonet.errors import InputError
from kilonet.graph.arrays import Doubles, Floats, Integers, Mask
from kilonet.graph.detection import WHOLE, Detection, Detections
from kilonet.graph.events import CERTAIN
from kilonet.results.event_runs import LabelledRun, matched
from kilonet.results.record import RecallTarget, TradeOff
from kilonet.search.recall import safe_rank

MADE_UP = -1
LOWEST = 5  # percent: no threshold goes below it, even for --recall
# The threshold where validation shows no better one. It is cautious where the device will meet far
# more that is like an event than validation holds: with a few takes, and with a microphone.
USUAL, CAUTIOUS = 40, 55
MOST_FALL, HIGHEST, SPACING = 10, 90, 5  # of the choices. Under 30, the tail of a peak can fire.
# The final network is not the one that was validated, so a threshold is judged with its neighbours.
BLUR = 7.0  # points
# A threshold so many points from the usual one must save PULL errors, and half their noise.
FAR, PULL = 20, 2.0
# Errors in one stream have a common cause, such as one odd patient. Past so many, they count less.
INDEPENDENT = 15


@dataclass(frozen=True, eq=False)
class Peaks:
    """Every peak that some threshold would let fire."""

    percents: Integers  # (peaks, classes)
    events: Integers  # (peaks,): the labelled event that it lies in, or -1
    streams: Integers  # (peaks,), counted from 0, or MADE_UP
    classes: Integers  # (events,), as is the next
    event_streams: Integers

    @classmethod
    def of(
        cls,
        head: Detection,
        logits: Floats,
        run: LabelledRun,
        stride: int,
        tolerance: int,
    ) -> Self:
        head = replace(head, thresholds=(LOWEST,) * len(head.names))
        smoothed = head.smoothed(logits)
        steps = head.peaks(smoothed)[:, 0]
        percents = (smoothed[steps - head.patience] * CERTAIN + WHOLE // 2) // WHOLE
        middles = (steps + 1) * stride - 1 - head.delay(stride)
        # The surest come first, so that a faint peak beside one does not take its event.
        order = np.argsort(-percents.max(axis=1), kind="stable")
        middles, percents = middles[order], percents[order]
        found = Detections(middles, middles, percents.argmax(axis=1), percents.max(axis=1))
        events = matched(run, found, tolerance, by_class=False)
        return cls(percents, events, np.zeros_like(events), run.classes, np.zeros_like(run.classes))

    @classmethod
    def together(cls, parts: Sequence[Self]) -> Self:
        firsts = np.cumsum([0, *(len(each.classes) for each in parts)])
        parts = [
            replace(each, events=np.where(each.events < 0, -1, each.events + first))
            for each, first in zip(parts, firsts, strict=False)
        ]
        return cls(
            *(np.concatenate([getattr(p, each.name) for p in parts]) for each in fields(cls))
        )

    @property
    def is_made_up(self) -> Mask:
        return np.asarray(self.streams == MADE_UP)

    def numbered(self, stream: int) -> Self:
        """Those of one stream."""
        return replace(
            self, streams=self.streams + stream, event_streams=self.event_streams + stream
        )

    def _answers(self, thresholds: Integers) -> tuple[Integers, Mask, Mask]:
        """By peak: its class, whether it fires, and whether it is then right."""
        margins = self.percents - thresholds
        winners, fires = margins.argmax(axis=1), margins.max(axis=1) >= 0
        return winners, fires, fires & (np.append(self.classes, -1)[self.events] == winners)

    def counts(self, thresholds: Integers) -> Integers:
        """(3, classes) in the real streams: the events, those caught, and the false ones."""
        winners, fires, right = self._answers(thresholds)
        labels = self.classes, winners[right], winners[fires & ~right & ~self.is_made_up]
        return np.array([np.bincount(each, minlength=len(thresholds)) for each in labels])

    def errors(self, thresholds: Integers, made_up_weight: float) -> float:
        """Misses and false events. One of the wrong class is both, but counts once."""
        _, fires, right = self._answers(thresholds)
        missed = np.delete(self.event_streams, self.events[right])
        stray = self.streams[fires & (self.events < 0)]
        made_up, *real = np.bincount(np.append(missed, stray) - MADE_UP, minlength=1)
        each = np.array([*real, made_up_weight * made_up])
        return float(
            np.where(each > INDEPENDENT, 2 * np.sqrt(INDEPENDENT * each) - INDEPENDENT, each).sum()
        )


def best_thresholds(peaks: Peaks, usual: int, made_up_weight: float) -> Integers:
    """First one for all classes, and then each class's own."""
    count = peaks.percents.shape[1]
    thresholds, choices = np.full(count, usual), np.arange(usual - MOST_FALL, HIGHEST + 1, SPACING)
    for own in [np.ones(count, bool), *np.eye(count, dtype=bool)]:
        errors = np.array(
            [peaks.errors(np.where(own, each, thresholds), made_up_weight) for each in choices]
        )
        nearness: Doubles = np.exp(-(((choices[:, None] - choices) / BLUR) ** 2) / 2)
        pull = (PULL + errors.min() ** 0.5 / 2) * ((choices - thresholds[own][0]) / FAR) ** 2
        thresholds[own] = choices[
            ((nearness * errors).sum(axis=1) / nearness.sum(axis=1) + pull).argmin()
        ]
    return thresholds


def for_recall(
    peaks: Peaks, usual: Integers, wanted: Mapping[int, float], names: Sequence[str]
) -> tuple[Integers, tuple[RecallTarget, ...]]:
    """Lower each class's threshold until so much of it is caught, with a margin for chance."""
    thresholds, events = usual.copy(), peaks.counts(usual)[0]
    if missing := [names[at] for at in wanted if not events[at]]:
        raise InputError(
            f"No event of {missing[0]} can be held out, so --recall has nothing to go by. "
            "Log it in several separate takes."
        )

    def short(at: int, misses: float) -> bool:
        return bool(events[at] - peaks.counts(thresholds)[1, at] > misses)

    safe = {at: safe_rank(1 - share, events[at]) - 1 for at, share in wanted.items()}
    while low := [at for at in wanted if thresholds[at] > LOWEST and short(at, safe[at])]:
        thresholds[low] -= 1
    for at, share in wanted.items():
        if short(at, round((1 - share) * events[at], 6)):
            caught = peaks.counts(thresholds)[1, at]
            raise InputError(
                f"Even at its lowest threshold, the detector caught only {caught} of {events[at]} "
                f"held-out events of {names[at]}. Ask --recall for less, or log more of them."
            )

    def point(at: int, thresholds: Integers) -> TradeOff:
        _, caught, false = peaks.counts(thresholds)[:, at] / events[at]
        return float(false), float(caught)

    def curve(at: int) -> list[TradeOff]:
        own, levels = np.arange(len(names)) == at, range(CERTAIN, LOWEST - 1, -5)
        return [point(at, np.where(own, each, thresholds)) for each in levels]

    shifts = ((thresholds - usual) / CERTAIN).tolist()
    return thresholds, tuple(
        RecallTarget(
            names[at], share, shifts[at], point(at, usual), point(at, thresholds), curve(at)
        )
        for at, share in wanted.items()
    )
