"""Which features a model's OOD detector goes by, and how far they may move without counting."""

import numpy as np

from kilonet.graph import Model
from kilonet.graph.arrays import Doubles
from kilonet.graph.indices import evenly_spread
from kilonet.graph.ood import MOST_OOD_FEATURES
from kilonet.graph.ops.features import Features
from kilonet.graph.ops.filter_pool import FilterStatistics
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
PER_RIVAL = 95  # in the check on the last layer. The first fits in what CYCLE_SHARE leaves.


def chosen_ood_features(model: Model) -> tuple[list[int], Doubles]:
    """And the least covariance that they are taken to have."""
    if not model.window:
        ood_features = _evenly(model.positions, MOST_OOD_FEATURES)
        spans = np.array([model.sensors[at].span for at in ood_features])
        return ood_features, np.diag(READING_TOLERANCE * spans) ** 2
    if statistics := model.find(FilterStatistics):
        return _of_filters(model, statistics[0], *model.find(Series))
    return _of_features(model, *model.find(Features))


def _of_filters(
    model: Model, statistics: FilterStatistics, series: Series
) -> tuple[list[int], Doubles]:
    each = PER_FILTER + PER_FILTER_STEP * len(statistics.steps)
    affordable = _affordable(model, PER_WEIGHT * model.cost.operations, PER_OOD_FEATURE + each)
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


def _affordable(model: Model, model_cycles: float, per_ood_feature: float) -> int:
    counts = np.arange(1, MOST_OOD_FEATURES + 1)
    margins = PER_RIVAL * (len(model.classes) - 2)
    cycles = margins + PER_CALL + per_ood_feature * counts + PER_PAIR * counts**2
    return max(int((cycles <= CYCLE_SHARE * model_cycles).sum()), 1)


def _evenly(items: list[int], most: int) -> list[int]:
    return [items[at] for at in evenly_spread(len(items), most)]
