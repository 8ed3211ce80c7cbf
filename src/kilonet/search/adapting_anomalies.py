"""Prepare an anomaly model to learn at another site: its features, and what to expect of them.

Nothing here says where a site's readings will lie. Training tells only how much a feature varies
within one operating point, and the least variation that it is safe to assume.
"""

from dataclasses import dataclass, replace
from math import ceil, radians, sqrt
from statistics import NormalDist

import numpy as np

from kilonet.data.prepare.tilt import tilt_per_radian
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.adaptation.anomalies import AnomalyAdaptation, unclamped_features
from kilonet.graph.adaptation.operating_points import (
    LARGEST,
    MOST_SEEN,
    POINT,
    SETTLED,
    Mixture,
    gains_of,
    slope_count,
)
from kilonet.graph.arrays import Doubles
from kilonet.graph.indices import evenly_spread
from kilonet.graph.inputs import Readings
from kilonet.graph.signal.features import family
from kilonet.options import FALSE_ALARMS
from kilonet.passes.quantize import FREE_SCALES, Scales
from kilonet.passes.quantize.scales import input_scale
from kilonet.passes.quantize.windows import FEWEST_STEPS as FEWEST_SAMPLE_STEPS

POINTS_BYTES = 1000  # so that the whole state fits 1 KB
FEWEST_POINTS, USUAL_POINTS, MOST_POINTS = 3, 5, 8
AIM = 0.75  # of the asked false alarms, since a knock's are not counted
STEPS_PER_DEVIATION, FEWEST_STEPS = 2048, 64
HEADROOM = 64  # times training's largest reading: what a row's steps can hold, if they are enough
MOST_ROWS, MOST_WINDOWS = 4000, 512  # of training's, that are looked at

