"""The one way from a model and rows with true answers to its scores and their checks."""

from dataclasses import replace

import numpy as np

from kilonet.data.examples.takes import Takes
from kilonet.diagnosis import with_score_checks
from kilonet.diagnosis.mistakes import find_mistakes
from kilonet.graph.op import Tensor
from kilonet.graph.ops.offset import Offset
from kilonet.jobs.robustness import robustness_of_rows, robustness_of_streams
from kilonet.results.event_scores import StreamTest
from kilonet.results.model_file import SavedModel
from kilonet.results.record import Training
from kilonet.results.scores import TestSet, score_test
from kilonet.search.events import score_events


def score(
    saved: SavedModel,
    rows: TestSet | StreamTest | None,
    takes: Takes | None = None,
    learnt: Tensor | None = None,
    disturbs: bool = True,
) -> Training:
    """The model's record, with the scores of this test in place of any earlier ones.

    A detector's test is of streams. For windows, `takes` are played as a stream, to count events.
    `learnt` gives the baseline its answer. With `disturbs`, a model that kilonet trained is also
    scored on disturbed copies of the test.
    """
    model, disturbs = saved.model, disturbs and bool(saved.training.data)
    training = saved.training.scored(None, score_events(model, takes) if takes else None)
    if isinstance(rows, StreamTest):
        training = training.scored(rows.score(model))
        if disturbs:
            training = replace(training, robustness=robustness_of_streams(model, rows))
    elif rows:
        learnt = learnt_answers(saved, rows) if learnt is None else learnt
        found = score_test(model, rows, learnt)
        training = training.scored(found, training.events, find_mistakes(model, rows))
        training = replace(training, no_change=rows.no_change(found))
        if disturbs:
            training = replace(training, robustness=robustness_of_rows(saved, rows, learnt))
    return with_score_checks(training, model)


def learnt_answers(saved: SavedModel, others: TestSet) -> Tensor:
    """Enough of training's for the baseline's answer; or, where the file has none, the others'."""
    model, counts = saved.model, saved.training.logs.class_rows
    if model.task == "classify" and counts:
        return np.array([np.argmax(np.add(counts["train"], counts["validation"]))])
    if saved.training.data and (means := model.as_float.find(Offset)):
        return np.array([means[0].offsets])
    return others.y
