"""What a detector's NAME_self_test expects: checksums of all that made-up samples give."""

from dataclasses import dataclass

import numpy as np

from kilonet.codegen.api.arena import FACTOR, checksum
from kilonet.codegen.api.stream import INCREMENT, MULTIPLIER, STEPS, made_up_samples, sample_ranges
from kilonet.codegen.lower import Program
from kilonet.graph import Model
from kilonet.graph.detecting import pushes
from kilonet.graph.detection import THRESHOLD_ENDS
from kilonet.graph.detector_state import longest_memory
from kilonet.graph.events import WAIT
from kilonet.graph.stream import as_readings

PROBES = 3


@dataclass(frozen=True)
class DetectorSelfTest:
    ranges: list[list[float]]  # each channel's lowest sample and its step
    steps: int  # of each probe
    # Of each probe's steps: the sum of the answers less WAIT and the confidence, then the logits.
    checksums: list[int]
    factor: int = FACTOR
    generator: tuple[int, int, int] = (MULTIPLIER, INCREMENT, STEPS)


def self_test(model: Model, program: Program) -> DetectorSelfTest:
    """It lasts until every ring has turned. At the lowest thresholds, most peaks fire."""
    head, hop, ranges = model.detection, model.input.shape[0], sample_ranges(model, 1)
    steps = max(longest_memory(model), head.first_step + 2 * head.patience) // PROBES + 2
    samples = made_up_samples(ranges, PROBES * steps * hop)
    readings = as_readings(model, samples) if model.has_int_functions else samples
    found = pushes(model, readings, np.full((len(samples), len(head.names)), THRESHOLD_ENDS[0]))
    ends = slice(hop - 1, None, hop)
    answers = (found.returned - WAIT).reshape(-1, hop).sum(axis=1) + found.confidence[ends]
    logits = found.logits[ends]
    bits = logits.view(np.uint32) if logits.dtype == np.float32 else logits
    words = np.column_stack([answers, bits]).astype(np.uint32).reshape(PROBES, -1)
    return DetectorSelfTest(ranges.tolist(), steps, list(map(checksum, words)))
