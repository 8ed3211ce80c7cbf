"""From tables to the runs that a detector learns from, and the streams that test it."""

from dataclasses import dataclass
from functools import partial
from math import ceil

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.event_log import EventLog
from kilonet.data.examples.event_streams import stream_test
from kilonet.data.examples.ranges import guarding_of, measure_sensors
from kilonet.data.examples.schema import Schema
from kilonet.data.examples.streams import Spans
from kilonet.data.prepare.event_checks import FEWEST_EVENTS, check_events, event_warnings
from kilonet.data.prepare.features import SOUND_HERTZ
from kilonet.data.prepare.groups import crossed_classes
from kilonet.data.prepare.long_background import MOST_SAMPLES, chosen_excerpts
from kilonet.data.prepare.parts import split_with
from kilonet.data.prepare.record import PreparationRecord
from kilonet.data.prepare.screening import screened
from kilonet.data.split.events import held_out, units_of
from kilonet.data.table import Table
from kilonet.errors import InputError
from kilonet.graph import Model, Sensor
from kilonet.graph.arrays import Integers
from kilonet.graph.indices import evenly_spread
from kilonet.options import Limits
from kilonet.results.event_runs import LabelledRun
from kilonet.results.event_scores import StreamTest

GRAINS = 8  # in an event, or from one point to the next
POINT_GRAIN, SOUND_GRAIN = 16, 0.05  # at most, around a point: samples, and seconds of sound
CONTEXT_SECONDS = 1.0  # of a long sound stay on each side of an event
LEARNT_SAMPLES = 2_000_000
_BY_TIME = (
    "The score is unproven, and probably optimistic: the recordings are so few that the test "
    "events come from the same as the training events. The network may have learnt the day or the "
    "mounting. Record three times or more, or give another day's logs as --test."
)


@dataclass(frozen=True, eq=False)
class EventData:
    sensors: tuple[Sensor, ...]
    runs: list[LabelledRun]  # of training
    is_sound: bool
    log: EventLog
    spans: Spans  # of that log, in which those runs lie
    test_log: EventLog
    test_spans: Spans
    test_names: list[str]  # of that log's files

    def test(self, model: Model) -> StreamTest | None:
        """The model's own length of an event sets the pauses between takes."""
        return stream_test(self.test_log, self.test_spans, model, self.test_names)

    def learnt(self, model: Model) -> StreamTest:
        """Some of what it was trained on, played like a test."""
        count = ceil(len(self.spans) * LEARNT_SAMPLES / self.spans.sizes.sum())
        some = self.spans[evenly_spread(len(self.spans), count)]
        found = stream_test(self.log, some, model, self.log.files)
        assert found
        return found


def event_log(table: Table, schema: Schema, preparation: PreparationRecord) -> EventLog:
    log = EventLog.of(table, preparation.dataset(schema))
    preparation.skipped += table.skipped
    preparation.dropped += log.dropped(table, schema.inputs)
    if len(log.bad_rows) == table.rows:
        first = (preparation.dropped or preparation.skipped)[-1]
        raise InputError(f"No row of {first.file} is usable. In line {first.line}, {first.reason}.")
    return log


