"""Make an int8 detector that finds the events of the float one, or refuse."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np

from kilonet.errors import CheckError, InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.detecting import fired_in, good_runs, step_logits
from kilonet.graph.detection import Detections
from kilonet.graph.events import CERTAIN
from kilonet.graph.indices import evenly_spread
from kilonet.passes.quantize import Scales
from kilonet.passes.quantize.detector import detector_forms
from kilonet.passes.quantize.windows import sample_scales
from kilonet.results.event_runs import LabelledRun, matched, point_tolerance
from kilonet.results.record import Quantization

Recordings = Sequence[LabelledRun] | Sequence[Floats]

MOST_EVENTS_LOST = 0.02  # missed or false, as a share of those that should fire
FEWEST_EVENTS = 3  # they set the range of every layer
CLEAR = 10  # percent past its threshold. An event that is nearer may come or go with any rounding.
WORK, FEWEST_STEPS, MOST_STEPS = (
    2.5e8,
    4000,
    30_000,
)  # operations in all, and the steps that it buys
WORTH_CLIPPING = 2  # times less drift here, since narrower ranges lose more on other streams
PIECE_STEPS = 500  # a longer recording is cut, so that a sample of the pieces can be taken
QUIET_SHARE = 0.25  # of the steps go to pieces with no labelled event, if there are too many


def detector_to_int8(model: Model, data: Recordings, kept: Scales) -> tuple[Model, Quantization]:
    """Samples become 16-bit integers, unless they do not fit or that would spoil the events."""
    judge, losses = _Judge(model, data), []
    choices = list(dict.fromkeys([sample_scales(model, kept), sample_scales(model), ()]))
    for forms in detector_forms(model, [piece.x for piece in judge.pieces], choices):
        whole, *narrowed = map(judge.trial, forms)
        drifts = {whole: judge.drift(whole) / WORTH_CLIPPING}
        drifts |= {each: judge.drift(each) for each in narrowed}
        for trial in sorted(drifts, key=drifts.__getitem__):
            losses.append(judge.loss(trial))
            if losses[-1] <= judge.allowed:
                made = Quantization(judge.measure, losses[-1], judge.allowed, judge.events, [])
                return trial.model, made
    raise CheckError(
        f"As int8 the detector is {min(losses):.1%} worse in {judge.measure}, of {judge.events:,}, "
        f"past the {judge.allowed:.1%} allowed. Use --precision float32, which runs on any chip."
    )


def changed_events(model: Model, recordings: Sequence[Floats]) -> float:
    """The share of its float form's events that an int8 detector clearly changes."""
    try:
        judge = _Judge(model.as_float, recordings)
    except InputError:  # too few events to tell
        return 0
    return judge.loss(judge.trial(model))


@dataclass(frozen=True, eq=False)
class _Trial:
    model: Model
    smoothed: list[Integers]  # for each piece
    found: list[Detections]


class _Judge:
    """Compares a candidate with the float model, by the labelled events if there are any."""

    def __init__(self, model: Model, data: Recordings) -> None:
        assert model.stream_input
        self.pieces = _pieces(model, data)
        self.floats = self.trial(model)
        self.tolerance = point_tolerance(model.detection.event_length, model.stream_input.rate)
        labelled = sum(len(piece.classes) for piece in self.pieces)
        self.is_labelled = labelled >= FEWEST_EVENTS
        self.events = labelled if self.is_labelled else sum(map(len, self.floats.found))
        if self.events < FEWEST_EVENTS:
            raise InputError(
                f"int8 is calibrated on events, and the detector finds only {self.events} in these "
                "samples. Give a log like those that it was trained on."
            )
        self.before = self._errors(self.floats) if self.is_labelled else 0

    @property
    def measure(self) -> str:
        return "missed and false events" if self.is_labelled else "agreement with float32's events"

    @property
    def allowed(self) -> float:
        """With few events, a count of errors is uncertain by more than the usual share."""
        return max(MOST_EVENTS_LOST, sqrt(self.before + 1) / self.events)

    def trial(self, model: Model) -> _Trial:
        head, hop = model.detection, model.input.shape[0]
        smoothed = [head.smoothed(step_logits(model, piece.x)) for piece in self.pieces]
        return _Trial(model, smoothed, [fired_in(head, hop, [(0, each)]) for each in smoothed])

    def drift(self, trial: _Trial) -> int:
        """A smooth measure of the loss, to choose among calibrations."""
        pairs = zip(trial.smoothed, self.floats.smoothed, strict=True)
        return sum(int(np.square(own - wanted).sum()) for own, wanted in pairs)

    def loss(self, trial: _Trial) -> float:
        """Labels can only excuse a change: thresholds may have been chosen on these very events."""
        lost = self._clear_changes(trial)
        if self.is_labelled:
            lost = min(lost, self._errors(trial) - self.before)
        return lost / self.events

    def _errors(self, trial: _Trial) -> int:
        """Missed and false events."""
        pairs = zip(self.pieces, trial.found, strict=True)
        caught = sum(int((matched(*pair, self.tolerance) >= 0).sum()) for pair in pairs)
        return self.events + sum(map(len, trial.found)) - 2 * caught

    def _clear_changes(self, trial: _Trial) -> int:
        """Events that one of the two models is clear about, and the other lacks."""
        changes = 0
        for piece, found, floats in zip(self.pieces, trial.found, self.floats.found, strict=True):
            wanted = LabelledRun(piece.x, floats.middles, floats.middles + 1, floats.classes)
            matches = matched(wanted, found, self.tolerance)
            is_missed = ~np.isin(np.arange(len(floats)), matches)
            changes += int((self._is_clear(found) & (matches < 0)).sum())
            changes += int((self._is_clear(floats) & is_missed).sum())
        return changes

    def _is_clear(self, found: Detections) -> Mask:
        thresholds = np.array(self.floats.model.detection.thresholds)[found.classes]
        clear = thresholds + np.minimum(CLEAR, (CERTAIN - thresholds) // 2)
        return np.asarray(found.confidence >= clear)


def _pieces(model: Model, data: Recordings) -> list[LabelledRun]:
    """Runs of good samples, as many as the work allows."""
    hop, none, pieces = model.input.shape[0], np.empty(0, np.int64), []
    for each in data:
        run = each if isinstance(each, LabelledRun) else LabelledRun(each, none, none, none)
        x = model.input.readings(run.x)[:]
        for first, last in good_runs(model, x).tolist():
            for start in range(first, last - hop + 1, PIECE_STEPS * hop):
                end = min(start + PIECE_STEPS * hop, last)
                own = (run.middles >= start) & (run.middles < end)
                labels = run.starts[own] - start, run.ends[own] - start, run.classes[own]
                pieces.append(LabelledRun(x[start:end], *labels))
    most = hop * np.clip(WORK / model.cost.operations, FEWEST_STEPS, MOST_STEPS)
    eventful = [piece for piece in pieces if len(piece.classes)]
    quiet = [piece for piece in pieces if not len(piece.classes)]
    eventful = _some(eventful, max((1 - QUIET_SHARE) * most, most - _samples(quiet)))
    return eventful + _some(quiet, max(QUIET_SHARE * most, most - _samples(eventful)))


def _some(pieces: list[LabelledRun], samples: float) -> list[LabelledRun]:
    count = round(len(pieces) * samples / max(_samples(pieces), 1))
    return [pieces[at] for at in evenly_spread(len(pieces), count)]


def _samples(pieces: list[LabelledRun]) -> int:
    return sum(len(piece.x) for piece in pieces)
