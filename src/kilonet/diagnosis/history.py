"""Whether a model of single rows would clearly gain from knowing the earlier ones."""

import numpy as np
import polars as pl

from kilonet.data.examples import Examples
from kilonet.graph import Model

TIME_CONSTANTS = (8, 64, 512)
FEWEST_ROWS, MOST_ROWS, MOST_INPUTS = 500, 200_000, 64
FOLDS = 4
CLEAR_SHARE = 0.25  # of the squared error
RIDGE = 1e-3


def history_advice(model: Model, train: Examples) -> str | None:
    """A straight line from moving averages to the model's errors, judged on other rows."""
    x, y = train.x[:MOST_ROWS].astype(np.float64), train.y[:MOST_ROWS]
    if len(x) < FEWEST_ROWS or x.shape[1] > MOST_INPUTS:
        return None
    if model.classes:
        errors = np.eye(len(model.classes))[y] - model.probabilities(x)
    else:
        errors = (y - model.forward(x)) / np.maximum(y.std(axis=0), 1e-30)
    errors, lags = np.nan_to_num(errors), []
    for rows in np.split(x, np.flatnonzero(np.diff(train.recording[:MOST_ROWS])) + 1):
        rows = rows - rows[0]
        from_zero = pl.DataFrame(np.vstack([0 * rows[:1], rows]), orient="row")
        averages = (pl.all().ewm_mean(alpha=1 / n, adjust=False) for n in TIME_CONSTANTS)
        lags.append(np.hstack([from_zero.select(each).to_numpy()[1:] - rows for each in averages]))
    past = np.concatenate(lags)
    past /= np.maximum(past.std(axis=0), 1e-30)
    folds, gains = np.arange(len(x)) * FOLDS // len(x), []
    for held in (folds == fold for fold in range(FOLDS)):
        known = past[~held]
        line = np.linalg.solve(
            known.T @ known + RIDGE * len(known) * np.eye(past.shape[1]), known.T @ errors[~held]
        )
        before, after = (
            np.square(each).sum() for each in (errors[held], errors[held] - past[held] @ line)
        )
        gains.append(1 - after / max(before, 1e-30))
    if min(gains) <= 0 or (gain := np.median(gains)) < CLEAR_SHARE:
        return None
    return (
        f"Earlier rows explain {gain:.0%} of this model's squared error. If the device reads its "
        "sensors at the log's pace, --history lets the model use them."
    )
