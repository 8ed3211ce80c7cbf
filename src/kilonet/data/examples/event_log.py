"""A log as a detector meets it: unbroken runs of samples, and the events that are labelled."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.sample_numbers import SampleNumbers
from kilonet.data.examples.schema import fault, find_column, select_readings
from kilonet.data.examples.streams import Spans, unbroken
from kilonet.data.table import Skipped, Table
from kilonet.data.table.clock import read_clock
from kilonet.data.table.labels import label_key, read_labels
from kilonet.data.table.names import matches
from kilonet.data.table.runs import run_starts
from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.dataset_spec import DatasetSpec
from kilonet.results.event_runs import LabelledRun

CLIP_SHARE = 0.5  # of a run: a lone event that fills more is a take
INTACT = 0.75  # of an event must lie between two bad readings, for it to be learnt from
DROPOUT = 0.25  # of a label's samples around it: a longer gap in the clock parts two takes


@dataclass(frozen=True, eq=False)
class EventLog:
    x: Floats  # (samples, inputs), with NaN for each bad reading
    runs: Spans  # firmware starts afresh in each
    events: Spans  # only a gap in the clock may cut one. A point has one sample.
    classes: Integers  # (events,) one past the spec's is a class that it lacks
    groups: Integers | None  # (runs,) numbered by the column of --group
    files: tuple[str, ...]
    numbers: SampleNumbers

    @classmethod
    def of(cls, table: Table, spec: DatasetSpec, printed: Table | None = None) -> "EventLog":
        """The table is in sample order, and has the target's column."""
        runs, groups = unbroken(table, spec)[0], None
        events, labels = labelled_spans(table, spec, runs)
        known = {label_key(label): at for at, label in enumerate(spec.classes)}
        known |= dict.fromkeys(map(label_key, spec.background), -1)
        classes = np.array([known.get(label_key(e), len(spec.classes)) for e in labels], np.int64)
        if spec.group and matches(spec.group, table.names):
            index = read_labels(find_column(table, spec.group)).index
            groups = np.maximum.reduceat(index, runs.starts)
            groups[groups < 0] = groups.max() + 1
        x = select_readings(table, spec.input_names)
        numbers = SampleNumbers.of(table, printed or table, spec)
        return cls(x, runs, events, classes, groups, table.files, numbers).only(classes >= 0)

    def only(self, kept: Mask) -> "EventLog":
        """The other events become nothing."""
        return replace(self, events=self.events[kept], classes=self.classes[kept])

    @cached_property
    def middles(self) -> Integers:
        return (self.events.starts + self.events.ends - 1) // 2

    @cached_property
    def homes(self) -> Spans:
        """(events,) the run that each lies in, or all those that share it."""
        first, last = self.runs.at(self.events.starts), self.runs.at(self.events.ends - 1)
        return Spans(self.runs.starts[first], self.runs.ends[last])

    @cached_property
    def is_take(self) -> Mask:
        """(events,) which are a run of their own, with little else in it."""
        events, homes = self.events, self.homes
        count = events.starts.searchsorted(homes.ends) - events.ends.searchsorted(homes.starts + 1)
        return np.asarray((count == 1) & (events.sizes > CLIP_SHARE * homes.sizes))

    @cached_property
    def bad_rows(self) -> Integers:
        return np.flatnonzero(np.isnan(self.x).any(axis=1))

    def dropped(self, table: Table, inputs: Collection[str]) -> tuple[Skipped, ...]:
        """The rows with a bad reading that `table.skipped` does not list."""
        columns = [find_column(table, name) for name in inputs]
        return tuple(
            Skipped(
                table.files[table.file_index[row]],
                int(table.line[row]),
                fault(columns[int(np.isnan(self.x[row]).argmax())], row),
            )
            for row in self.bad_rows[~table.damaged[self.bad_rows]].tolist()
        )

    @cached_property
    def fingerprints(self) -> list[str]:
        return file_fingerprints(self.x, self.numbers.file_edges)

    def examples(self, spans: Spans, nothing: int, reach: int) -> Examples:
        """The good samples of these spans. Each within `reach` of an event has its class.

        Their places are rows of the log. `nothing` is the class of the others.
        """
        rows = spans.samples
        if len(self.bad_rows):
            rows = rows[~np.isin(rows, self.bad_rows)]
        y = np.full(len(rows), nothing, np.int64)
        own = self.homes
        lows = np.searchsorted(rows, np.maximum(self.events.starts - reach, own.starts))
        highs = np.searchsorted(rows, np.minimum(self.events.ends + reach, own.ends))
        for low, high, label in zip(lows, highs, self.classes, strict=True):
            y[low:high] = label
        group = None if self.groups is None else self.groups[self.runs.at(rows)]
        picked = slice(None) if len(rows) == len(self.x) else rows
        lines = np.asarray(self.numbers.lines[picked], np.int32)
        return Examples(self.x[picked], y, self.numbers.files(rows), group, place=rows, line=lines)

    def spans_of(self, samples: Examples) -> Spans:
        """Where these lie unbroken."""
        assert samples.place is not None
        return Spans.of_samples(samples.place).split(self.runs.edges)[0]

    def run(self, start: int, end: int) -> LabelledRun:
        """With the events whose middles lie in it."""
        own = slice(*np.searchsorted(self.middles, [start, end]))
        starts, ends = (each[own].clip(start, end) - start for each in self.events.bounds)
        rows = np.array([start])
        return LabelledRun(
            self.x[start:end],
            starts,
            ends,
            self.classes[own],
            file=self.files[self.numbers.files(rows)[0]],
            first=int(self.numbers.samples(rows)[0]) - 1,
            is_clip=len(starts) == 1 and bool(self.is_take[own][0]),
        )

    def training_runs(self, samples: Examples) -> Iterator[LabelledRun]:
        """A stump of an event must not be learnt as one, nor as nothing, so it is cut off."""
        assert samples.place is not None
        for start, end in self.spans_of(samples):
            group = 0 if samples.group is None else samples.group[samples.place.searchsorted(start)]
            for event in self.events.at(np.array([start, end - 1])).tolist():
                low, high = (
                    (int(each[event]) for each in self.events.bounds) if event >= 0 else (0, 0)
                )
                if 0 < min(high, end) - max(low, start) < INTACT * (high - low):
                    start, end = (high, end) if low < start else (start, low)
            if end - start > 1:
                yield replace(self.run(start, end), group=int(group))


