"""Gradient descent: the size of the steps, and their direction."""

from dataclasses import replace
from math import nan

import numpy as np

from kilonet.lab.bench import Bench, Experiment, ScoredRun
from kilonet.lab.outcome import Outcome
from kilonet.lab.run_plots import answers, loss_curves
from kilonet.report.plots import bar_plot
from kilonet.search.options import DEFAULT_RATES

ADAM_RATES = (0.0001, 0.001, 0.01, 0.1, 1)
PLAIN_RATES = (0.01, 0.1, 1, 3, 10)
DEFAULT = "Adam, default"


def _largest_rise(trial: ScoredRun) -> float:
    return float(np.diff(trial.run.history.train_loss).max(initial=0))


def _collapsed(trial: ScoredRun) -> float:
    model, x = trial.model, trial.test.x
    if model is None:
        return 1
    given = model.classify(x) if model.classes else model.forward(x)
    return float(len(np.unique(given[model.accepts(x)], axis=0)) <= 1)


def _dead_neurons(trial: ScoredRun) -> float:
    """Those with one output for every training row, as train's warning counts them."""
    if trial.model is None:
        return nan
    hidden = trial.run.dense.forward(trial.run.scaling.inputs(trial.run.train.x))[0]
    return float((np.ptp(hidden, axis=0) < 1e-9).sum())


def _under_adam(bench: Bench) -> Outcome:
    variants = {DEFAULT: bench.trials_as_train(None)}
    variants |= {f"Adam, rate {rate:g}": bench.trials_as_train(rate) for rate in ADAM_RATES}
    tables = (
        replace(bench.scores(variants), name="adam-score"),
        bench.table("adam-dead", "Dead neurons of 16", variants, _dead_neurons),
    )
    dead = {row.label: float(np.median(row.finite)) for row in tables[1].rows if row.finite}
    bars = bar_plot("Adam: dead neurons", "dead neurons of 16", dead)
    plots = (
        loss_curves(variants, "Adam: training loss", note="Early stopping ends some runs sooner."),
        replace(bars, caption="Each bar is the median over the seeds."),
        *answers(variants, DEFAULT, "Adam, rate 1"),
    )
    return Outcome(tuple(replace(t, title=f"{t.title} (Adam)") for t in tables), plots)


def _under_plain_descent(bench: Bench) -> Outcome:
    variants = {
        f"rate {rate:g}": bench.trials(optimizer="full-batch", learning_rate=rate, epochs=300)
        for rate in PLAIN_RATES
    }
    tables = (
        bench.table(
            "loss", "Training loss", variants, ScoredRun.train_loss, {"rate 0.01": "over 0.6"}
        ),
        bench.scores(variants),
        bench.table(
            "rise", "Largest rise of the loss", variants, _largest_rise, {"rate 3": "jumps"}
        ),
        bench.table(
            "collapsed",
            "Same answer for every row",
            variants,
            _collapsed,
            {"rate 10": "yes"},
            tally=True,
        ),
    )
    runs, warning = list(variants.items()), "These results do not apply to Adam."
    plots = (
        loss_curves(dict(runs[:3]), "Plain descent: training loss", note=warning),
        loss_curves(dict(runs[3:]), "Plain descent: rates that are too high"),
    )
    return Outcome(tuple(replace(t, title=f"{t.title} (plain descent)") for t in tables), plots)


def _learning_rate(bench: Bench) -> Outcome:
    adam, plain = _under_adam(bench), _under_plain_descent(bench)
    return Outcome(adam.tables + plain.tables, adam.plots + plain.plots)


LEARNING_RATE = Experiment(
    name="learning-rate",
    question="How large should the learning rate be?",
    method="The learning rate sets how far the weights move in one step. A network with 16 hidden "
    "ReLU neurons is trained in two ways. The first is Adam, with the settings of kilonet train. "
    "The second is plain gradient descent: 300 steps, each on all rows.",
    lesson=(
        "With Adam, the default and the rates 0.001 and 0.01 work well. At 0.0001, training ends "
        "before the loss is low.",
        "A higher rate kills neurons: some at 0.1, and most at 1. At 1 the test score drops too. "
        "A dead neuron gives the same output for every row, and it no longer learns.",
        "Plain descent needs much higher rates, because its steps shrink with the gradient. "
        "Adam's steps do not. So the best rate for plain descent is far too high for Adam.",
        "Plain descent has limits too. At 0.01 the loss falls too slowly. At 3 it jumps up and "
        "down. At 10 the network often gives the same answer for every row.",
    ),
    advice=(
        "Leave out `--learning-rate`. For a dense network, Adam then starts at "
        f"{DEFAULT_RATES['adam']:g}, and a cosine schedule lowers the rate to 0.",
        "A rate that you set for a dense network is constant, with no schedule. If you set one, "
        "stay between `--learning-rate 0.001` and `--learning-rate 0.01`.",
        "Do not copy a rate from plain descent. If kilonet warns of dead neurons or divergence, "
        "remove `--learning-rate`.",
    ),
    run=_learning_rate,
)


def _optimizers(bench: Bench) -> Outcome:
    rates = {"full-batch": 1.0, "sgd": 0.1, "momentum": 0.02, "adam": 0.01}
    variants = {name: bench.trials(optimizer=name, learning_rate=r) for name, r in rates.items()}
    references = {"full-batch": 0.1569, "sgd": 0.0917, "momentum": 0.0694, "adam": 0.0605}
    tables = (
        bench.table("loss", "Training loss", variants, ScoredRun.train_loss, references),
        bench.scores(variants),
    )
    return Outcome(tables, (loss_curves(variants), *answers(variants, "adam")))


OPTIMIZER = Experiment(
    name="optimizers",
    question="Which optimizer learns fastest?",
    method="The optimizer turns the gradient into a step. Four optimizers train a network with 16 "
    "hidden ReLU neurons for 60 epochs. The learning rates are 1 for full-batch descent, 0.1 for "
    "SGD, 0.02 for momentum and 0.01 for Adam. The last three use batches of 32 rows.",
    lesson=(
        "Full-batch descent takes one exact step per epoch. Stochastic gradient descent (SGD) "
        "takes one noisy step per batch, and gets further with the same work.",
        "Momentum adds part of the previous step to each step. Adam also adapts the step size for "
        "each weight. Both lower the training loss faster than SGD.",
        "A lower training loss does not always give a better test score. SGD, momentum and Adam "
        "score about the same, and the winner changes with the seed.",
    ),
    advice=(
        "Leave out `--optimizer`. The default is Adam.",
        "If you try `--optimizer sgd` or `--optimizer momentum`, leave out `--learning-rate`. "
        "Each optimizer has its own default rate.",
    ),
    run=_optimizers,
)
