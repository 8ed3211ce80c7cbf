"""What every learner is given: the problem, the options, the goal, and shared folds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kilonet.data.examples import Examples
from kilonet.graph.arrays import Doubles
from kilonet.learn.network import Batch
from kilonet.learn.scaling import Scaling
from kilonet.learn.settings import Settings
from kilonet.options import LearningOptions
from kilonet.progress import Progress
from kilonet.search.budget import Goal
from kilonet.search.options import given_settings, settings_for
from kilonet.search.problem import Problem
from kilonet.search.validation import MOST_ROWS, CrossValidation, TrialSetup

JITTER_SPREADS, MOST_JITTER = 4, 0.5  # noise: times a class's own spread, and in deviations


@dataclass(frozen=True, eq=False)
class Search:
    problem: Problem
    options: LearningOptions
    goal: Goal
    progress: Progress

    @classmethod
    def of(
        cls, problem: Problem, options: LearningOptions, goal: Goal, progress: Progress
    ) -> "Search":
        """The problem's features count against the goal too."""
        return cls(problem, options, replace(goal, extractor=problem.extractor), progress)

    @property
    def needs_convolutions(self) -> bool:
        """They were asked for, the window is too long for features, or the rows are pictures."""
        signals, schema = self.problem.signals, self.problem.schema
        if schema.image:
            return schema.has_pictures or self.options.model == "conv"
        return bool(signals and (self.options.model == "conv" or not signals.features))

    @cached_property
    def examples(self) -> Examples:
        return self.problem.weighted_examples

    @cached_property
    def settings(self) -> Settings:
        """Those that the trials start from."""
        rows = len(self.examples.thinned(MOST_ROWS))
        return settings_for(self.options, self.problem.classify, rows)

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.problem.signature, self.examples.x, self.examples.y, self.settings)

    @cached_property
    def validation(self) -> CrossValidation:
        """For any learner that reads the problem's own inputs."""
        classify, sample = self.problem.classify, self.examples.thinned(MOST_ROWS)
        rows, jitter = self.scaling.batch(sample.x, sample.y, sample.importance), None
        if classify and sample.extent > 1 and self.settings.normalize:
            jitter = _jitter(rows.x, sample.y)
        setup = TrialSetup(classify, self.settings, set(given_settings(self.options)), jitter)
        return CrossValidation(rows, sample, self.options, setup)

    def batch(self, most_rows: int) -> Batch:
        """For the final training, which holds nothing out."""
        examples = self.examples.thinned(most_rows)
        return self.scaling.batch(examples.x, examples.y, examples.importance)


def _jitter(x: Doubles, classes: np.ndarray) -> Doubles:
    """Noise that stays small beside the gaps between classes, however narrow those are."""
    spreads = np.mean([x[classes == label].std(axis=0) for label in np.unique(classes)], axis=0)
    return np.minimum(JITTER_SPREADS * spreads, MOST_JITTER).round(3)
