"""Turn a model into C, prove it, and write the files."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kilonet.codegen import generate
from kilonet.data.examples import Examples
from kilonet.device.chips import find_chip
from kilonet.device.probes import proof_vectors
from kilonet.device.toolchain import Toolchain
from kilonet.device.verify import prove
from kilonet.files import replace_files
from kilonet.model.file_format import Build, SavedModel, encode
from kilonet.model.routines import Floats
from kilonet.pipeline.ownership import model_file_name, refuse_foreign_files
from kilonet.progress import Progress, silent
from kilonet.report.document import report_document
from kilonet.search.budget import Goal


@dataclass(frozen=True)
class Delivery:
    """For which chip the C is built, and where it goes."""

    name: str
    folder: Path
    goal: Goal = field(default_factory=Goal)
    toolchain: Toolchain = field(default_factory=Toolchain)
    keep: Path | None = None  # the model file being exported, which must not change

    def check(self) -> None:
        """Refuse now whatever would fail after the work is done."""
        refuse_foreign_files(self.folder, self.name)


@dataclass(frozen=True)
class Shipment:
    report: dict[str, Any]  # what report.json holds
    written: tuple[Path, ...] = ()


def ship(
    saved: SavedModel,
    delivery: Delivery,
    rows: Floats | None,
    progress: Progress = silent,
    test: Examples | None = None,
) -> Shipment:
    """Nothing is written unless the proof passes. The report plots the `test` rows."""
    from kilonet.report.page import report_page  # late: matplotlib is slow to load

    model, name = saved.model, delivery.name
    delivery.check()
    goal, optimize = delivery.goal, delivery.goal.optimize or "speed"
    saved = replace(saved, build=Build(name, goal.chip, optimize))
    model_file = model_file_name(delivery.folder, name, model, delivery.keep)
    source = generate(model, name, optimize)
    vectors = proof_vectors(model, rows)
    measured = prove(model, source, vectors, find_chip(goal.chip), delivery.toolchain, progress)
    goal.budget.enforce(measured)
    report = report_document(saved, measured)

    contents = {file: text.encode() for file, text in source.files.items()}
    if model_file:
        contents[model_file] = encode(saved)
    contents["report.json"] = (json.dumps(report, indent=2) + "\n").encode()
    page = report_page(report, model, test, earlier=delivery.folder / "report.html")
    contents["report.html"] = page.encode()
    delivery.check()  # again: the work took a while
    replace_files(delivery.folder, contents)
    return Shipment(report, tuple(delivery.folder / file for file in contents))
