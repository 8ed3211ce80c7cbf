"""Turn a model into C, prove it, and write the files."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kilonet.codegen import generate, model_name
from kilonet.codegen.stack import with_measured_stack
from kilonet.device.probes import proof_vectors
from kilonet.device.verify import prove
from kilonet.files import check_writable, replace_files
from kilonet.graph import Model
from kilonet.graph.inputs import Readings
from kilonet.jobs.adaptation import little_room, with_adaptation
from kilonet.jobs.cycle_parts import with_cycles_by_part
from kilonet.jobs.extras import extra_files, plan_extras
from kilonet.jobs.last_run import LastRun, file_of, last_run, retargeted
from kilonet.jobs.naming import clash_notes, component_name, free_name
from kilonet.jobs.output_files import (
    models_to_save,
    outdated_models,
    refuse_foreign_files,
    saved_in,
)
from kilonet.jobs.retraining import earlier_in, interface_changes
from kilonet.jobs.soft_float import soft_float_warnings
from kilonet.options import (
    DEFAULT_OPTIMIZE,
    DEFAULT_TOOLCHAIN,
    Device,
    Interface,
    Output,
    Toolchain,
)
from kilonet.passes.quantize import FREE_SCALES, Scales
from kilonet.progress import Progress, silent
from kilonet.report.document import Report, report_document
from kilonet.report.json_output import report_json
from kilonet.report.plot_data import NO_PLOTS, PlotData
from kilonet.results.model_file import BuildSettings, SavedModel, encode
from kilonet.results.source import ExtraFile
from kilonet.search.budget import Goal, enforce


@dataclass(frozen=True)
class ExportOptions:
    """For which chip the C is built, and where it goes."""

    name: str
    folder: Path
    goal: Goal = field(default_factory=Goal)
    toolchain: Toolchain = field(default_factory=Toolchain)
    keep: Path | None = None  # the model file being exported, which can only gain a guard
    formats: tuple[str, ...] = ()
    imported: Path | None = None  # the file being imported, which must not change
    int8_refusal: str = ""  # why an export that tried int8 kept float32
    adapt: bool | None = None  # None leaves the model as it is

    @classmethod
    def of(
        cls,
        device: Device,
        output: Output,
        toolchain: Toolchain = DEFAULT_TOOLCHAIN,
        last: BuildSettings | None = None,
        keep: Path | None = None,
    ) -> "ExportOptions":
        """What the options leave out is as it was in the `last` build.

        A folder of portable C stays so, whatever model comes into it.
        """
        last = retargeted(last or BuildSettings("model"), device)
        name = model_name(output.name or last.name)
        if not (output.name or keep):
            name = free_name(name, output.out, _projects(last.chip, output.formats))
        elif "esp-idf" in output.formats and not (output.name or output.out):
            name = component_name(name)
        optimize = device.optimize or (last.optimize if keep else None)
        folder = output.out or Path("build", name)
        if (portable := device.portable) is None:
            there = last_run(folder, name)
            portable = last.portable or bool(there and there.build.portable)
        goal = Goal(last.chip, device.precision, optimize, device.budget, portable, last.clock)
        return cls(name, folder, goal, toolchain, keep, tuple(output.formats), adapt=output.adapt)

    @property
    def extras(self) -> tuple[ExtraFile, ...]:
        return extra_files(self.formats)

    def check(self) -> None:
        """Refuse now whatever would fail after the work is done."""
        files = (self.folder / extra.file_for(self.name) for extra in self.extras)
        for folder in dict.fromkeys([self.folder, *(file.parent for file in files)]):
            check_writable(folder)
        refuse_foreign_files(self.folder, self.name, self.extras)

    def scales_for(self, model: Model) -> Scales:
        """Those that the folder's `_int` functions have had so far."""
        earlier = earlier_in(self.folder, self.name)
        return earlier.scales_for(model) if earlier else FREE_SCALES

    def earlier_models(self) -> list[Model]:
        """The models that the folder holds, and those beside the file being exported."""
        places = [(self.folder, self.name)]
        if self.keep:
            places.insert(0, (self.keep.parent, self.keep.name.split(".")[0]))
        return [saved.model for place in places for saved in saved_in(*place).values()]


def _projects(chip: str, formats: Sequence[str]) -> Sequence[str]:
    """Most firmware for an ESP32 is a project of ESP-IDF or Arduino."""
    return [*formats, "esp-idf", "arduino"] if chip.startswith("esp32") else formats


@dataclass(frozen=True)
class ExportResult:
    report: Report
    written: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()  # on what became of the folder's earlier files
    interface: Interface | None = None  # of a model that was trained


def ship(
    saved: SavedModel,
    export_options: ExportOptions,
    rows: Readings | None,
    progress: Progress = silent,
    plots: PlotData = NO_PLOTS,
    log_changes: Sequence[str] = (),
) -> ExportResult:
    """Nothing is written unless the proof passes."""
    from kilonet.report.page import report_page  # late: matplotlib is slow to load

    if export_options.adapt and not saved.model.adaptation:
        saved = replace(saved, model=with_adaptation(saved.model, training=saved.training))
    model, name = saved.model, export_options.name
    export_options.check()
    goal, optimize = export_options.goal, export_options.goal.optimize or DEFAULT_OPTIMIZE
    build = BuildSettings(name, goal.chip, optimize, goal.portable, goal.clock)
    saved = replace(saved, build=build)
    models = models_to_save(export_options.folder, name, saved, export_options.keep)
    source = generate(model, name, optimize, goal.cores)
    vectors = proof_vectors(model, rows)
    measured = prove(model, source, vectors, goal.target, export_options.toolchain, progress)
    enforce(goal.budget, measured, model)
    source = with_measured_stack(source, measured)
    extras = plan_extras(
        model, source, export_options.folder, export_options.extras, export_options.imported
    )
    measured = with_cycles_by_part(measured, model, vectors, goal, export_options.toolchain)
    earlier = earlier_in(export_options.folder, name)
    changes = [
        *(interface_changes(earlier.saved.model, model) if earlier and earlier.saved else ()),
        *log_changes,
    ]
    warnings = soft_float_warnings(
        model,
        measured,
        goal,
        export_options.toolchain,
        export_options.folder / f"{name}.kilonet",
        export_options.int8_refusal,
    )
    report = report_document(saved, measured, changes, [*warnings, *little_room(model)])

    contents = {file: text.encode() for file, text in source.files.items()} | extras.contents
    contents |= {file: encode(each) for file, each in models.items()}
    contents["report.json"] = (json.dumps(report_json(report), indent=2) + "\n").encode()
    if (last := last_run(export_options.folder, name)) and last.digest == model.digest:
        plots = plots.completed_by(last.plots)
    contents["report.html"] = report_page(report, plots).encode()
    contents[file_of(name)] = LastRun(build, model.digest, plots).encode()
    # While the model file is the earlier one, verify notices newer C and export restores the rest.
    replace_files(
        export_options.folder,
        contents,
        export_options.check,
        next(iter(models), None),
        extras.stale,
    )
    clashes = clash_notes(name, _projects(goal.chip, export_options.formats))
    notes = (*clashes, *extras.notes, *outdated_models(export_options.folder, name))
    return ExportResult(report, tuple(export_options.folder / file for file in contents), notes)
