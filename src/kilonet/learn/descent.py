"""The training loop: step downhill batch by batch, and keep the epoch that validates best.

This is the definition. compiled.py does the same about a hundred times faster.
"""

from dataclasses import dataclass
from math import ceil, cos, isfinite, pi

import numpy as np

from kilonet.learn.losses import Loss
from kilonet.learn.network import Batch, Network
from kilonet.learn.optimizers import OPTIMIZERS
from kilonet.learn.random_generator import RandomGenerator
from kilonet.learn.settings import Settings
from kilonet.progress import Progress, silent

FIRST_LOSS_ROWS = 2048  # enough for a rough loss


@dataclass(frozen=True)
class History:
    first_loss: float  # on the first training rows, before any step
    train_loss: tuple[float, ...]  # by epoch: the mean over its batches, without penalties
    validation_loss: tuple[float, ...]  # at each epoch's end; empty without validation rows
    kept_epoch: int  # counted from 1

    @property
    def blew_up(self) -> bool:
        return not isfinite(self.train_loss[-1])


def descend(
    network: Network,
    loss: Loss,
    train: Batch,
    validation: Batch | None,
    settings: Settings,
    seed: int,
    progress: Progress = silent,
) -> History:
    """Train `network` in place."""
    optimizer = OPTIMIZERS[settings.optimizer](network.parameters.size)
    generator, order = RandomGenerator(seed), np.arange(len(train))
    batch_size = settings.rows_per_step(len(train))
    batches = ceil(len(train) / batch_size)
    train_losses: list[float] = []
    validation_losses: list[float] = []
    best_loss, best_epoch, best_parameters = np.inf, 0, network.parameters.copy()

    with np.errstate(all="ignore"):  # a run that blows up is reported by its History
        first_loss = network.loss(train[:FIRST_LOSS_ROWS], loss)
        for epoch in range(1, settings.epochs + 1):
            if settings.shuffle:
                generator.shuffle(order)
            total = 0.0
            for index in range(batches):
                batch = train[order[index * batch_size : (index + 1) * batch_size]]
                masks = generator.dropout_masks(len(batch), network.widths[1:-1], settings.dropout)
                batch_loss, gradient = network.loss_and_gradient(batch, loss, masks)
                total += batch_loss * len(batch)
                if settings.l2:
                    network.add_l2(gradient, settings.l2)
                if settings.lasso:
                    network.add_lasso(gradient, settings.lasso, settings.lasso_group)
                rate = _rate(
                    settings, ((epoch - 1) * batches + index) / (settings.epochs * batches)
                )
                if settings.weight_decay:
                    for weights in network.weights:
                        weights *= 1 - rate * settings.weight_decay
                network.parameters -= rate * optimizer.direction(gradient)

            train_losses.append(total / len(train))
            progress("Training", epoch / settings.epochs)
            if validation is not None:
                validation_losses.append(network.loss(validation, loss))
            if not isfinite(total):
                break
            if validation is not None and settings.early_stopping:
                if validation_losses[-1] < best_loss:
                    best_loss, best_epoch = validation_losses[-1], epoch
                    best_parameters = network.parameters.copy()
                elif epoch - best_epoch >= settings.patience:
                    break

    if best_epoch:
        network.parameters[:] = best_parameters
    kept_epoch = best_epoch or len(train_losses)
    return History(first_loss, tuple(train_losses), tuple(validation_losses), kept_epoch)


def _rate(settings: Settings, share_done: float) -> float:
    return settings.learning_rate * ((1 + cos(pi * share_done)) / 2 if settings.anneal else 1)
