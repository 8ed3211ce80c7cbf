"""Learning for the networks that end in the arena: those of images, and detectors.

The corrected logits take the place of the trained ones there, in their own number type. All that
follows is as before: the check for unclear answers, or the search for peaks.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kilonet.graph.adaptation.examples import Examples, Tap, tensor_of, whole_outputs
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.detecting import good_runs, step_runs
from kilonet.graph.fixed_point import ENDS
from kilonet.graph.graph import Run
from kilonet.graph.inputs import Readings
from kilonet.graph.op import Tensor
from kilonet.graph.running import runs

if TYPE_CHECKING:
    from kilonet.graph.model import Model

STRONGEST = 2**29  # whole logits stop here, so that their difference fits
LIKELY_LOGITS = -2  # a class that is no further behind "nothing" may be a new event
APART, HELD = 0.75, 2  # event lengths: at least between two events; and that one is remembered


def last_tensors(model: "Model", x: Readings) -> tuple[Tensor, Tensor]:
    """The last layer's inputs and its logits: for each image, or each step of good samples."""
    graph, names = model.graph, [tensor_of(model, "hidden"), *model.graph.outputs]
    found: Iterable[Run] = (
        runs(graph, model.input, x, model.rows_per_block, kept=names)
        if model.in_arena
        else step_runs(graph, x[:], model.input.shape[0], names)
    )
    blocks = [[np.empty((0, model.specs[name].size), model.specs[name].dtype)] for name in names]
    for run in found:
        for own, name in zip(blocks, names, strict=True):
            own.append(run.tensors[name].reshape(-1, model.specs[name].size))
    return np.concatenate(blocks[0]), np.concatenate(blocks[1])


def arena_examples(model: "Model", tap: Tap, scales: tuple[float, ...], x: Readings) -> Examples:
    hidden, logits = last_tensors(model, x)
    with np.errstate(all="ignore"):
        values = tap.quantizer.steps(hidden[:, tap.positions], tap.scales(model))
    outputs = whole_outputs(logits, scales) if logits.dtype == np.float32 else logits
    usable = np.broadcast_to(model.passes_input(x), len(values))
    return Examples(values, outputs.astype(np.int64), usable)


def in_own_type(model: "Model", logits: Integers, scale: float) -> Tensor:
    """Where the largest would pass int8, all are lowered alike."""
    if model.output_spec.dtype == "float32":
        return logits.astype(np.float32) * np.float32(1 / scale)
    lowest, highest = ENDS["int8"]
    excess = np.maximum(logits.max(axis=1, keepdims=True) - highest, 0)
    return np.asarray(np.maximum(logits - excess, lowest).astype(np.int8))


@dataclass(frozen=True)
class LatestEvent:
    """Which step a detector's stream keeps to learn from, whether or not it fired.

    A step's strength is how far the best class leads "nothing". A stronger step replaces the kept
    one. So does any that looks like the next event, and any at all once the kept one is too old.
    """

    first: int  # step
    apart: int  # steps
    held: int  # steps
    likely: int  # strength

    @classmethod
    def of(cls, model: "Model", scale: float) -> "LatestEvent":
        head = model.detection
        length = head.event_length / model.input.shape[0]
        apart, held = max(round(APART * length), head.patience + 2), round(HELD * length)
        held = min(head.patience + 2 + held, 2**14)
        return cls(head.first_step, min(apart, held), held, round(LIKELY_LOGITS * scale))

    def step(self, logits: Integers) -> int | None:
        """After these steps of a fresh stream."""
        logits = logits.clip(-STRONGEST, STRONGEST)
        strengths, kept = (logits[:, 1:].max(axis=1) - logits[:, 0]).tolist(), None
        for at, strength in enumerate(strengths[self.first :], self.first):
            longest = self.apart if strength >= self.likely else self.held
            if kept is None or strength > strengths[kept] or at - kept >= longest:
                kept = at
        return kept


def event_examples(
    model: "Model", tap: Tap, scales: tuple[float, ...], recordings: Iterable[Floats]
) -> Examples:
    """What a fresh stream keeps after each recording. One that is too short has nothing usable."""
    rule, found = LatestEvent.of(model, scales[0]), []
    for recording in recordings:
        samples = np.asarray(model.input.readings(recording))
        start, end = [[0, 0], *good_runs(model, samples).tolist()][-1]
        steps = arena_examples(model, tap, scales, samples[start:end])
        at = rule.step(steps.outputs) if end == len(samples) else None
        found.append(None if at is None else np.append(steps.values[at], steps.outputs[at]))
    rows = np.zeros((len(found), len(tap.ends) + model.outputs), np.int64)
    usable = np.array([each is not None for each in found], bool)
    rows[usable] = np.reshape([each for each in found if each is not None], rows[usable].shape)
    return Examples(rows[:, : len(tap.ends)], rows[:, len(tap.ends) :], usable)
