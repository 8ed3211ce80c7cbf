"""`kilonet adapt`: run the device's own learning on logs, and ship the model that it ends with."""

from collections import Counter
from dataclasses import replace

import numpy as np

from kilonet.errors import InputError
from kilonet.graph import UNKNOWN, Model
from kilonet.graph.adaptation.kind import BAD_LABEL
from kilonet.graph.arrays import Integers
from kilonet.jobs.adaptation import examples_in, little_room, with_adaptation
from kilonet.jobs.adapting_curve import adapted_score, adapting_curve
from kilonet.jobs.data import Data, Log, read_labelled
from kilonet.jobs.exporting.rescoring import converted
from kilonet.jobs.robustness import answers_of
from kilonet.jobs.scoring import learnt_answers
from kilonet.jobs.shipping import ExportOptions, ExportResult, ship
from kilonet.options import LaterData
from kilonet.progress import Progress, silent
from kilonet.report.adapting import change, examples_of
from kilonet.report.plot_data import plot_data
from kilonet.report.wording import counted
from kilonet.results.adapting import Obstacle
from kilonet.results.model_file import SavedModel
from kilonet.results.scores import TestSet

ALL_LEARNT = 100  # percent, as an anomaly model's NAME_adapt returns it
_REFUSALS = {
    UNKNOWN: "a reading that gets no answer",
    BAD_LABEL: "a label out of range",
}
_NOT_SCORED = "What it gained was not measured, since {}. Give other logs as --test."
_OBSTACLES: dict[Obstacle | None, str] = {
    "single-takes": "no class has a second take to score",
    "too-few": "the logs are too short to set a part aside",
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
        why = ", and ".join(_refused(saved.model, returned))
        raise InputError(" ".join([f"Nothing was learnt: {why}.", *little_room(saved.model)]))
    before, tried = saved.model, _tried_on_a_part(saved, data)
    # The earlier score, and what was made of it, are another model's.
    training = replace(
        saved.training.scored(None), warnings=(), diagnosis=(), suspects=(), made_up_faults=None
    )
    if isinstance(data, Log):
        training = replace(training, adapted_on=data.added_to(training.learnt_from["adapted"]))
    saved = replace(saved, model=adapter.model, training=training)
    saved, scored = converted(saved, export_options, None, test and test.bound_to(saved), progress)
    proof_rows = data.x if data and saved.model.task == "detect" else x
    plots = plot_data(saved.model, scored, saved.training)
    shipped = ship(saved, export_options, proof_rows, progress, plots)
    if isinstance(scored, TestSet):
        tried = _tried_on_the_test(before, saved, scored)
    return replace(shipped, notes=(*_notes(saved.model, returned), tried, *shipped.notes))


def _tried_on_a_part(saved: SavedModel, data: Data | None) -> str:
    """The logs count as one person or machine. Files that it has learnt take no part."""
    if saved.model.task == "detect":
        return "What it gained was not measured. Evaluate both models on other logs."
    rows = data.test_set(data.new_samples) if isinstance(data, Log) else None
    if not (rows and rows.origins):
        return _NOT_SCORED.format("the model has learnt from these logs before")
    as_one = replace(rows.origins, groups=np.zeros(len(rows.y), np.int64), known=())
    curve, model = adapting_curve(saved, rows, as_one), saved.model
    if not curve.points:
        return _NOT_SCORED.format(_OBSTACLES[curve.obstacle])
    first, last = curve.points[0], curve.points[-1]
    return (
        f"In a trial, it learnt only {examples_of(model, last.examples)}, from the start of the "
        f"logs. On {counted(curve.rows, f'other {_noun(model)}')}, that moved the "
        f"{change(model, first, last)}."
    )


def _tried_on_the_test(before: Model, saved: SavedModel, test: TestSet) -> str:
    learnt = learnt_answers(saved, test)
    old, new = (
        adapted_score(each, 0, answers_of(each, test.x), test.y, learnt)
        for each in (before, saved.model)
    )
    return f"On --test, that moved the {change(before, old, new)}."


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
        notes.append(
            f"Its progress ended at {learnt[-1]} %: the logs do not show yet that false alarms "
            "are as rare as was asked for. Give longer logs."
        )
    return notes


def _refused(model: Model, returned: Integers) -> list[str]:
    counts = Counter(returned[returned < 0].tolist())
    return [f"{counted(n, _noun(model))} had {_REFUSALS[why]}" for why, n in counts.items()]


def _noun(model: Model) -> str:
    if model.task == "detect":
        return "event"
    return "window" if model.window else "image" if model.image else "row"
