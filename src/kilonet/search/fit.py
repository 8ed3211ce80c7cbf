"""Train one network on a problem, and freeze it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.split import VALIDATION_SHARE, hold_out
from kilonet.errors import InputError
from kilonet.learn.compiled import descend_compiled
from kilonet.learn.descent import History
from kilonet.learn.initial import initial_rule
from kilonet.learn.losses import loss_for
from kilonet.learn.network import Network
from kilonet.learn.scaling import Outline, Scaling
from kilonet.learn.settings import Settings
from kilonet.model import Model
from kilonet.progress import Progress, silent
from kilonet.search.options import LearningOptions
from kilonet.search.precision import Quantization, to_int8
from kilonet.search.problem import Problem

MOST_PARAMETERS = 2_000_000
# A kept network this many times worse than one that outputs zeros has diverged.
DIVERGED = 10


@dataclass(frozen=True)
class Run:
    """One network, trained but not frozen."""

    network: Network
    scaling: Scaling
    settings: Settings
    history: History
    train: Examples
    validation: Examples


@dataclass(frozen=True)
class Fit:
    model: Model
    run: Run
    quantization: Quantization | None = None


def fit(
    problem: Problem,
    options: LearningOptions,
    precision: str = "float32",
    progress: Progress = silent,
) -> Fit:
    share = VALIDATION_SHARE if options.early_stopping else 0
    train, validation = hold_out(problem.weighted_examples, share)
    settings = options.settle(problem.schema.task, len(train))
    run = train_network(problem.outline, train, validation, settings, progress)
    _refuse_divergence(run)
    model = run.scaling.freeze(run.network)
    if precision == "float32":
        return Fit(model, run)
    progress("Quantising", None)
    model, quantization = to_int8(model, train.x, train.y, [validation])
    return Fit(model, run, quantization)


def train_network(
    outline: Outline,
    train: Examples,
    validation: Examples,
    settings: Settings,
    progress: Progress = silent,
) -> Run:
    scaling = Scaling.of(outline, train.x, train.y, settings)
    widths = (len(outline.sensors), *settings.hidden, scaling.outputs)
    if (parameters := sum((n + 1) * m for n, m in pairwise(widths))) > MOST_PARAMETERS:
        raise InputError(
            f"That network has {parameters:,} parameters, past the limit of "
            f"{MOST_PARAMETERS:,}. Give smaller --hidden widths."
        )
    rng = np.random.default_rng(settings.seed)
    network = Network(widths, settings.activation)
    network.initialize(initial_rule(settings.init, settings.activation), rng)
    history = descend_compiled(
        network,
        loss_for(settings.loss, outline.task == "classify"),
        scaling.batch(train.x, train.y, train.importance),
        scaling.batch(validation.x, validation.y, validation.importance) if validation else None,
        settings,
        int(rng.integers(2**63)),
        progress,
    )
    return Run(network, scaling, settings, history, train, validation)


def _refuse_divergence(run: Run) -> None:
    settings, network = run.settings, run.network
    loss = loss_for(settings.loss, run.scaling.outline.task == "classify")
    batch = run.scaling.batch(run.train.x, run.train.y)
    blank = Network(network.widths, settings.activation).loss(batch, loss)
    with np.errstate(all="ignore"):
        reached = network.loss(batch, loss)
    overshot = reached > DIVERGED * max(blank, 1) and reached > run.history.first_loss
    if run.history.blew_up or not np.isfinite(reached) or overshot:
        raise InputError(
            f"Training diverged: the loss grew instead of falling, because steps of "
            f"{settings.learning_rate:g} overshoot. Try --learning-rate "
            f"{min(settings.learning_rate / 10, 0.01):g}, or leave it out."
        )
