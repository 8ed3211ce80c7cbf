"""Learn a detector of events in a stream. learner.py has the outline."""

from kilonet.search.detector.learner import check_detector_options, learn_detector
from kilonet.search.detector.problem import DetectionProblem, DetectorFit, HeldOutEvents

__all__ = [
    "DetectionProblem",
    "DetectorFit",
    "HeldOutEvents",
    "check_detector_options",
    "learn_detector",
]
