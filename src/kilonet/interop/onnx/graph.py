"""Follow an ONNX graph from its inputs to its outputs, as one chain of dense layers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from kilonet.data.table.labels import label_of
from kilonet.errors import InputError
from kilonet.interop.agreement import Comparison, comparison_rows
from kilonet.interop.chain import Chain
from kilonet.interop.onnx.file import Evaluator, distrusting, load_weights, read_proto
from kilonet.interop.onnx.metadata import Metadata
from kilonet.interop.onnx.operators import (
    CURVES,
    ON_CONSTANTS,
    OPERATORS,
    Decision,
    EvaluatedNode,
    UnsupportedError,
    Value,
)
from kilonet.model import Model
from kilonet.model.arrays import Floats

TRIAL_ROWS = 3  # where the graph takes any number
MOST_NODES = 5000


@dataclass(frozen=True)
class Graph:
    path: Path
    producer: str
    evaluator: Evaluator
    values: dict[str, Value]  # of every tensor that depends on the readings
    outputs: tuple[str, ...]
    # The names that the graph itself gives, if any.
    inputs: tuple[str, ...]
    labels: tuple[str, ...]
    metadata: Metadata

    @property
    def answer(self) -> Value:
        """The output that says most."""
        return max((self.values[name] for name in self.outputs), key=_is_decision)

    def ending(self, task: str | None, has_classes: bool) -> tuple[Chain, str | None]:
        """The chain to freeze, and its task where the user or the graph says so."""
        answer = self.answer
        if isinstance(answer, Decision):
            if task == "regress":
                raise InputError("The network ends in classes. Leave --task regress out.")
            return answer.logits, "classify"
        task = task or ("classify" if has_classes else None)
        logits = answer.before("sigmoid")
        if logits is None:
            return answer, task
        if logits.width == 1 and task != "regress":
            return logits, "classify"
        if task == "classify":
            raise InputError(
                "The network ends in a Sigmoid for each output, so its classes do not exclude each "
                "other. Import it as numbers, with --task regress."
            )
        return answer, "regress"

    def compare(self, model: Model, data: Floats | None) -> tuple[int, float]:
        """Hold the model to every output. Gives the rows tried and the largest difference."""
        rows = self.evaluator.as_fed(comparison_rows(model, data))
        # A saturated softmax would hide wrong logits, so those are compared too.
        logits = self.answer.logits if isinstance(self.answer, Decision) else None
        names = [*self.outputs, *(name for name, value in self.values.items() if value is logits)]
        with distrusting(self.path):
            comparison = Comparison(model, rows, "ONNX's own evaluation")
            for name, theirs in self.evaluator.answers(rows, names).items():
                value = self.values[name]
                if isinstance(value, Chain):
                    is_chance = model.classes and value is not logits and value.before("sigmoid")
                    (comparison.probabilities if is_chance else comparison.values)(theirs)
                elif value.kind == "label":
                    indices = [value.labels.index(label_of(label)) for label in theirs[:, 0]]
                    comparison.classes(np.array(indices))
                elif value.kind == "index":
                    comparison.classes(theirs[:, 0].astype(np.int64))
                else:
                    plain = value.kind == "probabilities"
                    comparison.probabilities(theirs if plain else np.exp(theirs))
        return len(rows), comparison.largest_difference


def _is_decision(value: Value) -> tuple[bool, bool]:
    return isinstance(value, Decision), isinstance(value, Chain) and bool(value.before("sigmoid"))


def read_graph(path: Path) -> Graph:
    with distrusting(path):
        proto = read_proto(path)
        nodes = proto.graph.node
        if len(nodes) > MOST_NODES:
            raise InputError(f"{path} has over {MOST_NODES:,} nodes. Train a smaller network.")
        for number, node in enumerate(nodes, 1):
            if _operator(node) not in {*OPERATORS, *ON_CONSTANTS}:
                raise _refusal(node, number, "is no operator of a dense network")
        load_weights(proto, path)
        evaluator = Evaluator(proto)
        values = _follow(proto.graph, evaluator)
        outputs = tuple(output.name for output in proto.graph.output)
        ends = [values.get(name) for name in outputs]
        _check_one_network(outputs, ends)
        columns = [port.name for port in evaluator.ports if len(port.columns) == 1]
        labels = next((end.labels for end in ends if isinstance(end, Decision) and end.labels), ())
        return Graph(
            path,
            " ".join(f"{proto.producer_name} {proto.producer_version}".split())[:60],
            evaluator,
            values,
            outputs,
            tuple(columns) if len(columns) == evaluator.width > 1 else (),
            labels,
            Metadata.of(proto),
        )


def _follow(graph: onnx.GraphProto, evaluator: Evaluator) -> dict[str, Value]:
    rows = evaluator.fixed_rows or TRIAL_ROWS
    tensors = evaluator.every_tensor(np.ones((rows, evaluator.width)))
    values: dict[str, Value] = {port.name: Chain.of(port.columns) for port in evaluator.ports}
    read = {name for node in graph.node for name in node.input} | {o.name for o in graph.output}
    for number, node in enumerate(graph.node, 1):
        operator = _operator(node)
        if operator == "Shape" or not any(name in values for name in node.input):
            continue  # a constant, which `tensors` holds
        if operator not in OPERATORS:
            raise _refusal(node, number, "works on the readings, and is taken only on weights")
        if any(name and name in read for name in node.output[1:]):
            raise _refusal(node, number, "has a second output in use")
        step = EvaluatedNode(
            [values.get(name) for name in node.input],
            [tensors[name] if name else None for name in node.input],
            tensors[node.output[0]],
            {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute},
            rows,
        )
        try:
            values[node.output[0]] = OPERATORS[operator](step)
        except UnsupportedError as reason:
            raise _refusal(node, number, str(reason)) from None
    return values


def _check_one_network(names: tuple[str, ...], ends: list[Value | None]) -> None:
    weights = set()
    for name, end in zip(names, ends, strict=True):
        chain = end.logits if isinstance(end, Decision) else end
        if chain is None or not chain.layers:
            raise InputError(f"No dense layer leads to the output {name!r}. Export a network.")
        weights.add((len(chain.layers), chain.layers[-1].weights.tobytes()))
    if len(weights) > 1:
        raise InputError(
            f"The outputs {', '.join(map(repr, names[:8]))} come from different layers. "
            "Export the network with the one output that you need."
        )


def _operator(node: onnx.NodeProto) -> str:
    return node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"


def _refusal(node: onnx.NodeProto, number: int, reason: str) -> InputError:
    name = repr(node.name[:80]) if node.name else f"number {number}"
    return InputError(
        f"The node {name} ({_operator(node)[:80]}) {reason}. kilonet imports one chain of dense "
        f"layers, exported for inference, with these activations: {', '.join(CURVES)}."
    )
