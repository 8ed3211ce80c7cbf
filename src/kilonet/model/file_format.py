"""The .kilonet file: safetensors, with one versioned JSON description. See docs/model-file.md."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np
import safetensors
import safetensors.numpy

from kilonet.errors import InputError
from kilonet.model.frozen import Model
from kilonet.version import __version__

FORMAT_VERSION = 2
MOST_BYTES = 64 << 20
MOST_LAYERS = 256
METADATA_KEY = "kilonet"
SIGNATURE = '{"__metadata__":{"kilonet":'

Tensors = dict[str, np.ndarray]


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
    tensors: Tensors = {}
    description = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "model": _describe(saved.model, "model", tensors),
        "build": saved.build and asdict(saved.build),
        "training": saved.training,
    }
    description["checksum"] = _checksum(description, tensors)
    return safetensors.numpy.save(tensors, {METADATA_KEY: json.dumps(description)})


def fingerprint(model: Model) -> str:
    tensors: Tensors = {}
    return _checksum(_describe(model, "model", tensors), tensors)


def _describe(value: Any, path: str, tensors: Tensors) -> Any:
    """A JSON tree of the model's fields. Arrays go to `tensors`, under their path in the tree."""
    if isinstance(value, np.ndarray):
        tensors[path] = value.astype("<f4" if value.dtype.kind == "f" else "<i4")
        return path
    if is_dataclass(value):
        # Leaving out defaults keeps a model's digest when a later version adds a field.
        values = ((each, getattr(value, each.name)) for each in fields(value))
        return {
            each.name: _describe(inner, f"{path}.{each.name}", tensors)
            for each, inner in values
            if isinstance(inner, np.ndarray) or inner != each.default
        }
    if isinstance(value, tuple):
        return [_describe(item, f"{path}.{index}", tensors) for index, item in enumerate(value)]
    return value


def _rebuild(kind: Any, described: Any, tensors: Tensors) -> Any:
    """The reverse of _describe, which also holds every value to its field's type."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return None if described is None else _rebuild(arguments[0], described, tensors)
    if origin is np.ndarray:
        return tensors[described]
    if origin is tuple:
        _expect(described, (list,))
        kinds = arguments[:1] * len(described) if arguments[-1] is ... else arguments
        return tuple(_rebuild(*pair, tensors) for pair in zip(kinds, described, strict=True))
    if origin is Literal:
        return arguments[arguments.index(described)]
    if is_dataclass(kind):
        types = get_type_hints(kind)
        values = {name: _rebuild(types[name], inner, tensors) for name, inner in described.items()}
        return kind(**values)  # type: ignore[operator]
    _expect(described, (float, int) if kind is float else (kind,))
    if kind is int and abs(described) >= 2**31:
        raise ValueError("no count or shift is that large")
    return kind(described)


def from_json(kind: Any, described: Any) -> Any:
    """A value of a type that holds no arrays, checked against that type."""
    return _rebuild(kind, described, {})


def _expect(value: Any, kinds: tuple[type, ...]) -> None:
    if type(value) not in kinds:
        raise TypeError(f"a {type(value).__name__} stands for a {kinds[0].__name__}")


def _checksum(description: Any, tensors: Tensors) -> str:
    hashed = hashlib.sha256(json.dumps(description).encode())
    for name in sorted(tensors):
        hashed.update(repr(tensors[name].shape).encode() + tensors[name].tobytes())
    return hashed.hexdigest()


def load(path: str | PathLike[str]) -> Model:
    """Open a .kilonet file."""
    return read(Path(path)).model


def read(path: Path) -> SavedModel:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give the NAME.kilonet that train wrote.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(
            f"{path} is larger than any model, at over {MOST_BYTES >> 20} MiB. "
            "Give the NAME.kilonet that train wrote."
        )
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            description = json.loads((file.metadata() or {})[METADATA_KEY])
            if description["format_version"] > FORMAT_VERSION:
                raise _TooNewError(description["format_version"])
            return _decode(description, safetensors.numpy.load_file(path))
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


def _decode(description: dict[str, Any], tensors: Tensors) -> SavedModel:
    if description.pop("checksum") != _checksum(description, tensors):
        raise ValueError("the contents do not match their checksum")
    # JSON can hold halves of characters, which no file could.
    json.dumps(description, ensure_ascii=False).encode()
    if any(tensor.dtype not in (np.float32, np.int32) for tensor in tensors.values()):
        raise TypeError("a tensor is neither float32 nor int32")
    if len(description["model"]["layers"]) > MOST_LAYERS:
        raise ValueError("too many layers")
    with np.errstate(all="ignore"):
        model = _rebuild(Model, description["model"], tensors)
    if any(layer.weights.ndim != 2 for layer in model.layers):
        raise ValueError("weights are no matrix")
    build = _rebuild(Build | None, description["build"], tensors)
    return SavedModel(model, build, _checked_record(description["training"]))


def _checked_record(training: Any) -> dict[str, Any]:
    """The fields that steer an export. The reports answer for those that they only show."""
    _expect(training, (dict,))
    data, warnings = training.get("data", {}), training.get("warnings", [])
    for part in (data, training.get("rows", {})):
        _expect(part, (dict,))
    _rebuild(str | None, data.get("group"), {})
    for sentences in (warnings, data.get("notes", []), data.get("absent_classes", [])):
        _rebuild(tuple[str, ...], sentences, {})
    _rebuild(Literal["column", "filename", "folder", "file"], data.get("labels_from", "file"), {})
    _rebuild(str | None, data.get("name_pattern"), {})
    if layout := data.get("row_layout"):
        _rebuild(Literal["interleaved", "blocks"], layout["order"], {})
        _rebuild(tuple[str, ...], layout["channels"], {})
    for ends in data.get("limits", {}).values():
        _rebuild(tuple[float, float], ends, {})
    for codes in data.get("codes", {}).values():
        _rebuild(tuple[float, ...], codes, {})
    for column in data.get("left_out", []):
        _rebuild(tuple[str, str], [column["name"], column["reason"]], {})
    for line in data.get("lines", []):
        _rebuild(tuple[str, int], [line["file"], line["line"]], {})
    return training
