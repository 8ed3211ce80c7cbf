"""The events that a stream fires in a log, as `predict` prints them."""

from collections.abc import Iterator

import numpy as np

from kilonet.data.examples.event_streams import time_to_fire
from kilonet.data.examples.joining import amid_rest
from kilonet.data.examples.schema import select_readings
from kilonet.data.examples.streams import Runs, Spans, Stream
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.events import WAIT
from kilonet.jobs.data.logs import Log
from kilonet.search.events import play


def events_in(log: Log) -> tuple[Integers, Integers, Integers]:
    """For each event: its row, its class, and the confidence.

    That is the row at which a window fires, or the middle of a detector's event.
    """
    found = list(_detected(log) if log.model.task == "detect" else _debounced(log))
    rows, classes, confidence = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(rows, kind="stable")
    return rows[order], classes[order], confidence[order]


def heard_by_detector(log: Log) -> Iterator[tuple[int, int, Floats]]:
    """Each run's start and end, and its samples. A take that is too short to fire gets rest."""
    model, x = log.model, log.x[:]
    wait, length = time_to_fire(model), model.detection.event_length
    runs = Runs.of(log.table, log.spec, max(length, wait))
    is_clip = runs.is_short_take & log.spec.has_clips & (runs.spans.sizes < 2 * wait)
    for (start, end), is_padded in zip(runs.spans, is_clip, strict=True):
        yield start, end, amid_rest(x[start:end], max(length, wait)) if is_padded else x[start:end]


def _detected(log: Log) -> Iterator[tuple[Integers, Integers, Integers]]:
    longest = 0
    for start, end, x in heard_by_detector(log):
        found, rest = log.model.detect(x), (len(x) - end + start) // 2
        longest = max(longest, len(x))
        yield (start + found.middles - rest).clip(start, end - 1), found.classes, found.confidence
    if longest <= (delay := log.model.detection.delay(log.model.input.shape[0])):
        raise InputError(
            f"The detector fires {delay:,} samples after an event's middle, and no log has so many "
            "without a break. Give a longer recording."
        )


def _debounced(log: Log) -> Iterator[tuple[Integers, Integers, Integers]]:
    model, table, spec = log.model, log.table, log.spec
    window, rule = model.window, model.stream_rule()
    assert window
    length, hop, x = window.length, window.hop, select_readings(table, model.inputs)
    found_runs = Runs.of(table, spec)
    runs, is_clip = found_runs.spans, found_runs.is_short_take & spec.has_clips
    is_clip &= runs.window_counts(length, hop) < rule.agree
    if not (is_clip | (runs.sizes >= length)).any():
        raise InputError(
            f"A stream first answers after {length:,} unbroken samples, and no log has so "
            "many. Give a longer recording, or leave --events out."
        )
    yield _fired(model, x, runs[~is_clip])
    if len(clips := runs[is_clip]):
        takes = [amid_rest(x[a:b], length) for a, b in zip(clips.starts, clips.ends, strict=True)]
        padded = Spans.between(np.cumsum([0, *map(len, takes)]))
        rows, classes, confidence = _fired(model, np.concatenate(takes), padded)
        own = padded.at(rows)
        within = (rows - padded.starts[own] - length).clip(0, clips.sizes[own] - 1)
        yield clips.starts[own] + within, classes, confidence


def _fired(model: Model, x: Floats, runs: Spans) -> tuple[Integers, Integers, Integers]:
    window = model.window
    assert window
    stream = Stream.of(x, runs, window.length, window.hop)
    events = play(model, stream)
    at = events.fired != WAIT
    return stream.windows.starts[at] + window.length - 1, events.fired[at], events.confidence[at]
