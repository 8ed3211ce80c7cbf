"""The last layer in integers, and the step from its sums to the outputs' scales."""

from collections.abc import Sequence

import numpy as np

from kilonet.graph.arrays import Doubles, Integers
from kilonet.graph.integer import INT32_MAX
from kilonet.graph.op import Op
from kilonet.graph.ops.dense import Dense
from kilonet.graph.ops.offset import Offset, Rescale
from kilonet.passes.quantize.dense import (
    LARGEST_INTEGER_SUM,
    LayerInput,
    finest_scales,
    largest_sums,
    multipliers_for,
    round_layer,
)
from kilonet.passes.quantize.scales import decimal_scale

FINER = 10  # times a reading's resolution, so that an output's rounding is lost in its error


def quantize_last(
    layer: Dense, offset: Sequence[Offset], x: LayerInput, bits: int, kept: tuple[float, ...]
) -> list[Op]:
    """Values have an `offset`, and logits none. `kept` are an earlier model's scales, if any."""
    return _values(layer, offset[0], x, bits, kept) if offset else _logits(layer, x, bits, kept)


def _logits(layer: Dense, x: LayerInput, bits: int, kept: tuple[float, ...]) -> list[Op]:
    """They are compared, so they share a scale."""
    wanted = finest = np.full(layer.outputs, finest_scales(layer, x, bits).min())
    if kept and (largest_sums(layer, x) * kept < LARGEST_INTEGER_SUM).all():
        wanted = np.full(layer.outputs, kept)
    factors, nothing = _factors(wanted, finest), np.zeros(0, np.int64)
    rescale = Rescale(tuple(wanted.tolist()), nothing, nothing, unless_ones(factors))
    return [round_layer(layer, x, wanted / factors, bits), rescale]


def _values(
    layer: Dense, offset: Offset, x: LayerInput, bits: int, kept: tuple[float, ...]
) -> list[Op]:
    finest, offsets = finest_scales(layer, x, bits), np.array(offset.offsets)
    spans = np.ptp(x.floats @ layer.weights, axis=0)
    largest = np.abs(offsets) + INT32_MAX / finest  # an output as large as a full sum must fit
    wanted = np.array([decimal_scale(*pair) for pair in zip(spans / FINER, largest, strict=True)])
    if kept:
        fits = (largest_sums(layer, x) + np.abs(offsets)) * kept < LARGEST_INTEGER_SUM
        wanted = np.where(fits, kept, wanted)
    factors = _factors(wanted, finest / 2)  # a multiplier must stay under a half
    scales, multipliers = multipliers_for(wanted / factors, finest)
    rescale = Rescale(
        tuple(wanted.tolist()),
        multipliers,
        np.rint(offsets * wanted).astype(np.int64),
        unless_ones(factors),
    )
    return [round_layer(layer, x, scales, bits), rescale]


def _factors(wanted: Doubles, finest: Doubles) -> Integers:
    """What the outputs are multiplied by, where the sums cannot be as fine as `wanted`."""
    return np.ceil(wanted / finest - 1e-9).clip(1).astype(np.int64)


def unless_ones(factors: Integers) -> tuple[int, ...]:
    return tuple(factors.tolist()) if factors.max() > 1 else ()
