"""From rows that are already split to their moving averages, and to the answers that lie ahead."""

from dataclasses import dataclass, replace

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.ranges import guarding_of, measure_sensors
from kilonet.data.examples.schema import Schema
from kilonet.data.examples.timeline import Timeline
from kilonet.errors import InputError
from kilonet.graph.arrays import Floats
from kilonet.graph.extractor import FeatureExtractor
from kilonet.graph.inputs import HistoryInput, Recording
from kilonet.graph.ops.averages import Averages
from kilonet.options import Limits

TIME_CONSTANTS = (2, 8, 32, 128, 512, 2048)  # in rows. The search keeps the averages that help.
SETTLED = 8  # times a time constant: the stretches must be so long, or it would mostly be a clock
# Logs tend to begin alike, as with a full battery, and a device may start anywhere. So this share
# of the training rows get the averages that they would have had after a recent start.
COLD_SHARE = 0.1
ROOM = 1.01  # on the guard of an average, for rounding


@dataclass(frozen=True)
class Histories:
    extractor: FeatureExtractor
    train: Recording
    test: Recording
    limits: Limits  # of the features


def time_constants(timeline: Timeline) -> list[int]:
    return [rows for rows in TIME_CONSTANTS if SETTLED * rows <= timeline.usual_length]


def with_history(
    train: Examples,
    test: Examples,
    timelines: tuple[Timeline, Timeline],
    schema: Schema,
    limits: Limits,
) -> tuple[Examples, Histories]:
    """`timelines` are those of the two parts. The first must not hold any test row."""
    if not (constants := time_constants(timelines[0])):
        raise InputError(
            f"--history needs unbroken stretches of {SETTLED * TIME_CONSTANTS[0]} rows or more, "
            f"and most have {timelines[0].usual_length} or fewer. A new file or group, a blank "
            "line and a gap in the clock each end one. --ignore a clock that jumps where no row "
            "is missing."
        )
    assert train.place is not None and test.place is not None
    guarding = guarding_of(schema.task, is_windowed=False)
    sensors = measure_sensors(train.x, schema.inputs, schema.input_units, limits, guarding=guarding)
    op, rng = Averages.of(sensors, constants), np.random.default_rng(0)
    recording = timelines[0].recording(train.place)
    starts = rng.random(len(timelines[0].readings)) < 1 / constants[-1]
    is_cold = rng.random(len(train)) < COLD_SHARE
    x: Floats = recording.through(op)
    x[is_cold] = timelines[0].restarted(starts).recording(train.place[is_cold]).through(op)
    # An average of good readings is never out of range, so it needs no guard of its own.
    feature_limits = {
        each.name(sensors): tuple(
            (ROOM * (np.array(op.ends[each.input]) - op.offsets[each.input])).tolist()
        )
        if each.rows > 1
        else op.ends[each.input]
        for each in op.features
    }
    extractor = FeatureExtractor.of(HistoryInput(sensors), op)
    histories = Histories(extractor, recording, timelines[1].recording(test.place), feature_limits)
    return replace(train, x=x, original=None).take(np.isfinite(x).all(axis=1)), histories


def looking_ahead(timeline: Timeline, examples: Examples, rows: int) -> Examples:
    later = timeline.ahead(examples, rows)
    if examples and not later:
        raise InputError(
            f"No row has another {rows:,} rows after it, within one unbroken stretch and one part "
            "of the split. Use a smaller --ahead, or give longer logs, some of them as --test."
        )
    return later