def split_events(
    log: EventLog, test_log: EventLog | None, schema: Schema, preparation: PreparationRecord
) -> tuple[Examples, Limits, EventData]:
    """The training samples, the limits that keep glitches out, and all that the search needs."""
    rate, nothing = preparation.rate, len(schema.classes)
    sound_rate = rate if rate and rate >= SOUND_HERTZ else None
    check_events(log, schema.classes, sound_rate)
    preparation.warnings += [
        *event_warnings(log),
        *filter(None, [crossed_classes(schema, preparation)]),
    ]
    preparation.has_clips = bool(log.is_take.mean() > 0.5)
    preparation.background, preparation.grain = (nothing,), _grain(log, sound_rate)
    spans = _thinned(log, sound_rate)
    if share := 1 - spans.sizes.sum() / len(log.x):
        preparation.notes.append(
            f"Excerpts stand for the long pauses of the sound, so {share:.0%} of it is not "
            "trained on. Half are spread evenly, and half are its most unusual sounds."
        )
    everything = log.examples(spans, nothing, preparation.grain)
    given = None
    if test_log:
        given = test_log.examples(_thinned(test_log, sound_rate), nothing, preparation.grain)
    train, test = split_with(
        partial(_hold_out, log, preparation), everything, given, schema, preparation
    )
    del everything, given
    if test_log and preparation.test_files:
        test_spans = test_log.runs
    else:
        test_log, test_spans = log, _bridged(log, log.spans_of(test), train)
    preparation.fingerprints = [log.fingerprints[at] for at in np.unique(train.recording)]
    train, _, limits = screened(train, test.take(np.arange(0)), schema, preparation)
    runs = list(log.training_runs(train))
    if (count := sum(len(run.classes) for run in runs)) < FEWEST_EVENTS:
        raise InputError(
            f"Only {count} of the {len(log.classes):,} labelled events are left to train on. The "
            "others hold a bad reading or a gap, are copies, or are in the test. Label more events."
        )
    held = 0 if preparation.test_files else int(test_spans.hold(log.middles).sum())
    if (lost := len(log.classes) - held - count) > 0:
        preparation.notes.append(
            f"{lost:,} of the {len(log.classes):,} labelled events hold a bad reading or a gap, or "
            "are copies, and are not trained on."
        )
    guarding = guarding_of(schema.task, is_windowed=True)
    sensors = measure_sensors(train.x, schema.inputs, schema.input_units, limits, guarding=guarding)
    tested = (test_log, test_spans, preparation.test_paths)
    return (
        train,
        limits,
        EventData(sensors, runs, bool(sound_rate), log, log.spans_of(train), *tested),
    )


def _hold_out(
    log: EventLog, preparation: PreparationRecord, samples: Examples, given: Examples | None
) -> tuple[Examples, Examples]:
    units = units_of(samples, log)
    if given is not None:
        return units.samples, given
    held = held_out(units, log)
    preparation.unproven = _BY_TIME if units.kind == "time" and held.any() else None
    preparation.split_by = "by time" if units.kind == "time" else f"in whole {units.kind}"
    return units.samples.take(~held), units.samples.take(held)


def _grain(log: EventLog, sound_rate: float | None) -> int:
    if (usual := float(np.median(log.events.sizes))) == 1:
        most = SOUND_GRAIN * sound_rate if sound_rate else POINT_GRAIN
        usual = min(float(np.median(np.diff(log.events.starts))), GRAINS * most)
    return max(int(usual // GRAINS), 2)


def _thinned(log: EventLog, sound_rate: float | None) -> Spans:
    """All of a log, unless it is a long sound in which little happens."""
    whole = Spans.between(np.array([0, len(log.x)]))
    if not sound_rate:
        return whole
    context, own = round(CONTEXT_SECONDS * sound_rate), log.homes
    near = Spans.covering(
        np.maximum(log.events.starts - context, own.starts),
        np.minimum(log.events.ends + context, own.ends),
    )
    most = max(MOST_SAMPLES, int(log.events.sizes.sum()))
    if len(log.x) - near.sizes.sum() <= 2 * most:
        return whole
    pauses = log.runs.split(near.edges)[0]
    kept = chosen_excerpts(list(log.x.T), pauses[~near.hold(pauses.starts)], context, most)
    return Spans.covering(
        *(np.sort(np.append(*pair)) for pair in zip(near.bounds, kept.bounds, strict=True))
    )


def _bridged(log: EventLog, spans: Spans, train: Examples) -> Spans:
    """Firmware would also meet the bad readings and the long pauses between these spans."""
    assert train.place is not None
    gaps = Spans(spans.ends[:-1], spans.starts[1:])

    def count(rows: Integers) -> Integers:
        return np.asarray(rows.searchsorted(gaps.ends) - rows.searchsorted(gaps.starts))

    is_empty = (count(log.middles) == 0) | (count(log.bad_rows) == gaps.sizes)
    goes_on = is_empty & (count(train.place) == 0) & (np.diff(log.runs.at(spans.starts)) == 0)
    return spans.merged(goes_on)
