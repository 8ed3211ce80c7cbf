"""How to walk downhill: the size of the steps, and their direction."""

import numpy as np

from kilonet.lab.bench import Bench, Experiment, ScoredRun, answers, loss_curves
from kilonet.lab.outcome import Outcome

RATES = (0.01, 0.1, 1, 3, 10)


def _largest_rise(trial: ScoredRun) -> float:
    return float(np.diff(trial.run.history.train_loss).max(initial=0))


def _collapsed(trial: ScoredRun) -> float:
    model, x = trial.model, trial.test.x
    if model is None:
        return 1
    given = model.classify(x) if model.classes else model.forward(x)
    return float(len(np.unique(given[model.accepts(x)], axis=0)) <= 1)


def _learning_rate(bench: Bench) -> Outcome:
    variants = {
        f"rate {rate:g}": bench.trials(optimizer="full-batch", learning_rate=rate, epochs=300)
        for rate in RATES
    }
    tables = (
        bench.table(
            "loss", "Training loss", variants, ScoredRun.train_loss, {"rate 0.01": "over 0.6"}
        ),
        bench.scores(variants),
        bench.table(
            "rise",
            "Largest rise of the loss in a step",
            variants,
            _largest_rise,
            {"rate 3": "jumps"},
        ),
        bench.table(
            "collapsed",
            "Left with one answer for every row, or none",
            variants,
            _collapsed,
            {"rate 10": "yes"},
            tally=True,
        ),
    )
    runs = list(variants.items())
    plots = (loss_curves(dict(runs[:3])), loss_curves(dict(runs[3:]), "Steps that are too large"))
    return Outcome(tables, (*plots, *answers(variants, "rate 1", "rate 10")))


LEARNING_RATE = Experiment(
    "learning-rate",
    "How large should a step be?",
    "Plain gradient descent on all the rows at once, for 300 steps, at five rates. "
    "One hidden layer of 16, ReLU.",
    "The gradient says which way is down, but not how far the slope goes on. At 0.01 the loss "
    "creeps, and is still high when the steps run out. Near 1 it falls fast. At 3 the steps "
    "overshoot the valley and the loss jumps about. At 10 they throw the weights so far that the "
    "neurons go dead, and often one answer is left for every row.",
    _learning_rate,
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
    "optimizers",
    "Which way down is quickest?",
    "60 epochs each of full-batch descent at 1.0 and, in batches of 32, SGD at 0.1, momentum at "
    "0.02 and Adam at 0.01. One hidden layer of 16, ReLU.",
    "Full-batch descent takes one exact step in an epoch; SGD takes many rough ones, and gets "
    "further for the same arithmetic. Momentum adds up the steps that agree. Adam also scales each "
    "weight's step to the size of its own gradient. A lower training loss need not be a better "
    "test score: there the ranges overlap, and the winner changes with the seed.",
    _optimizers,
)
