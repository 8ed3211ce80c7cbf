"""The integer way into a network: round each reading, guard it, and scale it to 16 bits."""

import numpy as np

from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.integer import INT32_MAX, TOP
from kilonet.graph.op import Op
from kilonet.graph.ops.centre import GAIN_BITS, Centre, IntegerCentre
from kilonet.graph.ops.rounding import Round
from kilonet.graph.ops.select import Select
from kilonet.passes.quantize.dense import LayerInput, one_for_zero
from kilonet.passes.quantize.scales import STEPS_PER_SPAN, integer_ends

LEAST_STRETCH = 512  # so that one wide guard leaves the other inputs enough steps
NEARLY_WHOLE = 0.7  # a gain is cut to a whole number if it keeps this share, to lose no bit


def quantize_entry(
    model: Model, sensor_scales: tuple[float, ...], x: Floats
) -> tuple[list[Op], LayerInput]:
    """The ops before the first layer, and what that receives for the network's rows `x`."""
    (centre,), quantities = model.find(Centre), model.network_inputs
    entry = list(model.ops[: model.ops.index(centre)])
    # A guard of the inputs that are left out stays. The limits of the others go into the ends.
    stays = max((at + 1 for at, op in enumerate(entry) if isinstance(op, Select)), default=0)
    scales = np.array(sensor_scales, np.float32)[model.positions]
    offsets, spans = np.array([(each.middle, each.span) for each in quantities]).T
    lows, highs = integer_ends(quantities, scales.tolist())
    widths = np.maximum(highs - lows, 1)

    # Stretch each input until its weights are about as large as the others'.
    weights = np.abs(model.layers[0].weights.astype(np.float64))
    effect = (weights / one_for_zero((weights * spans[:, None]).max(axis=0))).max(axis=1) / scales
    stretch = max(TOP / one_for_zero((effect * widths).max()), LEAST_STRETCH)
    wanted = np.maximum(np.rint(stretch * effect * 2**GAIN_BITS), 1)
    multipliers = np.minimum(wanted, INT32_MAX // widths).astype(np.int64)
    whole = multipliers >> GAIN_BITS << GAIN_BITS
    multipliers = np.where(whole > NEARLY_WHOLE * multipliers, whole, multipliers)

    # A coarse reading gets as many binary places as its activation resolves and int32 holds.
    resolved = np.ceil(np.log2(multipliers)) - GAIN_BITS
    room = np.floor(30 - np.log2(np.maximum(np.maximum(-lows, highs), 1)))
    bits = (np.minimum(resolved, room).clip(0) * (scales * spans < STEPS_PER_SPAN)).astype(np.int64)
    multipliers = multipliers >> bits << bits

    rounding = Round(tuple(np.ldexp(scales, bits).tolist()))
    fraction_bits = tuple(bits.tolist()) if bits.any() else ()
    scaling = IntegerCentre(lows, highs, multipliers, fraction_bits)
    steps = 2**GAIN_BITS / multipliers / scales
    received = LayerInput(
        floats=x - offsets,
        integers=scaling.run(rounding.run(x)),
        steps=steps,
        zeros=lows / scales.astype(np.float64) - offsets + steps / 2,
        largest=(highs - lows) * multipliers >> GAIN_BITS,
    )
    return [*entry[:stays], rounding, scaling], received
