"""Train a convolutional network: AdamW, with a rate that warms up and then falls to zero."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, cos, pi

import numpy as np

from kilonet.graph.arrays import Doubles
from kilonet.learn.conv_compiled import BATCH, CompiledNetwork
from kilonet.learn.descent import History
from kilonet.learn.image_views import ImageViews
from kilonet.learn.losses import Loss, cross_entropy
from kilonet.learn.network import Batch, Sequential, track_pass, with_parameters
from kilonet.learn.optimizers import Adam
from kilonet.learn.views import LabelledWindows, Views

WARM_UP = 0.1  # of the steps
SMOOTHING = 0.05  # of a label, shared among all classes, so that no logit grows without end
LEAST_EPOCH = 50  # steps, however few the windows
CURVE_WINDOWS = 128  # enough for a rough loss

Draw = Callable[[LabelledWindows, int, np.random.Generator], Views | ImageViews]  # so many views


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float = 0.005
    weight_decay: float = 0.05
    seed: int = 0

    def rates(self, steps: int) -> Doubles:
        shares = (np.arange(steps) + 0.5) / steps
        heights = [min(share / WARM_UP, 1) * (1 + cos(pi * share)) / 2 for share in shares]
        return (self.rate * np.array(heights)).astype(np.float32).astype(np.float64)


def epoch_steps(windows: int) -> int:
    return max(ceil(windows / BATCH), LEAST_EPOCH)


def batch_stepper(
    network: Sequential, loss: Loss, weight_decay: float
) -> Callable[[Doubles, Doubles, Doubles], float]:
    """What CompiledNetwork.step does, in numpy."""
    optimizer = Adam(network.parameters.size)
    layers = [each for layer in network.layers for each in layer.unrolled()]

    def step(x: Doubles, targets: Doubles, rates: Doubles) -> float:
        rows, total = Batch(x, targets, np.ones(len(x))), 0.0
        for at, rate in enumerate(rates):
            batch = rows[at * BATCH : (at + 1) * BATCH]
            value, gradient = network.loss_and_gradient(batch, loss)
            track_pass(network.layers, network.parameters, batch.x)
            for layer, own in with_parameters(layers, network.parameters):
                own[: layer.weight_count] *= 1 - rate * weight_decay
            network.parameters -= rate * optimizer.direction(gradient)
            total += value
        return total / len(rates)

    return step


def undistorted(windows: LabelledWindows, count: int, rng: np.random.Generator) -> Views:
    return windows.drawn(count, rng).views()


def descend(
    network: Sequential,
    loss: Loss,
    train: LabelledWindows,
    validation: LabelledWindows | None,
    schedule: Schedule,
    draw: Draw = undistorted,
) -> History:
    """Train `network` in place."""
    compiled = CompiledNetwork(network, loss, schedule.weight_decay)
    rng, each = np.random.default_rng(schedule.seed), min(epoch_steps(len(train)), schedule.steps)

    def loss_on(windows: LabelledWindows) -> float:
        some = windows.take(slice(None, None, ceil(len(windows) / CURVE_WINDOWS)))
        return float(loss(compiled.outputs(some), some.targets)[0].mean())

    first_loss, train_losses, validation_losses = loss_on(train), [], []
    if loss is cross_entropy:
        classes = train.targets.shape[-1]
        train = replace(train, targets=(1 - SMOOTHING) * train.targets + SMOOTHING / classes)
    for rates in schedule.rates(each * ceil(schedule.steps / each)).reshape(-1, each):
        views = draw(train, each * BATCH, rng)
        # A soft label leaves a loss that no network can remove. The curve is shown without it.
        least = _entropy(np.asarray(views.targets)) if loss is cross_entropy else 0
        train_losses.append(compiled.step(views, rates) - least)
        if validation:
            validation_losses.append(loss_on(validation))
    return History(first_loss, tuple(train_losses), tuple(validation_losses), len(train_losses))


def _entropy(targets: Doubles) -> float:
    return -float(np.sum(targets * np.log(targets))) / len(targets)
