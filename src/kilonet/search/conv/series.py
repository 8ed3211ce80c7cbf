"""Prepare what convolutions read: each window's samples or log-mel frames, normalised."""

from dataclasses import dataclass, replace
from math import log

import numpy as np
from joblib import delayed

from kilonet.data.examples.windows import Windows
from kilonet.data.prepare.disturbances import Disturbance, DisturbedWindows
from kilonet.data.prepare.features import STRONGEST, Signals, sound_rate
from kilonet.data.prepare.tilt import vector_sensors
from kilonet.graph import Sensor
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.indices import evenly_spread
from kilonet.graph.ops.series import Series, roughness_of
from kilonet.graph.sensor import WIDE_MARGIN
from kilonet.graph.signal.mel import BANDS, SILENCE
from kilonet.learn.network import Batch
from kilonet.learn.views import LabelledWindows, Logarithm
from kilonet.progress import Progress
from kilonet.search.problem import Problem
from kilonet.search.signals.reader import SeriesReader, as_powers
from kilonet.search.validation import side_by_side

SMOOTHER = 2  # than training's smoothest window, which still gets a number
LEAST_REACH = 1e-30  # a channel that moves no more than this is constant
LEAST_DEVIATION = 0.01  # in reaches, so that a channel that rarely moves is not blown up
MEASURED_SAMPLES = 500_000
LEAST_MARGIN = 0.25  # spans past the disturbed samples, since training also makes them stronger


