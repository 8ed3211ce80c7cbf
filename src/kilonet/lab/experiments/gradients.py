"""Whether the gradient is right, and whether it reaches every neuron."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.lab.bench import USUAL, Bench, Experiment, ScoredRun
from kilonet.lab.outcome import Outcome, ResultTable, Row
from kilonet.lab.run_plots import Ranking, answers, loss_curves
from kilonet.lab.subjects import Subject
from kilonet.learn.gradient_check import gradient_check
from kilonet.learn.initial import initial_rule
from kilonet.learn.losses import loss_for
from kilonet.learn.network import Network
from kilonet.learn.scaling import Scaling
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
    scaling = Scaling.of(subject.signature, x, y, USUAL)
    network = _initialized(kind((x.shape[1], 4, scaling.outputs), "relu"), seed)
    loss = loss_for("cross-entropy", subject.signature.head.task == "classify")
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
    plot = line_plot("Correct and wrong gradients", "seed", "relative difference", lines, log=True)
    note = "2-4-3 means 2 inputs, 4 hidden neurons and 3 outputs."
    return Outcome((ResultTable("difference", "Largest relative difference", rows, note),), (plot,))


GRADIENT_CHECK = Experiment(
    name="gradient-check",
    question="Is backpropagation correct?",
    method="The gradient says how the loss changes when each weight changes. Backpropagation "
    "computes it in one backward pass. To check it, each weight is moved up and down by 0.00001, "
    "and the change in the loss is measured on five rows of a simulated pump.",
    lesson=(
        "The computed and the measured gradient agree, except for rounding errors.",
        "The third case has a bug on purpose: it leaves out the slope of the activation function. "
        "The difference is then as large as the gradient itself.",
        "A network with such a bug may still learn a little, so the bug is hard to find without "
        "this check.",
    ),
    advice=(
        "There is nothing to set. Training always uses backpropagation.",
        "If the loss does not fall, read the warnings. Then remove any `--learning-rate`, "
        "`--init` or `--activation` that you set.",
    ),
    run=_gradient_check,
    tasks=(),
    data="",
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
    final = bench.table(
        "loss", "Loss at the end", variants, ScoredRun.train_loss, {"zeros": "ln 3"}
    )
    guessing = bench.reference("Guessing among three classes has a loss of ln 3, or 1.099.")
    tables = (
        bench.scores(variants, {"zeros": 100, "all 0.5": 256}),
        bench.table(
            "distinct", "Distinct neurons of 16", variants, _distinct_neurons, {"all 0.5": 1}
        ),
        bench.table("first", "Loss at the start", variants, lambda t: t.run.history.first_loss),
        replace(final, note=guessing),
    )
    return Outcome(
        tables, (loss_curves(variants), *answers(variants, "He", "all 0.5", "spread 10"))
    )


INITIALIZATION = Experiment(
    name="initialization",
    question="Why start from random weights?",
    method="A network with 16 hidden ReLU neurons starts in five ways. The spread is the standard "
    "deviation of the random weights. He initialization uses a spread of √(2 / inputs). Training "
    "uses Adam at a rate of 0.01 for 60 epochs.",
    lesson=(
        "He initialization gives the lowest loss and the best test score.",
        "If all weights are zero, no gradient reaches them. The network can only guess.",
        "If all weights are 0.5, all neurons get the same gradient and stay identical. The 16 "
        "neurons do the work of one, so the boundaries are straight.",
        "A spread of 10 starts with a very high loss, and training spends most of its time on "
        "lowering it.",
        "A spread of 0.001 usually ends a little worse than He. Some seeds end much worse: see "
        "the range.",
    ),
    advice=(
        "Leave out `--init`. The default is He for ReLU, and the similar Xavier rule for sigmoid "
        "and tanh.",
        "To see how much your result depends on chance, train again with `--seed 1` and "
        "`--seed 2`.",
    ),
    run=_initialization,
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
    ranking = Ranking("the first layer's gradient", lambda trial: _starting_gradients(trial)[0])
    chosen, caption = ranking.medians(variants)
    sizes = {name: _starting_gradients(trial) for name, trial in chosen.items()}
    lines = [Curve(name, np.arange(1, len(each) + 1), each) for name, each in sizes.items()]
    labels = ("Gradient in each layer", "layer, from input to output", "gradient (RMS)")
    by_layer = line_plot(*labels, lines, log=True, caption=caption)
    return Outcome(tables, (by_layer, loss_curves(variants)))


DEPTH = Experiment(
    name="depth",
    question="Why does a deep sigmoid network not learn?",
    method="Two networks have ten hidden layers of 32 neurons. One uses sigmoid with Xavier "
    "initialization, and the other uses ReLU with He initialization. Training uses SGD at a rate "
    "of 0.1 for 30 epochs. The gradients are measured before the first step.",
    lesson=(
        "Backpropagation multiplies the gradient by the slope of the activation function in each "
        "layer.",
        "The slope of a sigmoid is 0.25 at most. After ten layers, less than a millionth of the "
        "gradient is left, and the first layers do not learn. This is the vanishing gradient.",
        "The slope of an active ReLU is 1. With He initialization, the gradient has a similar "
        "size in every layer.",
    ),
    advice=(
        "Leave out `--hidden`. kilonet then compares small, shallow networks and chooses one by "
        "validation.",
        "If you set many layers, such as `--hidden 32,32,32,32`, keep the default "
        "`--activation relu`.",
    ),
    run=_depth,
)
