"""What learning classes on the device must know beforehand: where each class usually lies."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from kilonet.errors import InputError
from kilonet.graph.adaptation import last_layer
from kilonet.graph.adaptation.arena import LatestEvent, last_tensors
from kilonet.graph.adaptation.examples import Source, Tap, ends_in_arena, tapped_tensors
from kilonet.graph.adaptation.last_layer import DEVIATION, LARGEST_FEATURE, LOGIT, LastLayer
from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.graph.detecting import good_runs
from kilonet.graph.events import GAPS, for_each_class
from kilonet.graph.indices import evenly_spread
from kilonet.graph.inputs import Readings
from kilonet.graph.ops.dense import Dense

if TYPE_CHECKING:
    from kilonet.graph.model import Model

FEATURE_BITS = 4  # that a tap's steps lose, to fit a byte
ROWS_OF_CLASS, FEWEST_ROWS = 100, 2  # that are surveyed
MADE_UP_OF_CLASS, SPAN_DEVIATIONS = 1000, 6  # rows; and what a range of training is taken to be
# Input is near an example within this share of the variance: inside a class, and of all rows.
NEAR_WITHIN, NEAR_TOTAL = 3, 0.45
STATE_BYTES, FEWEST_SLOTS = 5_980, 5  # beside the frame's own


@dataclass(frozen=True, eq=False)
class Survey:
    source: Source
    positions: list[int]  # of the features, in their source
    features: Doubles  # (rows, features)
    logits: Floats  # (rows, classes)
    y: Integers


def source_of(model: "Model") -> Source:
    """What the last layer reads. For trees, the correction is a linear layer beside them."""
    return "hidden" if ends_in_arena(model) or len(model.as_float.find(Dense)) > 1 else "features"


def survey(model: "Model", x: Readings | None, y: Floats | Integers | None) -> Survey:
    """Rows without labels take the model's answers. A class that they lack gets made-up rows."""
    from kilonet.graph.extractor import split  # which imports the model, and so this file

    if ends_in_arena(model):
        return _in_arena(model.plain, x, y)
    (extractor, network), classes = split(model.plain), range(len(model.classes))
    rows, labels = np.empty((0, len(network.sensors)), np.float32), np.empty(0, np.int64)
    if x is not None and len(x):
        labels = model.plain.classify(x) if y is None else np.ravel(y).astype(np.int64)
        some = _surveyed_rows(labels, len(classes))
        if extractor and model.has_history:  # which needs every row in turn
            rows = extractor.features(x)[some]
        else:
            rows = extractor.features(x[some]) if extractor else x[some]
        passes = network.accepts(rows)
        rows, labels = rows[passes], labels[some][passes]
    if lacking := [each for each in classes if (labels == each).sum() < FEWEST_ROWS]:
        made_up, answers = _made_up(network, lacking)
        rows, labels = np.vstack([rows, made_up]), np.append(labels, answers)
    (tensor,) = tapped_tensors(network, [source := source_of(model)], rows)
    positions = list(range(tensor.shape[1])) if source == "hidden" else network.positions
    logits = for_each_class(network.forward_unguarded(rows))
    return Survey(source, positions, tensor[:, positions].astype(np.float64), logits, labels)


def _surveyed_rows(labels: Integers, classes: int) -> Integers:
    own = (np.flatnonzero(labels == each) for each in range(classes))
    some = (at[evenly_spread(len(at), ROWS_OF_CLASS)] for at in own if len(at))
    return np.sort(np.concatenate([np.empty(0, np.int64), *some]))


def _in_arena(model: "Model", x: Any, y: Floats | Integers | None) -> Survey:
    """Made-up images or sounds would say nothing of where the classes lie."""
    found = []
    if x is not None and len(x):
        labels = model.classify(x) if y is None else np.ravel(y).astype(np.int64)
        some = _surveyed_rows(labels, len(model.classes))
        if model.in_arena and len(some := some[model.accepts(x[some])]):
            found = [(*last_tensors(model, x[some]), labels[some])]
        if not model.in_arena:
            found = [each for at in some for each in _around_event(model, x[at], labels[at])]
    if not found:
        raise InputError(
            f"--adapt needs {'images' if model.in_arena else 'labelled events'}, to see where this "
            "model's classes lie. Export it with --adapt and --data, such as its training data."
        )
    hidden, logits, labels = map(np.concatenate, zip(*found, strict=True))
    logits = logits.astype(np.float32) / np.float32(getattr(model.head, "logit_scale", 0) or 1)
    return Survey("hidden", list(range(hidden.shape[1])), hidden.astype(float), logits, labels)


