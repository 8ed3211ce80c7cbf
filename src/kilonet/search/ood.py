"""Learn what is familiar to a classifier, and set the limit on held-out rows."""

from dataclasses import dataclass, replace
from math import radians

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.windows import Windows
from kilonet.data.prepare.disturbances import Disturbance, DisturbedWindows
from kilonet.data.prepare.tilt import vector_sensors
from kilonet.data.split import cross_validation
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats, Integers, Mask
from kilonet.graph.compose import with_graphs, with_head
from kilonet.graph.graph import Graph
from kilonet.graph.indices import evenly_spread
from kilonet.graph.inputs import Readings
from kilonet.graph.ood import FAMILIAR, OodDetector
from kilonet.graph.ops.conv import Filters
from kilonet.graph.ops.filter_pool import OOD_FLOOR, FilterStatistics
from kilonet.graph.ops.series import Series
from kilonet.graph.ops.window import QUIET, WindowOp
from kilonet.search.ood_features import chosen_ood_features
from kilonet.search.ood_shape import Shape, class_means

MOST_ROWS, FOLDS = 1500, 5
QUANTILE, USUAL = 0.995, 0.8
# To the spread within a class are added these shares of that of all rows: as it lies, and by
# feature.
BETWEEN, APART = 0.3, 0.01
STEADIEST, LEAST_FALL = 0.01, 1.0  # a share of the windows; and a log of the variance
LEAST_WEIGHT = 1e-6  # of a filter, so that their sum is never 0
ALIKE = 2  # variances within this ratio
LEAST_MOTION = 0.001  # the share of the windows that may be stiller than the one that counts
TILTED, NOISY = Disturbance(tilt=radians(20)), Disturbance(noise=0.316)  # which is 10 dB
DISTURBED_ROWS, STILL_RIGHT, MOST_LOST = 150, 0.9, 0.02  # the last two are shares of right answers
# A network of fewer multiplications has only half the steps watched, to afford more filters.
SMALL, FEW_STEPS = 50_000, 32


@dataclass(frozen=True)
class Strictness:
    margin: float  # times the distance that nearly every held-out row stays within
    stillness: float  # how many times weaker than training's weakest a window may be


STRICTNESS = {
    "loose": Strictness(2.2, 5),
    "normal": Strictness(1.4, 2.5),
    "strict": Strictness(1, 1.5),
}


def with_ood_detector(model: Model, x: Readings, examples: Examples, strictness: str) -> Model:
    """`x` is what the model takes for the `examples`. Any features are still floats."""
    numbered = replace(examples, x=np.arange(len(examples), dtype=np.float32)[:, None])
    some, wanted = numbered.thinned(MOST_ROWS), STRICTNESS[strictness]
    offered = x[some.x[:, 0].astype(np.int64)]
    if isinstance(guard := model.ops[0], WindowOp):
        weakest = _weakest(guard, offered, some.y, wanted.stillness) if guard.strongest else ()
        stricter = replace(guard, weakest=weakest)
        is_small = model.cost.operations < SMALL
        model = with_graphs(
            model, lambda graph: _with_statistics(graph.replacing(guard, stricter), is_small)
        )
    ood_features, tolerance = chosen_ood_features(model)
    statistics = _statistics(model, offered) if model.window else offered
    values = statistics[:, ood_features].astype(np.float64)
    found = _fitted(model, ood_features, values, some, tolerance, wanted)
    # Gravity may dwarf the signal, and a quiet room has no noise. Then a few degrees or a little
    # hiss outweigh all that training varied by, so the check widens to bear what the network bears.
    rows, moved = _disturbed(model, offered, some.y)
    if len(rows) and np.mean(found.strangeness(moved, (), some.y[rows]) > FAMILIAR) > MOST_LOST:
        moves = moved[:, ood_features] - values[rows]
        tolerance = tolerance + moves.T @ moves / len(moves)
        found = _fitted(model, ood_features, values, some, tolerance, wanted, (rows, moves))
    return replace(model, head=with_head(model.head, ood=found))


def _fitted(
    model: Model,
    ood_features: list[int],
    values: Doubles,
    some: Examples,
    tolerance: Doubles,
    wanted: Strictness,
    moved: tuple[Integers, Doubles] | None = None,  # some rows, and what noise adds to them
) -> OodDetector:
    y, classes = some.y, len(model.classes)
    is_own = ~np.isin(y, model.head.silent)  # a background is broad, and would hide what is not

    def shape_of(rows: Mask) -> Shape:
        return _shape(values[rows], y[rows], is_own[rows], classes, tolerance)

    distances = np.zeros(len(y))
    for held, rest in cross_validation(some, FOLDS) or _in_turn(len(y)):
        distances[held] = shape_of(rest).distances(values[held], y[held])
    least = max(np.quantile(distances[is_own], QUANTILE), np.sqrt(len(ood_features)) + 1)
    # A class that varies more gets a wider limit. Its few furthest rows would be too noisy a guide.
    own = [np.quantile(np.append(distances[y == each], 0), USUAL) for each in range(classes)]
    breadths = np.maximum(np.divide(own, max(np.quantile(distances[is_own], USUAL), 1)), 1)
    limits = wanted.margin * least * breadths
    shape, steadiness = shape_of(np.ones(len(y), bool)), np.zeros((0, len(ood_features)))
    if any(series.mel for series in model.find(Series)):
        offsets = values - shape.means[y]
        noisy = offsets[moved[0]] + moved[1] if moved else offsets[:0]
        steadiness = _steadiness(offsets[is_own], noisy, shape.means, wanted.margin)
    return shape.in_integers(ood_features, values, limits, steadiness)


