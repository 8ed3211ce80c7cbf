"""What a detector learns from, and what the search gives back."""

from collections.abc import Sequence
from dataclasses import dataclass

from kilonet.graph import Sensor, Target
from kilonet.learn.descent import History
from kilonet.results.event_runs import LabelledRun
from kilonet.results.record import Hyperparameters, RecallTarget, SearchSummary
from kilonet.search.learner import Built


@dataclass(frozen=True, eq=False)
class DetectionProblem:
    sensors: tuple[Sensor, ...]  # measured on the runs. The model's guards may reach further.
    target: Target
    classes: tuple[str, ...]  # without "nothing"
    rate: float | None  # samples a second
    is_sound: bool  # the network then reads log-mel frames, which needs a rate
    runs: Sequence[LabelledRun]  # no test sample. A run without events is background.
    event_length: int | None = None  # --window, in samples
    hop: int | None = None  # --hop


@dataclass(frozen=True)
class HeldOutEvents:
    """How the chosen kind of network did on streams that it had not trained on."""

    events: tuple[int, ...]  # by class, as are the next two
    caught: tuple[int, ...]
    false: tuple[int, ...]
    samples: int
    split_by: str  # "groups", "recordings", "takes" or "blocks"


@dataclass(frozen=True)
class DetectorFit(Built):
    """Its `model` is whole, and has its thresholds."""

    settings: Hyperparameters
    history: History
    search: SearchSummary | None  # None if nothing could be held out, as is `validation`
    validation: HeldOutEvents | None
    # A point of these is (false events for each of the class's own, the share caught), and `shift`
    # is how far the threshold moved, as a probability.
    recall: tuple[RecallTarget, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
