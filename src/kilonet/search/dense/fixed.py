"""Train one dense network with no search: --hidden gave its shape, or the log is too short."""

from dataclasses import replace

import numpy as np
from joblib import delayed

from kilonet.data.examples import Examples
from kilonet.data.split import VALIDATION_SHARE, cross_validation, hold_out
from kilonet.graph.arrays import Doubles
from kilonet.learn.scaling import Scaling
from kilonet.learn.settings import Settings
from kilonet.search.learner import Fit, Learner, fit_to_budget
from kilonet.search.options import settings_for
from kilonet.search.problem import Problem
from kilonet.search.recall import recall_targets
from kilonet.search.run import diverged, divergence_error, train_network
from kilonet.search.validation import MOST_ROWS, side_by_side

FOLDS = 5


class FixedLearner(Learner):
    def fit(self, rival: Fit | None) -> Fit:
        search = self.search
        problem, options, progress = search.problem, search.options, search.progress
        share = VALIDATION_SHARE if options.early_stopping else 0
        train, validation = hold_out(problem.weighted_examples, share)
        settings = settings_for(options, bool(problem.schema.classes), len(train))
        run = train_network(problem.signature, train, validation, settings, progress)
        if diverged(run.dense, run.history):
            raise divergence_error(settings.learning_rate)
        if options.recall:
            progress("Validating the recall", None)
            unseen = _unseen_logits(problem, settings)
            recall = recall_targets(options.recall, problem.schema.classes, unseen)
            run = replace(run, recall=recall)
        return fit_to_budget(run, search.goal, progress)


def _unseen_logits(problem: Problem, settings: Settings) -> tuple[Doubles, Examples]:
    """One held-out part has too few rows of a class to show a high recall, so each takes a turn."""
    signature, examples = problem.signature, problem.weighted_examples.thinned(MOST_ROWS)
    parts, share = cross_validation(examples, FOLDS), VALIDATION_SHARE * settings.early_stopping
    runs = side_by_side(
        delayed(train_network)(signature, *hold_out(examples.take(rest), share), settings)
        for _, rest in parts
    )
    outputs = Scaling.of(signature, examples.x, examples.y, settings).outputs
    logits, is_held = np.zeros((len(examples), outputs)), np.zeros(len(examples), bool)
    for run, (held, _) in zip(runs, parts, strict=True):
        logits[held] = run.scaling.freeze(run.network).forward_unguarded(examples.x[held])
        is_held[held] = True
    return logits[is_held], examples.take(is_held)
