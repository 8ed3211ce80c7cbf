"""The streams that test a detector: a log's own, and one that is joined from its takes."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from kilonet.data.examples.event_log import EventLog
from kilonet.data.examples.joining import PAUSES, joined
from kilonet.data.examples.streams import BRIEF, Spans
from kilonet.data.table.names import is_wav
from kilonet.graph import Model
from kilonet.results.event_runs import LabelledRun
from kilonet.results.event_scores import Place, StreamTest, TestStream

LONGEST_TAKE = 4  # lengths of an event: a longer recording is a stream of its own


def time_to_fire(model: Model) -> int:
    """The samples that must follow an event's middle, with a step to spare for a late peak."""
    hop = model.input.shape[0]
    return model.detection.delay(hop) + 2 * hop


def stream_test(
    log: EventLog, spans: Spans, model: Model, names: Sequence[str]
) -> StreamTest | None:
    """Each span is heard from a reset. `names` are those that the log's files go by."""
    length, rate = model.detection.event_length, model.dataset.rate
    # A long recording under a name that the model lacks, such as room.wav, holds no event.
    is_long = log.is_take & (log.events.sizes > LONGEST_TAKE * length)
    log = log.only(~is_long | (log.classes < len(model.classes)))
    streams, takes = list[TestStream](), list[TestStream]()
    runs = [(start, log.run(start, end)) for start, end in spans]
    has_takes = any(run.is_clip for _, run in runs)
    for start, run in runs:
        stream = TestStream(run, partial(_place, log, names, rate, start))
        is_pause = has_takes and not len(run.classes) and len(run.x) < BRIEF * length
        is_take = is_pause or (run.is_clip and len(run.x) <= LONGEST_TAKE * length)
        (takes if is_take and np.isfinite(run.x).all(axis=1).any() else streams).append(stream)
    if takes:
        streams.append(_joined(takes, max(length, -(-time_to_fire(model) // PAUSES[1]))))
    return StreamTest(streams, rate) if streams else None


def _place(log: EventLog, names: Sequence[str], rate: float | None, start: int, at: int) -> Place:
    rows, numbers = np.array([start + at]), log.numbers
    name, line = names[numbers.files(rows)[0]], int(numbers.lines[rows[0]])
    # Only excerpts may be left of a long sound, whose lines still count its samples.
    sample = line if is_wav(name) else int(numbers.samples(rows)[0])
    seconds = round((sample + float(numbers.missed(rows)[0])) / rate, 6) if rate else None
    return Place(name, line, sample, seconds)


def _joined(takes: Sequence[TestStream], length: int) -> TestStream:
    """In a random order, with short and long pauses. Bad readings are left out."""
    takes = [takes[at] for at in np.random.default_rng(0).permutation(len(takes))]
    good = [np.isfinite(each.run.x).all(axis=1) for each in takes]
    x, spans = joined([t.run.x[own] for t, own in zip(takes, good, strict=True)], length, False)
    parts = [
        (start + each.run.starts.clip(max=end - start - 1), np.minimum(start + each.run.ends, end))
        for each, (start, end) in zip(takes, spans, strict=True)
    ]
    starts, ends = map(np.concatenate, zip(*parts, strict=True))
    run = LabelledRun(x, starts, ends, np.concatenate([each.run.classes for each in takes]))
    return TestStream(run, partial(_nearest, spans, [each.place for each in takes]), True)


def _nearest(spans: Spans, places: Sequence[Callable[[int], Place]], at: int) -> Place:
    take = int(np.maximum(spans.starts - at, at - spans.ends + 1).argmin())
    return places[take](int(np.clip(at - spans.starts[take], 0, spans.sizes[take] - 1)))
