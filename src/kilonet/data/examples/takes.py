"""Join held-out recordings into one stream, as a device would meet them."""

from collections import defaultdict
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.clips import resting_levels
from kilonet.data.examples.windows import Windows, gives_windows, stretches
from kilonet.model.arrays import Doubles, Floats, Integers, Mask
from kilonet.model.indices import evenly_spread

# A take of under so many windows is one word or gesture, if its class has so many takes.
BRIEF, FEWEST_BRIEF = 2, 3
PAUSES = (0.5, 2)  # in windows
REAL_PAUSE = 4  # windows of a log's unlabelled samples, at most, on each side of a take
NOISE = (0.003, 0.05)  # over a brief take and the pause before it, in its own deviations
BURST_LEVELS, BURST_TILTS = (0.1, 1.5), (-1.2, 0.3)  # the same; and powers of the frequency
FEWEST_HOPS = 40  # that are left of a long take, where all of them are too much


@dataclass(frozen=True, eq=False)
class Stream:
    windows: Windows
    # Each episode is one word or gesture, or one stretch in which a state lasts.
    starts: Integers
    ends: Integers
    classes: Integers
    is_brief: Mask


@dataclass(frozen=True, eq=False)
class Takes:
    """Unbroken stretches of one class."""

    log: Examples
    starts: Integers
    ends: Integers
    classes: Integers
    touches: Mask  # another class in the log, even one that is in another part of the split
    follows: Mask  # the one before it in the log, with no break
    is_short: Mask
    numbers: Integers  # among all the stretches, also those that give no window

    @classmethod
    def of(cls, samples: Examples, classes: Integers, length: int) -> "Takes":
        assert samples.place is not None and samples.surroundings
        stretch = stretches(samples)
        starts = np.flatnonzero(np.diff(stretch, prepend=-1))
        follows = samples.place[starts] == samples.place[starts - 1] + 1
        if samples.group is not None:
            follows &= samples.group[starts] == samples.group[starts - 1]
        ends, numbers = np.append(starts, len(samples))[1:], np.arange(len(starts))
        sizes, own = ends - starts, classes[starts]
        is_one_of_many = np.bincount(own)[own] >= FEWEST_BRIEF
        is_short = (sizes < length) | ((sizes < BRIEF * length) & is_one_of_many)
        edges = [samples.place[starts], samples.place[ends - 1] + 1]
        touches = np.isin(edges, samples.surroundings.joins).any(axis=0)
        every = cls(samples, starts, ends, own, np.asarray(touches), follows, is_short, numbers)
        return every._only(np.flatnonzero(gives_windows(samples, stretch, length)[starts]))

    def __len__(self) -> int:
        return len(self.starts)

    def holding(self, windows: Examples) -> "Takes":
        """From the first of these windows in each take to the last."""
        assert windows.place is not None
        moved = windows.extent * self.numbers  # as `cut` moves a window's place
        own = np.searchsorted(self.starts + moved, windows.place, "right") - 1
        rows, (kept, firsts) = windows.place - moved[own], np.unique(own, return_index=True)
        some, lasts = self._only(kept), np.append(firsts[1:], len(rows)) - 1
        ends = np.minimum(rows[lasts] + windows.extent, some.ends)
        ends = np.where(some.ends - ends < windows.extent, some.ends, ends)
        return replace(some, starts=rows[firsts], ends=ends)

    def stream(self, length: int, hop: int, most_windows: int, is_noisy: bool = False) -> Stream:
        """Takes that follow each other stay so. A brief one that stands alone gets pauses.

        If `is_noisy`, every second pause also holds a burst of hiss or rumble.
        """
        rng, takes = np.random.default_rng(0), self._within(most_windows * hop, length, hop)
        follows = takes.follows & (takes.starts == np.roll(takes.ends, 1))
        sizes, chains = takes.ends - takes.starts, np.cumsum(~follows)
        is_brief = takes.is_short & ~takes.touches & (np.bincount(chains)[chains] == 1)
        order = np.argsort(rng.permutation(chains.max() + 1)[chains], kind="stable")
        if takes.touches.any():
            order = _alternating(order, chains, takes.classes)
        is_brief, classes = is_brief[order], takes.classes[order]
        reaches = zip(order, REAL_PAUSE * length * is_brief, strict=True)
        own, tails = zip(*(takes._with_pauses(at, most) for at, most in reaches), strict=True)
        pieces = []
        for at, take in enumerate([*own, own[-1][-1:]]):
            if is_brief[max(at - 1, 0) : at + 1].any():
                pause = round(length * (rng.uniform(*PAUSES) if 0 < at < len(own) else PAUSES[1]))
                like = own[min(at, len(own) - 1)]
                between = np.zeros((pause, like.shape[1]))
                if is_noisy and at % 2:
                    burst = np.pad(_burst(like, length, rng), ((0, length), (0, 0)))
                    between = np.concatenate([between, burst])
                take = _after_pause(own[at - 1] if at else take, between, take, like, rng)
            pieces.append(take)
        ends = np.cumsum([len(each) for each in pieces[:-1]]) - tails
        starts = ends - sizes[order]
        begins = np.append(True, (np.diff(classes) != 0) | is_brief[1:] | is_brief[:-1])
        samples = np.concatenate(pieces)
        windows = Windows(samples, np.arange(0, len(samples) - length + 1, hop), length)
        ends = ends[np.roll(begins, -1)]
        return Stream(windows, starts[begins], ends, classes[begins], is_brief[begins])

    def _with_pauses(self, at: int, most: int) -> tuple[Floats, int]:
        """A take amid so many of the log's own unlabelled samples, and how many come after it."""
        log, start, end = self.log, self.starts[at], self.ends[at]
        assert log.place is not None and log.surroundings
        pauses, none = log.surroundings.pauses, log.x[:0]
        before = pauses.get((log.place[start], -1), none)[::-1][:most][::-1]
        after = pauses.get((log.place[end - 1], 1), none)[:most]
        return np.concatenate([before, log.x[start:end], after]), len(after)

    def _within(self, most: int, length: int, hop: int) -> "Takes":
        """About so many samples, with the pauses."""
        if (self.ends - self.starts).sum() > most:
            longest = max(most // len(self.starts), BRIEF * length + FEWEST_HOPS * hop)
            self = replace(self, ends=np.minimum(self.ends, self.starts + longest))
        sizes = self.ends - self.starts
        total = (sizes + np.mean(PAUSES) * length * self.is_short).sum()
        count = max(ceil(len(sizes) * most / total), len(set(self.classes)))
        by_class = np.argsort(self.classes, kind="stable")
        return self._only(np.sort(by_class[evenly_spread(len(sizes), count)]))

    def _only(self, kept: Integers) -> "Takes":
        columns = {name: each[kept] for name, each in vars(self).items() if name != "log"}
        return replace(self, **columns)


def _alternating(order: Integers, chains: Integers, classes: Integers) -> Integers:
    """The same chains, so that each begins with another class than the last ended with."""
    waiting = defaultdict(list)
    for chain in np.split(order, np.flatnonzero(np.diff(chains[order])) + 1):
        waiting[classes[chain[0]]].append(chain)
    joined, last = [], -1
    while left := [each for each in waiting if waiting[each]]:
        chosen = max(left, key=lambda each: (each != last, len(waiting[each])))
        joined.append(waiting[chosen].pop())
        last = classes[joined[-1][-1]]
    return np.concatenate(joined)


def _burst(like: Floats, length: int, rng: np.random.Generator) -> Doubles:
    white = rng.standard_normal((round(length * rng.uniform(1, 2)), like.shape[1]))
    tilt = np.linspace(0.01, 1, len(white) // 2 + 1)[:, None] ** rng.uniform(*BURST_TILTS)
    noise = np.fft.irfft(np.fft.rfft(white, axis=0) * tilt, len(white), axis=0)
    level = np.exp(rng.uniform(*np.log(BURST_LEVELS))) * like.std(axis=0, dtype=np.float64)
    return np.asarray(noise / noise.std(axis=0) * level)


def _after_pause(
    before: Floats, pause: Doubles, take: Floats, like: Floats, rng: np.random.Generator
) -> Floats:
    """The sensor drifts from where `before` ended to where `take` begins. `like` sets the noise."""
    drift = np.linspace(resting_levels(before)[1], resting_levels(take)[0], len(pause))
    share = np.exp(rng.uniform(*np.log(NOISE))) * like.std(axis=0, dtype=np.float64)
    x = np.concatenate([drift + pause, take])
    x += share * rng.standard_normal(x.shape)
    x = np.where((like == np.rint(like)).all(axis=0), np.rint(x), x)
    both = np.concatenate([before, take, like])
    return np.asarray(np.clip(x, both.min(axis=0), both.max(axis=0)), np.float32)
