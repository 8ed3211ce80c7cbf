"""How a windowed model's cycles divide between its features and its network."""

from dataclasses import replace

import numpy as np

from kilonet.codegen import generate
from kilonet.device.calls import NOTHING, Array, Function
from kilonet.device.cases import as_integers
from kilonet.device.chips import find_chip
from kilonet.device.measure import measure
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.extractor import split
from kilonet.options import DEFAULT_OPTIMIZE, Toolchain
from kilonet.results.measurement import Measurement
from kilonet.search.budget import Goal

MOST_ROWS = 20


def with_cycles_by_part(
    measured: Measurement, model: Model, vectors: Floats, goal: Goal, toolchain: Toolchain
) -> Measurement:
    """The network is timed again by itself; the rest of the push counts as the features'."""
    extractor, network = split(model)
    if not (extractor and model.window and measured.cycles) or model.has_learnt:
        return measured
    source = generate(network, "network", goal.optimize or DEFAULT_OPTIMIZE, goal.cores)
    features = model.network_rows(vectors[model.accepts(vectors)][:MOST_ROWS])
    if not len(features):
        features = np.array([[(s.low + 3 * s.high) / 4 for s in network.sensors]], np.float32)
    rows, call = features, f"network_{model.head.functions[0]}"
    if model.has_int_functions:
        rows, call = as_integers(network, features), f"{call}_int"
    inputs, outputs = Array(rows.dtype.type, rows.shape[1]), Array(rows.dtype.type, model.outputs)
    function = Function(call, inputs, NOTHING if model.classes else outputs)
    alone = measure(source.files, function, rows, find_chip(measured.chip), toolchain)
    assert alone.cycles is not None
    cycles = min(int(alone.cycles.max()), measured.cycles)
    return replace(measured, network_cycles=cycles, feature_cycles=measured.cycles - cycles)
