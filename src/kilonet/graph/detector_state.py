"""What a detector's stream keeps: one step's samples, a ring for each `Sliding`, and the peak."""

from kilonet.graph.detection import SMOOTHING
from kilonet.graph.graph import Graph
from kilonet.graph.model import Model
from kilonet.graph.ops.series import IntegerSeries, Series
from kilonet.graph.ops.sliding import Sliding
from kilonet.graph.state import TYPE_BYTES, Variable, c_type

WORD_BYTES = 4  # a kernel may read a ring in words
_COUNTERS = {
    "count": "where the next sample goes",
    "steps": "since the start, as far as that matters",
    "best": "the score of the peak that may fire, or 0",
    "waited": "steps since that peak",
    "blocked": "the score of the latest event, until half of it is lost",
    "previous": "the score of the step before, since a peak must rise",
    "peak": "where the peak's percents start",
    "confidence": "of the latest event",
}


def network_of(model: Model) -> Graph:
    """From one step's series to its logits."""
    (series,) = model.graph.nodes_of(Series, IntegerSeries)
    return model.graph.part(series.outputs)


def longest_memory(model: Model) -> int:
    """Steps until every ring is full."""
    return max((op.memory for op in network_of(model).ops), default=0)


def detector_state(model: Model) -> list[Variable]:
    """The rings count from 1, in the order of execution."""
    nodes, classes = network_of(model).nodes_of(Sliding), len(model.classes)
    state = [Variable(name, "int", meaning=each) for name, each in _COUNTERS.items()]
    if nodes:
        state.append(Variable("oldest", "int", len(nodes), "the row of each ring to be replaced"))
    samples = model.window_op.length * len(model.sensors)
    state.append(_in_words("samples", "int16" if model.has_int_functions else "float32", samples))
    for number, node in enumerate(nodes, 1):
        x, steps = model.specs[node.input], max(node.op.memory, 1)
        meaning = f"a layer's inputs in {steps} earlier step{'s' * (steps > 1)}"
        state.append(_in_words(f"ring{number}", x.dtype, steps * x.size, meaning))
    return [
        *state,
        Variable("logits", c_type(model.output_spec.dtype), model.outputs, "of the latest step"),
        Variable("shares", "uint16_t", (len(SMOOTHING) - 1) * classes, "to be smoothed"),
        Variable("percents", "uint8_t", 2 * classes, "of the peak and of the latest step"),
        Variable("thresholds", "uint8_t", classes),
    ]


def _in_words(name: str, dtype: str, count: int, meaning: str = "") -> Variable:
    per_word = WORD_BYTES // TYPE_BYTES[c_type(dtype)]
    return Variable(name, c_type(dtype), count + -count % per_word, meaning)
