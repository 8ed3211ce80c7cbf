"""Mistakes that have nothing to do with the network: too few rows, and rows badly prepared."""

from dataclasses import replace

import numpy as np

from kilonet.lab.bench import Bench, Experiment, ScoredRun, answers, curve, loss_curves
from kilonet.lab.outcome import Outcome, ResultTable, fixed
from kilonet.lab.subjects import Subject
from kilonet.learn.losses import log_softmax
from kilonet.report.plots import line_plot

FEW_ROWS = 60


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
    runs = {label: trials[0].run.history for label, trials in variants.items()}
    plain, kept = runs["plain"], runs.pop("early stopping").kept_epoch
    parting = line_plot(
        "With no remedy",
        "epoch",
        "loss",
        [curve("training rows", plain.train_loss), curve("validation rows", plain.validation_loss)],
        log=True,
        mark=(f"epoch {kept:,}, which early stopping keeps", kept),
    )
    lines = [curve(label, history.validation_loss) for label, history in runs.items()]
    remedied = line_plot("Validation loss", "epoch", "loss", lines, log=True)
    return Outcome(tables, (parting, remedied, *answers(variants, "plain", "L2")))


OVERFITTING = Experiment(
    "overfitting",
    "What happens with too few rows?",
    f"Two hidden layers of 64 learn from about {FEW_ROWS} rows for 1,500 epochs: plain, with L2 at "
    "0.001, with dropout at 0.2, and with early stopping. Adam at 0.01, batches of 32.",
    "Thousands of weights can fit a few rows exactly, noise included. The training loss heads for "
    "zero while the loss on new rows climbs: the network grows sure of borders that it made up. "
    "Early stopping keeps the epoch before the climb, and L2 keeps the weights small. Both show in "
    "the test loss far more than in the right answers, where the winner changes with the seed. "
    "Dropout, at this strength and rate, makes the loss noisy without lowering it.",
    _overfitting,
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
    return Outcome(tables, (loss_curves(variants), *answers(variants, "raw, rate 0.01")))


PITFALLS = Experiment(
    "pitfalls",
    "What goes wrong before learning starts?",
    "SGD in batches of 32 for 60 epochs: on raw readings at three rates, then at 0.1 on normalised "
    "rows, once sorted by the target and never shuffled, and once shuffled.",
    "Raw flow is over ten times as large as raw pressure, so no one rate suits both weights. With "
    "sorted rows, each batch pulls towards one class and the last has the final word; the training "
    "loss even looks good, as each batch is like the one before. And exp(1000) overflows, so "
    "softmax must subtract the largest output first, which changes no probability.",
    _pitfalls,
)
