"""Run a .tflite file, as it was given, in TFLite Micro."""

from pathlib import Path

import numpy as np

from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.ops.quantize import Quantize
from kilonet.importers.runtimes import Compared, name_and_version, run_apart
from kilonet.importers.runtimes.worker import NotComparedError, run_tflite
from kilonet.importers.tensors.agreement import Runtime, compare_tensors
from kilonet.importers.tensors.network import Network

# Earlier builds round two kinds of multiplier otherwise. A version is a date, so it sorts as text.
FIRST_EXACT_BUILD = "tflite-micro 0.dev20261002"


def compare_tflite(path: Path, network: Network, model: Model, data: Floats | None) -> Compared:
    def compare(part: Model, tensor: int | str | None = None) -> Compared:
        def run(rows: Floats) -> Doubles:
            raw = run_apart(
                name, run_tflite, path.read_bytes(), part.input.encoded(rows)[0], tensor
            )
            return part.head.values([raw], part.output_spec).astype(np.float64)

        # Float layers sum in another order, which a later rounding can turn into a whole step.
        rounds_sums = any(isinstance(op, Quantize) for op in part.ops[1:])
        is_older = part.precision == "int8" and name < FIRST_EXACT_BUILD
        runtime = Runtime(name, [run], rounds_sums or is_older, network.beyond_runtime)
        return compare_tensors(part, data, runtime)

    try:
        name = name_and_version("tflite_micro")
        if logits := network.logits:
            compare(logits.with_input_of(model), logits.tensor)
        return compare(model)
    except NotComparedError as reason:
        return Compared.not_at_all(reason)
