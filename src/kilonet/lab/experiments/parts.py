"""What a network is made of: neurons, activations and a loss."""

from dataclasses import replace
from math import nan

import numpy as np

from kilonet.graph.ops import ACTIVATIONS
from kilonet.lab.bench import Bench, Experiment, ScoredRun
from kilonet.lab.outcome import Outcome, ResultTable, Row, fixed
from kilonet.lab.run_plots import Ranking, answers, loss_curves
from kilonet.lab.subjects import PUMP_HEAD, three_rows
from kilonet.learn.losses import log_softmax
from kilonet.report.answer_plots import regions
from kilonet.report.plots import Curve, line_plot


def _unseen_output(trial: ScoredRun) -> float:
    return float(trial.model.probabilities([(1, 1)])[0, 1]) if trial.model else nan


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
    ranking = Ranking("the output for (1, 1)", _unseen_output)
    model = ranking.median(trials).model
    assert model
    key = "The colour is the network's answer. The top right corner, (1, 1), was not in training."
    plane = replace(regions(model), caption=f"{key} {ranking.caption(trials)}")
    return Outcome(tables, (loss_curves({"2-2-1 network": trials}, by=ranking), plane))


FIRST_NET = Experiment(
    name="first-net",
    question="Can a tiny network learn a rule from three rows?",
    method="The network has 2 inputs, 2 hidden neurons and 1 output, all sigmoid. It learns three "
    "rows: (1, 0) gives 1, (0, 0) gives 0, and (0, 1) gives 0. Training uses the squared error "
    "and SGD at a rate of 0.1, one row at a time, for 10,000 epochs. An epoch is one pass over "
    "the rows.",
    lesson=(
        "The loss measures how wrong the network is. It falls fast at first, then slowly.",
        "The network never saw (1, 1), but it answers 1. It has learned to copy the first input.",
        "That answer is a guess. Another rule, x1 AND NOT x2, also fits the three rows, but it "
        "gives 0 for (1, 1).",
    ),
    advice=(
        "Log every condition that the device will meet. Anywhere else, the model can only guess.",
        "Test on a separate recording: `--test other_day.csv`.",
        "With `--unknown normal`, a classifier refuses inputs that are unlike the training data.",
    ),
    run=_first_net,
    tasks=(),
    data="",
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
        ResultTable("slope", "Slope where the weighted sum is 4", at_four),
    )
    shapes = (
        line_plot(title, "weighted sum", y_label, [Curve(n, z, y) for n, y in curves.items()])
        for title, y_label, curves in (
            ("Activation functions", "output", values),
            ("Slopes", "slope", slopes),
        )
    )
    plots = (*answers(variants, "relu", "no hidden layer"), *shapes, loss_curves(variants))
    return Outcome(tables, plots)


ACTIVATION = Experiment(
    name="activations",
    question="Why does a neuron need an activation function?",
    method="A neuron computes a weighted sum of its inputs, then applies an activation function. "
    "This experiment tries five functions in one hidden layer of 16 neurons, and a network with "
    "no hidden layer. Training uses Adam at a rate of 0.01 for 60 epochs.",
    lesson=(
        "The true boundaries between the pump's states are curves. With no hidden layer, the "
        "network can only draw straight lines.",
        "The identity function does not help, because linear layers in series are still linear.",
        "ReLU and tanh can follow the curves. Sigmoid learns more slowly, because its slope is "
        "0.25 at most.",
        "The step function has a slope of 0, so the hidden layer keeps its random initial weights.",
    ),
    advice=(
        "Leave out `--activation`. The default is ReLU, which is also cheap to compute.",
        "To see what the hidden layers gain on your log, train again with `--hidden none` and "
        "compare the test scores.",
    ),
    run=_activations,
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
        fixed("loss if class 1 is correct", surprises[0], "0.417"),
        fixed("loss if class 3 is correct", surprises[2], "2.317"),
    )
    tables = (
        bench.scores(variants, {line: 6.85, network: 3.04}),
        bench.table("worst", "Worst error", variants, _worst_error, {line: 22.38, network: 12.13}),
        ResultTable("softmax", "Softmax and cross-entropy of (2, 1, 0.1)", softmax),
    )
    p = np.linspace(0.01, 1, 100)
    prices = [Curve("cross-entropy", p, -np.log(p)), Curve("squared error", p, (1 - p) ** 2)]
    price = line_plot("Loss for one row", "probability of the correct class", "loss", prices)
    return Outcome(tables, (*answers(variants, line, network), price))


LOSSES = Experiment(
    name="losses",
    question="How does training measure the error?",
    method="Two networks learn to predict a number: one with 16 hidden neurons, and one with no "
    "hidden layer. The loss is the mean squared error. Training uses Adam at a rate of 0.01 for "
    "60 epochs.",
    lesson=(
        "The RMSE is the square root of the mean squared error. It has the same unit as the "
        "target.",
        "The hidden layer cuts the RMSE to less than half. But the worst error is still several "
        "times the RMSE.",
        "For classes, softmax turns the outputs into probabilities. The cross-entropy loss is "
        "minus the logarithm of the probability of the correct class.",
        "For a confident wrong answer, cross-entropy grows without limit. The squared error stops "
        "at 1.",
    ),
    advice=(
        "Leave out `--loss`. The default is cross-entropy for classes and mean squared error for "
        "numbers.",
        "If kilonet reads your numeric target as classes, add `--task regress`.",
        "Set alarm margins from the worst error in the report, not from the RMSE.",
    ),
    run=_losses,
    tasks=("regress",),
    data=PUMP_HEAD,
)
