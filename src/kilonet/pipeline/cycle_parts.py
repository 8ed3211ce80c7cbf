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
    """The network is timed again by itself; the rest of the push counts as the features'."""
    if not (model.front and measured.cycles):
        return measured
    source = generate(replace(model, front=None), "network", optimize)
    features = model.network_rows(vectors[model.accepts(vectors)][:20])
    if not len(features):
        features = np.array([[(s.low + 3 * s.high) / 4 for s in model.sensors]], np.float32)
    inputs = Array(np.float32, features.shape[1])
    if model.labels:
        function = Function("network_classify", inputs, NOTHING)
    else:
        function = Function("network_forward", inputs, Array(np.float32, model.outputs))
    alone = measure(source.files, function, features, find_chip(measured.chip), toolchain)
    assert alone.cycles is not None
    cycles = min(int(alone.cycles.max()), measured.cycles)
    return replace(measured, network_cycles=cycles, feature_cycles=measured.cycles - cycles)
