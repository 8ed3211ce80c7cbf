"""Each feature, as a formula of one channel's sums.

The formulas use only +, -, * and the routines of `maths`. So they run on numpy arrays here, and
codegen runs the same lines on C expressions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kilonet.graph.sensor import Quantity
from kilonet.graph.serial import stored
from kilonet.graph.signal.spectrum import fft_length
from kilonet.graph.signal.sums import MOST_BANDS, USUAL_BANDS, band_count, gain, in_threes

# This share of a channel's span counts as noise, so that silence has a logarithm.
NOISE_FLOOR = 1e-5


@dataclass(frozen=True)
class Feature:
    kind: str = stored("kind")
    channel: int = stored("channel")


class Channel:
    """One channel of a window: its sums, and what several features share."""

    other: "Channel"

    def __init__(self, index: int, sums: Any, quantity: Quantity, window: int, maths: Any) -> None:
        self.index, self.sums, self.maths, self.window = index, sums, maths, window
        self.offset, self.gain = np.float32(quantity.offset), gain(quantity)
        self._floor = max((NOISE_FLOOR * quantity.span * float(self.gain)) ** 2, 1e-20)

    def named(self, name: str, value: Any) -> Any:
        return self.maths.named(f"channel{self.index}_{name}", value)

    @cached_property
    def each(self) -> Any:
        return self.maths.named("per_sample", np.float32(1 / self.window))

    @cached_property
    def floor(self) -> Any:
        return self.named("noise_floor", np.float32(self._floor))

    @cached_property
    def variance(self) -> Any:
        return self.named("variance", self.sums.squares * self.each + self.floor)

    @cached_property
    def scale(self) -> Any:
        """1 / deviation."""
        return self.named("scale", self.maths.inverse_root(self.variance))

    @cached_property
    def autocorrelation(self) -> Any:
        return self.named("autocorrelation", self.sums.lagged * self.each * self.scale * self.scale)

    def relative(self, total: Any) -> Any:
        return total * self.each * self.scale * self.other.scale


def _rms(c: Channel) -> Any:
    mean = c.named("mean", c.sums.centre * c.gain)
    square = c.named("mean_square", mean * mean + c.variance)
    return square * c.maths.inverse_root(square)


def _crest_factor(c: Channel) -> Any:
    peak = c.maths.larger(c.sums.high - c.sums.centre, c.sums.centre - c.sums.low)
    return peak * c.gain * c.scale


def _log_kurtosis(c: Channel) -> Any:
    inverse = c.named("inverse_variance", c.scale * c.scale)
    return c.maths.log(c.sums.fourths * c.each * inverse * inverse + np.float32(1))


def _lead(c: Channel) -> Any:
    """About the sine of the phase by which the channel leads its partner, at any frequency."""
    slowness = c.autocorrelation * c.other.autocorrelation
    above_one = c.maths.named("above_one", np.float32(1.02))  # keeps the root from zero
    return c.relative(c.sums.ahead) * c.maths.inverse_root(above_one - slowness)


def _band(index: int) -> Callable[[Channel], Any]:
    return lambda c: c.maths.log(c.sums.bands[index] + c.floor)


FORMULAS: dict[str, Callable[[Channel], Any]] = {
    "mean": lambda c: (c.sums.first - c.offset) + c.sums.drift,
    "minimum": lambda c: c.sums.low - c.offset,
    "maximum": lambda c: c.sums.high - c.offset,
    "deviation": lambda c: c.variance * c.scale,
    "log variance": lambda c: c.maths.log(c.variance),
    "RMS": _rms,
    "crest factor": _crest_factor,
    "skewness": lambda c: c.sums.cubes * c.each * c.scale * c.scale * c.scale,
    "kurtosis": _log_kurtosis,
    "zero crossings": lambda c: c.sums.crossings * c.each,
    "autocorrelation": lambda c: c.autocorrelation,
    "peak frequency": lambda c: (
        c.sums.peak * c.maths.named("per_bin", np.float32(1 / fft_length(c.window)))
    ),
    **{f"band {index + 1}": _band(index) for index in range(MOST_BANDS)},
    "correlation": lambda c: c.relative(c.sums.joint),
    "lead": _lead,
    "last": lambda c: c.sums.last - c.offset,
    "centred minimum": lambda c: (c.sums.low - c.sums.first) - c.sums.drift,
    "centred maximum": lambda c: (c.sums.high - c.sums.first) - c.sums.drift,
}
CENTRED = {"minimum": "centred minimum", "maximum": "centred maximum"}  # for a level that may move
PAIRED = ("correlation", "lead")


def all_features(
    channels: int,
    window: int,
    with_last: bool = False,
    bands: int = USUAL_BANDS,
    partners: tuple[int, ...] = (),
) -> tuple[Feature, ...]:
    """The last sample matters only where the answer is a quantity at that moment."""
    absent = [f"band {index + 1}" for index in range(band_count(window, bands), MOST_BANDS)]
    absent += [*CENTRED.values(), *([] if with_last else ["last"])]
    return tuple(
        Feature(kind, channel)
        for channel, partner in enumerate(partners or in_threes(channels))
        for kind in FORMULAS
        if kind not in absent and (kind not in PAIRED or partner != channel)
    )


def centred(feature: Feature) -> Feature:
    """The same, counted from the window's own mean, if it has such a form."""
    return Feature(CENTRED.get(feature.kind, feature.kind), feature.channel)


def family(kind: str) -> str:
    """What --features calls it."""
    kind = kind.removeprefix("centred ")
    return "bands" if kind.startswith("band") else kind.lower().replace(" ", "-")


def link_channels(
    sums: list[Any],
    quantities: tuple[Quantity, ...],
    partners: tuple[int, ...],
    window: int,
    maths: Any,
) -> list[Channel]:
    channels = [Channel(at, each, quantities[at], window, maths) for at, each in enumerate(sums)]
    for channel, partner in zip(channels, partners, strict=True):
        channel.other = channels[partner]
    return channels


def evaluate(features: tuple[Feature, ...], channels: list[Channel]) -> list[Any]:
    """Each feature's values."""
    for channel in channels:
        channel.sums.other = channel.other.sums
    values = [FORMULAS[feature.kind](channels[feature.channel]) for feature in features]
    for channel in channels:  # no cycle keeps the samples alive
        channel.sums.other = None
        del channel.other
    return values
