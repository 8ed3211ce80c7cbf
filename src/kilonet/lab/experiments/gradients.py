"""Whether the gradient is right, and whether it reaches every neuron."""

from collections.abc import Sequence

import numpy as np

from kilonet.lab.bench import USUAL, Bench, Experiment, ScoredRun, answers, loss_curves
from kilonet.lab.outcome import Outcome, ResultTable, Row
from kilonet.lab.subjects import Subject
from kilonet.learn.gradient_check import gradient_check
from kilonet.learn.initial import initial_rule
from kilonet.learn.losses import loss_for
from kilonet.learn.network import Network
from kilonet.learn.scaling import Scaling
from kilonet.model.arrays import Doubles
from kilonet.report.plots import Curve, line_plot


class _Forgetful(Network):
    """Backpropagation with a classic slip: the activation's slope is left out."""

    def backward(
        self, x: Doubles, outputs: list[Doubles], error: Doubles, masks: Sequence[Doubles] = ()
    ) -> Doubles:
        slopeless = Network(self.widths, "identity")
        slopeless.parameters[:] = self.parameters
        return slopeless.backward(x, outputs, error, masks)


def _initialized(network: Network, seed: int) -> Network:
    return network.initialize(initial_rule("auto", network.activation), np.random.default_rng(seed))


def _checked(subject: Subject, seed: int, kind: type[Network]) -> float:
    x, y = subject.train.x, subject.train.y
    scaling = Scaling.of(subject.outline, x, y, USUAL)
    network = _initialized(kind((x.shape[1], 4, scaling.outputs), "relu"), seed)
    loss = loss_for("cross-entropy", subject.outline.head.task == "classify")
    return gradient_check(network, scaling.batch(x[:5], y[:5]), loss)


def _gradient_check(bench: Bench) -> Outcome:
    cases = (
        ("2-4-3, cross-entropy", bench.subjects(), Network, "2.4e-10"),
        ("2-4-1, squared error", bench.subjects("regress"), Network, "7.1e-11"),
        ("ReLU's slope left out", bench.subjects(), _Forgetful, "1.0"),
    )
    rows = tuple(
        Row(label, tuple(_checked(s, seed, kind) for seed, s in enumerate(subjects)), reference)
        for label, subjects, kind, reference in cases
    )
    lines = [Curve(row.label, np.arange(bench.seeds), row.values) for row in rows]
    plot = line_plot("Right and wrong gradients", "seed", "relative difference", lines, log=True)
    return Outcome((ResultTable("difference", "Largest relative difference", rows),), (plot,))


GRADIENT_CHECK = Experiment(
    "gradient-check",
    "Is backpropagation right?",
    "On five rows, each weight is nudged by 0.00001 both ways, and the change in the loss is "
    "compared with what backpropagation predicted.",
    "Nudging needs two passes for every weight; backpropagation gets all the slopes from one pass "
    "back. The two agree to within rounding. Leave out one factor, the activation's slope, and the "
    "difference is as large as the gradient itself. Such a network may still learn a little, which "
    "is why the slip is hard to see without this check.",
    _gradient_check,
    tasks=(),
)


def _distinct_neurons(trial: ScoredRun) -> float:
    return np.unique(trial.run.dense.weights[0].round(3) + 0.0, axis=1).shape[1]


def _initialization(bench: Bench) -> Outcome:
    rules = {
        "He": "he",
        "zeros": "zeros",
        "all 0.5": "constant:0.5",
        "spread 10": "normal:10",
        "spread 0.001": "normal:0.001",
    }
    variants = {label: bench.trials(init=rule) for label, rule in rules.items()}
    tables = (
        bench.scores(variants, {"zeros": 100, "all 0.5": 256}),
        bench.table(
            "distinct", "Distinct neurons of 16", variants, _distinct_neurons, {"all 0.5": 1}
        ),
        bench.table("first", "Loss at the start", variants, lambda t: t.run.history.first_loss),
        bench.table("loss", "Loss at the end", variants, ScoredRun.train_loss, {"zeros": "ln 3"}),
    )
    return Outcome(tables, (loss_curves(variants), *answers(variants, "all 0.5")))


INITIALIZATION = Experiment(
    "initialization",
    "Why start from random weights?",
    "One hidden layer of 16, ReLU, started in five ways. Adam at 0.01, batches of 32, 60 epochs.",
    "From zeros, no error can pass back through the weights, and the loss stays at chance. From "
    "equal weights, every neuron gets the same gradient for ever, so 16 do the work of one. A wide "
    "spread starts sure and wrong, and spends its steps undoing that. A tiny spread does little "
    "harm here, with one layer and Adam; in a deep network it starves the gradient.",
    _initialization,
)


def _starting_gradients(trial: ScoredRun) -> list[float]:
    """The RMS of each layer's gradient before any step."""
    run = trial.run
    network = _initialized(Network(run.dense.widths, run.settings.activation), run.settings.seed)
    _, gradient = network.loss_and_gradient(run.scaling.batch(run.train.x, run.train.y), trial.loss)
    return [float(np.sqrt(np.mean(layer**2))) for layer in network.by_layer(gradient)[0]]


def _depth(bench: Bench) -> Outcome:
    deep = {"hidden": (32,) * 10, "optimizer": "sgd", "learning_rate": 0.1, "epochs": 30}
    variants = {name: bench.trials((), activation=name, **deep) for name in ("sigmoid", "relu")}
    tables = (
        bench.scores(variants, {"sigmoid": 100, "relu": 279}),
        bench.table(
            "first",
            "The first layer's gradient (RMS)",
            variants,
            lambda trial: _starting_gradients(trial)[0],
            {"sigmoid": "8.4e-8"},
        ),
        bench.table(
            "last",
            "The last layer's gradient (RMS)",
            variants,
            lambda t: _starting_gradients(t)[-1],
        ),
    )
    sizes = {name: _starting_gradients(trials[0]) for name, trials in variants.items()}
    lines = [Curve(name, np.arange(1, len(each) + 1), each) for name, each in sizes.items()]
    by_layer = line_plot("The gradient, layer by layer", "layer", "RMS", lines, log=True)
    return Outcome(tables, (by_layer, loss_curves(variants)))


DEPTH = Experiment(
    "depth",
    "Why do deep sigmoid networks not learn?",
    "Ten hidden layers of 32: sigmoid with Xavier's weights, and ReLU with He's. SGD at 0.1, "
    "batches of 32, 30 epochs. Gradients are taken before the first step.",
    "On its way back, the error is multiplied by each layer's slope. A sigmoid's is 0.25 at most, "
    "so ten of them leave about a millionth, and the first layers never move. An active ReLU has a "
    "slope of 1, and He's spread makes up for the inactive half, so the gradient arrives whole.",
    _depth,
)
