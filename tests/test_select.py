"""The contest between learners, with kinds of model that the search has never heard of."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from kilonet.data.examples import Examples
from kilonet.data.examples.schema import Schema
from kilonet.errors import DoesNotFitError
from kilonet.graph.inputs import WindowInput
from kilonet.options import LearningOptions
from kilonet.progress import silent
from kilonet.results.record import TrialSummary
from kilonet.search.budget import Goal
from kilonet.search.context import Search
from kilonet.search.dense.fixed import FixedLearner
from kilonet.search.problem import Problem
from kilonet.search.select import ANY_COST, select
from kilonet.search.validation import Validated


def kind(name, error, fits=True, scored=Validated):
    """A learner with one trial."""
    trial = scored(np.full(4, error), None, 40, 3, 1.0)

    class OneTrial(FixedLearner):
        def fit(self, rival):
            if not fits:
                raise DoesNotFitError(f"{name} is too large")
            if rival and rival.best.error <= error:
                return None
            return replace(super().fit(rival), chosen=trial, best=trial)

        def listed(self, chosen):
            return [TrialSummary([1, 1], 2, trial.score, name, chosen is trial)]

    return OneTrial


def contest(*kinds):
    x = np.linspace(0, 1, 40, dtype=np.float32)[:, None]
    schema = Schema(task="regress", inputs=("x",), targets=("y",))
    problem = Problem(schema, Examples(x, x.astype(float), np.arange(40)))
    return select(Search(problem, LearningOptions(hidden=(), epochs=1), ANY_COST, silent), kinds)


def listed(fitted):
    return [(trial.method, trial.chosen) for trial in fitted.search.trials]


def test_the_report_lists_every_challenger_and_marks_only_the_winner():
    fitted = contest(kind("a", 0.5), kind("b", 0.2), kind("c", 0.3), kind("d", 0.1, fits=False))
    assert listed(fitted) == [("a", False), ("b", True), ("c", False), ("d", False)]
    assert (fitted.chosen.error, fitted.displaced.chosen.error) == (0.2, 0.5)


def test_a_later_kind_stands_in_where_the_first_does_not_fit():
    fitted = contest(kind("a", 0.1, fits=False), kind("b", 0.5))
    assert listed(fitted) == [("b", True)] and not fitted.displaced


def test_when_nothing_fits_the_first_kind_says_why():
    with pytest.raises(DoesNotFitError, match="a is too large"):
        contest(kind("a", 0.5, fits=False), kind("b", 0.1, fits=False))


def test_a_kind_names_its_own_score():
    class ByEvents(Validated):
        measure = "events caught"

    assert contest(kind("a", 0.5, scored=ByEvents)).search.measure == "events caught"
    assert contest(kind("a", 0.5)).search.measure == "validation RMSE / deviation"


def test_a_model_that_reads_samples_itself_must_keep_up():
    rows, goal = contest(kind("a", 0.5)).model, Goal("uno")
    stream = SimpleNamespace(input=WindowInput(rows.sensors, 16, 8, 100.0))
    assert (goal.limits(rows), goal.limits(stream)) == (False, True)
