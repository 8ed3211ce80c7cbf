"""What a network is made of: neurons, activations and a loss."""

from math import nan

import numpy as np

from kilonet.lab.bench import Bench, Experiment, ScoredRun, answers, loss_curves
from kilonet.lab.outcome import Outcome, ResultTable, Row, fixed
from kilonet.lab.subjects import three_rows
from kilonet.learn.losses import log_softmax
from kilonet.model.stages import ACTIVATIONS
from kilonet.report.answer_plots import regions
from kilonet.report.plots import Curve, line_plot


def _first_net(bench: Bench) -> Outcome:
    trials = bench.trials(
        [three_rows()] * bench.seeds,
        hidden=(2,),
        activation="sigmoid",
        loss="mse",
        optimizer="sgd",
        learning_rate=0.1,
        batch_size=1,
        epochs=10_000,
        normalize=False,
    )
    models = [trial.model for trial in trials if trial.model]
    right, outputs = [], []
    for point, wanted in (((1, 1), 1), ((0, 1), 0)):
        agree = tuple(float(model.classify([point])[0] == wanted) for model in models)
        right.append(Row(f"{point} gives {wanted}", agree, "yes", tally=True))
        outputs.append(Row(str(point), tuple(m.probabilities([point])[0, 1] for m in models)))
    tables = (
        ResultTable("answers", "Answers", tuple(right)),
        ResultTable("outputs", "The output, from 0 to 1", tuple(outputs)),
    )
    return Outcome(tables, (loss_curves({"2-2-1": trials}), regions(models[0])))


FIRST_NET = Experiment(
    "first-net",
    "Can nine numbers learn a rule from three rows?",
    "A 2-2-1 network, sigmoid throughout, learns (1, 0) → 1, (0, 0) → 0 and (0, 1) → 0 under the "
    "squared error: SGD at 0.1, row by row, for 10,000 epochs.",
    "The loss drops as the hidden neurons find the first input, then creeps towards zero. The "
    "network never saw (1, 1), yet it answers 1: the simplest rule that fits is to copy the first "
    'input. "First input and not the second" fits the three rows too, so that answer is a guess, '
    "and the network is less sure of it.",
    _first_net,
    tasks=(),
)


def _activations(bench: Bench) -> Outcome:
    names = ("relu", "tanh", "sigmoid", "step", "identity")
    variants = {name: bench.trials(activation=name) for name in names}
    variants["no hidden layer"] = bench.trials(hidden=())
    z = np.linspace(-4, 4, 161)
    values = {name: ACTIVATIONS[name].value(z) for name in names[:4]}
    slopes = {name: ACTIVATIONS[name].slope(value) for name, value in values.items()}
    at_four = (
        fixed("sigmoid", slopes["sigmoid"][-1], "0.0177"),
        fixed("tanh", slopes["tanh"][-1], "0.0013"),
        fixed("relu", slopes["relu"][-1]),
    )
    tables = (
        bench.scores(variants, {"relu": 290, "sigmoid": 276, "no hidden layer": 260}),
        ResultTable("slope", "Slope at x = 4", at_four),
    )
    shapes = (
        line_plot(title, "the neuron's sum", y_label, [Curve(n, z, y) for n, y in curves.items()])
        for title, y_label, curves in (
            ("Activations", "output", values),
            ("Slopes", "slope", slopes),
        )
    )
    plots = (*answers(variants, "relu", "no hidden layer"), *shapes, loss_curves(variants))
    return Outcome(tables, plots)


ACTIVATION = Experiment(
    "activations",
    "Why does a neuron need a bend?",
    "One hidden layer of 16 with each activation, and a network with no hidden layer. "
    "Adam at 0.01, batches of 32, 60 epochs.",
    "The pump's states lie along curves. Without a hidden layer the borders are straight, and "
    "identity layers leave them so, since a line of a line is a line. ReLU and tanh bend them "
    "to fit. Sigmoid gets there more slowly, as its slope never passes 0.25. A step has no slope "
    "at all, so its hidden layer keeps the random weights that it began with.",
    _activations,
)


def _worst_error(trial: ScoredRun) -> float:
    if trial.model is None:
        return nan
    return float(np.abs(trial.model.forward_unguarded(trial.test.x) - trial.test.y).max())


def _losses(bench: Bench) -> Outcome:
    subjects = bench.subjects("regress")
    line, network = "no hidden layer", "16 hidden"
    variants = {line: bench.trials(subjects, hidden=()), network: bench.trials(subjects)}
    surprises = -log_softmax(np.array([[2, 1, 0.1]]))[0]
    softmax = (
        fixed("probability of class 1", np.exp(-surprises[0]), "0.659"),
        fixed("probability of class 2", np.exp(-surprises[1]), "0.242"),
        fixed("probability of class 3", np.exp(-surprises[2]), "0.099"),
        fixed("loss if class 1 is right", surprises[0], "0.417"),
        fixed("loss if class 3 is right", surprises[2], "2.317"),
    )
    tables = (
        bench.scores(variants, {line: 6.85, network: 3.04}),
        bench.table("worst", "Worst error", variants, _worst_error, {line: 22.38, network: 12.13}),
        ResultTable("softmax", "Softmax and cross-entropy of (2, 1, 0.1)", softmax),
    )
    p = np.linspace(0.01, 1, 100)
    prices = [Curve("cross-entropy", p, -np.log(p)), Curve("squared error", p, (1 - p) ** 2)]
    price = line_plot("The price of doubt", "probability given to the right class", "loss", prices)
    return Outcome(tables, (*answers(variants, line, network), price))


LOSSES = Experiment(
    "losses",
    "How is being wrong measured?",
    "A number is learnt under the mean squared error, with and without a hidden layer. For the "
    "pump it is the head, in % of the rated pressure. Adam at 0.01, batches of 32, 60 epochs.",
    "For numbers, the loss is the squared miss; its root, the RMSE, is in the target's own unit. "
    "The hidden layer more than halves it, but the worst miss is still several times the RMSE. For "
    "classes, softmax turns the outputs into probabilities, and the loss is minus the logarithm of "
    "the right one. Unlike the squared error, that has no ceiling for being sure and wrong.",
    _losses,
    tasks=("regress",),
)
