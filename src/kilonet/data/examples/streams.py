"""A log as firmware meets it: every sample, labelled or not, in unbroken runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.clips import SCRAP_SHARE
from kilonet.data.examples.schema import select_readings
from kilonet.data.examples.timing import sample_places
from kilonet.data.examples.windows import Windows, stretch_firsts, window_starts
from kilonet.data.files.absent import filled
from kilonet.data.table import Table
from kilonet.data.table.clock import read_clock
from kilonet.data.table.labels import read_labels
from kilonet.data.table.names import find_name, matches
from kilonet.data.table.time_order import sample_order
from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.dataset_spec import DatasetSpec
from kilonet.results.scores import true_answers

BRIEF = 2  # windows: what is shorter may be one word or gesture


@dataclass(frozen=True, eq=False)
class Spans:
    """Of samples, in order, and without overlap."""

    starts: Integers
    ends: Integers

    @classmethod
    def between(cls, edges: Integers) -> "Spans":
        return cls(edges[:-1], edges[1:])

    @classmethod
    def covering(cls, starts: Integers, ends: Integers) -> "Spans":
        """Those that touch or overlap become one."""
        return cls(starts, ends).merged(starts[1:] <= ends[:-1])

    @classmethod
    def of_samples(cls, samples: Integers) -> "Spans":
        """The runs among these, which rise."""
        firsts = np.append(0, np.flatnonzero(np.diff(samples) != 1) + 1)[: len(samples)]
        return cls(samples[firsts], samples[np.roll(firsts, -1) - 1] + 1)

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self.starts.tolist(), self.ends.tolist(), strict=True)

    def __getitem__(self, kept: Integers | Mask) -> "Spans":
        return Spans(self.starts[kept], self.ends[kept])

    @property
    def sizes(self) -> Integers:
        return self.ends - self.starts

    @property
    def bounds(self) -> tuple[Integers, Integers]:
        return self.starts, self.ends

    @property
    def samples(self) -> Integers:
        return window_starts(self.starts, self.ends, 1, 1)

    @property
    def edges(self) -> Integers:
        return np.union1d(self.starts, self.ends)

    def merged(self, goes_on: Mask) -> "Spans":
        """`goes_on` is (spans - 1,): whether each is one with the next."""
        begins = np.append(True, ~goes_on)[: len(self)]
        return Spans(self.starts[begins], self.ends[np.roll(begins, -1)])

    def at(self, samples: Integers) -> Integers:
        """The last span that starts at or before each sample, or -1."""
        return np.searchsorted(self.starts, samples, "right") - 1

    def hold(self, samples: Integers) -> Mask:
        return np.asarray(samples < np.append(self.ends, 0)[self.at(samples)])

    def overlap(self, others: "Spans") -> Integers:
        """How many samples of each of the others lie in these."""

        def before(samples: Integers) -> Integers:
            at = self.at(samples) + 1
            beyond = np.maximum(np.append(0, self.ends)[at] - samples, 0)
            return np.asarray(np.append(0, np.cumsum(self.sizes))[at] - beyond)

        return before(others.ends) - before(others.starts)

    def split(self, edges: Integers) -> tuple["Spans", Integers]:
        """Cut at these edges, and the span that each piece comes from."""
        pieces = Spans.between(np.union1d(self.edges, edges))
        pieces = pieces[self.hold(pieces.starts)]
        return pieces, self.at(pieces.starts)

    def window_counts(self, length: int, hop: int) -> Integers:
        return np.maximum((self.sizes - length) // hop + 1, 0)


@dataclass(frozen=True, eq=False)
class Stream:
    """The windows that firmware judges. It starts afresh in each run."""

    windows: Windows
    restarts: Mask  # (windows,)

    @classmethod
    def of(cls, x: Floats, runs: Spans, length: int, hop: int) -> "Stream":
        starts = window_starts(runs.starts, runs.ends, length, hop)
        return cls(Windows(x, starts, length), np.isin(starts, runs.starts))


def unbroken(table: Table, spec: DatasetSpec) -> tuple[Spans, Mask]:
    """A new take or group and a gap in the clock each end a span. No gap ends the masked ones."""
    begins = table.take[1:] != table.take[:-1]
    if found := matches(spec.group, table.names) if spec.group else []:
        groups = read_labels(table.columns[found[0]]).index
        known = np.flatnonzero(groups >= 0)
        begins[known[1:][np.diff(groups[known]) != 0] - 1] = True
    breaks = np.flatnonzero(begins | read_clock(table, spec.timing.ignored).gaps[1:])
    is_whole = np.append(True, begins[breaks]) & np.append(begins[breaks], True)
    return Spans.between(np.concatenate([[0], breaks + 1, [table.rows]])), is_whole


@dataclass(frozen=True, eq=False)
class Runs:
    """The unbroken parts of a table."""

    spans: Spans
    files: Sequence[str]
    is_short_take: Mask  # recorded on its own, and no fragment of a long recording

    @classmethod
    def of(cls, table: Table, spec: DatasetSpec, length: int | None = None) -> "Runs":
        """`length` is that of an event, where there is no window."""
        length = length or spec.window
        assert length
        spans, is_whole = unbroken(table, spec)
        files, windows = table.file_index[spans.starts], spans.sizes / length
        is_short = (windows < BRIEF) & ((windows >= 1) | (is_whole & (windows >= SCRAP_SHARE)))
        is_usual = np.bincount(files, is_short) >= np.bincount(files, windows >= BRIEF)
        return cls(spans, [table.files[at] for at in files], is_short & is_usual[files])

    def followed_by(self, others: "Runs", first_row: int) -> "Runs":
        """By those of the others that begin at this row or later."""
        first, edges = int(np.searchsorted(others.spans.starts, first_row)), self.spans.edges
        return Runs(
            Spans.between(np.append(edges, others.spans.ends[first:] - first_row + edges[-1])),
            [*self.files, *others.files[first:]],
            np.append(self.is_short_take, others.is_short_take[first:]),
        )


@dataclass(frozen=True, eq=False)
class LabelledLog:
    x: Floats  # (samples, inputs), with NaN for each bad reading
    runs: Runs
    # Each is a labelled interval, or a stretch of one class. It should fire once.
    episodes: Spans
    classes: Integers
    has_intervals: bool  # whether a file of labels gave the episodes
    jumps: tuple[Integers, Integers]  # where examples' places jump: the place, and its sample

    @classmethod
    def of(cls, table: Table, samples: Examples, task: str, spec: DatasetSpec) -> "LabelledLog":
        """`samples` are all the table's examples."""
        assert samples.place is not None
        classes = true_answers(samples.y, task, spec.classes, spec.normal)
        inputs = spec.input_names
        places, runs = sample_places(table, spec.timing), Runs.of(table, spec)
        rows = np.append(0, np.flatnonzero(np.diff(places) != 1) + 1)
        places = places[rows]
        x = samples.x if len(samples) == table.rows else select_readings(table, inputs)
        if uncut := _uncut(table, spec):
            whole, kept = uncut  # the table may go on with backgrounds
            runs, moved = Runs.of(whole, spec).followed_by(runs, len(kept)), whole.rows - len(kept)
            rows = np.where(rows < len(kept), kept[rows.clip(max=len(kept) - 1)], rows + moved)
            x = np.concatenate([_readings(filled(whole, spec.fills)[0], inputs), x[len(kept) :]])
        firsts = stretch_firsts(samples, classes)
        log = cls(x, runs, runs.spans, classes[firsts], bool(uncut), (places, rows))
        starts = log.samples_at(samples.place[firsts])
        return log._bridged(Spans(starts, starts + np.diff(firsts, append=len(samples))))

    def samples_at(self, places: Integers) -> Integers:
        at = np.searchsorted(self.jumps[0], places, "right") - 1
        return np.asarray(self.jumps[1][at] + places - self.jumps[0][at])

    @property
    def is_whole(self) -> Mask:
        """Which episodes are all of their run."""
        runs = self.runs.spans
        return np.asarray(runs.sizes[runs.at(self.episodes.starts)] == self.episodes.sizes)

    def _bridged(self, stretches: Spans) -> "LabelledLog":
        """Bad readings do not end an episode."""
        gaps = Spans(stretches.ends[:-1], stretches.starts[1:])
        goes_on = (np.diff(self.classes) == 0) & (
            np.diff(self.runs.spans.at(stretches.starts)) == 0
        )
        for at in np.flatnonzero(goes_on):
            between = self.x[gaps.starts[at] : gaps.ends[at]]
            goes_on[at] = len(between) and np.isnan(between).any(axis=1).all()
        classes = self.classes[np.append(True, ~goes_on)]
        return replace(self, episodes=stretches.merged(goes_on), classes=classes)


def _uncut(table: Table, spec: DatasetSpec) -> tuple[Table, Integers] | None:
    """The table before a file of labels cut it, in time order; and which of its rows were kept."""
    if not table.cut_from:
        return None
    whole, kept = table.cut_from
    if not np.array_equal(whole.line[kept], table.line[: len(kept)]):
        order = sample_order(whole, spec.timing.ignored, spec.group)
        whole, kept = whole.reordered(order), np.sort(np.argsort(order)[kept])
    # They still differ where each row held a window, and such windows are no stream.
    return (whole, kept) if np.array_equal(whole.line[kept], table.line[: len(kept)]) else None


def _readings(table: Table, inputs: Sequence[str]) -> Floats:
    """A log that has no label may also lack an input."""
    columns = (table.columns[find_name(name, table.names, "the log")] for name in inputs)
    return select_readings(
        replace(table, columns=tuple(replace(each, absent_from=()) for each in columns)), inputs
    )
