"""The probes that NAME_self_test carries to a real board. They come from ranges, not data."""

import numpy as np

from kilonet.codegen.lower import Program
from kilonet.graph import Model
from kilonet.graph.arrays import Floats

MOST_PROBES = 8
MOST_WORDS = 512


def self_test_probes(model: Model) -> Floats:
    """Rows spread over the inputs' ranges. The last holds a NaN."""
    inputs = len(model.sensors)
    count = int(np.clip(MOST_WORDS // (inputs + model.outputs), 3, MOST_PROBES))
    low, high = np.array([(sensor.low, sensor.high) for sensor in model.sensors]).T
    # A formula, not a random generator, so that the file does not change with numpy's version.
    golden_ratio = (5**0.5 - 1) / 2
    shares = (np.arange(1, count * inputs + 1) ** 2 * golden_ratio % 1).reshape(count, inputs)
    probes: Floats = (low + shares * (high - low)).astype(np.float32)
    probes[-1, model.positions[-1]] = np.nan
    return probes


def self_test(model: Model, program: Program) -> list[list[str]]:
    """For each probe, in C: the bits of its readings, of its outputs, and its class plus one."""
    probes = self_test_probes(model)
    answers, outputs = model.examine(probes) if model.ood else (None, model.forward(probes))
    words = [probes.view(np.uint32), outputs.view(np.uint32)]
    if model.classes and not model.has_history:
        answers = model.classify(probes) if answers is None else answers
        words.append((answers[:, None] + 1).astype(np.uint32))
    return [[f"0x{word:08X}u" for word in row] for row in np.hstack(words).tolist()]
