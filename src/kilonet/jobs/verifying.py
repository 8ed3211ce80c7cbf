"""`kilonet verify`: prove a model's C again, and write nothing."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from kilonet.codegen import generate
from kilonet.device.board import prove_on_port
from kilonet.device.chips import find_chip
from kilonet.device.probes import proof_vectors
from kilonet.device.verify import prove
from kilonet.errors import CheckError
from kilonet.graph import Model
from kilonet.graph.inputs import Readings
from kilonet.jobs.data import read_unlabelled
from kilonet.jobs.last_run import retargeted
from kilonet.jobs.output_files import last_build, same_training
from kilonet.options import Connection, Device, LaterData, Toolchain
from kilonet.progress import Progress, silent
from kilonet.report.document import Report, report_document
from kilonet.results.model_file import BuildSettings, SavedModel, load
from kilonet.results.source import CSource
from kilonet.search.budget import Goal, enforce


@dataclass(frozen=True)
class Verified:
    report: Report
    source: Path | None  # the .c beside the model, or None for C that was generated afresh


def verify(
    saved: SavedModel,
    path: Path | None,
    device: Device,
    toolchain: Toolchain,
    given: LaterData | Readings,
    progress: Progress = silent,
    connection: Connection | None = None,
) -> Verified:
    """Prove the C beside the model's file, which is what ships. Without any, generate it.

    `given` names files, or is rows from Python. They join the proof's own inputs.
    """
    rows = _rows_of(saved, given) if isinstance(given, LaterData) else given
    model, written = saved.model, last_build(saved, path) if path else BuildSettings("model")
    build = retargeted(written, device)
    on_disk = _source_beside(model, path.parent, build.name) if path else None
    # C that is there has the tables and the arena of the chip that it was written for.
    cores = Goal((written if on_disk else build).chip, portable=build.portable).cores
    source = generate(model, build.name, build.optimize, cores)
    if on_disk:
        _check_functions(on_disk, source)
        source = replace(source, code=on_disk.code, header=on_disk.header)
    vectors = proof_vectors(model, rows, all_rows=True)
    chip = find_chip(build.chip, build.clock)
    measured = prove(model, source, vectors, chip, toolchain, progress)
    if not (measured.verified or (connection and connection.port)):
        raise CheckError(f"The C is not verified. {measured.remark}")
    enforce(device.budget, measured, model)
    on_port = None
    if connection and connection.port:
        on_port = prove_on_port(model, build.name, vectors, connection, progress)
    report = report_document(replace(saved, build=build), measured, port=on_port)
    return Verified(report, path.with_name(f"{build.name}.c") if path and on_disk else None)


def _rows_of(saved: SavedModel, given: LaterData) -> Readings | None:
    return read_unlabelled(saved, given).x if given.data else None


def _check_functions(on_disk: CSource, fresh: CSource) -> None:
    """The proof calls every function that this version writes."""
    for function in re.findall(rf"\b{fresh.name}_\w+(?=\()", fresh.header):
        if f"{function}(" not in on_disk.header:
            raise CheckError(
                f"{fresh.name}.h lacks {function}, so an earlier kilonet seems to have written "
                "it. Run kilonet export to write the C again."
            )


def _source_beside(model: Model, folder: Path, name: str) -> CSource | None:
    paths = [folder / f"{name}{suffix}" for suffix in (".c", ".h")]
    if not any(path.exists() for path in paths):
        return None
    texts = [path.read_text("utf-8", errors="replace") if path.exists() else "" for path in paths]
    if all(model.digest in text for text in texts):
        return CSource(name, texts[0], texts[1])
    for sibling in map(load, folder.glob(f"{name}.*kilonet")):
        if same_training(sibling, model) and all(sibling.digest in text for text in texts):
            return None  # the C is of this network at its other precision
    raise CheckError(
        f"{paths[0]} and {paths[1].name} are not both there and from model {model.digest}. "
        "Run kilonet export to write them again."
    )
