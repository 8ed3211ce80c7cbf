"""What a filter learns, and why the order of a signal matters."""

import numpy as np

from kilonet.data.examples.ranges import measure_sensors
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.ops.features import Features
from kilonet.graph.signal.features import all_features
from kilonet.lab.bench import Bench, Experiment
from kilonet.lab.outcome import Outcome, ResultTable, Row
from kilonet.lab.run_plots import median_caption, median_seed
from kilonet.learn.conv_descent import Schedule, descend
from kilonet.learn.conv_design import rectified, with_head
from kilonet.learn.gradient_check import gradient_check
from kilonet.learn.initial import he_with_bias
from kilonet.learn.layers.convolution import ConvLayer
from kilonet.learn.losses import cross_entropy
from kilonet.learn.network import Batch, Sequential
from kilonet.learn.settings import Settings
from kilonet.learn.views import LabelledWindows
from kilonet.report.plots import Curve, Plot, line_plot
from kilonet.search.run import learn

LENGTH, PULSE, TRAIN, TEST = 48, 9, 400, 200
KNOCK = np.exp(-np.arange(PULSE) / 3)  # it strikes, and dies away
NOISE = 0.05
FILTERS = ConvLayer((LENGTH, 1), filters=4, width=PULSE)
LAYERS = with_head(rectified(FILTERS), outputs=2)


def _windows(count: int, rng: np.random.Generator) -> tuple[Floats, Doubles]:
    """A knock somewhere in noise, or the same played backwards; and the targets."""
    x, is_swell = rng.normal(0, NOISE, (count, LENGTH)), np.arange(count) % 2
    for window, start in zip(x, rng.integers(LENGTH - PULSE + 1, size=count), strict=True):
        window[start : start + PULSE] += KNOCK
    x = np.where(is_swell[:, None], x[:, ::-1], x)
    return (4 * x[:, :, None]).astype(np.float32), np.eye(2)[is_swell]


def _by_features(x: Floats, targets: Doubles, asked: Floats, seed: int) -> np.ndarray:
    (sensor,) = measure_sensors(x.reshape(-1, 1), ["x"], [""], {})
    op = Features((sensor.quantity,), LENGTH, all_features(1, LENGTH))
    known = op.run(x).astype(np.float64)
    mean, deviation = known.mean(axis=0), known.std(axis=0) + 1e-9
    rows = Batch((known - mean) / deviation, targets, np.ones(len(x)))
    network = learn(rows, None, True, Settings(seed=seed, early_stopping=False))[0]
    return np.asarray(network.forward((op.run(asked) - mean) / deviation)[-1].argmax(axis=1))


def _convolutions(x: Floats, targets: Doubles, seed: int) -> Sequential:
    network = Sequential(LAYERS).initialize(he_with_bias, np.random.default_rng(seed))
    starts = np.arange(len(x)) * LENGTH
    windows = LabelledWindows(
        x.reshape(-1, 1), LENGTH, starts, 0 * starts, targets, np.ones(len(x))
    )
    descend(network, cross_entropy, windows, None, Schedule(1000, rate=0.02, seed=seed))
    return network


def _plots(network: Sequential, knocks: Floats, caption: str) -> tuple[Plot, ...]:
    filters, dense = network.by_layer(network.parameters)[0]
    votes = dense[FILTERS.filters :] @ [1, -1]  # of each filter's maximum, for a knock
    best = {"knock filter": int(votes.argmax()), "swell filter": int(votes.argmin())}
    knock = knocks[np.abs(knocks[:, :, 0].argmax(axis=1) - LENGTH // 2).argmin()]  # a central one
    windows, time = {"knock": knock, "swell": knock[::-1]}, np.arange(LENGTH)
    signals = [Curve(name, time, window[:, 0]) for name, window in windows.items()]
    weights = [Curve(label, np.arange(PULSE), filters[:, at]) for label, at in best.items()]
    which = f"The filter that counts most for each class. {caption}"
    plots = [
        line_plot("The two classes", "sample", "value", signals, caption="One window of each."),
        line_plot("Two of the learned filters", "tap", "weight", weights, caption=which),
    ]
    outputs = network.forward(np.array(list(windows.values()), np.float64))[0]
    for label, at in best.items():
        lines = [Curve(name, time, y[:, at]) for name, y in zip(windows, outputs, strict=True)]
        title = f"Output of the {label}"
        plots.append(line_plot(title, "sample", "output", lines, caption=caption))
    return tuple(plots)


def _convolution(bench: Bench) -> Outcome:
    right: dict[str, list[float]] = {"features": [], "convolutions": []}
    changed: dict[str, list[float]] = {label: [] for label in right}
    trained = []
    for seed in range(bench.seeds):
        rng = np.random.default_rng(seed)
        (x, targets), (test, truth) = _windows(TRAIN, rng), _windows(TEST, rng)
        asked, network = np.concatenate([test, test[:, ::-1]]), _convolutions(x, targets, seed)
        trained.append((network, test[truth[:, 0] == 1]))
        answers = (
            _by_features(x, targets, asked, seed),
            network.forward(asked.astype(np.float64))[-1].argmax(axis=1),
        )
        for label, found in zip(right, answers, strict=True):
            right[label].append(float((found[:TEST] == truth.argmax(axis=1)).sum()))
            changed[label].append(float((found[:TEST] != found[TEST:]).sum()))
    fresh, few = Sequential(LAYERS).initialize(he_with_bias, rng), x[:5].astype(np.float64)
    fresh.parameters += rng.normal(0, 0.01, fresh.parameters.size)
    difference = gradient_check(fresh, Batch(few, targets[:5], np.ones(5)), cross_entropy)
    tables = (
        ResultTable("score", f"Correct answers on {TEST} test windows", _rows(right)),
        ResultTable(
            "backwards", "Answers that change when a window is played backwards", _rows(changed)
        ),
        ResultTable(
            "gradient",
            "Gradient check: largest relative difference",
            (Row("convolutions", (difference,)),),
        ),
    )
    shown = median_seed(right["convolutions"])
    caption = median_caption("test score", bench.seeds, [shown])
    return Outcome(tables, _plots(*trained[shown], caption))


def _rows(values: dict[str, list[float]]) -> tuple[Row, ...]:
    return tuple(Row(label, tuple(each)) for label, each in values.items())


CONVOLUTION = Experiment(
    name="convolution",
    question="What does a convolution filter learn?",
    method=f"A window of {LENGTH} samples holds a knock or a swell. A knock rises at once and "
    "fades slowly. A swell is a knock played backwards. One network reads features of the window, "
    f"such as its mean and spectrum. The other has {FILTERS.filters} convolution filters of "
    f"{PULSE} weights each.",
    lesson=(
        "The features are the same when a window is played backwards. So the first network can "
        "only guess.",
        "A convolution filter is an FIR filter whose weights are learned. Its output peaks where "
        "the signal has the same shape as the weights.",
        "One filter peaks higher for a knock, and another for a swell. The network reads only the "
        "mean and the maximum of each output, so the position in the window does not matter.",
    ),
    advice=(
        "For a fast signal, give the window length in samples, such as `--window 48`. kilonet "
        "tries features and convolutions, and takes convolutions if they are clearly better.",
        "If the order of the samples matters, as in gestures or words, `--model conv` selects "
        "convolutions directly.",
        "Leave out `--hidden` and `--features`. With either option, kilonet does not try "
        "convolutions.",
    ),
    run=_convolution,
    tasks=(),
    data="",
)
