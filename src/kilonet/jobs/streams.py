"""The events of a saved model in later logs: those that `predict` prints, and their score."""

from collections.abc import Collection

import numpy as np

from kilonet.data.examples.joining import amid_rest
from kilonet.data.examples.schema import select_readings
from kilonet.data.examples.streams import LabelledLog, Runs, Spans, Stream
from kilonet.data.examples.takes import Takes
from kilonet.data.table import Table
from kilonet.errors import InputError
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.events import WAIT
from kilonet.jobs.saved_logs import labelled_samples
from kilonet.results.model_file import SavedModel
from kilonet.results.record import EventScore
from kilonet.search.events import play, score_events


def events_in(saved: SavedModel, table: Table) -> tuple[Integers, Integers, Integers]:
    """For each event: the row at which it fires, its class, and the confidence."""
    model, spec = saved.model, saved.model.dataset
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
    found = [_fired(saved, x, runs[~is_clip])]
    if len(clips := runs[is_clip]):
        takes = [amid_rest(x[a:b], length) for a, b in zip(clips.starts, clips.ends, strict=True)]
        padded = Spans.between(np.cumsum([0, *map(len, takes)]))
        rows, classes, confidence = _fired(saved, np.concatenate(takes), padded)
        own = padded.at(rows)
        within = (rows - padded.starts[own] - length).clip(0, clips.sizes[own] - 1)
        found.append((clips.starts[own] + within, classes, confidence))
    rows, classes, confidence = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(rows, kind="stable")
    return rows[order], classes[order], confidence[order]


def _fired(saved: SavedModel, x: Floats, runs: Spans) -> tuple[Integers, Integers, Integers]:
    window = saved.model.window
    assert window
    stream = Stream.of(x, runs, window.length, window.hop)
    events = play(saved.model, stream)
    at = events.fired != WAIT
    return stream.windows.starts[at] + window.length - 1, events.fired[at], events.confidence[at]


def events_on(
    saved: SavedModel, table: Table | None, but_in: Collection[str] = ()
) -> EventScore | None:
    """The score on all of these logs, but for some files."""
    model, spec = saved.model, saved.model.dataset
    if not (table and model.window and model.has_events):
        return None
    if not (samples := labelled_samples(saved, table)):
        return None
    log = LabelledLog.of(table, samples, model.task, spec)
    (takes,) = Takes.of(
        log, [samples], model.window.length, model.task == "classify", spec.has_clips
    )
    return score_events(model, takes.everywhere(but_in))
