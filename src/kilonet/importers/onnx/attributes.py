"""A node's attributes, which remember what was read. The rest must be at its default."""

from collections.abc import Iterator, Mapping
from typing import Any

import onnx
from onnx.helper import get_attribute_value

from kilonet.errors import InputError

ONE_AXIS_OPSET = 13  # before it, Softmax takes its axis and all later ones together
# They cannot change an answer of a network that is taken.
_OF_TREES = {
    "membership_values",
    "nodes_hitrates",
    "nodes_hitrates_as_tensor",
    "nodes_missing_value_tracks_true",
}
HARMLESS = {
    "BatchNormalization": {"momentum", "is_test"},  # for training
    "Dropout": {"ratio", "seed", "is_test"},
    "Cast": {"saturate", "round_mode"},  # for float8
    "QuantizeLinear": {"saturate", "axis"},  # an activation has one scale
    "DequantizeLinear": {"axis"},
    "MaxPool": {"storage_order"},  # of its second output
    "LinearClassifier": {"multi_class"},  # how it was fitted
    # Hints for speed; categories, whose tests are refused; and the way of a NaN, which is unknown.
    **{f"TreeEnsemble{kind}": _OF_TREES for kind in ("", "Classifier", "Regressor")},
    # Before opset 7, broadcasting had to be asked for.
    **{operator: {"broadcast"} for operator in ("Add", "Sub", "Mul", "Div", "Gemm")},
}
IN_PLACE_HINT = "consumed_inputs"  # of most operators, before opset 6


class Attributes(Mapping[str, Any]):
    def __init__(self, node: onnx.NodeProto) -> None:
        self._node, self._read = node, {IN_PLACE_HINT, *HARMLESS.get(node.op_type, ())}
        self._values = {each.name: get_attribute_value(each) for each in node.attribute}

    def __getitem__(self, name: str) -> Any:
        self._read.add(name)
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def accept(self, name: str, *values: Any) -> None:
        """It counts as read if it has one of these values."""
        if self._values.get(name) in values:
            self._read.add(name)

    def check_read(self, node_name: str, opset: int) -> None:
        """Refuse any that was passed over."""
        node = self._node
        # The other domain's defaults are the same in all its versions.
        version = (
            onnx.defs.onnx_opset_version() if node.domain == onnx.defs.ONNX_ML_DOMAIN else opset
        )
        known = schema_of(node, version)
        for name, value in self._values.items():
            default = known[name].default_value if name in known else onnx.AttributeProto()
            is_default = default.type and value == get_attribute_value(default)
            if not (name in self._read or is_default or value == []):
                raise unread(node_name, name)


def schema_of(node: onnx.NodeProto, opset: int) -> dict[str, Any]:
    """The attributes that the standard gives the node's operator; none if it lacks that."""
    try:
        return dict(onnx.defs.get_schema(node.op_type, opset, node.domain).attributes)
    except onnx.defs.SchemaError:
        return {}


def unread(node_name: str, attribute: str) -> InputError:
    return InputError(
        f"The node {node_name} sets the attribute {attribute[:80]!r} to a value that kilonet does "
        "not follow, and that could change the answers. Export the network without it."
    )
