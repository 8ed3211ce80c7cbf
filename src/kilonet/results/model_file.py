"""What a .kilonet file holds. See docs/internals/model-file.md."""

import re
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from kilonet.errors import InputError
from kilonet.graph import container, version1, version2
from kilonet.graph.compose import with_dataset
from kilonet.graph.dataset_spec import ColumnSpec, DatasetSpec
from kilonet.graph.model import Model
from kilonet.graph.serial import MISMATCH, from_json, stored, to_json
from kilonet.options import DEFAULT_CHIP, DEFAULT_OPTIMIZE, Device
from kilonet.options.clock import megahertz
from kilonet.results.record import Logs, Training
from kilonet.version import __version__

MOST_BYTES = 64 << 20
MOST_STORED_LAYERS = 256


@dataclass(frozen=True)
class BuildSettings:
    """How a model was turned into C, so that `export` and `verify` can do the same."""

    name: str = stored("name")
    chip: str = stored("chip", DEFAULT_CHIP)
    optimize: str = stored("optimize", DEFAULT_OPTIMIZE)
    portable: bool = stored("portable", False)
    clock: float | None = stored("clock", None)  # in MHz; None is the part's own

    def __post_init__(self) -> None:
        Device(optimize=self.optimize)
        if self.clock is not None:
            megahertz(self.clock)


@dataclass(frozen=True)
class SavedModel:
    model: Model
    build: BuildSettings | None = None
    training: Training = field(default_factory=Training)


def encode(saved: SavedModel) -> bytes:
    sections = {key: to_json(value) for key, value in vars(saved).items()}
    return container.pack({"digest": saved.model.digest, **sections})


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
        with np.errstate(all="ignore"):
            return _decode(*container.unpack(path))
    except container.TooNewError as version:
        raise InputError(
            f"{path} has format version {version}, newer than the version "
            f"{container.FORMAT_VERSION} that kilonet {__version__} reads. Upgrade kilonet."
        ) from None
    except (safetensors.SafetensorError, ArithmeticError, RuntimeError, *MISMATCH) as error:
        raise InputError(
            f"{path} is not a kilonet model file, or it is cut short or damaged. "
            "Give the NAME.kilonet that train wrote, or train again."
        ) from error


def _decode(description: dict[str, Any], tensors: container.Tensors) -> SavedModel:
    record = description.get("training", {})
    if description["format_version"] == 1:
        model = version1.model_of(description["model"], tensors)
        record = version1.training_of(record)
    else:
        if not re.fullmatch("[0-9a-f]{8}", digest := description["digest"]):
            raise ValueError("the digest is not eight hex digits")
        tree = container.with_arrays(description["model"], tensors)
        is_current = description["format_version"] == container.FORMAT_VERSION
        model = (from_json(Model, tree) if is_current else version2.model_of(tree)).known_as(digest)
    if len(model.widths) > MOST_STORED_LAYERS + 1:
        raise ValueError("too many layers")
    training, build = from_json(Training, record), description.get("build")
    training.check_against(model.head, len(model.sensors))
    if description["format_version"] < 3 and training.data:
        model = with_dataset(model, _dataset_in(training.data, model)).known_as(model.digest)
    return SavedModel(model, None if build is None else from_json(BuildSettings, build), training)


def _dataset_in(logs: Logs, model: Model) -> DatasetSpec:
    """Before version 3, only the record of training told how the logs were read."""
    return replace(
        model.dataset,
        targets=tuple(map(ColumnSpec, logs.target)),
        unread=tuple(each.name for each in logs.left_out) if logs.fill else (),
        rate=logs.timing.rate,
        timing=logs.timing,
        layout=logs.row_layout,
        has_clips=logs.has_clips,
        labels_from=logs.labels_from,
        name_pattern=logs.name_pattern,
        classes=logs.classes,
        normal=logs.normal,
        group=logs.group,
    )
