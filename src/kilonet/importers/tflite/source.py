"""Run a .tflite file, as it was given, in TFLite Micro."""

from pathlib import Path

import numpy as np

from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.ops.quantize import Quantize
from kilonet.importers.agreement import Logits, Runtime
from kilonet.importers.runtimes import name_and_version, run_apart
from kilonet.importers.runtimes.worker import run_tflite

# Earlier builds round two kinds of multiplier otherwise. A version is a date, so it sorts as text.
FIRST_EXACT_BUILD = "tflite-micro 0.dev20261002"


def runtime_of(path: Path, mishandles: str, model: Model, logits: Logits | None) -> Runtime:
    """It gives the file's output, or else these logits."""
    name, tensor = name_and_version("tflite_micro"), logits.tensor if logits else None

    def run(rows: Floats) -> Doubles:
        raw = run_apart(name, run_tflite, path.read_bytes(), model.input.encoded(rows)[0], tensor)
        return model.head.values([raw], model.output_spec).astype(np.float64)

    # Float layers sum in another order, which a later rounding can turn into a whole step.
    rounds_sums = any(isinstance(op, Quantize) for op in model.ops[1:])
    is_older = model.precision == "int8" and name < FIRST_EXACT_BUILD
    return Runtime(name, [run], rounds_sums or is_older, mishandles)
