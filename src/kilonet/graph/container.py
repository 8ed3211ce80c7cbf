"""The outside of a .kilonet file: safetensors, with one JSON description and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from kilonet.graph.serial import map_leaves
from kilonet.version import __version__

FORMAT_VERSION = 3
METADATA_KEY = "kilonet"
SIGNATURE = '{"__metadata__":{"kilonet":'

Tensors = dict[str, np.ndarray]


class TooNewError(Exception):
    """Its argument is the file's format version."""


def pack(sections: dict[str, Any]) -> bytes:
    """`sections` are JSON values, which may hold arrays."""
    described, tensors = _without_arrays(sections)
    description = {"format_version": FORMAT_VERSION, "written_by": __version__, **described}
    description["checksum"] = checksum(description, tensors)
    return safetensors.numpy.save(tensors, {METADATA_KEY: json.dumps(description)})


def unpack(path: Path) -> tuple[dict[str, Any], Tensors]:
    with safetensors.safe_open(path, framework="numpy") as file:
        description = json.loads((file.metadata() or {})[METADATA_KEY])
    if description["format_version"] > FORMAT_VERSION:
        raise TooNewError(description["format_version"])
    tensors = safetensors.numpy.load_file(path)
    if description.pop("checksum") != checksum(description, tensors):
        raise ValueError("the contents do not match their checksum")
    return description, tensors


def with_arrays(described: Any, tensors: Tensors) -> Any:
    """A section with each {"tensor": NAME} as that array."""

    def resolve(entry: dict[str, Any]) -> Any:
        return tensors[entry["tensor"]] if entry.keys() == {"tensor"} else entry

    return json.loads(json.dumps(described), object_hook=resolve)


def fingerprint(section: Any) -> str:
    return checksum(*_without_arrays(section))


def checksum(description: Any, tensors: Tensors) -> str:
    hashed = hashlib.sha256(json.dumps(description).encode())
    for name in sorted(tensors):
        hashed.update(repr(tensors[name].shape).encode() + tensors[name].tobytes())
    return hashed.hexdigest()


def _without_arrays(tree: Any) -> tuple[Any, Tensors]:
    tensors: Tensors = {}

    def store(path: str, leaf: Any) -> Any:
        if not isinstance(leaf, np.ndarray):
            return leaf
        tensors[path] = leaf.astype("<f4" if leaf.dtype.kind == "f" else "<i4")
        return {"tensor": path}

    return map_leaves(tree, store), tensors
