"""Run a detector on samples, as its stream does. It starts afresh after each broken sample."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.detection import Detection, Detections
from kilonet.graph.events import UNKNOWN, WAIT
from kilonet.graph.graph import Graph, Run
from kilonet.graph.integer import round_readings
from kilonet.graph.op import Tensor
from kilonet.graph.ops.window import IntegerWindowOp

if TYPE_CHECKING:
    from kilonet.graph.model import Model

SAMPLES_PER_BLOCK, FEWEST_STEPS = 1 << 17, 512  # that Python runs together


def good_samples(model: "Model", samples: Floats) -> Mask:
    """Which pass the guard."""
    good, guards = np.ones(len(samples), bool), model.find(IntegerWindowOp)
    for start in range(0, len(samples), SAMPLES_PER_BLOCK):
        block = slice(start, start + SAMPLES_PER_BLOCK)
        for at, readings in enumerate(samples[block].T):
            if guards:
                low, high = guards[0].sample_ends[at]
                whole = round_readings(readings, np.array(model.input_scales[at], np.float32))
                good[block] &= (whole >= low) & (whole <= high)
            else:
                good[block] &= model.sensors[at].accepts(readings)
    return good


def good_runs(model: "Model", samples: Floats) -> Integers:
    """(runs, 2): where each unbroken run of good samples starts and ends."""
    changes = np.diff(good_samples(model, samples), prepend=False, append=False)
    return np.flatnonzero(changes).reshape(-1, 2)


def step_runs(graph: Graph, samples: Tensor, hop: int, kept: Collection[str] = ()) -> Iterator[Run]:
    """The outputs and the `kept` tensors of each whole step from a reset on, some steps at a time.

    No output depends on more than the graph's memory, so each block starts that much earlier.
    """
    steps = samples[: len(samples) // hop * hop].reshape(-1, hop, samples.shape[1])
    count, memory = max(SAMPLES_PER_BLOCK // hop, FEWEST_STEPS), graph.memory
    for start in range(0, len(steps), count):
        early = min(start, memory)
        run = graph.run(steps[start - early : start + count], kept=kept)
        yield Run({name: each[early:] for name, each in run.tensors.items()}, run.accepted[early:])


def step_logits(model: "Model", samples: Floats) -> Tensor:
    """(steps, outputs) in the network's own number type, for good samples from a reset on."""
    if model.has_learnt:
        return model.adapter().arena_logits(samples)
    runs, (name,) = step_runs(model.graph, samples, model.input.shape[0]), model.graph.outputs
    none = np.empty((0, model.outputs), model.output_spec.dtype)
    return np.concatenate([none, *(run.tensors[name].reshape(-1, model.outputs) for run in runs)])


def heard_runs(model: "Model", samples: Floats, good: Integers) -> Iterator[tuple[int, Integers]]:
    """The start and the smoothed probabilities of each `good` run that is long enough to fire."""
    head, hop = model.detection, model.input.shape[0]
    for start, end in good.tolist():
        if (end - start) // hop > head.first_step + head.patience:
            yield start, head.smoothed(step_logits(model, samples[start:end]))


def fired_in(head: Detection, hop: int, heard: Iterable[tuple[int, Integers]]) -> Detections:
    peaks = [head.peaks(each) * [hop, 1, 1] + [start + hop - 1, 0, 0] for start, each in heard]
    fired, classes, confidence = np.concatenate([np.empty((0, 3), np.int64), *peaks]).T
    return Detections(fired, fired - head.delay(hop), classes, confidence)


def detections(model: "Model", samples: Floats) -> Detections:
    head, hop = model.detection, model.input.shape[0]
    return fired_in(head, hop, heard_runs(model, samples, good_runs(model, samples)))


@dataclass(frozen=True, eq=False)
class Pushes:
    """What a fresh stream returns for each sample, and what it then holds."""

    returned: Integers  # a class, WAIT or UNKNOWN
    confidence: Integers  # in the latest event; 0 before the first
    logits: Tensor  # (samples, outputs) of the latest step; 0 before the first
    scores: Integers  # (samples, 2): `best` and `blocked` after the latest step


def pushes(model: "Model", samples: Floats, thresholds: Integers | None = None) -> Pushes:
    """`thresholds` are (samples, classes), if firmware changes them."""
    head, hop, count = model.detection, model.input.shape[0], len(samples)
    returned = np.where(good_samples(model, samples), WAIT, UNKNOWN)
    confidence, ends_step = np.zeros(count, np.int64), np.zeros(count, bool)
    logits = [np.zeros((1, model.outputs), model.output_spec.dtype)]
    scores = [(0, 0)]
    for start, end in good_runs(model, samples).tolist():
        if len(ends := np.arange(start + hop - 1, end, hop)):
            logits.append(step_logits(model, samples[start:end]))
            own = None if thresholds is None else thresholds[ends]
            steps, classes, percents = head.peaks(head.smoothed(logits[-1]), own, scores).T
            ends_step[ends] = True
            returned[ends[steps]], confidence[ends[steps]] = classes, percents
    latest_event = np.maximum.accumulate(np.where(returned >= 0, np.arange(count), 0))
    by_step = (each[np.cumsum(ends_step)] for each in (np.concatenate(logits), np.array(scores)))
    return Pushes(returned, confidence[latest_event], *by_step)
