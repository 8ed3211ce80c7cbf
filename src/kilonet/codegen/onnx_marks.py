"""What marks an ONNX file as kilonet's own, and shows whether another tool has edited it."""

import hashlib
import json
import re
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from kilonet.graph import Model, Sensor, Target
from kilonet.graph.ops.centre import Centre
from kilonet.graph.ops.offset import Offset
from kilonet.graph.serial import to_json

PLAIN_KEYS = ("inputs", "targets", "classes", "accepted")  # for other programs to read
DESCRIPTION_KEY = "kilonet"
UNSEALED = "File checksum: " + "0" * 16
_SEAL = re.compile(rb"File checksum: [0-9a-f]{16}")
_is_first_release = re.compile(r"\w+\.onnx: written by kilonet from model \w{8}\..*C's\.").fullmatch


@dataclass(frozen=True)
class Description:
    """All of a model but its network."""

    sensors: tuple[Sensor, ...]
    targets: tuple[Target, ...]
    labels: tuple[str, ...]

    def checksum(self, network: Model) -> str:
        """Ties the description to a network's numbers, however a graph spells them."""
        *hidden, last = network.layers
        offsets = sum(np.array(each.offsets, np.float32) for each in network.as_float.find(Offset))
        arrays = [
            network.positions,
            *(centre.offsets for centre in network.as_float.find(Centre)),
            *(layer.weights for layer in network.layers),
            *(layer.biases for layer in hidden),
            last.biases + offsets,  # an import divides this sum between the two anew
        ]
        numbers = b"".join((np.asarray(array, np.float32) + 0).tobytes() for array in arrays)
        # Only what every version has, so that a later one can check today's files.
        words = [
            [(sensor.name, sensor.low, sensor.high, sensor.limit) for sensor in self.sensors],
            [target.name for target in self.targets],
            self.labels,
            [[each.kind, each.parameters] for each in network.activations],
        ]
        text = json.dumps(json.loads(json.dumps(words), parse_int=float))
        return hashlib.sha256(text.encode() + numbers).hexdigest()[:16]


def metadata_of(model: Model) -> dict[str, str]:
    description = Description(model.sensors, model.targets, model.head.labels)
    entries = {
        "inputs": model.inputs,
        "targets": [target.name for target in model.targets],
        "classes": model.classes,
        "accepted": [sensor.accepted if sensor.guarded else None for sensor in model.sensors],
        DESCRIPTION_KEY: {"model": to_json(description), "checksum": description.checksum(model)},
    }
    return {key: json.dumps(value) for key, value in entries.items()}


def sealed(content: bytes) -> bytes:
    """The file with its own checksum in its description."""
    blank = _SEAL.sub(UNSEALED.encode(), content, count=1)
    seal = UNSEALED[:-16] + hashlib.sha256(blank).hexdigest()[:16]
    return _SEAL.sub(seal.encode(), blank, count=1)


def is_edited(content: bytes) -> bool:
    """Of a file that has kilonet's signature. It works without the onnx package."""
    if _SEAL.search(content):
        return sealed(content) != content
    if find_spec("onnx") is None:
        return False
    import onnx

    try:
        proto = onnx.load_model_from_string(content)
        entries = {entry.key: json.loads(entry.value) for entry in proto.metadata_props}
    except Exception:  # protobuf has its own ways to fail
        return True
    are_lists = all(isinstance(value, list) for value in entries.values())
    return not (is_from_first_release(proto) and tuple(entries) == PLAIN_KEYS and are_lists)


def is_from_first_release(proto: Any) -> bool:
    """Version 0.1.0 wrote no checksum, so only the form of its graph can show an edit."""
    nodes = proto.graph.node
    outputs = [output.name for output in proto.graph.output]
    return (
        bool(_is_first_release(proto.doc_string))
        and proto.producer_name == "kilonet"
        and [each.name for each in proto.graph.input] == ["x"]
        and outputs in (["y"], ["y", "probabilities"])
        and all(node.name == f"{node.op_type.lower()}{i}" for i, node in enumerate(nodes))
    )
