"""Mistakes that have nothing to do with the network: too few rows, and rows badly prepared."""

from dataclasses import replace

import numpy as np

from kilonet.lab.bench import Bench, Experiment, ScoredRun
from kilonet.lab.outcome import Outcome, ResultTable, fixed
from kilonet.lab.run_plots import Ranking, answers, curve, loss_curves
from kilonet.lab.subjects import Subject
from kilonet.learn.losses import log_softmax
from kilonet.report.plots import line_plot

FEW_ROWS = 60
BY_TEST_LOSS = Ranking("test loss", ScoredRun.test_loss)
BY_VALIDATION_LOSS = Ranking("final validation loss", lambda t: t.run.history.validation_loss[-1])


def _overfitting(bench: Bench) -> Outcome:
    starved = [replace(s, train=s.train.thinned(FEW_ROWS)) for s in bench.subjects()]
    remedies: dict[str, dict[str, float]] = {
        "plain": {},
        "L2": {"l2": 0.001},
        "dropout": {"dropout": 0.2},
        "early stopping": {"early_stopping": True},
    }
    variants = {
        label: bench.trials(starved, hidden=(64, 64), epochs=1500, **remedy)
        for label, remedy in remedies.items()
    }
    test_losses = {"plain": 0.3618, "early stopping": 0.1567}
    tables = (
        bench.scores(variants, {"plain": 278, "L2": 283, "dropout": 276}),
        bench.table("test-loss", "Test loss", variants, ScoredRun.test_loss, test_losses),
        bench.table("loss", "Training loss", variants, ScoredRun.train_loss),
    )
    full_runs = {label: variants[label] for label in ("plain", "L2", "dropout")}
    chosen, caption = BY_VALIDATION_LOSS.medians(full_runs)
    plain = chosen["plain"].run.history
    kept = variants["early stopping"][chosen["plain"].seed].run.history.kept_epoch
    parting = line_plot(
        "Plain training",
        "epoch",
        "loss",
        [curve("training rows", plain.train_loss), curve("validation rows", plain.validation_loss)],
        log=True,
        mark=(f"epoch {kept:,}, which early stopping keeps", kept),
        caption=BY_VALIDATION_LOSS.caption(variants["plain"]),
    )
    lines = [curve(label, trial.run.history.validation_loss) for label, trial in chosen.items()]
    remedied = line_plot("Validation loss", "epoch", "loss", lines, log=True, caption=caption)
    return Outcome(tables, (parting, remedied, *answers(variants, "plain", "L2", by=BY_TEST_LOSS)))


OVERFITTING = Experiment(
    name="overfitting",
    question="What happens with too few rows?",
    method=f"A network with two hidden layers of 64 neurons learns from only about {FEW_ROWS} "
    "rows, for 1,500 epochs of Adam at a rate of 0.01. Plain training is compared with L2 "
    "regularization (0.001), dropout (0.2) and early stopping. The network never trains on the "
    "validation rows or the test rows.",
    lesson=(
        "The network fits its few rows exactly, noise included. The training loss goes to zero "
        "while the loss on new rows rises. This is overfitting.",
        "Early stopping keeps the epoch with the lowest validation loss. L2 adds a penalty for "
        "large weights. Both lower the test loss, but they add few correct answers.",
        "Dropout turns off random neurons at each step. Here it makes the loss noisy and does not "
        "help.",
    ),
    advice=(
        "Log more rows, in more conditions. On the pump, this helps more than any option.",
        "Leave out `--hidden`. kilonet then chooses the size and the regularization by "
        "cross-validation.",
        "If you set `--hidden`, early stopping is on by default. If kilonet warns of overfitting, "
        "try a smaller network, such as `--hidden 8`, or add `--l2 0.001`.",
    ),
    run=_overfitting,
)


def _sorted_by_target(subject: Subject) -> Subject:
    targets = subject.train.y.reshape(len(subject.train), -1)[:, 0]
    return replace(subject, train=subject.train.take(np.argsort(targets, kind="stable")))


def _pitfalls(bench: Bench) -> Outcome:
    variants = {
        f"raw, rate {rate:g}": bench.trials(optimizer="sgd", learning_rate=rate, normalize=False)
        for rate in (0.1, 0.01, 0.001)
    }
    in_order = [_sorted_by_target(subject) for subject in bench.subjects()]
    variants |= {
        "sorted": bench.trials(in_order, optimizer="sgd", learning_rate=0.1, shuffle=False),
        "normalised, shuffled": bench.trials(optimizer="sgd", learning_rate=0.1),
    }
    references = dict(zip(variants, (125, 146, 100, 272, 289), strict=True))
    logits = np.array([[1000.0, 999, 0]])
    naive, safe = (np.exp(logits) / np.exp(logits).sum())[0], np.exp(log_softmax(logits))[0]
    softmax = (
        fixed("naive, class 1", naive[0], "NaN"),
        fixed("safe, class 1", safe[0], "0.7311"),
        fixed("safe, class 2", safe[1], "0.2689"),
        fixed("safe, class 3", safe[2], "0"),
    )
    tables = (
        bench.scores(variants, references),
        ResultTable("softmax", "Softmax of (1000, 999, 0)", softmax),
    )
    return Outcome(
        tables,
        (
            loss_curves(variants),
            *answers(variants, "raw, rate 0.01", "sorted", "normalised, shuffled"),
        ),
    )


PITFALLS = Experiment(
    name="pitfalls",
    question="Why normalise and shuffle the rows?",
    method="A network with 16 hidden ReLU neurons trains with SGD for 60 epochs. Three runs use "
    "raw readings, at three learning rates. Two runs use normalised readings (mean 0, standard "
    "deviation 1) at a rate of 0.1: one with rows sorted by the target, and one with shuffled "
    "rows.",
    lesson=(
        "Raw flow is about ten times as large as raw pressure, so no learning rate suits both. "
        "The network does little better than guessing.",
        "With sorted rows, every epoch ends on the same class, and the network favours that "
        "class. The training loss looks almost as good, but the test score is lower.",
        "One more trap is in softmax: exp(1000) overflows and gives NaN. The safe form subtracts "
        "the largest output first, which does not change the probabilities.",
    ),
    advice=(
        "Do not add `--no-normalize` or `--no-shuffle`. By default, kilonet normalises the inputs "
        "and shuffles the rows in every epoch.",
        "Give the generated C the raw readings, in the same units as the log. The normalisation "
        "is part of the model.",
    ),
    run=_pitfalls,
)
