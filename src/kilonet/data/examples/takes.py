"""The part of a log that events are counted in, and the streams that it gives."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.joining import PAUSES, are_steady, joined
from kilonet.data.examples.streams import BRIEF, LabelledLog, Spans, Stream
from kilonet.data.examples.windows import stretch_firsts
from kilonet.graph.arrays import Integers, Mask
from kilonet.graph.indices import evenly_spread

FEWEST_BRIEF = 3  # episodes of a class: fewer short ones are no sign of words or gestures
FEWEST_HOPS = 40  # that are left of a long take or pause, where all of them are too much
CONTEXT = 2  # windows on each side of a take's pauses, where the whole log is too much
TAKES_JUDGED = 20  # of a class, to see whether it is a lasting state


@dataclass(frozen=True, eq=False)
class LabelledStream:
    """Other parts of the split may pass in it too, so only some of it counts."""

    stream: Stream
    counted: Spans  # where a false event counts
    episodes: Spans
    classes: Integers
    is_counted: Mask  # (episodes,)
    is_whole: Mask  # (episodes,) all of a recording
    too_short: Integers  # the classes of the episodes that had no room to fire
    is_joined: bool = False


@dataclass(frozen=True, eq=False)
class Takes:
    """Unbroken stretches of one class, in one part of the split."""

    log: LabelledLog
    length: int  # of a window
    is_brief: Mask  # (episodes,) of the log: a word or a gesture, and no lasting state
    is_clip: Mask  # (episodes,) one of those that is a recording of its own
    spans: Spans
    reach: Spans  # each with the nearer half of what lies between it and the next take of any part
    places: Integers  # where each begins, as `cut` places windows
    edges: Integers  # where a stream starts afresh

    @classmethod
    def of(
        cls, log: LabelledLog, parts: Sequence[Examples], length: int, pauses: bool, clips: bool
    ) -> list["Takes"]:
        """For each part. `pauses` may be made up, and `clips` are shorter than a window."""
        sizes, is_whole = log.episodes.sizes, log.is_whole
        is_one_of_many = np.bincount(log.classes)[log.classes] >= FEWEST_BRIEF
        is_brief = (sizes < length) | ((sizes < BRIEF * length) & is_one_of_many)
        is_take = is_whole & log.runs.is_short_take[log.runs.spans.at(log.episodes.starts)]
        is_clip = is_brief & is_take & ((sizes >= length) | clips)
        if not (pauses and (clips or _have_a_course(log, is_clip))):
            is_brief, is_clip = is_brief & ~is_whole, np.zeros_like(is_clip)
        found = [_stretches(log, part, length) for part in parts]
        starts, ends = (np.sort(np.concatenate([each[at] for each in found])) for at in (0, 1))
        runs = log.runs.spans[log.runs.spans.at(starts)]
        middles, same_run = (ends[:-1] + starts[1:]) // 2, np.diff(runs.starts) == 0
        lows, highs = runs.starts.copy(), runs.ends.copy()
        lows[1:][same_run] = highs[:-1][same_run] = middles[same_run]
        return [
            cls(
                log,
                length,
                is_brief,
                is_clip,
                Spans(own_starts, own_ends),
                Spans(lows, highs)[np.searchsorted(starts, own_starts)],
                places,
                log.runs.spans.edges,
            )
            for own_starts, own_ends, places in found
        ]

    def __len__(self) -> int:
        return len(self.spans)

    @property
    def are_brief(self) -> bool:
        return bool(self.is_brief[self.log.episodes.at(self.spans.starts)].mean() > 0.5)

    def everywhere(self, but_in: Collection[str] = ()) -> "Takes":
        """For a log that is all test, but for some files.

        Where labels mark events within logs, a log that has none is one in which nothing happened.
        """
        log, runs = self.log, self.log.runs.spans
        is_known = log.episodes.overlap(runs) > 0
        if not log.is_whole.all():
            is_known = np.array([not np.isnan(log.x[a:b]).any(axis=1).all() for a, b in runs])
        runs = runs[is_known & ~np.isin(log.runs.files, list(but_in))]
        return replace(self, spans=runs, reach=runs, places=runs.starts)

    def holding(self, windows: Examples) -> "Takes":
        """From the first of these windows in each take to the last. No other part passes in it."""
        assert windows.place is not None
        own = np.searchsorted(self.places, windows.place, "right") - 1
        rows = self.spans.starts[own] + windows.place - self.places[own]
        kept, firsts = np.unique(own, return_index=True)
        some, lasts = self._only(kept), np.append(firsts[1:], len(rows)) - 1
        ends = np.minimum(rows[lasts] + self.length, some.spans.ends)
        ends = np.where(some.spans.ends - ends < self.length, some.spans.ends, ends)
        seen = Spans.covering(self.reach.starts, self.reach.ends)
        return some._trimmed(Spans(rows[firsts], ends))._restarting(seen.edges)

    def within(self, most_windows: int, hop: int) -> "Takes":
        """About so many windows, with the pauses."""
        most, context = most_windows * hop, CONTEXT * self.length
        longest = max(most // len(self), BRIEF * self.length + FEWEST_HOPS * hop)
        if self.reach.sizes.sum() > most:
            starts, ends = self.spans.starts, self.spans.ends
            self = self._trimmed(Spans(starts, np.minimum(ends, starts + longest)))
            lows = np.maximum(self.reach.starts, starts - longest // 2)
            highs = np.minimum(self.reach.ends, self.spans.ends + longest // 2)
            self = replace(self, reach=Spans(lows, highs))
        episodes = self.log.episodes.at(self.spans.starts)
        around = np.where(self.is_clip[episodes], np.mean(PAUSES) * self.length, context)
        classes, total = self.log.classes[episodes], (self.reach.sizes + around).sum()
        count = max(ceil(len(self) * most / total), len(set(classes)))
        by_class = np.argsort(classes, kind="stable")
        some = self._only(np.sort(by_class[evenly_spread(len(self), count)]))
        near = Spans.covering(some.reach.starts - context, some.reach.ends + context)
        return some._restarting(near.edges.clip(0, len(self.log.x)))

    def streams(
        self, hop: int, fewest_windows: int, most_joined: int, is_noisy: bool = False
    ) -> Iterator[LabelledStream]:
        """The log's own, and one that is joined from its clips, each of so many windows."""
        log, counted = self.log, self._counted
        yield self._own(hop, fewest_windows)
        clips = np.flatnonzero(self.is_clip & (counted.overlap(log.episodes) > 0))
        if len(clips):
            total = (log.episodes.sizes[clips] + np.mean(PAUSES) * self.length).sum()
            count = max(ceil(len(clips) * most_joined * hop / total), len(set(log.classes[clips])))
            clips = clips[np.argsort(log.classes[clips], kind="stable")]
            clips = np.random.default_rng(0).permutation(clips[evenly_spread(len(clips), count)])
            takes = [log.x[start:end] for start, end in log.episodes[clips]]
            x, episodes = joined(
                [each[~np.isnan(each).any(1)] for each in takes], self.length, is_noisy
            )
            run, every = Spans.between(np.array([0, len(x)])), np.ones(len(clips), bool)
            stream = Stream.of(x, run, self.length, hop)
            yield LabelledStream(
                stream, run, episodes, log.classes[clips], every, every, clips[:0], True
            )

    def _own(self, hop: int, fewest_windows: int) -> LabelledStream:
        """Where the split divides an episode, the stream starts afresh, so each half may fire."""
        log, length, counted = self.log, self.length, self._counted
        divided = log.episodes[self.spans.overlap(log.episodes) > 0]
        cuts = counted.edges[divided.hold(counted.edges) & ~np.isin(counted.edges, divided.starts)]
        runs = Spans.between(np.union1d(self.edges, cuts))
        episodes, source = log.episodes.split(runs.edges)
        is_counted = counted.hold((episodes.starts + episodes.ends) // 2) & ~self.is_clip[source]
        is_cut = episodes.sizes < log.episodes.sizes[source]
        room = np.where(
            is_cut,
            episodes.window_counts(length, hop),
            runs.window_counts(length, hop)[runs.at(episodes.starts)],
        )
        is_played = runs.window_counts(length, hop) >= fewest_windows
        is_played &= (counted.overlap(runs) > 0) & ~log.episodes[self.is_clip].hold(runs.starts)
        counted = counted.split(runs.edges)[0]
        return LabelledStream(
            Stream.of(log.x, runs[is_played], length, hop),
            counted[is_played[runs.at(counted.starts)]],
            episodes,
            log.classes[source],
            is_counted & (room >= fewest_windows),
            log.is_whole[source],
            log.classes[source][is_counted & (room < fewest_windows)],
        )

    @property
    def _counted(self) -> Spans:
        return Spans.covering(self.reach.starts, self.reach.ends)

    def _trimmed(self, spans: Spans) -> "Takes":
        """A take loses its pause at an end where it is cut."""
        lows = np.where(spans.starts == self.spans.starts, self.reach.starts, spans.starts)
        highs = np.where(spans.ends == self.spans.ends, self.reach.ends, spans.ends)
        return replace(self, spans=spans, reach=Spans(lows, highs))

    def _restarting(self, edges: Integers) -> "Takes":
        return replace(self, edges=np.union1d(self.edges, edges))

    def _only(self, kept: Integers) -> "Takes":
        return replace(
            self, spans=self.spans[kept], reach=self.reach[kept], places=self.places[kept]
        )


def _stretches(
    log: LabelledLog, part: Examples, length: int
) -> tuple[Integers, Integers, Integers]:
    """Of those that give windows: the starts and ends in the log, and the first windows' places."""
    assert part.place is not None
    firsts = stretch_firsts(part, part.classes)
    sizes, starts = np.diff(firsts, append=len(part)), log.samples_at(part.place[firsts])
    kept = (sizes >= length) | (part.clip is not None and part.clip[firsts])
    return starts[kept], (starts + sizes)[kept], (firsts + length * np.arange(len(firsts)))[kept]


def _have_a_course(log: LabelledLog, short: Mask) -> bool:
    """Whether the short recordings of any class are words or gestures."""
    for each in np.unique(log.classes[short]):
        own = log.episodes[np.flatnonzero(short & (log.classes == each))[:TAKES_JUDGED]]
        takes = (log.x[start:end] for start, end in own)
        if not are_steady([take[~np.isnan(take).any(axis=1)] for take in takes]):
            return True
    return False
