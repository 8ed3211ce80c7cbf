"""From the log's units to numbers near 1 for learning, and back again into a frozen model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.graph import Model, Sensor
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.compose import of_rows
from kilonet.graph.heads import Anomaly, Head
from kilonet.graph.op import Op
from kilonet.graph.ops.offset import Offset
from kilonet.graph.ops.trees import Trees, finest_scales
from kilonet.learn.boosting import Boosted
from kilonet.learn.network import Batch, Network
from kilonet.learn.settings import Settings

MOST_ROWS = 5000  # a deviation needs no more
ABSENT_LOGIT = 20  # how far an absent class stays behind another, whatever the readings


@dataclass(frozen=True)
class Signature:
    """All of a model but its layers."""

    sensors: tuple[Sensor, ...]
    head: Head
    absent: tuple[int, ...] = ()  # classes with no rows, which only keep their numbers


def _used(signature: Signature, x: Floats) -> Floats:
    used = [sensor.used for sensor in signature.sensors]
    return x if all(used) else x[:, used]


@dataclass(frozen=True)
class Scaling:
    signature: Signature  # its sensors' offsets are the training rows' means
    input_gains: Doubles  # 1 / deviation; 0 for a constant column, which can teach nothing
    target_deviations: Doubles  # (outputs,); 1 for classes
    normalize: bool
    target_means: tuple[float, ...] = ()  # float32 values; none for classes

    @classmethod
    def of(cls, signature: Signature, x: Floats, y: NDArray[Any], settings: Settings) -> "Scaling":
        sensors = [sensor for sensor in signature.sensors if sensor.used]
        offsets = np.array([sensor.offset for sensor in sensors], np.float32)
        sample = _used(signature, x[:: 1 + len(x) // MOST_ROWS]) - offsets
        # A column that is nearly always the same must not be blown up by its tiny deviation.
        spans = np.array([sensor.high - sensor.low for sensor in sensors])
        deviations = np.maximum(np.sqrt(np.square(sample, dtype=float).mean(axis=0)), spans / 100)
        gains = np.where(spans > 1e-30, 1 / np.maximum(deviations, 1e-32) ** settings.normalize, 0)
        return replace(
            cls.of_targets(signature, y, settings), input_gains=gains, normalize=settings.normalize
        )

    @classmethod
    def of_targets(cls, signature: Signature, y: NDArray[Any], settings: Settings) -> "Scaling":
        """It leaves the inputs as they are."""
        gains = np.ones(len(signature.sensors))
        if labels := signature.head.labels:
            outputs = 1 if settings.loss == "mse" and len(labels) == 2 else len(labels)
            return cls(signature, gains, np.ones(outputs), False)
        means = tuple(y.mean(axis=0).astype(np.float32).tolist())
        return cls(signature, gains, y.std(axis=0), False, means)

    @classmethod
    def of_detector(
        cls, signature: Signature, x: Floats, channels: int, settings: Settings
    ) -> "Scaling":
        """For an anomaly model, which has a logit for each channel."""
        scaling = cls.of(signature, x, x[:0], settings)
        return replace(scaling, target_deviations=np.ones(max(channels, Anomaly.FEWEST_LOGITS)))

    def keeping(self, inputs: list[int]) -> "Scaling":
        """The same for a network that takes only these of the inputs."""
        sensors = tuple(replace(s, used=i in inputs) for i, s in enumerate(self.signature.sensors))
        signature = replace(self.signature, sensors=sensors)
        return replace(self, signature=signature, input_gains=self.input_gains[inputs])

    @property
    def outputs(self) -> int:
        return len(self.target_deviations)

    @property
    def _offsets(self) -> Floats:
        return np.array([each.offset for each in self.signature.sensors if each.used], np.float32)

    def inputs(self, x: Floats) -> NDArray[Any]:
        """The columns in use, centred and scaled."""
        scaled = _used(self.signature, x) - self._offsets * np.float32(self.normalize)
        scaled *= self.input_gains.astype(np.float32)
        return scaled

    def batch(self, x: Floats, y: NDArray[Any], importance: Doubles | None = None) -> Batch:
        if labels := self.signature.head.labels:
            targets = (y[:, None] == np.arange(len(labels))[-self.outputs :]) * 1.0
        else:
            centred = y - self.target_means
            targets = centred / np.where(self.target_deviations > 0, self.target_deviations, 1)
        importance = np.ones(len(x)) if importance is None else importance / importance.mean()
        return Batch(self.inputs(x), targets, importance)

    def freeze(self, learnt: Network | Boosted) -> Model:
        ops = self._layers(learnt) if isinstance(learnt, Network) else [self._trees(learnt)]
        return of_rows(self.signature.sensors, ops, self.signature.head)

    def _trees(self, trees: Boosted) -> Op:
        """The thresholds move into the readings' units, and the leaves get 16 bits."""
        forest, at = trees.forest, trees.forest.features
        thresholds = (trees.thresholds / self.input_gains[at] + self._offsets[at]).astype(
            np.float32
        )
        leaves, starts = self.in_target_units(trees.leaves, trees.starts)
        if self.target_means:
            starts = starts + self.target_means
        else:  # only the logits' differences count, so the first need not be stored
            leaves, starts = leaves - leaves[:, :1], starts - starts[0]
        scales = finest_scales(forest, leaves, starts, 16)
        scales = scales if self.target_means else np.full_like(scales, scales.min())
        return Trees.of(forest, thresholds, leaves, starts, len(self.input_gains), scales)

    def _layers(self, network: Network) -> list[Op]:
        """Fold the gains into the first layer and the targets' deviations into the last."""
        weights, biases = list(network.weights), list(network.biases)
        weights[0] = weights[0] * self.input_gains[:, None]
        # The model subtracts the middles of its guard, whatever training subtracted.
        middles = np.array([each.middle for each in self.signature.sensors if each.used])
        biases[0] = biases[0] + (middles - self._offsets * self.normalize) @ weights[0]
        weights[-1], biases[-1] = self.in_target_units(weights[-1], biases[-1])
        ops = list(Network.of(weights, biases, network.activation).graph().ops)
        if self.target_means:
            ops.append(Offset(self.target_means))
        return ops

    def in_target_units(self, weights: Doubles, biases: Doubles) -> tuple[Doubles, Doubles]:
        weights, biases = weights * self.target_deviations, biases * self.target_deviations
        if absent := list(self.signature.absent):
            present = min(set(range(self.outputs)) - set(absent))
            weights[:, absent] = weights[:, [present]]
            biases[absent] = biases[present] - ABSENT_LOGIT
        return weights, biases
