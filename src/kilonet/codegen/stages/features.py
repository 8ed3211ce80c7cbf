"""What features.c.j2 needs to compute a window's features, and only those in use."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kilonet.codegen.expressions import Listing, Value
from kilonet.model.signal import spectrum
from kilonet.model.signal.features import FORMULAS, link_channels
from kilonet.model.signal.sums import FIRST_PASS, MOST_BANDS, band_count, gain, partner
from kilonet.model.stages.features import Features


@dataclass(frozen=True)
class FftPass:
    radix: int
    step: int  # between a butterfly's points
    twiddles: list[float]  # for each butterfly of a block but the first; none in the last pass


@dataclass(frozen=True)
class Formula:
    name: str
    statements: list[str]  # they define the values that it is the first to need
    expression: str


@dataclass(frozen=True)
class ChannelCode:
    index: int
    sums: set[str]  # those of the second pass that its features read
    partner: int
    gain: float


@dataclass(frozen=True)
class FeatureCode:
    channels: list[ChannelCode]
    formulas: list[Formula]
    sums: set[str]
    has_last: bool
    points: int  # of the complex FFT
    bands: int
    taper: list[float]
    passes: list[FftPass]
    mirrors: list[tuple[int, int, float, float]]  # two places in the FFT's array, and a root


class _SumNames:
    """Stands in for one channel's Sums, and notes which of them a formula reads."""

    def __init__(self, listing: Listing, channel: int) -> None:
        self.listing, self.channel = listing, channel
        self.read: set[str] = set()

    def __getattr__(self, field: str) -> Value | list[Value]:
        self.read.add(field)
        text = f"sums[{self.channel}].{field}"
        if field == "bands":
            return [self.listing.value(f"{text}[{index}]") for index in range(MOST_BANDS)]
        return self.listing.value(text)


def feature_code(stage: Features, use: Any) -> FeatureCode:
    """`use` is the templates' own, and names the routines."""
    listing = Listing(lambda routine: getattr(use, routine))
    sums = [_SumNames(listing, index) for index in range(len(stage.channels))]
    linked = link_channels(sums, stage.channels, stage.length, listing)
    formulas = []
    for feature in stage.features:
        start = len(listing.statements)
        result = FORMULAS[feature.kind](linked[feature.channel])
        formulas.append(Formula(stage.name_of(feature), listing.statements[start:], result.text))
    channels = []
    for index in stage.guarded:
        read = sums[index].read - FIRST_PASS
        other = partner(index, len(sums)) if read & {"joint", "ahead"} else index
        channels.append(ChannelCode(index, read, other, float(gain(stage.channels[index]))))
    points = spectrum.fft_length(stage.length) // 2
    place, roots = 2 * spectrum.places(points), spectrum.roots(2 * points)
    return FeatureCode(
        channels=channels,
        formulas=formulas,
        sums={field for channel in channels for field in channel.sums},
        has_last=any("last" in each.read for each in sums),
        points=points,
        bands=band_count(stage.length),
        taper=spectrum.taper(stage.length).tolist(),
        passes=_passes(points),
        mirrors=[(place[k], place[-k], *roots[k]) for k in range(points // 2 + 1)],
    )


def _passes(points: int) -> list[FftPass]:
    passes, step = [], points
    for radix in spectrum.radices(points):
        step //= radix
        twiddles = spectrum.roots(radix * step)[np.outer(np.arange(1, step), np.arange(1, radix))]
        passes.append(FftPass(radix, step, twiddles.ravel().tolist()))
    return passes
