"""The .kilonet file: safetensors, with one versioned JSON description. See docs/model-file.md."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from kilonet.errors import InputError
from kilonet.model.frozen import Model, Target
from kilonet.model.network import Layer
from kilonet.model.sensor import Sensor
from kilonet.version import __version__

FORMAT_VERSION = 1
METADATA_KEY = "kilonet"


@dataclass(frozen=True)
class Build:
    """How a model was last turned into C, so that `export` and `verify` can do the same."""

    name: str
    chip: str
    optimize: str


@dataclass(frozen=True)
class SavedModel:
    model: Model
    build: Build | None = None
    # What training found, as report.json gives it: counts and scores, never a row of data.
    training: dict[str, Any] = field(default_factory=dict)


def encode(saved: SavedModel) -> bytes:
    model = saved.model
    description = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "task": model.task,
        "sensors": [asdict(sensor) for sensor in model.sensors],
        "targets": [asdict(target) for target in model.targets],
        "classes": model.labels,
        "activations": [layer.activation for layer in model.layers],
        "build": saved.build and asdict(saved.build),
        "training": saved.training,
    }
    description["checksum"] = _checksum(description, model)
    tensors = {}
    for index, layer in enumerate(model.layers):
        tensors[f"layer{index}.weights"] = layer.weights
        tensors[f"layer{index}.biases"] = layer.biases
    return safetensors.numpy.save(tensors, {METADATA_KEY: json.dumps(description)})


def _checksum(description: dict[str, Any], model: Model) -> str:
    hashed = hashlib.sha256(json.dumps(description).encode())
    for layer in model.layers:
        hashed.update(layer.weights.astype("<f4").tobytes() + layer.biases.astype("<f4").tobytes())
    return hashed.hexdigest()


def load(path: str | PathLike[str]) -> Model:
    """Open a .kilonet file."""
    return read(Path(path)).model


def read(path: Path) -> SavedModel:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give the NAME.kilonet that train wrote.")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            description = json.loads((file.metadata() or {})[METADATA_KEY])
            if description["format_version"] > FORMAT_VERSION:
                raise _TooNewError(description["format_version"])
            return _decode(description, file)
    except _TooNewError as version:
        raise InputError(
            f"{path} has format version {version}, newer than the version {FORMAT_VERSION} "
            f"that kilonet {__version__} reads. Upgrade kilonet."
        ) from None
    except (safetensors.SafetensorError, *_SIGNS_OF_DAMAGE) as error:
        raise InputError(
            f"{path} is not a kilonet model file, or it is cut short or damaged. "
            "Give the NAME.kilonet that train wrote, or train again."
        ) from error


class _TooNewError(Exception):
    pass


_SIGNS_OF_DAMAGE = (
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    OverflowError,
    RecursionError,
)


def _decode(description: dict[str, Any], file: Any) -> SavedModel:
    layers = tuple(
        Layer(
            file.get_tensor(f"layer{index}.weights"),
            file.get_tensor(f"layer{index}.biases"),
            activation,
        )
        for index, activation in enumerate(description["activations"])
    )
    model = Model(
        task=description["task"],
        sensors=tuple(map(_decode_sensor, description["sensors"])),
        layers=layers,
        targets=tuple(
            Target(str(target["name"]), str(target["unit"]), _float32(target["offset"]))
            for target in description["targets"]
        ),
        labels=tuple(map(str, description["classes"])),
    )
    if description.pop("checksum") != _checksum(description, model):
        raise ValueError("the contents do not match their checksum")
    build = description["build"] and Build(**{k: str(v) for k, v in description["build"].items()})
    return SavedModel(model, build, dict(description["training"]))


def _decode_sensor(fields: dict[str, Any]) -> Sensor:
    limit = fields["limit"]
    return Sensor(
        str(fields["name"]),
        str(fields["unit"]),
        _float32(fields["low"]),
        _float32(fields["high"]),
        _float32(fields["offset"]),
        (_float32(limit[0]), _float32(limit[1])) if limit else None,
    )


def _float32(number: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(number))
