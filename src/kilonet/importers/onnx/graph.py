"""Follow an ONNX graph from its inputs to its outputs, as one chain of dense layers or trees."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from kilonet.data.table.labels import label_of
from kilonet.errors import InputError, UnsupportedError
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.importers.agreement import Comparison, comparison_rows
from kilonet.importers.chain import Chain
from kilonet.importers.files import distrusting
from kilonet.importers.onnx.attributes import Attributes
from kilonet.importers.onnx.constants import from_readings, function_of, named, operator_of
from kilonet.importers.onnx.file import Evaluator, load_weights, producer_of
from kilonet.importers.onnx.idioms import plain_nodes
from kilonet.importers.onnx.metadata import Metadata
from kilonet.importers.onnx.operators import (
    CURVES,
    LINEAR_CLASSIFIER,
    ON_CONSTANTS,
    OPERATORS,
    Decision,
    EvaluatedNode,
    Value,
)
from kilonet.importers.onnx.source import Source
from kilonet.importers.onnx.trees import TREE_OPERATORS, check_targets
from kilonet.importers.runtimes import Compared
from kilonet.importers.runtimes.rounding import MARGIN, STEPS, Noise, rounding_noise
from kilonet.importers.runtimes.worker import NotComparedError

# Each gives a value for every output of its node.
BY_OUTPUT: dict[str, Callable[[EvaluatedNode], tuple[Value, ...]]] = {
    **LINEAR_CLASSIFIER,
    **TREE_OPERATORS,
}
# The shapes of their results follow from the widths of their values, so they need not run.
SHAPED_BY_VALUE = {
    *BY_OUTPUT,
    *(f"ai.onnx.ml.{name}" for name in ("LinearRegressor", "Normalizer", "ZipMap")),
}
# The attributes that only shape a result, which ONNX's evaluator works out.
SHAPING = {
    "ArgMax": ("keepdims",),
    "Flatten": ("axis",),
    "Reshape": ("allowzero",),
    "Squeeze": ("axes",),
    "Unsqueeze": ("axes",),
}
TRIAL_ROWS = 3  # where the graph takes any number
MOST_KINDS_NAMED = 200  # about as many operators as ONNX has


class NotDenseError(InputError):
    """The graph may still be a network of tensors."""


@dataclass(frozen=True)
class Graph:
    path: Path
    producer: str
    source: Source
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

    @property
    def is_one_vs_rest(self) -> bool:
        """Whether a sigmoid for each class gives its probabilities."""
        answer, decisions = self.answer, self._decisions_without_softmax
        by_sigmoids = any(each.by_sigmoids or each.kind == "sigmoids" for each in decisions)
        return by_sigmoids and isinstance(answer, Decision) and answer.logits.width > 1

    @property
    def _decisions_without_softmax(self) -> list[Decision]:
        """All that follows from the logits, unless an output is their softmax."""
        ends = [self.values[name] for name in self.outputs]
        if not isinstance(self.answer, Decision) or any(
            isinstance(end, Decision) and end.kind.endswith("probabilities") for end in ends
        ):
            return []
        return [value for value in self.values.values() if isinstance(value, Decision)]

    @property
    def notes(self) -> list[str]:
        """A warning, where the file gives no probabilities beside its class."""
        decisions = self._decisions_without_softmax
        if self.is_one_vs_rest:
            if any(each.kind == "shares" for each in decisions):
                return []
            return [
                "The file gives a sigmoid for each class (one-vs-rest). kilonet's probabilities "
                "are those divided by their sum, so they differ from the file's numbers."
            ]
        if any(each.kind == "scores" for each in decisions):
            return [
                "The file gives scores, not probabilities. kilonet's probabilities are a softmax "
                "of those scores: they rank the classes the same, but may not be calibrated."
            ]
        return []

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

    def compare(self, model: Model, data: Floats | None) -> Compared:
        """Hold the model to every output of onnxruntime."""
        try:
            with distrusting(self.path):
                return self._compare(model, self.evaluator.as_fed(comparison_rows(model, data)))
        except NotComparedError as reason:
            return Compared.not_at_all(reason)

    def _compare(self, model: Model, rows: Floats) -> Compared:
        # A saturated softmax would hide wrong logits, so those are compared too.
        logits = self.answer.logits if isinstance(self.answer, Decision) else None
        inner = (name for name, value in self.values.items() if value is logits)
        names = list(dict.fromkeys([*self.outputs, *inner]))
        comparison, rounds = Comparison(model, rows, self.source.runtime), self.source.rounds
        moves = Noise(0.0, 0.0)
        for name, theirs in zip(names, self._answers(model, rows, names), strict=True):
            value = self.values[name]
            if rounds:  # the runtime rounds activations that stay floats here
                if isinstance(value, Decision) and value.kind in ("label", "index"):
                    continue
                moves |= (noise := self._noise(model, rows, name))
                comparison.allowance = MARGIN * noise.largest
            if isinstance(value, Chain):
                is_chance = model.classes and value is not logits and value.before("sigmoid")
                (comparison.sigmoids if is_chance else comparison.values)(theirs)
            elif value.kind == "label":
                indices = [value.labels.index(label_of(label)) for label in theirs[:, 0]]
                comparison.classes(np.array(indices), value.by_sigmoids)
            elif value.kind == "index":
                comparison.classes(theirs[:, 0].astype(np.int64), value.by_sigmoids)
            elif value.kind == "log probabilities":
                comparison.probabilities(np.exp(theirs))
            else:
                {
                    "probabilities": comparison.probabilities,
                    "scores": comparison.scores,
                    "sigmoids": comparison.sigmoids,
                    "shares": comparison.shares,
                }[value.kind](theirs)
        remark = moves.remark if rounds else ""
        return Compared(len(rows), comparison.largest_difference, comparison.tool, remark)

    def _answers(self, model: Model, rows: Floats, names: list[str]) -> list[NDArray[Any]]:
        step = self.source.rows_per_call(max(self.evaluator.width, *model.widths))
        found = self.source.answers(self.evaluator.ports, rows, names, step)
        return [_in_columns(*pair) for pair in zip(found, map(self.values.get, names), strict=True)]

    def _noise(self, model: Model, rows: Floats, name: str) -> Noise:
        def run(rows: Floats) -> Doubles:
            return self._answers(model, rows, [name])[0].astype(np.float64)

        return rounding_noise(run, rows, np.ptp(rows, axis=0) / STEPS, is_guess=True)


def _in_columns(theirs: NDArray[Any], value: Value | None) -> NDArray[Any]:
    """ZipMap gives a dictionary for each row."""
    if not (isinstance(value, Decision) and isinstance(theirs[0, 0], dict)):
        return theirs
    rows = [{label_of(key): each for key, each in row.items()} for row in theirs[:, 0]]
    return np.array([[row[label] for label in value.labels] for row in rows])


def _is_decision(value: Value) -> tuple[bool, bool]:
    return isinstance(value, Decision), isinstance(value, Chain) and bool(value.before("sigmoid"))


def read_graph(path: Path, proto: onnx.ModelProto) -> Graph:
    with distrusting(path):
        _check_operators(proto)
        source = Source.of(path)
        load_weights(proto, path)
        evaluator = Evaluator(proto)
        values = _follow(proto, evaluator)
        outputs = tuple(output.name for output in proto.graph.output)
        ends = [values.get(name) for name in outputs]
        _check_one_network(outputs, ends)
        check_targets(proto.graph)
        columns = [port.name for port in evaluator.ports if len(port.columns) == 1]
        labels = next((end.labels for end in ends if isinstance(end, Decision) and end.labels), ())
        return Graph(
            path,
            producer_of(proto),
            source,
            evaluator,
            values,
            outputs,
            tuple(columns) if len(columns) == evaluator.width > 1 else (),
            labels,
            Metadata.of(proto),
        )


def _check_operators(proto: onnx.ModelProto) -> None:
    varying, strangers = from_readings(proto.graph), []
    for number, node in plain_nodes(proto).items():
        operator = operator_of(node)
        on_constants = operator in ON_CONSTANTS and varying.isdisjoint(node.output)
        if not (on_constants or operator in OPERATORS or operator in BY_OUTPUT):
            strangers.append((number, node))
    if not strangers:
        return
    if len({operator_of(node) for _, node in strangers}) > 1:
        raise _refusal(f"The nodes {each_kind_once(strangers)} are no operators of a dense network")
    if operator_of(strangers[0][1]) in ON_CONSTANTS:
        reason = "works on the readings, and is taken only on weights"
    else:
        reason = "is no operator of a dense network"
    raise _refusal(f"The node {each_kind_once(strangers)} {reason}")


def _follow(proto: onnx.ModelProto, evaluator: Evaluator) -> dict[str, Value]:
    graph = proto.graph
    rows = evaluator.fixed_rows or TRIAL_ROWS
    tensors = evaluator.given(np.ones((rows, evaluator.width)))
    values: dict[str, Value] = {port.name: Chain.of(port.columns) for port in evaluator.ports}
    read = {name for node in graph.node for name in node.input} | {o.name for o in graph.output}
    for number, node in plain_nodes(proto).items():
        operator, arrays = operator_of(node), [tensors[name] for name in node.input]
        outputs = [name for name in node.output if name]
        if operator not in SHAPED_BY_VALUE:
            tensors.update(zip(outputs, function_of(node, evaluator.opset)(arrays), strict=False))
        if operator == "Shape" or not any(name in values for name in node.input):
            continue  # a constant, which `tensors` holds
        step = EvaluatedNode(
            [values.get(name) for name in node.input],
            arrays,
            tensors.get(node.output[0], arrays[0]),
            Attributes(node),
            rows,
            evaluator.opset,
            partial(evaluator.preparation, node.input[0]),
        )
        with _naming(number, node):
            if operator in BY_OUTPUT:
                values.update(zip(node.output, BY_OUTPUT[operator](step), strict=True))
            elif any(name and name in read for name in node.output[1:]):
                raise UnsupportedError("has a second output in use")
            else:
                values[node.output[0]] = OPERATORS[operator](step)
        step.attributes.check_read(named(number, node), step.opset, *SHAPING.get(operator, ()))
        if operator in SHAPED_BY_VALUE:
            tensors.update({name: _placeholder(values[name], rows) for name in outputs})
    return values


def _placeholder(value: Value, rows: int) -> NDArray[Any]:
    if isinstance(value, Chain):
        return np.ones((rows, value.width), np.float32)
    if value.kind == "label":
        return np.zeros(rows, np.int64)
    return np.ones((rows, max(value.logits.width, 2)), np.float32)


@contextmanager
def _naming(number: int, node: onnx.NodeProto) -> Iterator[None]:
    try:
        yield
    except UnsupportedError as reason:
        raise _refusal(f"The node {named(number, node)} {reason}") from None


def _check_one_network(names: tuple[str, ...], ends: list[Value | None]) -> None:
    weights = set()
    for name, end in zip(names, ends, strict=True):
        chain = end.logits if isinstance(end, Decision) else end
        if chain is None or not chain.layers:
            raise NotDenseError(f"No dense layer leads to the output {name!r}. Export a network.")
        weights.add((len(chain.layers), chain.layers[-1].weights.tobytes()))
    if len(weights) > 1:
        raise InputError(
            f"The outputs {', '.join(map(repr, names[:8]))} come from different layers. "
            "Export the network with the one output that you need."
        )


def each_kind_once(nodes: Iterable[tuple[int, onnx.NodeProto]]) -> str:
    """For a message: the first of these numbered nodes for each operator."""
    firsts: dict[str, str] = {}
    for number, node in nodes:
        firsts.setdefault(operator_of(node), named(number, node))
    return ", ".join(list(firsts.values())[:MOST_KINDS_NAMED])


def _refusal(fault: str) -> InputError:
    return NotDenseError(
        f"{fault}. kilonet imports one chain of dense layers, exported for inference, with these "
        f"activations: {', '.join(CURVES)}. It also imports one ensemble of trees."
    )
