"""The jobs that start from a saved model: verify and predict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kilonet.codegen import generate, model_name
from kilonet.data.read import read_table
from kilonet.data.schema import select_readings
from kilonet.data.table import ReadOptions
from kilonet.device.chips import find_chip
from kilonet.device.probes import proof_vectors
from kilonet.device.toolchain import Toolchain
from kilonet.device.verify import prove
from kilonet.errors import CheckError
from kilonet.model import Model
from kilonet.model.file_format import Build, SavedModel
from kilonet.model.routines import Floats
from kilonet.model.source import CSource
from kilonet.pipeline.delivery import Shipment
from kilonet.progress import Progress, silent
from kilonet.report.document import report_document


@dataclass(frozen=True)
class Verdict:
    shipment: Shipment
    checked: Path | None  # the .c beside the model, or None for C that was generated afresh


def last_build(saved: SavedModel, path: Path) -> Build:
    """How the model was last built, or the defaults for one that was saved from Python."""
    build = saved.build or Build(path.stem, "cortex-m4f", "speed")
    return replace(build, name=model_name(build.name))


def read_readings(model: Model, logs: Sequence[Path], options: ReadOptions) -> Floats:
    """One row for each of the logs' rows, with NaN for a bad cell."""
    if not logs:
        return np.empty((0, len(model.sensors)), np.float32)
    return select_readings(read_table(logs, options), model.inputs)


def verify(
    saved: SavedModel,
    folder: Path,
    build: Build,
    toolchain: Toolchain,
    rows: Floats,
    progress: Progress = silent,
) -> Verdict:
    """Prove the C in `folder`, which is what ships. Where there is none, generate it."""
    model, code = saved.model, folder / f"{build.name}.c"
    header = code.with_suffix(".h")
    on_disk = code.is_file() and header.is_file()
    if on_disk:
        texts = (path.read_text("utf-8", errors="replace") for path in (code, header))
        source = CSource(build.name, *texts)
        if model.digest not in source.code or model.digest not in source.header:
            raise CheckError(
                f"{code} and {header.name} are not both from model {model.digest}. "
                "Run kilonet export to write them again."
            )
    else:
        source = generate(model, build.name, build.optimize)
    vectors = proof_vectors(model, rows, all_rows=True)
    measured = prove(model, source, vectors, find_chip(build.chip), toolchain, progress)
    report = report_document(replace(saved, build=build), measured)
    return Verdict(Shipment(report), code if on_disk else None)
