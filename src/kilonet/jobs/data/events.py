"""The events that a stream fires in a log, as `predict` prints them."""

import numpy as np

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
    """For each event: the row at which it fires, its class, and the confidence."""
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
    found = [_fired(model, x, runs[~is_clip])]
    if len(clips := runs[is_clip]):
        takes = [amid_rest(x[a:b], length) for a, b in zip(clips.starts, clips.ends, strict=True)]
        padded = Spans.between(np.cumsum([0, *map(len, takes)]))
        rows, classes, confidence = _fired(model, np.concatenate(takes), padded)
        own = padded.at(rows)
        within = (rows - padded.starts[own] - length).clip(0, clips.sizes[own] - 1)
        found.append((clips.starts[own] + within, classes, confidence))
    rows, classes, confidence = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(rows, kind="stable")
    return rows[order], classes[order], confidence[order]


def _fired(model: Model, x: Floats, runs: Spans) -> tuple[Integers, Integers, Integers]:
    window = model.window
    assert window
    stream = Stream.of(x, runs, window.length, window.hop)
    events = play(model, stream)
    at = events.fired != WAIT
    return stream.windows.starts[at] + window.length - 1, events.fired[at], events.confidence[at]
