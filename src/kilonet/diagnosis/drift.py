"""Which inputs of a new log lie elsewhere than they did in training."""

import numpy as np

from kilonet.data.examples import Examples
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.results.evaluation import Drift
from kilonet.results.record import Profile

LEAST_SHIFT, SURE = 0.5, 3  # deviations of a class; and standard errors of the new mean
MOST_SPREAD, LEAST_SPREAD = 2, 0.25  # times that deviation
MOST_OUTSIDE, MARGIN = 0.05, 0.02  # of the rows; and of the span, past its ends
FEWEST_ROWS = 20  # to judge a spread by


def profile_of(x: Floats, classes: Integers, count: int) -> Profile:
    """A class without rows gets the mean of all."""
    own = (x[classes == each if each in classes else ...].astype(float) for each in range(count))
    means, deviations = zip(*((each.mean(axis=0), each.std(axis=0)) for each in own), strict=True)
    return Profile(_rounded(np.array(means)), _rounded(np.array(deviations)))


def _rounded(values: Doubles) -> list[list[float]]:
    return [[float(f"{each:.7g}") for each in row] for row in values]


def drifts(model: Model, profile: Profile | None, samples: Examples) -> list[Drift]:
    """Classes are compared with their like, since a log may hold another mix of them."""
    classes = len(profile.means) if profile else 1
    y = samples.classes if classes > 1 else np.zeros(len(samples), np.int64)
    samples, y, found = samples.take(y < classes), y[y < classes], []
    for at, sensor in enumerate(model.sensors if samples else ()):
        if sensor.guessed or not sensor.guarded:
            continue
        x, margin = samples.x[:, at].astype(np.float64), MARGIN * sensor.span
        outside = float(np.mean((x < sensor.low - margin) | (x > sensor.high + margin)))
        if not profile:
            found.append(Drift(sensor.name, outside, None, None, None, outside > MOST_OUTSIDE))
            continue
        offsets = x - np.array(profile.means)[y, at]
        usual = float(np.sqrt(np.mean(np.array(profile.deviations)[y, at] ** 2)))
        shift, deviation = float(offsets.mean()), max(usual, 0.01 * sensor.span)
        error = offsets.std() / np.sqrt(len(x))
        spread = max(float(offsets.std()), 0.01 * sensor.span) / deviation
        has_moved = abs(shift) > max(LEAST_SHIFT * deviation, SURE * error)
        has_changed = len(x) >= FEWEST_ROWS and not LEAST_SPREAD < spread < MOST_SPREAD
        drifted = bool(has_moved or has_changed or outside > MOST_OUTSIDE)
        found.append(Drift(sensor.name, outside, shift, shift / deviation, spread, drifted))
    return sorted(found, key=lambda each: (not each.drifted, -abs(each.deviations or 0)))
