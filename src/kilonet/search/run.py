"""Train one network."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kilonet.data.examples import Examples
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Integers, Mask
from kilonet.graph.extractor import FeatureExtractor
from kilonet.graph.ops.dense import MOST_PARAMETERS
from kilonet.learn.boosting import Boosted
from kilonet.learn.compiled import descend_compiled
from kilonet.learn.descent import History
from kilonet.learn.image_network import ImageNetwork
from kilonet.learn.initial import initial_rule
from kilonet.learn.losses import loss_for
from kilonet.learn.network import Batch, Network
from kilonet.learn.scaling import Scaling, Signature
from kilonet.learn.settings import Settings
from kilonet.progress import Progress, silent
from kilonet.results.record import Boosting, RecallTarget

DIVERGED = 10  # a kept epoch this many times worse than guessing has diverged

# A model, and its features if those were learnt too.
Frozen = Callable[[], tuple[Model, FeatureExtractor | None]]


@dataclass(frozen=True)
class Fold:
    """A network of the same kind that has not seen some rows."""

    held: Examples
    frozen: Frozen


@dataclass(frozen=True, eq=False)
class Embedding:
    """What the last layer of one network of convolutions reads."""

    features: Doubles  # of its training windows, distorted as they were in training
    y: Integers
    held: Mask  # which of a run's `unseen` rows it held out
    held_features: Doubles


@dataclass(frozen=True, eq=False)
class Embeddings:
    final: Embedding
    gains: Doubles  # from its features to those of the frozen model
    folds: tuple[Embedding, ...]


@dataclass(frozen=True)
class TrainingRun:
    """One network or ensemble, trained but not frozen."""

    network: Network | Boosted | ImageNetwork
    scaling: Scaling
    settings: Settings
    history: History
    train: Examples
    validation: Examples
    fold: Fold | None = None
    recall: tuple[RecallTarget, ...] = ()  # for which the frozen network's logits are shifted
    unseen: tuple[Doubles, Examples] | None = None  # logits from folds that held those rows out
    boosting: Boosting | None = None  # for trees, whose `settings` only give the loss
    embeddings: Embeddings | None = None  # of a classifier of windows with convolutions

    @property
    def dense(self) -> Network:
        """For what has asked for a network, or has hidden layers."""
        assert isinstance(self.network, Network)
        return self.network

    def frozen(self) -> Model:
        """The float model of what reads rows."""
        assert not isinstance(self.network, ImageNetwork)
        return self.scaling.freeze(self.network)


def parameter_count(widths: tuple[int, ...]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))


def diverged(network: Network, history: History) -> bool:
    guessing = max(np.log(network.widths[-1]), 1, history.first_loss)
    overshot = history.train_loss[history.kept_epoch - 1] > DIVERGED * guessing
    return history.blew_up or overshot or not np.abs(network.parameters).max() < 1e12


def divergence_error(rate: float) -> InputError:
    return InputError(
        f"Training diverged: the loss grew instead of falling, because steps of {rate:g} "
        f"overshoot. Try --learning-rate {min(rate / 10, 0.01):g}, or leave it out."
    )


def train_network(
    signature: Signature,
    train: Examples,
    validation: Examples,
    settings: Settings,
    progress: Progress = silent,
) -> TrainingRun:
    scaling = Scaling.of(signature, train.x, train.y, settings)
    rows, held = (
        scaling.batch(each.x, each.y, each.importance) if each else None
        for each in (train, validation)
    )
    assert rows
    network, history = learn(rows, held, bool(signature.head.labels), settings, progress)
    fold = Fold(validation, lambda: (scaling.freeze(network), None)) if validation else None
    return TrainingRun(network, scaling, settings, history, train, validation, fold)


def learn(
    train: Batch,
    validation: Batch | None,
    classify: bool,
    settings: Settings,
    progress: Progress = silent,
) -> tuple[Network, History]:
    widths = (train.x.shape[1], *settings.hidden, train.targets.shape[1])
    if parameter_count(widths) > MOST_PARAMETERS:
        raise InputError(
            f"That network has {parameter_count(widths):,} parameters, past the limit of "
            f"{MOST_PARAMETERS:,}. Give smaller --hidden widths."
        )
    rng = np.random.default_rng(settings.seed)
    network = Network(widths, settings.activation)
    network.initialize(initial_rule(settings.init, settings.activation), rng)
    loss, seed = loss_for(settings.loss, classify), int(rng.integers(2**63))
    return network, descend_compiled(network, loss, train, validation, settings, seed, progress)