def _around_event(model: "Model", samples: Floats, label: int) -> list[tuple[Any, Any, Integers]]:
    """The step that a stream would keep; and for "nothing", one on the way up to that."""
    start, end = [[0, 0], *good_runs(model, samples).tolist()][-1]
    hidden, logits = last_tensors(model, samples[start:end])
    scale = model.detection.logit_scale
    rule = LatestEvent.of(model, scale or LOGIT)
    if (at := rule.step((logits * (1.0 if scale else LOGIT)).astype(np.int64))) is None:
        return []
    steps = [at, max(at - rule.apart, 0)]
    return [(hidden[steps], logits[steps], np.array([label + 1, 0]))]


def fitted_layer(found: Survey) -> tuple[Tap, LastLayer]:
    classes = found.logits.shape[1]
    middles, deviations = found.features.mean(axis=0), found.features.std(axis=0)
    # float32 must tell a feature's ends apart, also if it never changed.
    deviations = np.maximum(deviations, np.maximum(1e-4 * np.abs(middles), 1e-20))
    features = (found.features - middles) / deviations * DEVIATION
    features = features.clip(-LARGEST_FEATURE, LARGEST_FEATURE)
    means = _class_means(features, found.y, classes)
    kept = _most_telling(means)
    reach = (LARGEST_FEATURE + 1) / DEVIATION * deviations
    ends = np.column_stack([middles - reach, middles + reach])[kept].astype(np.float32)
    chosen = tuple(found.positions[at] for at in kept)
    tap = Tap(found.source, tuple(map(tuple, ends.tolist())), chosen)

    gaps = GAPS.steps(found.logits.max(axis=1, keepdims=True) - found.logits)
    within = np.square(features - means[found.y]).mean(axis=0)[kept].sum()
    width = len(kept) + 1
    slots = (STATE_BYTES // classes - 2 * width - 1) // (width + classes + 2)
    return tap, LastLayer(
        np.rint(means[:, kept]).astype(np.int64),
        np.rint(_class_means(gaps >> last_layer.GAP_BITS, found.y, classes)),
        int(np.clip(slots, FEWEST_SLOTS, last_layer.MOST_SLOTS)),
        round(min(NEAR_WITHIN * within, NEAR_TOTAL * len(kept) * DEVIATION**2)),
    )


def _class_means(values: Doubles | Integers, y: Integers, classes: int) -> Doubles:
    return np.array([values[y == each if each in y else ...].mean(0) for each in range(classes)])


def _most_telling(means: Doubles) -> list[int]:
    """The features in which the classes differ most. A neuron that never fires tells nothing."""
    spread = means.var(axis=0)
    count = np.clip(np.count_nonzero(spread), 1, last_layer.MOST_FEATURES)
    return sorted(np.argsort(-spread, kind="stable")[:count].tolist())


def _made_up(network: "Model", wanted: list[int]) -> tuple[Floats, Integers]:
    """Of rows that scatter over training's ranges, those that each class wins most clearly."""
    low, usual, high = np.array([(each.low, each.offset, each.high) for each in network.sensors]).T
    count = MADE_UP_OF_CLASS * min(len(network.classes), 10)
    noise = np.random.default_rng(0).standard_normal((count, len(low)))
    rows = (usual + noise * (high - low) / SPAN_DEVIATIONS).clip(low, high).astype(np.float32)
    logits = for_each_class(network.forward_unguarded(rows))
    leads = (logits[:, each] - np.delete(logits, each, axis=1).max(axis=1) for each in wanted)
    best = [np.argsort(-lead, kind="stable")[:ROWS_OF_CLASS] for lead in leads]
    return rows[np.concatenate(best)], np.repeat(wanted, ROWS_OF_CLASS)