@dataclass(frozen=True, eq=False)
class PreparedSeries(SeriesReader):
    windows: LabelledWindows
    rate: float = 0  # of sound, as the bands were laid out for

    def windows_of(self, rows: Integers, given: DisturbedWindows) -> LabelledWindows:
        """The windows with these numbers. `given` holds other samples for them."""
        if self.logarithm:
            values = as_powers(_frames(self.series, given))
        else:
            values = self.normalised(given[:])
        return replace(
            self.windows.take(rows),
            values=values.reshape(-1, len(self.scales)),
            starts=np.arange(len(rows)) * self.windows.steps,
            slack=0 * rows,
        )

    def with_room_for(self, disturbance: Disturbance, windows: Windows) -> "PreparedSeries":
        """Its guard and its int8 range also hold samples that are so disturbed."""
        if self.logarithm or disturbance == Disturbance():
            return self
        rows = evenly_spread(len(windows), max(MEASURED_SAMPLES // windows.length, 1))
        some = windows.take(
            np.resize(rows, max(len(rows), MEASURED_SAMPLES // 10 // windows.length))
        )
        x = DisturbedWindows(some, self.sensors, disturbance, is_sound=False)[:]
        ends = zip(x.min(axis=(0, 1)).tolist(), x.max(axis=(0, 1)).tolist(), strict=True)
        sensors = tuple(_reaching(each, *own) for each, own in zip(self.sensors, ends, strict=True))
        series = replace(self.series, channels=tuple(each.quantity for each in sensors))
        strongest = np.maximum(series.accepting(x, 1).strongest, series.strongest)
        levels, gains = np.array([series.levels, series.gains])
        wider = np.maximum(np.abs(x - levels).max(axis=(0, 1)) * gains, 1)
        series = replace(
            series,
            strongest=tuple(strongest.astype(np.float32).tolist()),
            gains=tuple((gains / wider).astype(np.float32).tolist()),
        )
        series = _refusing_other_tones(series, windows, x) if series.roughness else series
        scales = (self.scales * wider).astype(np.float32)
        return replace(self, sensors=sensors, series=series, scales=scales)


def _reaching(sensor: Sensor, low: float, high: float) -> Sensor:
    """As it is, if it accepts those already or the user gave its limit.

    Its margin shrinks as its span grows, or it would accept far more than the network has seen.
    """
    if sensor.limit or sensor.accepts(np.array([low, high], np.float32)).all():
        return sensor
    low, high, (least, most) = min(sensor.low, low), max(sensor.high, high), sensor.accepted
    margin = np.clip(max(low - least, most - high) / (high - low), LEAST_MARGIN, WIDE_MARGIN)
    return replace(sensor, low=low, high=high, margin=round(float(margin), 3))


def prepare_series(problem: Problem, rows: Batch, progress: Progress) -> PreparedSeries:
    """`rows` has each window's targets and importance."""
    signals = problem.signals
    assert signals
    channels = tuple(sensor.quantity for sensor in signals.window.sensors)
    series = _refusing_stuck(Series(channels, signals.window.length, (), (), signals.mel), signals)
    if signals.mel:
        progress("Computing frames", None)
    return (_of_sound if signals.mel else _of_samples)(problem, signals, series, rows)


def _of_samples(problem: Problem, signals: Signals, series: Series, rows: Batch) -> PreparedSeries:
    windows, sensors = signals.train, signals.window.sensors
    slack = np.zeros(len(windows), np.int64)
    if problem.classify and (place := problem.examples.place) is not None:
        slack[:-1] = _slack(windows.starts, place, windows.length)

    levels = windows.samples.mean(axis=0, dtype=np.float64)
    levels = np.where([each.whole for each in sensors], levels.round(), levels).astype(np.float32)
    centred = windows.samples - levels
    reaches = np.maximum(np.abs(centred).max(axis=0), np.float32(LEAST_REACH))
    deviations = (centred / reaches).std(axis=0, dtype=np.float64)
    deviations = np.maximum(deviations, LEAST_DEVIATION) * reaches
    vectors = vector_sensors(sensors)
    for axes in vectors:
        deviations[axes] = np.sqrt(np.mean(deviations[axes] ** 2))
        reaches[axes] = np.maximum(reaches[axes], LEAST_DEVIATION * deviations[axes])
    centred /= deviations.astype(np.float32)
    gains = np.where(reaches > LEAST_REACH, 1 / reaches, 0)

    series = series.accepting(windows, STRONGEST[problem.schema.task])
    series = replace(series, levels=tuple(levels.tolist()), gains=tuple(gains.tolist()))
    return PreparedSeries(
        sensors,
        series if problem.classify else _refusing_other_tones(series, windows),
        (reaches / deviations * (gains > 0)).astype(np.float32),
        vectors,
        None,
        LabelledWindows(
            centred, windows.length, windows.starts, slack, rows.targets, rows.importance
        ),
    )


def _of_sound(problem: Problem, signals: Signals, series: Series, rows: Batch) -> PreparedSeries:
    """All channels and bands share one level and one deviation."""
    (steps, inputs), logs = series.shape, _frames(series, signals.train)
    loudest = logs.max(axis=(0, 2)) + np.float32(2 * log(STRONGEST[problem.schema.task]))
    level = float(np.float32(logs.mean(dtype=np.float64)))
    reach = max(float(logs.max()) - level, level - float(logs.min()), 1)
    deviation = max(float((logs - level).std(dtype=np.float64)), LEAST_DEVIATION * reach)
    count, starts = len(series.channels), np.arange(len(signals.train)) * steps
    gains = (float(np.float32(1 / reach)),) * count
    logarithm = Logarithm(level - log(SILENCE), 1 / deviation)
    powers = as_powers(logs).reshape(-1, inputs)
    return PreparedSeries(
        signals.window.sensors,
        replace(series, levels=(level,) * count, gains=gains, loudest=tuple(loudest.tolist())),
        np.full(BANDS * count, reach / deviation, np.float32),
        [],
        logarithm,
        LabelledWindows(
            powers, steps, starts, 0 * starts, rows.targets, rows.importance, logarithm
        ),
        sound_rate(signals.window.rate),
    )


def _frames(series: Series, windows: Windows | DisturbedWindows) -> Floats:
    """(frames of all windows, channels, bands)"""
    blocks = (delayed(series.unscaled)(block) for block in series.blocks(windows))
    frames = np.concatenate(list(side_by_side(blocks)))
    return frames.reshape(-1, *frames.shape[2:])


def _slack(starts: Integers, place: Integers, steps: int) -> Integers:
    """A window may start anywhere up to the next, if that overlaps it in one run of the log."""
    gaps = np.diff(starts)
    return gaps * ((np.diff(place) == gaps) & (gaps < steps))


def _refusing_other_tones(series: Series, *learnt: Windows | Floats) -> Series:
    """For numbers: each channel's roughness must be about that of some learnt window."""
    blocks = (block.transpose(2, 1, 0) for each in learnt for block in series.blocks(each))
    seen = np.concatenate([roughness_of((each * series.gains)[..., None]) for each in blocks])
    ends = seen.min(axis=0) / SMOOTHER, seen.max(axis=0) * STRONGEST["regress"] ** 2
    return replace(series, roughness=tuple(map(tuple, np.transpose(ends).tolist())))


def _refusing_stuck(series: Series, signals: Signals) -> Series:
    """Frames are judged on all channels at once, and by a few samples that a click may miss."""
    if not (series.mel and signals.stuck):
        return replace(series, stuck=signals.stuck)
    strict = replace(series, stuck=(tuple(range(len(series.channels))),))
    has_seen = any(strict.is_stuck(block).any() for block in series.blocks(signals.train))
    return series if has_seen else strict
