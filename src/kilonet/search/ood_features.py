"""Which features a model's OOD detector goes by, and how far they may move without counting."""

import numpy as np

from kilonet.graph import Model
from kilonet.graph.arrays import Doubles
from kilonet.graph.indices import evenly_spread
from kilonet.graph.ood import MOST_OOD_FEATURES
from kilonet.graph.ops.features import Features
from kilonet.graph.ops.filter_pool import FilterPool, FilterStatistics
from kilonet.graph.ops.series import Series
from kilonet.graph.signal.features import family

MOST_FEATURES = 16
# A steady machine's features hardly vary within one recording, but they do once the load changes
# or the sensor is mounted again. So each is taken to vary by at least this much. One knock moves
# the other kinds of feature too far, so those count only where there are none of these.
TOLERANCES = {
    "log-variance": 1,
    "bands": 1,
    "autocorrelation": 0.2,
    "zero-crossings": 0.1,
    "correlation": 0.3,
}
MEAN_TOLERANCE, OTHER_TOLERANCE, READING_TOLERANCE = 0.1, 0.25, 0.02  # of a span
FILTER_TOLERANCE, GAIN_TOLERANCE = 0.06, 0.3  # on the log of a level: its own, and one for all

# Rough cycles of a Cortex-M4. Those of the model are on the low side, and these on the high.
CYCLE_SHARE = 0.09
PER_SAMPLE, PER_SPECTRUM_SAMPLE, PER_FEATURE, PER_WEIGHT = 14, 35, 25, 1.7
PER_CALL, PER_OOD_FEATURE, PER_PAIR, PER_FILTER, PER_FILTER_STEP = 60, 70, 5, 60, 5
# The check on the last layer comes first, and the other fits in what CYCLE_SHARE leaves.
PER_RIVAL, PER_LAST_FEATURE, PER_LAST_PAIR = 95, 55, 1.7
LAST_SHARE, TILE = 0.6, 4  # of the cycles of both; and the rows that its C sums at once


def chosen_ood_features(model: Model) -> tuple[list[int], Doubles]:
    """And the least covariance that they are taken to have."""
    if not model.window:
        ood_features = _evenly(model.positions, MOST_OOD_FEATURES)
        spans = np.array([model.sensors[at].span for at in ood_features])
        return ood_features, np.diag(READING_TOLERANCE * spans) ** 2
    if statistics := model.find(FilterStatistics):
        return _of_filters(model, statistics[0], *model.find(Series))
    return _of_features(model, *model.find(Features))


def last_ood_features(model: Model) -> list[int]:
    """Among the model's features: filters' maxima, which tell more than their means."""
    (pool,) = model.as_float.find(FilterPool)
    every = list(range(len(pool.features)))
    maxima = [at for at in every if pool.features[at] >= pool.filters] or every
    allowed = LAST_SHARE * CYCLE_SHARE * PER_WEIGHT * model.cost.operations
    counts = range(TILE, min(len(maxima), MOST_OOD_FEATURES) + 1, TILE)
    return _evenly(maxima, max((n for n in counts if _last_cycles(n) <= allowed), default=TILE))


def _last_cycles(count: int) -> float:
    return PER_CALL + PER_LAST_FEATURE * count + PER_LAST_PAIR * count**2


def _of_filters(
    model: Model, statistics: FilterStatistics, series: Series
) -> tuple[list[int], Doubles]:
    each = PER_FILTER + PER_FILTER_STEP * len(statistics.steps)
    last = _last_cycles(len(last_ood_features(model)))
    affordable = _affordable(
        model, PER_WEIGHT * model.cost.operations, PER_OOD_FEATURE + each, last
    )
    count = 2 * max(min(affordable, 2 * statistics.filters) // 2, 1)
    powers = np.resize([1, 2], count)  # of the level, in a mean and in a variance
    gain = GAIN_TOLERANCE * powers * (not series.mel)  # frames are logs: a gain only shifts them
    return list(range(count)), np.diag(FILTER_TOLERANCE * powers) ** 2 + np.outer(gain, gain)


def _of_features(model: Model, op: Features) -> tuple[list[int], Doubles]:
    kinds = [family(each.kind) for each in op.features]
    pairs = list(zip(kinds, op.features, strict=True))
    spectra = {each.channel for kind, each in pairs if kind in ("bands", "peak-frequency")}
    cycles = op.length * (PER_SAMPLE * len(op.guarded) + PER_SPECTRUM_SAMPLE * len(spectra))
    cycles += PER_FEATURE * len(kinds)
    most = min(
        _affordable(model, cycles + PER_WEIGHT * model.cost.weights, PER_OOD_FEATURE), MOST_FEATURES
    )
    tolerances = {
        at: TOLERANCES.get(kind) or MEAN_TOLERANCE * op.channels[each.channel].span
        for at, (kind, each) in enumerate(pairs)
        if kind in (*TOLERANCES, "mean")
    } or {at: OTHER_TOLERANCE * each.span for at, each in enumerate(op.ranges)}
    ood_features = _evenly(list(tolerances), most)
    return ood_features, np.diag([float(tolerances[at]) for at in ood_features]) ** 2


def _affordable(model: Model, model_cycles: float, per_ood_feature: float, last: float = 0) -> int:
    counts = np.arange(1, MOST_OOD_FEATURES + 1)
    last += PER_RIVAL * (len(model.classes) - 2)
    cycles = last + PER_CALL + per_ood_feature * counts + PER_PAIR * counts**2
    return max(int((cycles <= CYCLE_SHARE * model_cycles).sum()), 1)


def _evenly(items: list[int], most: int) -> list[int]:
    return [items[at] for at in evenly_spread(len(items), most)]
