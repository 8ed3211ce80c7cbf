"""The labels that are likeliest to be wrong: those that the model is sure to be something else."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from kilonet.data.examples import Examples
from kilonet.graph import Model
from kilonet.graph.events import for_each_class
from kilonet.graph.inputs import Readings
from kilonet.graph.op import Tensor
from kilonet.learn.losses import log_softmax
from kilonet.results.record import RecallTarget, Suspect

MOST_SUSPECTS = 500
DOUBTFUL = 1 / 3  # the most probability that the model gives a suspect's own label
FAR_MISS = 8  # times the usual error, for a number


def unshifted_outputs(model: Model, x: Readings, shifts: Sequence[RecallTarget]) -> Tensor:
    """As if --recall had moved nothing. NaN where the guard refuses."""
    given = model.examine(x)[1] if model.has_strangeness else model.forward(x)
    outputs = model.head.logits(given).astype(np.float64)
    outputs = for_each_class(outputs) if model.classes else outputs
    for each in shifts:
        outputs[:, model.classes.index(each.label)] -= each.shift
    return outputs


def suspects_in(
    model: Model, outputs: Tensor, examples: Examples, files: Sequence[str]
) -> Iterator[Suspect]:
    """Windows that overlap, or that are copies of one clip, count as one."""
    if model.task == "anomaly" or model.targets[0].ahead or examples.line is None or not examples:
        return
    doubts, given, likelier = (_of_classes if model.classes else _of_numbers)(
        model, outputs, examples.y
    )
    rows = np.flatnonzero(doubts > 0)
    begins = np.ones(len(rows), bool)
    if examples.extent > 1 and examples.place is not None:
        begins[1:] = np.diff(examples.place[rows]) >= examples.extent
    for run in np.split(rows, np.flatnonzero(begins)[1:]) if len(rows) else ():
        worst, name = run[doubts[run].argmax()], files[examples.recording[run[0]]]
        line, doubt = int(examples.line[run[0]]), round(float(doubts[worst]), 4)
        yield Suspect(name, line, len(run), str(given[worst]), str(likelier[worst]), doubt)


def likeliest(suspects: Iterable[Suspect]) -> tuple[Suspect, ...]:
    return tuple(sorted(suspects, key=lambda each: -each.doubt)[:MOST_SUSPECTS])


def _of_classes(model: Model, logits: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    names, is_known = np.array([*model.classes, ""]), y < len(model.classes)
    own = np.exp(log_softmax(logits))[np.arange(len(y)), y * is_known]
    best = np.nan_to_num(logits).argmax(axis=1)
    return np.where(is_known & (own < DOUBTFUL) & (best != y), 1 - own, 0), names[y], names[best]


def _of_numbers(model: Model, values: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    misses = np.nan_to_num(np.abs(values - y))
    usual = np.maximum(np.quantile(misses, 0.68, axis=0), 0.01 * y.std(axis=0) + 1e-30)
    rows, worst = np.arange(len(y)), (misses / usual).argmax(axis=1)
    times = (misses / usual)[rows, worst]
    given, likelier = (np.char.mod("%.5g", each[rows, worst]) for each in (y, values))
    return np.where(times > FAR_MISS, times, 0), given, likelier
