"""Turn the contents of a version 1 file into today's model, with the same bits and digest."""

from typing import Any

from kilonet.graph.compose import chained, of_rows
from kilonet.graph.container import Tensors, checksum
from kilonet.graph.extractor import FeatureExtractor
from kilonet.graph.graph import Graph
from kilonet.graph.heads import Head, Target, head_for
from kilonet.graph.inputs import RowInput, WindowInput
from kilonet.graph.model import Model
from kilonet.graph.op import Op
from kilonet.graph.ops import ACTIVATIONS
from kilonet.graph.ops.centre import IntegerCentre
from kilonet.graph.ops.dense import Dense, IntegerDense
from kilonet.graph.ops.features import Features
from kilonet.graph.ops.identity import IntegerIdentity
from kilonet.graph.ops.offset import Offset, Rescale
from kilonet.graph.ops.relu import IntegerRelu
from kilonet.graph.ops.rounding import Round
from kilonet.graph.ops.select import Select
from kilonet.graph.ops.step import IntegerStep
from kilonet.graph.ops.tanh import IntegerTanh
from kilonet.graph.sensor import Sensor
from kilonet.graph.serial import from_json
from kilonet.graph.signal.features import Feature

Tree = dict[str, Any]


def model_of(tree: Tree, tensors: Tensors) -> Model:
    model = _float_network(tree, tensors)
    if "integer" in tree:
        model = _integer_network(model, tree["integer"], tensors)
    if "front" in tree:
        model = _extractor(tree["front"]).feeding(model)
    return model.known_as(checksum(tree, tensors)[:8])


def training_of(record: Tree) -> Tree:
    if (data := record.get("data")) and data["target_from_filename"]:
        return record | {"data": data | {"labels_from": "filename"}}
    return record


def _float_network(tree: Tree, tensors: Tensors) -> Model:
    layers = [Dense(tensors[each["weights"]], tensors[each["biases"]]) for each in tree["layers"]]
    ops = chained(layers, [ACTIVATIONS[each["activation"]] for each in tree["layers"][:-1]])
    if tree["task"] == "regress":
        offsets = [each.get("offset", 0) for each in tree["targets"]]
        ops.append(Offset(from_json(tuple[float, ...], offsets)))
    return of_rows(from_json(tuple[Sensor, ...], tree["sensors"]), ops, _head(tree))


def _head(tree: Tree) -> Head:
    names = [{"name": each["name"], "unit": each.get("unit", "")} for each in tree["targets"]]
    labels = from_json(tuple[str, ...], tree.get("labels", ()))
    return head_for(tree["task"], from_json(tuple[Target, ...], names), labels)


def _integer_network(source: Model, tree: Tree, tensors: Tensors) -> Model:
    scales = from_json(tuple[float, ...], tree["input_scales"])
    ends = (tensors[tree["inputs"][key]] for key in ("lows", "highs", "multipliers"))
    ops: list[Op] = [
        *source.find(Select),
        Round(scales),
        IntegerCentre(*ends),  # type: ignore[arg-type]
    ]
    for layer in tree["layers"]:
        weights, biases = tensors[layer["weights"]], tensors[layer["biases"]]
        bits = from_json(int, layer.get("bits", 8))
        ops.append(IntegerDense(weights, biases, bits))
        multipliers, shift = tensors[layer["multipliers"]], from_json(int, layer.get("shift", 0))
        if layer["activation"] != "none":
            activation = {
                "relu": IntegerRelu(shift),
                "identity": IntegerIdentity(shift),
                "tanh": IntegerTanh(multipliers),
                "step": IntegerStep(),
            }[layer["activation"]]
            ops.append(activation)
    offsets = tensors[tree["output_offsets"]][: len(multipliers)]
    output_scales = from_json(tuple[float, ...], tree["output_scales"])
    ops.append(Rescale(output_scales, multipliers, offsets))
    by_position = dict(zip(source.positions, scales, strict=True))
    every_scale = tuple(by_position.get(at, 1.0) for at in range(len(source.sensors)))
    given = RowInput(source.sensors, scales=every_scale)
    return Model(given, Graph.chain(ops), source.head, float_graph=source.graph)


def _extractor(tree: Tree) -> FeatureExtractor:
    given = {key: tree[key] for key in ("length", "hop", "rate") if key in tree}
    window = from_json(WindowInput, given | {"sensors": tree["channels"]})
    channels = tuple(sensor.quantity for sensor in window.sensors)
    features = from_json(tuple[Feature, ...], tree["features"])
    return FeatureExtractor.of(window, Features(channels, window.length, features, clamps=True))
