"""What a filter learns, and why the order of a signal matters."""

import numpy as np

from kilonet.data.examples.ranges import measure_sensors
from kilonet.lab.bench import Bench, Experiment
from kilonet.lab.outcome import Outcome, ResultTable, Row
from kilonet.learn.conv_descent import Schedule, descend
from kilonet.learn.convolution import ConvNetwork, Layer
from kilonet.learn.gradient_check import largest_difference
from kilonet.learn.losses import cross_entropy
from kilonet.learn.network import Batch
from kilonet.learn.settings import Settings
from kilonet.learn.views import Series
from kilonet.model.arrays import Doubles, Floats
from kilonet.model.signal.features import all_features
from kilonet.model.stages.features import Features
from kilonet.report.plots import Curve, Plot, line_plot
from kilonet.search.run import learn

LENGTH, PULSE, TRAIN, TEST = 48, 9, 400, 200
KNOCK = np.exp(-np.arange(PULSE) / 3)  # it strikes, and dies away
NOISE = 0.05
FILTERS = Layer(LENGTH, 1, filters=4, width=PULSE)


def _windows(count: int, rng: np.random.Generator) -> tuple[Floats, Doubles]:
    """A knock somewhere in noise, or the same played backwards; and the targets."""
    x, is_swell = rng.normal(0, NOISE, (count, LENGTH)), np.arange(count) % 2
    for window, start in zip(x, rng.integers(LENGTH - PULSE + 1, size=count), strict=True):
        window[start : start + PULSE] += KNOCK
    x = np.where(is_swell[:, None], x[:, ::-1], x)
    return (4 * x[:, :, None]).astype(np.float32), np.eye(2)[is_swell]


def _by_features(x: Floats, targets: Doubles, asked: Floats, seed: int) -> np.ndarray:
    (sensor,) = measure_sensors(x.reshape(-1, 1), ["x"], [""], {})
    stage = Features((sensor.quantity,), LENGTH, all_features(1, LENGTH))
    known = stage.run(x).astype(np.float64)
    mean, deviation = known.mean(axis=0), known.std(axis=0) + 1e-9
    rows = Batch((known - mean) / deviation, targets, np.ones(len(x)))
    network = learn(rows, None, True, Settings(seed=seed, early_stopping=False))[0]
    return np.asarray(network.forward((stage.run(asked) - mean) / deviation)[-1].argmax(axis=1))


def _convolutions(x: Floats, targets: Doubles, seed: int) -> ConvNetwork:
    network = ConvNetwork([FILTERS], 2).initialize(np.random.default_rng(seed))
    starts = np.arange(len(x)) * LENGTH
    series = Series(x.reshape(-1, 1), LENGTH, starts, 0 * starts, targets, np.ones(len(x)))
    descend(network, cross_entropy, series, None, Schedule(1000, rate=0.02, seed=seed))
    return network


def _plots(network: ConvNetwork, knock: Floats) -> tuple[Plot, ...]:
    filters, dense = network.blocks()
    votes = dense[FILTERS.filters : -1] @ [1, -1]  # of each filter's maximum, for a knock
    best = {"votes for a knock": int(votes.argmax()), "votes for a swell": int(votes.argmin())}
    outputs, time = network.forward(knock[None].astype(np.float64))[1][0][0], np.arange(LENGTH)
    weights = [Curve(label, np.arange(PULSE), filters[:-1, at]) for label, at in best.items()]
    answers = [Curve(label, time, outputs[:, at]) for label, at in best.items()]
    return (
        line_plot("Two of the filters", "tap", "weight", weights),
        line_plot(
            "Their outputs", "sample", "value", [Curve("a knock", time, knock[:, 0]), *answers]
        ),
    )


def _convolution(bench: Bench) -> Outcome:
    right: dict[str, list[float]] = {"features": [], "convolutions": []}
    changed: dict[str, list[float]] = {label: [] for label in right}
    for seed in reversed(range(bench.seeds)):  # the plots show the first
        rng = np.random.default_rng(seed)
        (x, targets), (test, truth) = _windows(TRAIN, rng), _windows(TEST, rng)
        asked, network = np.concatenate([test, test[:, ::-1]]), _convolutions(x, targets, seed)
        answers = (
            _by_features(x, targets, asked, seed),
            network.forward(asked.astype(np.float64))[1][-1].argmax(axis=1),
        )
        for label, found in zip(right, answers, strict=True):
            right[label].insert(0, float((found[:TEST] == truth.argmax(axis=1)).sum()))
            changed[label].insert(0, float((found[:TEST] != found[TEST:]).sum()))
    fresh, few = ConvNetwork([FILTERS], 2).initialize(rng), x[:5].astype(np.float64)
    fresh.parameters += rng.normal(0, 0.01, fresh.parameters.size)
    difference = largest_difference(
        fresh.parameters, lambda: fresh.loss_and_gradient(few, targets[:5], cross_entropy)
    )
    tables = (
        ResultTable("score", f"Right answers of {TEST}", _rows(right)),
        ResultTable(
            "backwards", "Answers that change when a window is played backwards", _rows(changed)
        ),
        ResultTable("gradient", "Gradient check", (Row("convolutions", (difference,)),)),
    )
    return Outcome(tables, _plots(network, test[0]))


def _rows(values: dict[str, list[float]]) -> tuple[Row, ...]:
    return tuple(Row(label, tuple(each)) for label, each in values.items())


CONVOLUTION = Experiment(
    "convolution",
    "What does a filter learn, and why does order matter?",
    f"A window of {LENGTH} samples holds a knock, which strikes and dies away, or a swell, "
    f"which is a knock played backwards. One network reads the window's features. The other has "
    f"{FILTERS.filters} filters of {PULSE} weights, and reads the mean and maximum of each.",
    "A mean, a deviation and a spectrum are the same backwards, so no network can tell the two "
    "apart from those. A filter is a few weights that slide along the signal, and its output peaks "
    "where the signal looks like them. Here filters learn a sharp rise or a sharp fall. Their "
    "maximum says whether that shape occurred, wherever it lay.",
    _convolution,
    tasks=(),
)
