"""What NAME_self_test expects: a checksum of each layer's output, for one made-up input."""

from dataclasses import dataclass

import numpy as np

from kilonet.graph.op import Tensor
from kilonet.graph.tensor_model import TensorModel

FACTOR, INCREMENT = 1664525, 1013904223  # of the input's generator. The checksum uses the first.


@dataclass(frozen=True)
class SelfTest:
    # A float input is low + step * byte. Any other is the byte, counted from its type's lowest.
    low: float
    step: float
    checksums: list[int]
    factor: int = FACTOR
    increment: int = INCREMENT


def self_test_of(model: TensorModel) -> SelfTest:
    state, generated = 0, []
    for _ in range(model.specs[0].size):
        state = (state * FACTOR + INCREMENT) & 0xFFFFFFFF
        generated.append(state >> 24)
    low = np.float32(np.mean([sensor.low for sensor in model.sensors]))
    step = np.float32(np.mean([sensor.span for sensor in model.sensors]) / 255)
    if model.input.dtype == "float32":
        x = np.array(generated, np.float32) * step + low
    else:
        x = (np.array(generated) + np.iinfo(model.input.dtype).min).astype(model.input.dtype)
    checksums = [_checksum(tensor[0]) for tensor in model.every_tensor(x[None])[1:]]
    return SelfTest(float(low), float(step), checksums)


def _checksum(values: Tensor) -> int:
    """sum = sum * FACTOR + bits, for each value in turn."""
    bits = np.ascontiguousarray(values).view(f"u{values.itemsize}").astype(np.uint32)
    powers = np.full(len(bits), FACTOR, np.uint32)
    powers[0] = 1
    return int((np.cumprod(powers, dtype=np.uint32) * bits[::-1]).sum(dtype=np.uint32))
