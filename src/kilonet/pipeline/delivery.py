"""Turn a model into C, prove it, and write the files."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kilonet.codegen import generate
from kilonet.codegen.projects import PROJECTS
from kilonet.data.examples import Examples
from kilonet.data.windows import Windows
from kilonet.device.chips import find_chip
from kilonet.device.probes import proof_vectors
from kilonet.device.toolchain import Toolchain
from kilonet.device.verify import prove
from kilonet.files import check_writable, replace_files
from kilonet.model.file_format import Build, SavedModel, encode
from kilonet.model.routines import Floats
from kilonet.model.source import ExtraFile
from kilonet.pipeline.cycle_parts import with_cycles_by_part
from kilonet.pipeline.ownership import model_file_name, refuse_foreign_files, was_written
from kilonet.pipeline.retraining import earlier_in, interface_changes
from kilonet.pipeline.windowing import Signals
from kilonet.progress import Progress, silent
from kilonet.report.document import report_document
from kilonet.report.record import distrusting
from kilonet.search.budget import Goal


@dataclass(frozen=True)
class Delivery:
    """For which chip the C is built, and where it goes."""

    name: str
    folder: Path
    goal: Goal = field(default_factory=Goal)
    toolchain: Toolchain = field(default_factory=Toolchain)
    keep: Path | None = None  # the model file being exported, which must not change
    extras: tuple[ExtraFile, ...] = ()

    def check(self) -> None:
        """Refuse now whatever would fail after the work is done."""
        check_writable(self.folder)
        refuse_foreign_files(self.folder, self.name, self.extras)

    def all_extras(self) -> list[ExtraFile]:
        """Earlier runs' projects are written again, so that none holds an older model."""
        earlier = [each for each in PROJECTS.values() if was_written(each, self.folder, self.name)]
        return list(dict.fromkeys([*self.extras, *earlier]))


@dataclass(frozen=True)
class Shipment:
    report: dict[str, Any]  # what report.json holds
    written: tuple[Path, ...] = ()


def ship(
    saved: SavedModel,
    delivery: Delivery,
    rows: Floats | Windows | None,
    progress: Progress = silent,
    test: Examples | None = None,
    signals: Signals | None = None,
    log_changes: Sequence[str] = (),
) -> Shipment:
    """Nothing is written unless the proof passes. The report plots the `test` rows."""
    from kilonet.report.page import report_page  # late: matplotlib is slow to load

    model, name = saved.model, delivery.name
    delivery.check()
    goal, optimize = delivery.goal, delivery.goal.optimize or "speed"
    saved = replace(saved, build=Build(name, goal.chip, optimize))
    model_file = model_file_name(delivery.folder, name, model, delivery.keep)
    chip = find_chip(goal.chip)
    source = generate(model, name, optimize)
    extras = {each.file_for(name): each.content(model, source) for each in delivery.all_extras()}
    vectors = proof_vectors(model, rows)
    measured = prove(model, source, vectors, chip, delivery.toolchain, progress)
    goal.budget.enforce(measured)
    measured = with_cycles_by_part(measured, model, vectors, optimize, delivery.toolchain)
    earlier = earlier_in(delivery.folder, name)
    changes = [*(interface_changes(earlier.saved.model, model) if earlier else ()), *log_changes]
    report = report_document(saved, measured, changes)

    contents = {file: text.encode() for file, text in source.files.items()} | extras
    if model_file:
        contents[model_file] = encode(saved)
    contents["report.json"] = (json.dumps(report, indent=2) + "\n").encode()
    drawn = (signals.train, signals.train_answers) if signals else None
    with distrusting(report) if delivery.keep else nullcontext():
        page = report_page(report, model, test, delivery.folder / "report.html", drawn)
    contents["report.html"] = page.encode()
    # While the model file is the earlier one, verify notices newer C and export restores the rest.
    replace_files(delivery.folder, contents, delivery.check, last=model_file)
    return Shipment(report, tuple(delivery.folder / file for file in contents))