def file_fingerprints(x: Floats, edges: Integers) -> list[str]:
    parts = (np.ascontiguousarray(x[start:end]) for start, end in pairwise(edges.tolist()))
    return [hashlib.sha256(part.data).hexdigest()[:12] for part in parts]


def labelled_spans(table: Table, spec: DatasetSpec, runs: Spans) -> tuple[Spans, list[str]]:
    """Each stretch of one label, and that label. Intervals that touch stay apart."""
    labels = read_labels(find_column(table, spec.targets[0].name))
    index = labels.index
    edges = np.union1d(run_starts(index), runs.edges)
    if table.label_entry is not None:
        edges = np.union1d(edges, run_starts(table.label_entry))
    spans = Spans.between(edges)
    # A damaged line has no label, and does not part the event around it.
    is_hole = (index[spans.starts] < 0) & np.logical_and.reduceat(table.damaged, spans.starts)
    spans = spans[~is_hole]
    own = index[spans.starts]
    goes_on = (np.diff(own) == 0) & (spans.starts[1:] > spans.ends[:-1])
    goes_on &= np.diff(runs.at(spans.starts)) == 0
    spans = spans.merged(goes_on | ((np.diff(own) == 0) & _are_cut(table, spec, spans)))
    own = index[spans.starts]
    return spans[own >= 0], [labels.classes[at] for at in own[own >= 0]]


def _are_cut(table: Table, spec: DatasetSpec, spans: Spans) -> Mask:
    """(spans - 1,) whether only some lost samples part each from the next."""
    clock, lasts, firsts = (
        read_clock(table, spec.timing.ignored),
        spans.ends[:-1] - 1,
        spans.starts[1:],
    )
    is_gap = clock.gaps[firsts] & (table.take[lasts] == table.take[firsts])
    if table.label_entry is not None:
        return np.asarray(is_gap & (table.label_entry[lasts] == table.label_entry[firsts]))
    missed = clock.missed_before(firsts) - clock.missed_before(lasts)
    return np.asarray(
        is_gap & (missed > 0) & (missed <= DROPOUT * (spans.sizes[:-1] + spans.sizes[1:]))
    )
