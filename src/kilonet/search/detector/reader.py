"""How a detector normalises its samples, or cuts them into frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log

import numpy as np

from kilonet.data.prepare.tilt import vector_sensors
from kilonet.errors import InputError
from kilonet.graph import Sensor
from kilonet.graph.ops.series import Series
from kilonet.graph.signal.mel import BANDS, SILENCE, Mel
from kilonet.learn.views import Logarithm
from kilonet.results.event_runs import LabelledRun
from kilonet.search.detector.problem import DetectionProblem
from kilonet.search.detector.timing import Timing
from kilonet.search.signals.reader import SeriesReader, band_powers

RARELY_PASSED = 99.95  # the percentile of the samples that int8 must reach
MOST_SAMPLES = 500_000  # from which levels and deviations are taken
LEAST_DEVIATION = 0.02  # in reaches, so that a channel that rarely moves is not blown up
LOG_DEVIATION = 4.0  # of the logarithm of a band's power, roughly
ANY_LOUDNESS = 100.0  # a detector refuses no sound that its sensor can give


@dataclass(frozen=True, eq=False)
class Reader(SeriesReader):
    timing: Timing

    @property
    def samples_per_row(self) -> int:
        return self.series.mel.step if self.series.mel else 1

    @property
    def stride(self) -> int:
        """The rows in a step."""
        return self.timing.hop // self.samples_per_row

    @property
    def length(self) -> int:
        """The rows in the usual event."""
        return max(round(self.timing.length / self.samples_per_row), 2)

    @property
    def is_pulse(self) -> bool:
        """Such as an ECG: a rhythm of points, from no sensor of motion or sound."""
        return self.timing.is_rhythmic and not (self.vectors or self.logarithm)


def read(
    problem: DetectionProblem, runs: Sequence[LabelledRun], timing: Timing
) -> tuple[Reader, list[LabelledRun]]:
    """The reader that suits these runs, and the same runs counted in its rows."""
    return (_of_sound if problem.is_sound else _of_samples)(problem, runs, timing)


def _of_samples(
    problem: DetectionProblem, runs: Sequence[LabelledRun], timing: Timing
) -> tuple[Reader, list[LabelledRun]]:
    """Levels and deviations are those of the events, however much background there is."""
    half, sensors = timing.length // 2, list(problem.sensors)
    events = [
        run.x[max(min(start, middle - half), 0) : max(end, middle + half)]
        for run in runs
        for start, middle, end in zip(run.starts, run.middles, run.ends, strict=True)
    ]
    x = np.concatenate(events[:: 1 + sum(map(len, events)) // MOST_SAMPLES], dtype=np.float64)
    levels = np.where([each.whole for each in sensors], x.mean(axis=0).round(), x.mean(axis=0))
    reaches, deviations = np.percentile(np.abs(x - levels), RARELY_PASSED, axis=0), x.std(axis=0)
    spans = np.array([each.high - each.low for each in sensors])
    reaches = np.where(reaches > 0, reaches, spans)
    vectors = vector_sensors(sensors)
    for axes in vectors:  # They share their scale, and have room for another pose.
        field, largest = np.linalg.norm(levels[axes]), np.linalg.norm(x[:, axes], axis=1).max()
        reaches[axes] = max(reaches[axes].max(), min(field, reaches[axes].max() * 4))
        deviations[axes] = np.sqrt(np.mean(deviations[axes] ** 2))
        for at in axes:
            sensors[at] = _reaching(sensors[at], float(np.float32(largest)))
    gains = np.divide(1, reaches, out=np.zeros(len(reaches)), where=reaches > 1e-30)
    series = Series(
        tuple(each.quantity for each in sensors),
        timing.hop,
        tuple(levels.astype(np.float32).tolist()),
        tuple(gains.astype(np.float32).tolist()),
    )
    scales = ((gains > 0) / np.maximum(deviations * gains, LEAST_DEVIATION)).astype(np.float32)
    reader = Reader(tuple(sensors), series, scales, vectors, None, timing)
    return reader, [replace(run, x=reader.normalised(run.x)) for run in runs]


def _reaching(sensor: Sensor, size: float) -> Sensor:
    """Turned another way, any axis may read the whole length of the vector."""
    if sensor.limit:
        return sensor
    return replace(sensor, low=min(sensor.low, -size), high=max(sensor.high, size))


def _of_sound(
    problem: DetectionProblem, runs: Sequence[LabelledRun], timing: Timing
) -> tuple[Reader, list[LabelledRun]]:
    assert problem.rate
    mel, sensors = Mel.of(problem.rate, timing.hop, timing.length), problem.sensors
    if timing.hop % mel.step:
        raise InputError(
            f"A --hop of {timing.hop} holds no whole number of frames. Give a multiple of "
            f"{mel.step}, or leave it out."
        )
    rows = _as_frames(runs, mel, sensors)
    level = max(log(1 + max(run.x.max(initial=0) for run in rows)) / 2, 1)
    levels, gains, loudest = (
        (float(np.float32(each)),) * len(sensors)
        for each in (level + log(SILENCE), 1 / level, ANY_LOUDNESS)
    )
    quantities = tuple(each.quantity for each in sensors)
    series = Series(quantities, timing.hop, levels, gains, mel, loudest)
    scales = np.full(BANDS * len(sensors), level / LOG_DEVIATION, np.float32)
    return Reader(sensors, series, scales, [], Logarithm(level, 1 / LOG_DEVIATION), timing), rows


def _as_frames(
    runs: Sequence[LabelledRun], mel: Mel, sensors: Sequence[Sensor]
) -> list[LabelledRun]:
    """Each run has silence before and after it. Frame i ends at sample (i + 1) * step."""
    offsets = np.array([each.offset for each in sensors], np.float32)
    counts = [-(-(len(run.x) + mel.frame - mel.step) // mel.step) for run in runs]
    firsts = np.cumsum([0, *counts])
    samples = np.tile(offsets, (firsts[-1] * mel.step + mel.frame - mel.step, 1))
    for run, first in zip(runs, firsts, strict=False):
        samples[first * mel.step + mel.frame - mel.step :][: len(run.x)] = run.x
    frames, found = band_powers(samples, mel, sensors), []
    for run, first, count in zip(runs, firsts, counts, strict=False):
        starts = run.starts // mel.step
        ends = np.maximum(-(-run.ends // mel.step), starts + np.minimum(run.ends - run.starts, 2))
        found.append(replace(run, x=frames[first : first + count], starts=starts, ends=ends))
    return found
