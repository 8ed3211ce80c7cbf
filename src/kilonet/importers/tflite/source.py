"""Run a .tflite file, as it was given, in TFLite Micro."""

from pathlib import Path

import numpy as np

from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.ops.quantize import Quantize
from kilonet.importers.agreement import Part, Runtime
from kilonet.importers.runtimes import name_and_version, run_apart
from kilonet.importers.runtimes.worker import run_tflite

# Earlier builds round two kinds of multiplier otherwise. A version is a date, so it sorts as text.
FIRST_EXACT_BUILD = "tflite-micro 0.dev20261002"


def runtime_of(path: Path, mishandles: str, model: Model, part: Part | None) -> Runtime:
    """It gives the file's outputs, or else that of this part."""
    name, tensor = name_and_version("tflite_micro"), part.tensor if part else None

    def run(rows: Floats) -> Doubles:
        inputs, outputs = model.input.encoded(rows), len(model.graph.outputs)
        raw = run_apart(name, run_tflite, path.read_bytes(), inputs, tensor, outputs)
        return model.head.values(raw, model.output_spec).astype(np.float64)

    # Float layers sum in another order, which a later rounding can turn into a whole step.
    graph = model.graph
    rounds_sums = any(node.input not in graph.inputs for node in graph.nodes_of(Quantize))
    is_older = model.precision == "int8" and name < FIRST_EXACT_BUILD
    return Runtime(name, [run], rounds_sums or is_older, mishandles)
