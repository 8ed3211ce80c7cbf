"""How a windowed model's cycles divide between its features and its network."""

from dataclasses import replace

import numpy as np

from kilonet.codegen import generate
from kilonet.device.calls import NOTHING, Array, Function
from kilonet.device.chips import find_chip
from kilonet.device.measure import measure
from kilonet.device.toolchain import Toolchain
from kilonet.model import Model
from kilonet.model.measurement import Measurement
from kilonet.model.routines import Floats


def with_cycles_by_part(
    measured: Measurement, model: Model, vectors: Floats, optimize: str, toolchain: Toolchain
) -> Measurement:
    """A windowed model's network is timed again by itself; the rest is the features'."""
    if not (model.front and measured.cycles):
        return measured
    network = replace(model, front=None)
    source = generate(network, measured.function.rpartition("_")[0], optimize)
    features = model.network_rows(vectors[model.accepts(vectors)][:20])
    outputs = NOTHING if model.labels else Array(np.float32, model.outputs)
    function = Function(measured.function, Array(np.float32, features.shape[1]), outputs)
    chip = find_chip(measured.chip)
    alone = measure(source.files, function, features, chip, toolchain)
    assert alone.cycles is not None
    cycles = int(alone.cycles.max())
    return replace(measured, network_cycles=cycles, feature_cycles=measured.cycles - cycles)
