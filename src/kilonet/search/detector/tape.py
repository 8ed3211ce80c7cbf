"""All the streams of a training run in one array, with each row's target. Views are cut from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.learn.views import StepTargets, Views
from kilonet.results.event_runs import LabelledRun
from kilonet.search.detector.reader import Reader
from kilonet.search.signals.distortion import Augmentation, of_samples, of_sound, times_of

# The target is 1 this near to an event's middle, and falls to 0 at twice that. In its lengths.
PLATEAU = 0.15
OWN_LENGTHS = (0.6, 1.1)  # an event's own length counts, within these shares of the usual one
SPARE_ROWS = 2  # that interpolation may read


@dataclass(frozen=True, eq=False)
class Source:
    runs: Sequence[LabelledRun]
    near_events: float  # the chance that a view is cut around one of their events
    anywhere: float


def event_powers(run: LabelledRun) -> Floats:
    """For sound: the power of each event's loudest frame."""
    powers = run.x.sum(axis=1)
    spans = zip(run.starts, run.ends, strict=True)
    return np.array([powers[max(start - 1, 0) : end + 1].max() for start, end in spans], "f4")


@dataclass(frozen=True, eq=False)
class Tape:
    reader: Reader
    values: Floats  # (rows, inputs)
    # (rows,) each: the nearest event's class, its probability there, and for sound its power.
    labels: Floats
    shares: Floats
    powers: Floats
    anchors: Integers  # (3, anchors): a row that a view may be cut around, and the ends of its run
    chances: Doubles  # of the anchors, summed up to each
    quiet_anchors: Integers  # those in runs without an event
    noise: Floats

    @classmethod
    def of(
        cls, reader: Reader, sources: Sequence[Source], by_class: Doubles, noise: Floats
    ) -> Self:
        """`by_class` says how often an event of each class is an anchor."""
        runs = [run for source in sources for run in source.runs]
        lows = iter(np.cumsum([0, *(len(run.x) for run in runs)]).tolist())
        anchors, chances, quiet = [], [], [np.empty((3, 0), np.int64)]
        for source in (each for each in sources if each.runs):
            placed = list(zip(source.runs, lows, strict=False))
            spread = [np.arange(0, len(run.x), reader.length) for run in source.runs]
            near = by_class[np.concatenate([run.classes for run in source.runs])]
            for places, weights, total in (
                ([run.middles for run in source.runs], near, source.near_events),
                (spread, np.ones(sum(map(len, spread))), source.anywhere),
            ):
                for (run, low), own in zip(placed, places, strict=True):
                    anchors.append(np.array(np.broadcast_arrays(own + low, low, low + len(run.x))))
                    quiet += [] if len(run.classes) else anchors[-1:]
                chances.append(weights * total / (weights.sum() or 1))
        labels, shares, powers = np.concatenate([_targets(reader, run) for run in runs], axis=1)
        powers[powers < 0] = np.median(powers[powers >= 0])
        values = np.concatenate([*(run.x for run in runs), *[runs[-1].x[-1:]] * SPARE_ROWS])
        summed = np.cumsum(np.concatenate(chances))
        return cls(
            reader,
            values,
            labels,
            shares,
            powers,
            np.hstack(anchors),
            summed,
            np.hstack(quiet),
            noise,
        )

    def views(self, count: int, steps: int, by: Augmentation, rng: np.random.Generator) -> Views:
        picked = np.searchsorted(self.chances, rng.random(count) * self.chances[-1], "right")
        return self.views_around(self.anchors[:, picked], steps, by, rng)

    def views_around(
        self, anchors: Integers, steps: int, by: Augmentation, rng: np.random.Generator
    ) -> Views:
        """Past an end of its run, a view holds that end's value."""
        reader, stride, lookahead = self.reader, self.reader.stride, self.reader.timing.lookahead
        (places, lows, highs), count = anchors, anchors.shape[1]
        times = times_of(steps, stride, count, by, rng)
        judged, earliest = times[-lookahead - 1], lows - reader.length // 2
        firsts = places - judged * rng.random(count)
        firsts = np.maximum(
            np.minimum(firsts, highs - judged), earliest - stride * rng.random(count)
        )
        starts = np.maximum(firsts.astype(np.int64), lows)
        times += (firsts - starts).astype(np.float32)
        lasts = (highs - 1 - starts).astype(np.float32)

        # Step t speaks of the middle of step t - lookahead.
        middles = ((times[:-1] + times[1:]) / 2)[np.maximum(np.arange(steps) - lookahead, 0)]
        within = np.clip(middles, 0, lasts)
        rows = starts + (within + 0.5).astype(np.int32)
        shares, weights = self.shares[rows], (middles == within).astype(np.float32)
        weights[:lookahead] = 0
        early = slice(lookahead + reader.length // 2 // stride)
        weights[early] *= (shares[early] == 0) | (starts == lows)  # the view cut such an event

        noise_starts = rng.integers(len(self.noise) - steps * stride, size=len(starts))
        if reader.logarithm:
            faintest = self.powers[rows[::4]].min(axis=0)
            distortion = of_sound(reader, by, self.noise, noise_starts, faintest, rng)
        else:
            distortion = of_samples(reader, by, self.noise, noise_starts, rng)
        targets = StepTargets(self.labels[rows], shares, weights)
        times = np.clip(times, 0, lasts)
        return Views(self.values, stride, starts, times, distortion, reader.logarithm, targets)


def _targets(reader: Reader, run: LabelledRun) -> Floats:
    """(3, rows): the labels, the shares and the powers, which are -1 without an event."""
    found = np.zeros((3, len(run.x)), np.float32)
    if not len(run.classes):
        found[2] = -1
        return found
    order = np.argsort(middles := (run.starts + run.ends - 1) / 2, kind="stable")
    middles, own = middles[order], (run.ends - run.starts)[order]
    lengths = np.where(own == 1, 1, np.clip(own / reader.length, *OWN_LENGTHS)) * reader.length
    gaps = np.diff(middles, prepend=-np.inf, append=np.inf)
    plateaus = np.minimum(PLATEAU * lengths, np.minimum(gaps[:-1], gaps[1:]) / 5)
    plateaus, rows = np.maximum(plateaus, reader.stride / 2), np.arange(len(run.x))
    nearest = np.searchsorted((middles[:-1] + middles[1:]) / 2, rows)
    found[0] = run.classes[order][nearest]
    found[1] = np.clip(2 - np.abs(rows - middles[nearest]) / plateaus[nearest], 0, 1)
    if reader.logarithm:
        found[2] = event_powers(run)[order][nearest]
    return found