def _statistics(model: Model, windows: Floats) -> Floats:
    runs = model.runs(windows, model.graph.part(outputs=[model.ood_tensor]))
    return np.concatenate([run.tensors[model.ood_tensor] for run in runs])


def _disturbed(model: Model, windows: Floats, y: Integers) -> tuple[Integers, Floats]:
    """Some rows, and their statistics in noise or from a turned sensor, if the network copes."""
    is_sound = any(series.mel for series in model.find(Series))
    if not (model.window and (is_sound or vector_sensors(model.sensors))):
        return y[:0], windows[:0]
    rows = np.array(evenly_spread(len(y), DISTURBED_ROWS))
    clean = Windows.of_array(windows[rows])
    moved = DisturbedWindows(clean, model.sensors, NOISY if is_sound else TILTED, is_sound)[:]
    was_right, is_right = (model.classify(each) == y[rows] for each in (clean[:], moved))
    if is_right.sum() < STILL_RIGHT * max(was_right.sum(), 1):
        return y[:0], windows[:0]
    return rows[is_right], _statistics(model, moved[is_right])


def _with_statistics(graph: Graph, is_small: bool) -> Graph:
    """Of its first convolution, if it has any."""
    if not (layers := graph.find(Filters)) or graph.find(FilterStatistics):
        return graph
    statistics = FilterStatistics.of(layers[0])
    if is_small and len(steps := statistics.steps) > FEW_STEPS:
        statistics = replace(statistics, watched=(steps.start, steps.stop, 2 * steps.step))
    return graph.with_branch(graph.nodes_of(Filters)[0], statistics)


def _in_turn(count: int) -> list[tuple[Mask, Mask]]:
    folds = np.arange(count) % FOLDS
    return [(folds == each, folds != each) for each in np.unique(folds)]


def _weakest(guard: WindowOp, windows: Floats, y: Integers, times: float) -> tuple[float, ...]:
    """Each channel counts against its usual spread, and a window by its liveliest channel."""
    spreads = np.maximum(guard.spreads(windows).astype(np.float64), 0)
    usual = spreads.mean(axis=0)
    varying = [at for at in guard.guarded if usual[at]]
    moving = [at for at in varying if not _only_noise(windows[..., at], y)] or varying
    liveliness = (spreads[:, moving] / usual[moving]).max(axis=1, initial=0)
    if not (least := np.quantile(liveliness, LEAST_MOTION, method="lower") / times**2):
        return ()
    counts = np.isin(np.arange(len(usual)), moving)
    return tuple(np.where(counts, least * usual, guard.strongest).astype(np.float32).tolist())


def _only_noise(channel: Floats, y: Integers) -> bool:
    """Whether it hisses or drifts alike in every class, and so would be as lively at rest."""
    spreads, steps = (
        np.array([x[y == each].var(axis=1, dtype=np.float64).mean() for each in np.unique(y)])
        for x in (channel, np.diff(channel))
    )
    hisses = (steps > spreads).all()  # twice the spread, in white noise
    drifts = spreads.max() < (QUIET * float(np.ptp(channel))) ** 2
    return bool(spreads.max() <= ALIKE * spreads.min() and (hisses or drifts))


def _steadiness(offsets: Doubles, noisy: Doubles, means: Doubles, margin: float) -> Doubles:
    """(1, OOD features): a product with it passes 1 where the filters' variances are too small.

    Words differ so much in how they vary that the distance alone would take hiss for one of them.
    Noise steadies some filters nearly as hiss does. So if the check is to bear `noisy` offsets,
    Fisher's discriminant against a steady sound weights the others more.
    """
    falls, weights = -np.vstack([offsets, noisy])[:, 1::2], np.ones(offsets.shape[1] // 2)
    if len(noisy):
        room = np.maximum(means[:, 1::2].mean(axis=0) - 2 * np.log(OOD_FLOOR), 0)
        spread = falls.T @ falls / len(falls) + LEAST_FALL**2 * np.eye(len(room))
        weights = np.maximum(np.linalg.solve(spread, room), LEAST_WEIGHT)
    weights = weights / weights.sum()
    least = LEAST_FALL if len(noisy) else margin * LEAST_FALL
    fall = max(margin * np.quantile(falls @ weights, 1 - STEADIEST), least)
    return np.column_stack([0 * weights, -weights / fall]).reshape(1, -1)


def _shape(x: Doubles, y: Integers, is_own: Mask, classes: int, tolerance: Doubles) -> Shape:
    means = class_means(x, y, classes)
    x, y = (x[is_own], y[is_own]) if is_own.any() else (x, y)
    within, total = (each.T @ each / len(x) for each in (x - means[y], x - x.mean(axis=0)))
    return Shape(means, within + BETWEEN * total + APART * np.diag(np.diag(total)) + tolerance)
