"""`kilonet adapt`: run the device's own learning on logs, and ship the model that it ends with."""

from collections import Counter
from dataclasses import replace

from kilonet.errors import InputError
from kilonet.graph import UNKNOWN, Model
from kilonet.graph.adaptation.kind import BAD_LABEL, FULL
from kilonet.graph.arrays import Integers
from kilonet.jobs.adaptation import examples_in, with_adaptation
from kilonet.jobs.data import read_labelled
from kilonet.jobs.exporting.rescoring import converted
from kilonet.jobs.shipping import ExportOptions, ExportResult, ship
from kilonet.options import LaterData
from kilonet.progress import Progress, silent
from kilonet.report.plot_data import plot_data
from kilonet.report.wording import counted
from kilonet.results.model_file import SavedModel

ALL_LEARNT = 100  # percent, as an anomaly model's NAME_adapt returns it
_REFUSALS = {
    UNKNOWN: "a reading that gets no answer",
    BAD_LABEL: "a label out of range",
    FULL: "no room in the state",
}


def adapt(
    saved: SavedModel, export_options: ExportOptions, given: LaterData, progress: Progress = silent
) -> ExportResult:
    """`export_options.keep` is the model's file, which stays as it is."""
    source, target = export_options.keep, export_options.folder / f"{export_options.name}.kilonet"
    if source and target.parent.exists() and target.parent.samefile(source.parent):
        raise InputError(f"The new model would replace {target}. Choose another --out.")
    export_options = replace(export_options, keep=None)
    export_options.check()
    if not saved.model.adaptation:
        saved = replace(saved, model=with_adaptation(saved.model, training=saved.training))
    data, test = read_labelled(saved, given, progress)
    x, y = examples_in(data)
    if x is None or not len(x) or (y is None and saved.model.task != "anomaly"):
        raise InputError(_nothing_to_learn(saved.model))
    progress("Learning", None)
    adapter = saved.model.adapter()
    returned = adapter.adapt(x, y)
    if not (returned >= 0).any():
        raise InputError(f"Nothing was learnt: {', and '.join(_refused(saved.model, returned))}.")
    # The earlier score, and what was made of it, are another model's.
    training = replace(saved.training.scored(None), warnings=(), diagnosis=(), suspects=())
    saved = replace(saved, model=adapter.model, training=training)
    saved, scored = converted(saved, export_options, None, test and test.bound_to(saved), progress)
    proof_rows = data.x if data and saved.model.task == "detect" else x
    plots = plot_data(saved.model, scored, saved.training)
    shipped = ship(saved, export_options, proof_rows, progress, plots)
    return replace(shipped, notes=(*_notes(saved.model, returned), *shipped.notes))


def _nothing_to_learn(model: Model) -> str:
    if model.task == "anomaly":
        return "The logs have no healthy rows to learn from, or too few for a window."
    advice = " Give --labels." if model.dataset.labels_from == "file" else ""
    return (
        f"The logs have no {_noun(model)} with {model.targets[0].name!r}, the true answer, so "
        f"there is nothing to learn from.{advice}"
    )


def _notes(model: Model, returned: Integers) -> list[str]:
    learnt = returned[returned >= 0]
    notes = [f"It learnt from {counted(len(learnt), _noun(model))}."]
    if refused := _refused(model, returned):
        notes.append(f"It passed over others: {', and '.join(refused)}.")
    if model.task == "anomaly" and learnt[-1] < ALL_LEARNT:
        notes.append(f"That is {learnt[-1]} % of what it needs. Give longer logs.")
    return notes


def _refused(model: Model, returned: Integers) -> list[str]:
    counts = Counter(returned[returned < 0].tolist())
    return [f"{counted(n, _noun(model))} had {_REFUSALS[why]}" for why, n in counts.items()]


def _noun(model: Model) -> str:
    if model.task == "detect":
        return "event"
    return "window" if model.window else "image" if model.image else "row"