# The kinds of feature, in the order of choice. A machine that shakes more only shifts these.
SCALE_FREE = ["log-variance", "bands", "kurtosis", "autocorrelation", "correlation", "lead"]
SCALE_FREE += ["crest-factor", "skewness", "zero-crossings", "peak-frequency"]
USUAL_KINDS = ("log-variance", "mean", "bands")  # more than these found no more faults
FEWEST_FEATURES = 12  # with fewer, the next kinds are taken too
MOST_FEATURES = (POINTS_BYTES // FEWEST_POINTS - 2) // 6
INDEPENDENT = 2 / 3  # a window's features vary together, like this share of independent ones
USUAL_TILT = radians(1)
NOISE_WINDOWS = 64
SAMPLE_STEPS = 64  # in a quiet window's deviation, at most. int16 then holds 512 deviations.
SPANS_PER_DEVIATION = 8  # without data

ROWS_ENOUGH = 200
ROWS_FLOOR = 1 / 16  # of a sensor's deviation: how tight its relation to the others may be
ROWS_MARGIN = 1.2  # on a Gaussian's threshold, for what a few rows cannot tell


@dataclass(frozen=True, eq=False)
class _Prior:
    chosen: list[int]
    usual: Doubles  # deviations within one operating point
    least: Doubles
    scales: Doubles


def prepare_anomalies(
    model: Model,
    x: Readings | None = None,
    earlier: AnomalyAdaptation | None = None,
    false_alarms: float | None = None,
) -> AnomalyAdaptation:
    """`x` holds healthy rows or windows in their order. Without them, the model's ranges serve."""
    if model.has_history:
        raise InputError("An anomaly model with --history cannot learn on the device.")
    float_scales = () if model.output_spec.scales else (2.0**POINT,)
    if earlier:
        return replace(earlier, float_scales=float_scales)
    share = AIM * (false_alarms or FALSE_ALARMS)
    prior, mixture = (_for_windows if model.window else _for_rows)(model, x, share)
    scales = tuple(prior.scales.astype(np.float32).tolist())
    return AnomalyAdaptation(tuple(prior.chosen), scales, mixture, float_scales=float_scales)


def with_room_to_shake(model: Model, windows: Readings, kept: Scales) -> Scales:
    """16-bit samples that can also hold a machine that shakes far more, or far less.

    An earlier model's scales stay, since firmware may rely on them.
    """
    some = np.asarray(windows[evenly_spread(len(windows), MOST_WINDOWS)], np.float64)
    scales = {}
    for sensor, quiet in zip(model.sensors, np.quantile(some.std(axis=1), 0.1, 0), strict=True):
        reach = abs(sensor.middle) + 2**15 / SAMPLE_STEPS * quiet
        fewest = np.ceil(np.log2(FEWEST_SAMPLE_STEPS / sensor.span))
        scales[sensor.name] = 2 ** float(max(np.floor(np.log2(2**15 / (reach or 1))), fewest))
    return replace(kept, inputs=scales | dict(kept.inputs))


def _mixture(prior: _Prior, predictors: int, threshold: float, share: float) -> Mixture:
    """With the counts that suit rows."""
    features = len(prior.chosen)
    points = POINTS_BYTES // _point_bytes(features, predictors)
    return Mixture(
        points=int(np.clip(points, FEWEST_POINTS, MOST_POINTS)),
        predictors=predictors,
        matched=features,
        first_gains=tuple(gains_of(np.maximum(prior.usual, prior.least) * prior.scales).tolist()),
        largest_gains=tuple(gains_of(prior.least * prior.scales).tolist()),
        first_threshold=round(max(threshold, 1) * 2 ** (2 * POINT)),
        alarm_every=int(np.clip(round(1 / share), 2, MOST_SEEN)),
        prior_weight=4,
        established=16,
        enough=_enough(ROWS_ENOUGH, share),
    )


def _enough(least: float, share: float) -> int:
    """A rate of false alarms shows only in as many examples as would give one."""
    return min(round(max(least, AIM / share)), MOST_SEEN)


def _point_bytes(features: int, predictors: int) -> int:
    return 6 * features + 4 * slope_count(features, predictors) + 2


def _chi_squared(degrees: float, share: float) -> float:
    """What that share of its values pass, over its mean. Wilson and Hilferty's formula."""
    spread = 2 / (9 * degrees)
    return (1 - spread - NormalDist().inv_cdf(share) * sqrt(spread)) ** 3


def _for_windows(model: Model, x: Readings | None, share: float) -> tuple[_Prior, Mixture]:
    """A feature varies at least as it does in white noise, whatever training's machine did."""
    assert model.window
    chosen, matched = _chosen_features(model)
    op, rng = unclamped_features(model, tuple(chosen)), np.random.default_rng(0)
    middles, spans = np.array([(each.middle, each.span) for each in model.sensors]).T
    noise = rng.normal(middles, spans / SPANS_PER_DEVIATION, (NOISE_WINDOWS, *model.window.shape))
    usual = op.apply(noise.astype(np.float32))[0][1].std(axis=0, dtype=np.float64)
    seen = np.empty((0, len(chosen)))
    if x is not None and len(x) > 1:
        seen = op.run(x[evenly_spread(len(x), MOST_WINDOWS)]).astype(np.float64)
        seen = seen[np.isfinite(seen).all(axis=1)]
    is_free = np.array([family(each.kind) in SCALE_FREE for each in op.features])
    least = np.maximum(usual / 2, [1e-4 * each.span for each in op.ranges])
    if len(seen) > 1:
        # The median step from one window to the next ignores the changes of operating point.
        steps = np.median(np.abs(np.diff(seen, axis=0)), axis=0)
        usual = np.where(is_free, np.maximum(usual, steps), np.maximum(steps, least))
    tilts = tilt_per_radian(model.sensors)
    for at, feature in enumerate(op.features):
        if feature.kind == "mean":
            least[at] = max(least[at], USUAL_TILT * tilts.get(feature.channel, 0))
    # A scale-free feature's deviation is near 1 or somewhat under.
    scales = 2 ** np.floor(np.log2(STEPS_PER_DEVIATION / np.maximum(usual, least)))
    scales[is_free] = 4 * STEPS_PER_DEVIATION
    prior, count = _Prior(chosen, usual, least, scales), len(chosen)
    threshold = count * _chi_squared(max(INDEPENDENT * count, 1), share)
    # Each sample is in this many windows, so they tell that much less, and a knock spoils as many.
    overlap = min(max(model.window.length / model.window.hop, 2), SETTLED / 12)
    mixture = _mixture(prior, 0, threshold, share)
    return prior, replace(
        mixture,
        points=min(mixture.points, USUAL_POINTS),  # more would cost more cycles than the network
        matched=matched,
        prior_weight=ceil(2 * overlap),
        established=ceil(5 * overlap),
        enough=_enough(12 * overlap, share / (overlap / 2)),
    )


def _chosen_features(model: Model) -> tuple[list[int], int]:
    """Their places in the model's op, and how many come first because they are scale-free."""
    kinds = [family(each.kind) for each in model.feature_op.features]
    chosen: list[int] = []
    for kind in dict.fromkeys([*USUAL_KINDS, *SCALE_FREE, *kinds]):
        own = [at for at, each in enumerate(kinds) if each == kind]
        if kind in USUAL_KINDS or len(chosen) < FEWEST_FEATURES:
            room = max(MOST_FEATURES - len(chosen), 0) if chosen else len(own)
            chosen += [own[at] for at in evenly_spread(len(own), room)] if own and room else []
    free = [at for at in chosen if kinds[at] in SCALE_FREE]
    return [*sorted(free), *(at for at in chosen if at not in free)], len(free) or len(chosen)


def _for_rows(model: Model, x: Readings | None, share: float) -> tuple[_Prior, Mixture]:
    sensors = [model.sensors[at] for at in model.positions]
    count, spans = len(sensors), np.array([each.span for each in sensors])
    fits = (n for n in range(count) if USUAL_POINTS * _point_bytes(count, n) <= POINTS_BYTES)
    predictors, order = max(fits, default=0), list(range(count))
    usual = spans / SPANS_PER_DEVIATION
    least = np.array([0.5 * each.whole for each in sensors])
    rows = np.empty((0, count)) if x is None else x[:][model.accepts(x)][:, model.positions]
    if len(rows) > MOST_POINTS * count:
        rows = rows.astype(np.float64)
        some, varies = rows[evenly_spread(len(rows), MOST_ROWS)], np.ptp(rows, axis=0) > 0
        offsets = _from_clusters(some / spans, MOST_POINTS - 1) * spans
        usual = np.where(varies, np.maximum(offsets.std(axis=0), spans / 1000), usual)
        order = _most_telling_first(offsets, predictors)
        least = np.maximum(_resolution(some) / 2, np.minimum(_drift(rows), usual))
    least = np.maximum(least, ROWS_FLOOR * usual)
    # A power of two times the scale of the `_int` functions, so that both forms agree.
    units = np.array([input_scale(each, FREE_SCALES) for each in sensors])
    largest = np.array([max(map(abs, each.accepted)) for each in sensors])
    wide = np.maximum(usual, least)
    room = np.clip(FEWEST_STEPS / wide, LARGEST / HEADROOM / largest, LARGEST / 2 / largest)
    powers = np.floor(np.log2(np.minimum(STEPS_PER_DEVIATION / wide, room) / units))
    scales = units * 2 ** powers.clip(-16, 14)
    prior = _Prior(order, usual[order], least[order], scales[order])
    threshold = ROWS_MARGIN * count * _chi_squared(count, share)
    return prior, _mixture(prior, predictors, threshold, share)


def _from_clusters(x: Doubles, count: int) -> Doubles:
    """Each row less the mean of its cluster, after some rounds of k-means."""
    centres = x[evenly_spread(len(x), count)]
    for _ in range(10):
        nearest = (np.square(centres).sum(axis=1) - 2 * x @ centres.T).argmin(axis=1)
        kept, nearest = np.unique(nearest, return_inverse=True)
        centres = np.array([x[nearest == each].mean(axis=0) for each in range(len(kept))])
    return np.asarray(x - centres[nearest])


def _most_telling_first(offsets: Doubles, predictors: int) -> list[int]:
    """Each predictor in turn explains the most of what the earlier ones leave."""
    left, first = offsets / np.maximum(np.linalg.norm(offsets, axis=0), 1e-300), list[int]()
    together = left.T @ left
    for _ in range(predictors):
        own = np.maximum(np.diag(together), 1e-9)
        explained = np.square(together).sum(axis=0) / own
        explained[first] = -1
        first.append(best := int(explained.round(6).argmax()))
        together = together - np.outer(together[best], together[best]) / own[best]
    return [*first, *(at for at in range(len(together)) if at not in first)]


def _resolution(rows: Doubles) -> Doubles:
    """The least step between a sensor's values. One with only two is a switch, and has none."""
    steps = (np.diff(np.unique(column)) for column in rows.T)
    return np.array([each.min() if len(each) > 1 else 0 for each in steps])


def _drift(rows: Doubles) -> Doubles:
    """How far each sensor moves on its own, from one stretch of learning to the next.

    A site's first rows cannot show that, so its deviation must not come out smaller.
    """
    if (stretches := len(rows) // ROWS_ENOUGH) < 2:
        return np.zeros(rows.shape[1])
    deviations = np.maximum(rows.std(axis=0), 1e-300)
    x = (rows - rows.mean(axis=0)) / deviations
    inverse = np.linalg.inv(x.T @ x / len(x) + 1e-6 * np.eye(x.shape[1]))
    unexplained = (x @ inverse / np.diag(inverse))[: stretches * ROWS_ENOUGH] * deviations
    means = unexplained.reshape(stretches, ROWS_ENOUGH, -1).mean(axis=1)
    return np.asarray(np.median(np.abs(np.diff(means, axis=0)), axis=0))
