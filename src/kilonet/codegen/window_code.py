"""What the templates need to compute a windowed model's features, and only those in use."""

from dataclasses import dataclass

import numpy as np

from kilonet.codegen.expressions import Listing, Value
from kilonet.model import Model
from kilonet.model.signal import spectrum
from kilonet.model.signal.features import FORMULAS, link_channels
from kilonet.model.signal.front import feature_bounds
from kilonet.model.signal.sums import band_count, gain, partner

FIRST_PASS = {"first", "drift", "centre", "low", "high", "last"}


@dataclass(frozen=True)
class Block:
    """Straight-line C, and the names of its results."""

    statements: list[str]
    results: list[str]


@dataclass(frozen=True)
class FftPass:
    radix: int
    step: int  # between a butterfly's points
    plain: Block
    turned: Block | None  # with twiddles; None in the last pass, which has none
    twiddles: list[float]


@dataclass(frozen=True)
class FeatureCode:
    name: str
    position: int
    block: Block
    low: float
    high: float


@dataclass(frozen=True)
class ChannelCode:
    index: int
    sums: set[str]  # those that its features read
    partner: int
    gain: float


@dataclass(frozen=True)
class WindowCode:
    channels: list[ChannelCode]
    features: list[FeatureCode]
    sums: set[str]
    has_last: bool
    routines: str  # all the features' statements, to look up which routines they call
    points: int
    bands: int
    taper: list[float]
    passes: list[FftPass]
    mirror: Block
    mirror_steps: list[tuple[int, int, float, float]]  # two places, and a root


class _SumNames:
    """Stands in for one channel's Sums, and notes which of them a formula reads."""

    def __init__(self, listing: Listing, channel: int) -> None:
        self.listing, self.channel = listing, channel
        self.read: set[str] = set()

    def __getattr__(self, field: str) -> Value | list[Value]:
        self.read.add(field)
        text = f"sums[{self.channel}].{field}"
        if field == "bands":
            return [self.listing.value(f"{text}[{index}]") for index in range(8)]
        return self.listing.value(text)


def window_code(model: Model, name: str) -> WindowCode:
    front = model.front
    assert front
    listing = Listing(name)
    sums = [_SumNames(listing, index) for index in range(len(front.channels))]
    linked = link_channels(sums, front.channels, front.length, listing)
    features, bounds = [], feature_bounds(model.sensors)
    for position in model.positions:
        feature, start = front.features[position], len(listing.names)
        result = FORMULAS[feature.kind](linked[feature.channel])
        block = Block(listing.statements(start), [result.text])
        features.append(FeatureCode(front.name_of(feature), position, block, *bounds[:, position]))
    channels = []
    for index in front.guarded:
        read = sums[index].read - FIRST_PASS
        other = partner(index, len(sums)) if read & {"joint", "ahead"} else index
        channels.append(ChannelCode(index, read, other, float(gain(front.channels[index]))))
    points = spectrum.fft_length(front.length) // 2
    place, roots = 2 * spectrum.places(points), spectrum.roots(2 * points)
    return WindowCode(
        channels=channels,
        features=features,
        sums={field for channel in channels for field in channel.sums},
        has_last=any("last" in each.read for each in sums),
        routines=" ".join(listing.statements()),
        points=points,
        bands=band_count(front.length),
        taper=spectrum.taper(front.length).tolist(),
        passes=_passes(name, points),
        mirror=_mirror(name),
        mirror_steps=[(place[k], place[-k], *roots[k]) for k in range(points // 2 + 1)],
    )


def _passes(name: str, points: int) -> list[FftPass]:
    passes, step = [], points
    for radix in spectrum.radices(points):
        step //= radix
        twiddles = spectrum.roots(radix * step)[np.outer(np.arange(1, step), np.arange(1, radix))]
        turned = _butterfly(name, radix, turned=True) if step > 1 else None
        plain = _butterfly(name, radix, turned=False)
        passes.append(FftPass(radix, step, plain, turned, twiddles.ravel().tolist()))
    return passes


def _butterfly(name: str, radix: int, turned: bool) -> Block:
    listing = Listing(name)
    values = [(listing.value(f"re{i}"), listing.value(f"im{i}")) for i in range(radix)]
    outputs = spectrum.butterfly(values)
    for index in range(1, radix if turned else 0):
        twiddle = [listing.value(f"KN_READ_FLOAT(w + {2 * index - part})") for part in (2, 1)]
        outputs[index] = spectrum.times(outputs[index], (twiddle[0], twiddle[1]))
    return Block(listing.statements(), [part.text for output in outputs for part in output])


def _mirror(name: str) -> Block:
    listing = Listing(name)
    low, high, root = (
        (listing.value(f"{n}[0]"), listing.value(f"{n}[1]")) for n in ("low", "high", "root")
    )
    results = spectrum.mirrored_powers(low, high, root)
    return Block(listing.statements(), [result.text for result in results])
