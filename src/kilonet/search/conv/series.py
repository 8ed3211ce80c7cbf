"""Prepare what convolutions read: each window's samples or log-mel frames, normalised."""

from dataclasses import dataclass, replace
from math import log

import numpy as np
from joblib import delayed

from kilonet.data.prepare.features import STRONGEST, Signals
from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.graph.ops.series import Series, roughness_of
from kilonet.learn.network import Batch
from kilonet.learn.views import LabelledWindows
from kilonet.progress import Progress
from kilonet.search.problem import Problem
from kilonet.search.validation import side_by_side

SMOOTHER = 2  # than training's smoothest window, which still gets a number
LEAST_REACH = 1e-30  # a channel that moves no more than this is constant
LEAST_DEVIATION = 0.01  # in reaches, so that a channel that rarely moves is not blown up


@dataclass(frozen=True)
class PreparedSeries:
    reader: Series  # the op that reads a window. Its outputs reach to ±1.
    scales: Floats  # (inputs,): its outputs, times these, have a deviation of 1
    windows: LabelledWindows  # so scaled


def prepare_series(problem: Problem, rows: Batch, progress: Progress) -> PreparedSeries:
    """`rows` has each window's targets and importance."""
    signals, task = problem.signals, problem.schema.task
    assert signals
    windows, mel, strongest = signals.train, signals.mel, STRONGEST[task]
    channels = tuple(sensor.quantity for sensor in signals.window.sensors)
    reader = _refusing_stuck(Series(channels, signals.window.length, (), (), mel), signals)
    steps, inputs = reader.shape
    starts, slack = windows.starts, np.zeros(len(windows), np.int64)
    if mel:
        progress("Computing frames", None)
        values, starts = _frames(reader, signals), np.arange(len(starts)) * steps
        loudest = values.max(axis=(0, 2)) + np.float32(2 * log(strongest))
        reader = replace(reader, loudest=tuple(loudest.tolist()))
    else:
        reader, values = reader.accepting(windows, strongest), windows.samples[..., None]
        if task == "classify" and (place := problem.examples.place) is not None:
            slack[:-1] = _slack(starts, place, steps)

    levels = values.mean(axis=(0, 2), dtype=np.float64)
    levels = np.where([each.whole and not mel for each in channels], levels.round(), levels)
    centred = values - levels.astype(np.float32)[:, None]
    reaches = np.maximum(np.abs(centred).max(axis=(0, 2)), np.float32(LEAST_REACH))
    deviations = (centred / reaches[:, None]).std(axis=(0, 2), dtype=np.float64)
    deviations = np.maximum(deviations, LEAST_DEVIATION).astype(np.float32)
    centred /= (reaches * deviations)[:, None]
    gains = np.where(reaches > LEAST_REACH, 1 / reaches, 0)

    if not (mel or task == "classify"):
        reader = replace(reader, roughness=_roughness(reader, signals, gains, strongest))
    return PreparedSeries(
        replace(
            reader, levels=tuple(levels.astype(np.float32).tolist()), gains=tuple(gains.tolist())
        ),
        np.repeat(1 / deviations, inputs // len(channels)),
        LabelledWindows(
            centred.reshape(-1, inputs), steps, starts, slack, rows.targets, rows.importance
        ),
    )


def _frames(reader: Series, signals: Signals) -> Floats:
    """(frames of all windows, channels, bands)"""
    blocks = (delayed(reader.unscaled)(block) for block in reader.blocks(signals.train))
    frames = np.concatenate(list(side_by_side(blocks)))
    return frames.reshape(-1, *frames.shape[2:])


def _slack(starts: Integers, place: Integers, steps: int) -> Integers:
    """A window may start anywhere up to the next, if that overlaps it in one run of the log."""
    gaps = np.diff(starts)
    return gaps * ((np.diff(place) == gaps) & (gaps < steps))


def _roughness(
    reader: Series, signals: Signals, gains: Doubles, strongest: float
) -> tuple[tuple[float, float], ...]:
    """For each channel, the least and the most that still gets a number."""
    blocks = (block.transpose(2, 1, 0)[..., None] for block in reader.blocks(signals.train))
    seen = np.concatenate([roughness_of(each * gains[:, None]) for each in blocks])
    ends = zip(seen.min(axis=0) / SMOOTHER, seen.max(axis=0) * strongest**2, strict=True)
    return tuple((float(low), float(high)) for low, high in ends)


def _refusing_stuck(reader: Series, signals: Signals) -> Series:
    """Frames are judged on all channels at once, and by a few samples that a click may miss."""
    if not (reader.mel and signals.stuck):
        return replace(reader, stuck=signals.stuck)
    strict = replace(reader, stuck=(tuple(range(len(reader.channels))),))
    has_seen = any(strict.is_stuck(block).any() for block in reader.blocks(signals.train))
    return reader if has_seen else strict
