"""The scales of the `_int` functions: powers of ten, or an earlier model's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil, floor, log10

import numpy as np

from kilonet.graph import Sensor
from kilonet.graph.arrays import Integers
from kilonet.graph.integer import round_range
from kilonet.graph.sensor import Quantity

STEPS_PER_SPAN = 10_000  # the least that a reading's or an output's integer resolves
LARGEST_INTEGER = 2**30  # half of int32, so that the difference of two still fits


@dataclass(frozen=True)
class Scales:
    """Those of an earlier model's `_int` functions, to be kept wherever the integers have room."""

    inputs: Mapping[str, float] = field(default_factory=dict)
    outputs: tuple[float, ...] = ()  # one for each output, or one that the logits share


FREE_SCALES = Scales()


def decimal_scale(span: float, largest: float) -> float:
    """The power of ten that resolves the span, 1 where that does, and in any case fits int32."""
    exponent = max(ceil(log10(STEPS_PER_SPAN / span)), 0) if span else 0
    return 10.0 ** min(exponent, floor(log10(LARGEST_INTEGER / max(largest, 1e-25))), 30)


def input_scale(sensor: Sensor, kept: Scales, steps: float = STEPS_PER_SPAN) -> float:
    """A float32 value that gives at least so many `steps` across the range, if int32 has room."""
    if not sensor.guarded:
        return 1.0
    largest, scale = max(map(abs, sensor.accepted)), kept.inputs.get(sensor.name)
    if not scale or scale * largest > LARGEST_INTEGER:
        scale = decimal_scale(
            0 if sensor.whole else sensor.span * (STEPS_PER_SPAN / steps), largest
        )
    return float(np.float32(scale))


def integer_ends(quantities: Sequence[Quantity], scales: Sequence[float]) -> Integers:
    """(2, inputs): the least and the most that a range check lets pass."""
    pairs = zip(quantities, scales, strict=True)
    return np.array([round_range(q.accepted, s, bool(q.limit)) for q, s in pairs]).T
