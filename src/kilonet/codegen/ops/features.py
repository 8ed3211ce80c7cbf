"""What features.c.j2 needs to compute a window's features, and only those in use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from kilonet.codegen.expressions import Listing, Value
from kilonet.codegen.ops.spectrum import SpectrumCode, spectrum_code
from kilonet.graph.arrays import Integers
from kilonet.graph.ops.features import Features, IntegerFeatures
from kilonet.graph.ops.window import WindowOp
from kilonet.graph.signal import scaled, spectrum
from kilonet.graph.signal.features import FORMULAS
from kilonet.graph.signal.sums import FIRST_PASS, MOST_BANDS, gain

SPECTRAL, PAIRED = frozenset({"bands", "peak"}), frozenset({"joint", "ahead"})
# The integer sums that share work, and the registers that each holds. A sum has 64 bits.
RELATED_SUMS = (
    {"squares": 2, "cubes": 2, "fourths": 2},
    {"lagged": 3, "crossings": 2, "bands": 1, "peak": 1},
    {"joint": 5, "ahead": 7},
)
SPARE_REGISTERS = 7  # of a Cortex-M, in a loop that centres samples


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
class Sweep:
    """One loop over a channel's integer samples."""

    sums: frozenset[str]

    @property
    def is_paired(self) -> bool:
        return bool(self.sums & PAIRED)

    @property
    def tapers(self) -> bool:
        return bool(self.sums & SPECTRAL)

    def serves(self, channel: ChannelCode) -> bool:
        return bool(self.sums & channel.sums)


@dataclass(frozen=True)
class FeatureCode:
    channels: list[ChannelCode]
    formulas: list[Formula]
    sums: set[str]
    has_last: bool
    length: int
    bands: int

    def passes_for(self, fewer: "FeatureCode") -> "FeatureCode":
        """No formulas, and only the passes that `fewer` needs, in this code's own routines."""
        pairs = zip(self.channels, fewer.channels, strict=True)
        channels = [replace(own, sums=other.sums) for own, other in pairs]
        return replace(self, channels=channels, formulas=[])

    @property
    def rolled(self) -> list[tuple[int, int, Formula]]:
        """The formulas, each with its place and a count. Over 1, it is a loop over `band`."""
        found, at = [], 0
        while at < len(self.formulas):
            first, texts = self.formulas[at], [each.expression for each in self.formulas[at:]]
            general = first.expression.replace(".bands[0]", ".bands[band]")
            in_turn = [general.replace("[band]", f"[{band}]") for band in range(self.bands)]
            count = self.bands if texts[: self.bands] == in_turn else 1
            found.append((at, count, replace(first, expression=general) if count > 1 else first))
            at += count
        return found

    @property
    def points(self) -> int:
        return spectrum.fft_length(self.length) // 2

    @cached_property
    def spectrum(self) -> SpectrumCode:
        return spectrum_code(self.length)

    @property
    def parts(self) -> Integers:
        """The band of each frequency up to the middle, and of its mirror.

        The middle one is its own mirror, so one of the two goes to a spare sum past the bands.
        """
        lower = np.arange(self.points // 2) // (self.points // self.bands)
        middle = [self.bands, self.bands // 2]
        return np.vstack([np.column_stack([lower, self.bands - 1 - lower]), middle])

    @cached_property
    def sweeps(self) -> list[Sweep]:
        """Another loop costs less than sums that spill to the stack."""
        loops: list[dict[str, int]] = []
        for related in RELATED_SUMS:
            wanted = {field: count for field, count in related.items() if field in self.sums}
            if loops and sum((loops[-1] | wanted).values()) <= SPARE_REGISTERS:
                loops[-1] |= wanted
            elif wanted:
                loops.append(wanted)
        return [Sweep(frozenset(each)) for each in loops]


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


def feature_code(op: Features, use: Any) -> FeatureCode:
    """`use` is the templates' own, and names the routines."""
    return _code(op, Listing(lambda routine: getattr(use, routine)), [1] * len(op.features))


def integer_feature_code(op: IntegerFeatures, macros: Any) -> FeatureCode:
    """`macros` are those of scaled.c.j2."""

    def routine(name: str) -> str:
        return getattr(macros, name)().strip()

    def literal(value: float) -> str:
        return "{}({}, {})".format(routine("constant"), *scaled.constant(value))

    return _code(op.source, Listing(routine, routine("type"), literal), op.feature_scales)


def guard_code(op: WindowOp) -> FeatureCode:
    """For an op that needs only the first pass over the samples."""
    return feature_code(Features(op.channels, op.length, ()), None)


def _code(op: Features, listing: Listing, scales: Sequence[float]) -> FeatureCode:
    sums = [_SumNames(listing, index) for index in range(len(op.channels))]
    linked = op.linked(sums, listing)
    formulas = []
    for feature, scale in zip(op.features, scales, strict=True):
        start = len(listing.statements)
        result = FORMULAS[feature.kind](linked[feature.channel]) * scale
        formulas.append(Formula(op.name_of(feature), listing.statements[start:], result.text))
    channels = []
    for index in op.guarded:
        read = sums[index].read - FIRST_PASS
        other = op.partners[index] if read & PAIRED else index
        channels.append(ChannelCode(index, read, other, float(gain(op.channels[index]))))
    return FeatureCode(
        channels=channels,
        formulas=formulas,
        sums={field for channel in channels for field in channel.sums},
        has_last=any("last" in each.read for each in sums),
        length=op.length,
        bands=op.band_count,
    )
