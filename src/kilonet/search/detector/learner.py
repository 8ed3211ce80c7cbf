"""The outline of a detector's search."""

from kilonet.options import LearningOptions
from kilonet.progress import Progress, silent
from kilonet.search.budget import Goal
from kilonet.search.detector.problem import DetectionProblem, DetectorFit


def check_detector_options(options: LearningOptions) -> None:
    """Refuse by name what a detector has no use for. `learn_detector` does so too."""


def learn_detector(
    problem: DetectionProblem, options: LearningOptions, goal: Goal, progress: Progress = silent
) -> DetectorFit:
    """It checks `options.recall` itself, as the user typed it."""
    raise NotImplementedError
