"""Other shapes of a pulse. In some people or machines, what lies between two beats is strong."""

from dataclasses import replace

import numpy as np

from kilonet.results.event_runs import LabelledRun
from kilonet.search.signals.distortion import log_uniform

BEATS, BETWEEN = (0.35, 1.4), (0.6, 4)  # the gain of the beats, and beside it that of the rest
EDGES = (0.2, 0.5)  # lengths from a beat's middle, over which one gain turns into the other
SAME_SHAPE = 16  # lengths


def reshaped(run: LabelledRun, length: int, rng: np.random.Generator) -> LabelledRun:
    """The gains apply to the distance from the baseline, which stays."""
    rows, block = np.arange(len(run.x)), min(2 * length, len(run.x))
    medians = np.median(run.x[: len(rows) // block * block].reshape(-1, block, run.x.shape[1]), 1)
    places = block * (np.arange(len(medians)) + 0.5)
    baseline = np.column_stack([np.interp(rows, places, each) for each in medians.T])
    middles = np.sort(run.middles)
    nearest = middles[np.searchsorted((middles[:-1] + middles[1:]) / 2, rows)]
    away = np.sin(np.interp(np.abs(rows - nearest) / length, EDGES, (0, np.pi / 2))) ** 2
    knots = np.arange(0, len(rows) + SAME_SHAPE * length, SAME_SHAPE * length)
    beats, between = (
        np.interp(rows, knots, log_uniform(rng, low, high, len(knots)))
        for low, high in (BEATS, BETWEEN)
    )
    gains = (beats * between**away)[:, None]
    return replace(run, x=(baseline + gains * (run.x - baseline)).astype(np.float32))
