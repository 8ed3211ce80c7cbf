"""What a choice of window features costs, roughly. It guides the search, which then measures.

The cost lies in the passes over the samples, which features share, and not in their number.
"""

from collections.abc import Sequence
from functools import cache
from math import log2
from typing import Any

import numpy as np

from kilonet.graph import Sensor, routines
from kilonet.graph.inputs import SHORTEST
from kilonet.graph.ops.features import Features
from kilonet.graph.signal.features import FORMULAS, link_channels
from kilonet.graph.signal.spectrum import fft_length
from kilonet.graph.signal.sums import FIRST_PASS, MOST_BANDS

Pass = tuple[int, str]  # a channel, and a sum over its samples

SURVEY, SPECTRUM = "survey", "spectrum"
# Sets of sums that are worth trying alone, from cheap to dear. Every channel has its survey.
TIERS: tuple[set[str], ...] = (
    set(),
    {"crossings"},
    {"squares"},
    {"squares", "crossings", "lagged"},
    {"squares", "crossings", "lagged", "cubes", "fourths", "joint", "ahead"},
    {"squares", SPECTRUM},
)


def passes(op: Features, inputs: Sequence[int]) -> set[Pass]:
    found = set()
    for feature in (op.features[index] for index in inputs):
        channels = (feature.channel, op.partners[feature.channel])
        for channel, sums in zip(channels, _sums_read(feature.kind), strict=True):
            found |= {(channel, name) for name in sums}
    return found


def pool(op: Features, inputs: Sequence[int], tier: set[str], channels: Sequence[int]) -> list[int]:
    """Those of the inputs that need no other sums and no other channels."""
    allowed = {(channel, name) for channel in channels for name in (SURVEY, *tier)}
    return [index for index in inputs if passes(op, [index]) <= allowed]


def operations(op: Features, inputs: Sequence[int]) -> float:
    """About how many floating-point operations one window takes."""
    needed = passes(op, inputs)
    spectra = sum(name == SPECTRUM for _, name in needed)
    # One routine takes all the sums, on each channel that needs any.
    later = [each for each in needed if each[1] != SURVEY]
    measured, sums = (len({each[part] for each in later}) for part in (0, 1))
    points = fft_length(op.length)
    over_samples = op.length * (6 * len(op.channels) + measured * (1 + 2 * sums))
    return over_samples + spectra * points * (2 * log2(points) + 4) + 12 * len(inputs)


class _NotedSums:
    def __init__(self) -> None:
        self.read: set[str] = set()

    def __getattr__(self, name: str) -> Any:
        self.read.add(SURVEY)
        if name not in FIRST_PASS:
            self.read.add(SPECTRUM if name in ("bands", "peak") else name)
        return np.ones((MOST_BANDS, 1), np.float32)


@cache
def _sums_read(kind: str) -> tuple[set[str], set[str]]:
    """By a feature's formula: of its own channel, and of its partner."""
    own, other = _NotedSums(), _NotedSums()
    sensors = (Sensor("", "", 0, 1, 0),) * 2
    FORMULAS[kind](link_channels([own, other], sensors, (1, 0), SHORTEST, routines)[0])
    return own.read, other.read
