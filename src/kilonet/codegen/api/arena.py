"""What NAME_self_test expects: a checksum of each layer's output, for one made-up input."""

from dataclasses import dataclass

import numpy as np

from kilonet.codegen.lower import Program
from kilonet.graph import Model
from kilonet.graph.op import Tensor

FACTOR, INCREMENT = 1664525, 1013904223  # of the input's generator. The checksum uses the first.


@dataclass(frozen=True)
class SelfTest:
    # For each input, (low, step): a float is low + step * byte. Any other is the byte itself,
    # counted from its type's lowest.
    ranges: list[tuple[float, float]]
    checksums: list[int]
    strangeness: int  # of the last output, if the model checks that
    factor: int = FACTOR
    increment: int = INCREMENT


def self_test(model: Model, program: Program) -> SelfTest:
    assert program.arena_graph
    state, ranges, inputs = 0, [], []
    for at, spec in enumerate(specs := model.input.specs):
        generated = []
        for _ in range(spec.size):
            state = (state * FACTOR + INCREMENT) & 0xFFFFFFFF
            generated.append(state >> 24)
        sensors = model.sensors[at : at + 1] if len(specs) > 1 else model.sensors
        low = np.float32(np.mean([sensor.low for sensor in sensors]))
        step = np.float32(np.mean([sensor.span for sensor in sensors]) / 255)
        ranges.append((float(low), float(step)))
        if spec.dtype == "float32":
            inputs.append(np.array([generated], np.float32) * step + low)
        else:
            inputs.append((np.array([generated]) + np.iinfo(spec.dtype).min).astype(spec.dtype))
    tensors = program.arena_graph.run(*inputs).tensors
    outputs = [tensors[each.node.output] for each in program.arena.steps]
    strangeness = model.tensor_output.strangeness(outputs[-1])[0] if model.margin_check else 0
    return SelfTest(ranges, list(map(checksum, outputs)), int(strangeness))


def checksum(values: Tensor) -> int:
    """sum = sum * FACTOR + bits, for each value in turn."""
    bits = values.ravel().view(f"u{values.itemsize}").astype(np.uint32)
    powers = np.full(len(bits), FACTOR, np.uint32)
    powers[0] = 1
    return int((np.cumprod(powers, dtype=np.uint32) * bits[::-1]).sum(dtype=np.uint32))
