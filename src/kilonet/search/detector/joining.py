"""Join takes into a stream, with pauses of many lengths and kinds between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kilonet.data.examples.event_streams import LONGEST_TAKE
from kilonet.graph.arrays import Floats
from kilonet.results.event_runs import LabelledRun
from kilonet.search.detector.reader import Reader
from kilonet.search.signals.distortion import log_uniform

LONGEST_PAUSE = 2  # lengths of an event
SAME_KIND = 6  # pauses in a row
INTERRUPTED = 0.12  # of the pauses hold a piece of background
NOISE_BELOW = (1e-6, 1e-2)  # the power of a pause's noise, beside that of the sound before
MOTION_NOISE = (0.002, 0.1)  # in deviations


def with_quiet_clips(runs: Sequence[LabelledRun], length: int) -> list[LabelledRun]:
    """Among clips, a short run without an event is one too, such as a word that must not fire."""
    longest = LONGEST_TAKE * length * any(run.is_clip for run in runs)
    return [
        replace(run, is_clip=True) if not len(run.classes) and len(run.x) <= longest else run
        for run in runs
    ]


def takes_of(run: LabelledRun, length: int) -> list[LabelledRun]:
    """Each event, with what comes before and after it, up to a length or to its neighbours."""
    if run.is_clip:
        return [run]
    room = np.where(run.ends - run.starts == 1, length // 2, 0)
    starts, ends = np.maximum(run.starts - room, 0), np.minimum(run.ends + room, len(run.x))
    lows = np.maximum(np.append(0, np.maximum.accumulate(ends)[:-1]), starts - length)
    highs = np.minimum(np.append(starts[1:], len(run.x)), ends + length)
    lows, highs = np.minimum(lows, starts), np.maximum(highs, ends)
    return [
        LabelledRun(run.x[low:high], starts[[at]] - low, ends[[at]] - low, run.classes[[at]])
        for at, (low, high) in enumerate(zip(lows, highs, strict=False))
    ]


@dataclass(frozen=True, eq=False)
class Joiner:
    reader: Reader
    noise: Floats  # white, with a deviation or a power of 1
    backgrounds: Sequence[Floats]
    rng: np.random.Generator

    def joined(self, takes: Sequence[LabelledRun]) -> LabelledRun:
        """In this order. Each keeps a random part of its own margins."""
        rng, length = self.rng, self.reader.length
        parts, events, at = list[Floats](), [], 0
        kinds = np.repeat(rng.integers(6, size=len(takes)), SAME_KIND)
        sizes = (LONGEST_PAUSE * length * rng.random(len(takes)) ** 2).astype(int)
        last = takes[-1].x
        for take, kind, size in zip(takes, kinds.tolist(), sizes.tolist(), strict=False):
            take = self._cropped(take)
            pause = self._pause(last, take.x, kind, size if parts else length)
            if self.backgrounds and rng.random() < INTERRUPTED:
                other = _excerpt(
                    self.backgrounds[int(rng.integers(len(self.backgrounds)))], 2 * length, rng
                )
                pause = np.concatenate([pause, other, self._pause(other, take.x, kind, size // 2)])
            parts += [pause, last := take.x]
            events.append(
                [take.starts + at + len(pause), take.ends + at + len(pause), take.classes]
            )
            at += len(pause) + len(last)
        timing = self.reader.timing
        parts.append(
            self._pause(last, last[-1:], 0, length + timing.lookahead * self.reader.stride)
        )
        starts, ends, classes = np.concatenate(events, axis=1)
        return LabelledRun(np.concatenate(parts, dtype=np.float32), starts, ends, classes)

    def _cropped(self, take: LabelledRun) -> LabelledRun:
        if not len(take.starts):
            return take
        lost = np.clip(self.rng.uniform(-1, 1.5, 2), 0, 1)
        low, cut = int(lost[0] * take.starts[0]), int(lost[1] * max(len(take.x) - take.ends[-1], 0))
        x = take.x[low : len(take.x) - cut]
        return replace(take, x=x, starts=take.starts - low, ends=take.ends - low)

    def _pause(self, before: Floats, after: Floats, kind: int, size: int) -> Floats:
        rng, noise = self.rng, _excerpt(self.noise, size, self.rng)
        if self.reader.logarithm:
            if kind < 3:  # silence, to which a view may add its background
                return 0 * noise
            if kind == 3:  # the clip's own floor
                return before[before.sum(axis=1).argmin()] * noise / self.noise.mean(axis=0)
            return noise * (before.sum(axis=1).mean() * log_uniform(rng, *NOISE_BELOW))
        noise = noise * (log_uniform(rng, *MOTION_NOISE) if rng.random() < 0.7 else 0)
        if kind == 0:
            return np.asarray(noise + before[-1])
        if kind == 1:  # each holds its own level
            return noise + np.where(
                np.arange(len(noise))[:, None] < size // 2, before[-1], after[0]
            )
        if kind == 2:  # the usual level, or a logger's zeros
            return np.asarray(noise + self.reader.zero * (rng.random() < 0.3))
        share = np.arange(1, len(noise) + 1, dtype=np.float32)[:, None] / (size + 1)
        share = share * share * (3 - 2 * share) if kind == 3 else share
        return np.asarray(noise + before[-1] + share * (after[0] - before[-1]))


def _excerpt(x: Floats, size: int, rng: np.random.Generator) -> Floats:
    return x[rng.integers(max(len(x) - size, 0) + 1) :][:size]
