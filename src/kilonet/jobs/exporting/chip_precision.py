"""An export to a chip without an FPU takes int8, as `train` does, where real rows vouch for it."""

from dataclasses import replace

from kilonet.device.chips import find_chip
from kilonet.errors import CheckError
from kilonet.jobs.data import Data, Log
from kilonet.jobs.exporting.rescoring import converted
from kilonet.jobs.last_run import last_run
from kilonet.jobs.output_files import same_training, saved_in
from kilonet.jobs.shipping import ExportOptions
from kilonet.progress import Progress
from kilonet.results.event_scores import StreamTest
from kilonet.results.model_file import SavedModel
from kilonet.results.scores import TestSet


def converted_for_chip(
    saved: SavedModel,
    export_options: ExportOptions,
    data: Data | None,
    test: Data | None,
    progress: Progress,
) -> tuple[SavedModel, TestSet | StreamTest | None, ExportOptions]:
    """`converted`, at the precision that suits the chip if none was asked for."""
    if _loses_its_fpu(saved, export_options):
        if checked := _saved_as_int8(saved, export_options):
            saved = checked
        elif isinstance(data, Log) and _holds_all_training_logs(data):
            in_int8 = replace(export_options, goal=replace(export_options.goal, precision="int8"))
            try:
                return *converted(saved, in_int8, data, test, progress), export_options
            except CheckError as refusal:
                export_options = replace(export_options, int8_refusal=str(refusal))
    return *converted(saved, export_options, data, test, progress), export_options


def _loses_its_fpu(saved: SavedModel, export_options: ExportOptions) -> bool:
    """Whether it is float32 only because it was trained for another chip.

    An import keeps its source's answers, and a folder of float32 for such a chip stays as it is.
    """
    goal, model, last = (
        export_options.goal,
        saved.model,
        last_run(export_options.folder, export_options.name),
    )
    if goal.precision or goal.target.has_fpu or model.precision != "float32" or model.has_learnt:
        return False
    builds = [saved.build, *([last.build] if last and last.digest == model.digest else [])]
    return bool(saved.training.data) and all(
        each and find_chip(each.chip).has_fpu for each in builds
    )


def _saved_as_int8(saved: SavedModel, export_options: ExportOptions) -> SavedModel | None:
    """What an earlier export left in the folder."""
    for each in saved_in(export_options.folder, export_options.name).values():
        if each.model.precision == "int8" and same_training(each.model, saved.model):
            return each
    return None


def _holds_all_training_logs(log: Log) -> bool:
    """Fewer may lack a class or a range, in which int8 would then go unchecked."""
    learnt = set(log.saved.training.logs.fingerprints)
    if log.model.task == "detect":
        return bool(learnt) and learnt <= set(log.fingerprints.values())
    return bool(log.samples and learnt and learnt <= set(log.samples.fingerprints().values()))
