"""Features of a window that were learnt: the mean and the maximum of each last filter's output."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np

from kilonet.graph import routines
from kilonet.graph.arrays import Floats, Mask
from kilonet.graph.inputs import LONGEST_FOR_FEATURES
from kilonet.graph.op import Cost, Op, Spec, Tensor, require, run_ops, specs_of
from kilonet.graph.ops.conv import Filters
from kilonet.graph.ops.front import Front
from kilonet.graph.ops.pool import MaxPool
from kilonet.graph.serial import stored
from kilonet.graph.signal.mel import BANDS, Mel

HEADROOM = 1.25  # int8 reaches this far past the largest values of training
OOD_FLOOR = HEADROOM / 255  # added before a logarithm: one step of an int8 output
MOST_OOD_STEPS = 64


@dataclass(frozen=True, eq=False)
class Convolutions(Front, kind="convolutions"):
    """The layers read a series: each channel's samples, or the bands of its frames.

    Training leaves the series within ±1, and each filter's output within 0 to 1.
    """

    features: tuple[int, ...] = stored("features")  # among the filters' means, then their maxima
    levels: tuple[float, ...] = stored("levels")  # by channel: the series is (x - level) * gain
    gains: tuple[float, ...] = stored("gains")
    layers: tuple[Op, ...] = stored("layers")
    mel: Mel | None = stored("mel", None)
    loudest: tuple[float, ...] = stored("loudest", ())  # by channel: the most that a band may be
    # By channel: the least and the most `roughness_of` the series. Numbers need this guard, since
    # a filter answers a tone above all those of training as it does a lower one.
    roughness: tuple[tuple[float, float], ...] = stored("roughness", ())

    @property
    def series_shape(self) -> tuple[int, int]:
        if self.mel:
            return self.mel.count(self.length), BANDS * len(self.channels)
        return self.length, len(self.channels)

    @cached_property
    def specs(self) -> list[Spec]:
        return specs_of(self.layers, Spec((1, *self.series_shape), "float32"))

    @property
    def filters(self) -> list[Filters]:
        return [layer for layer in self.layers if isinstance(layer, Filters)]

    @property
    def names(self) -> tuple[str, ...]:
        pairs = (divmod(index, self.filters[-1].outputs) for index in self.features)
        return tuple(f"filter {at + 1} {('mean', 'maximum')[kind]}" for kind, at in pairs)

    @property
    def ood_count(self) -> int:
        """For each filter of the first layer, the logs of its outputs' mean and variance.

        Later layers have learnt to ignore whatever does not tell the classes apart.
        """
        return 2 * self.filters[0].outputs

    @property
    def ood_steps(self) -> range:
        """Of the first layer's. At the ends its filters read padding, which looks like a change."""
        steps, along = self.specs[1].shape[-2], self.filters[0].geometry.across
        edge = min(ceil(along.before / along.stride), steps // 4)
        return range(edge, steps - edge, ceil((steps - 2 * edge) / MOST_OOD_STEPS))

    @property
    def channels_read(self) -> set[int]:
        return set(range(len(self.channels)))

    def output(self, x: Spec) -> Spec:
        count = len(self.channels)
        require(len(self.levels) == len(self.gains) == count)
        require(np.abs([*self.levels, *self.gains, *self.loudest]).max() < 1e38)
        require(len(self.roughness) in (0, 0 if self.mel else count))
        require(all(0 <= low <= high < 1e7 for low, high in self.roughness))
        require(len(self.loudest) == (count if self.mel else 0))
        if self.mel:
            self.mel.check(self.length)
            require(self.stuck in ((), (tuple(range(count)),)))
        require(not self.strongest if self.mel else self.length <= LONGEST_FOR_FEATURES)
        check_layers(self.layers)
        require(all(index < 2 * self.specs[-1].shape[-1] for index in self.features))
        return super().output(x)

    def cost(self, x: Spec) -> Cost:
        costs = [layer.cost(spec) for layer, spec in zip(self.layers, self.specs, strict=False)]
        frames = self.mel.operations * self.series_shape[0] * len(self.channels) if self.mel else 0
        costs.append(Cost(x.size + frames))
        return Cost(*map(sum, zip(*(vars(cost).values() for cost in costs), strict=True)))

    def _is_flat(self, samples: Tensor) -> Mask:
        return self.mel.is_flat(samples) if self.mel else super()._is_flat(samples)

    def _compute(self, samples: Floats) -> tuple[Floats, Floats, Mask]:
        values, refused = unscaled_series(samples, self), self._refused(self._sums(samples))
        if self.mel:
            refused |= (values > np.array(self.loudest, np.float32)[:, None]).any(axis=(1, 2, 3))
        levels, gains = np.array([self.levels, self.gains], np.float32)[:, :, None]
        series = (values - levels) * gains
        if self.roughness:
            refused |= is_outside(roughness_of(series), np.array(self.roughness, np.float32))
        first, y = first_and_last_outputs(self.layers, self.specs, series)
        watched, floor = first[:, self.ood_steps], np.float32(OOD_FLOOR)
        level = _mean(watched)
        variance = np.maximum(_mean(watched * watched) - level * level, 0)
        ood_features = routines.log(np.stack([level + floor, variance + floor * floor], axis=2))
        features = np.hstack([_mean(y), y.max(axis=1)])[:, self.features]
        return features, ood_features.reshape(len(y), -1), refused


def _mean(outputs: Floats) -> Floats:
    return np.asarray(np.add.accumulate(outputs, axis=1)[:, -1] * np.float32(1 / outputs.shape[1]))


def unscaled_series(samples: Floats, op: Convolutions) -> Floats:
    """(rows, steps, channels, 1 or BANDS) from (channels, length, rows)."""
    if not op.mel:
        return samples.transpose(2, 1, 0)[..., None]
    pairs = zip(samples, op.channels, strict=True)
    return np.stack([op.mel.logs(own, channel) for own, channel in pairs], axis=2)


def roughness_of(series: Tensor) -> Tensor:
    """(rows, channels): the sum of the squared changes from each step to the next."""
    return np.add.accumulate(np.square(np.diff(series[..., 0], axis=1)), axis=1)[:, -1]


def is_outside(values: Tensor, ends: Tensor) -> Mask:
    return np.asarray(((values < ends[:, 0]) | (values > ends[:, 1])).any(axis=1))


def check_layers(layers: tuple[Op, ...]) -> None:
    require(layers and isinstance(layers[0], Filters) and isinstance(layers[-1], Filters))
    require(all(isinstance(each, Filters | MaxPool) and each.reads == (1,) for each in layers))


def first_and_last_outputs(
    layers: tuple[Op, ...], specs: list[Spec], series: Tensor
) -> tuple[Tensor, Tensor]:
    """Each is (rows, steps, filters)."""
    first = layers[0].run(series.reshape(len(series), -1))
    last = run_ops(layers[1:], first)[0]
    return first.reshape(-1, *specs[1].shape[-2:]), last.reshape(-1, *specs[-1].shape[-2:])
