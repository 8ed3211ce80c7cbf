"""Score a model on disturbed copies of its test: with noise, another gain, and a tilt."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, radians

import numpy as np

from kilonet.data.examples.windows import Windows
from kilonet.data.prepare.disturbances import Disturbance, DisturbedWindows
from kilonet.data.prepare.tilt import vector_sensors
from kilonet.data.table.names import is_wav
from kilonet.graph import Model
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.heads import UNKNOWN
from kilonet.graph.inputs import Readings
from kilonet.graph.op import Tensor
from kilonet.results.event_runs import LabelledRun, matched
from kilonet.results.event_scores import StreamTest
from kilonet.results.model_file import SavedModel
from kilonet.results.robustness import DisturbedScore, Robustness
from kilonet.results.scores import TestSet, errors_of, is_healthy, rms

NOISES = (30, 20, 10, 0)  # decibels below the signal
GAINS = (0.5, 0.7, 1.4, 2)  # and a picture's brightness
TILTS = (5, 15, 30, 45)  # degrees
# Python runs about so many input values in an eighth of a second, which is what each copy may take.
# A count, unlike a clock, gives every run the same report.
VALUES_PER_COPY, OPERATIONS_PER_VALUE = 2_000_000, 200
FEWEST_ROWS, MOST_ROWS = 20, 1000
# A detector's streams are cut into about so many excerpts, each of which is turned its own way.
EXCERPTS, MOST_EXCERPTS = 12, 24
MARGIN = 3  # event lengths are also played at each end of an excerpt, and not counted
WHITE = 255

Scorer = Callable[[Disturbance], DisturbedScore]


def decibels_below(decibels: float) -> Disturbance:
    return Disturbance(noise=10 ** (-decibels / 20))


def holds_sound(saved: SavedModel) -> bool:
    return any(map(is_wav, saved.training.logs.files))


def robustness_of_rows(saved: SavedModel, test: TestSet, learnt: Tensor) -> Robustness | None:
    """None unless they are windows or pictures. `learnt` gives the baseline its answer."""
    model, spec = saved.model, saved.model.dataset
    if not (model.window or spec.has_pictures):
        return None
    among = np.arange(len(test.y))
    if model.task == "anomaly":  # what a disturbance costs there is false alarms
        among = among[is_healthy(test.y, spec.classes, spec.normal)]
    if not len(among):
        return None
    rows = among[
        thinned(test.y[among], int(np.clip(affordable_calls(model), FEWEST_ROWS, MOST_ROWS)))
    ]
    if model.window:
        windows, is_sound = _windows(test.x, rows), holds_sound(saved)

        def copy(by: Disturbance) -> Readings:
            return DisturbedWindows(windows, model.sensors, by, is_sound)
    else:
        pictures = test.x[rows]

        def copy(by: Disturbance) -> Readings:
            return _disturbed_pictures(pictures, by)

    def scored(by: Disturbance) -> DisturbedScore:
        return score_answers(model, answers_of(model, copy(by)), test.y[rows], learnt)

    return _at_each_level(model, scored, len(rows), len(among))


def robustness_of_streams(model: Model, test: StreamTest) -> Robustness | None:
    """None if the streams have no event to catch."""
    if not (excerpts := _excerpts(model, test)):
        return None
    events, tolerance = sum(len(each.events) for each in excerpts), test.tolerance(model)

    def scored(by: Disturbance) -> DisturbedScore:
        counts = [each.play(model, by, tolerance, seed) for seed, each in enumerate(excerpts)]
        caught, false, refused = np.sum(counts, axis=0).tolist()
        samples = sum(each.end - each.start for each in excerpts)
        return DisturbedScore(None, caught / events, false / events, refused / samples)

    return _at_each_level(model, scored, events, test.score(model).overall.events)


def _at_each_level(model: Model, scored: Scorer, used: int, among: int) -> Robustness:
    def at(levels: tuple[float, ...], by: Callable[[float], Disturbance]) -> list[DisturbedScore]:
        return [replace(scored(by(level)), level=float(level)) for level in levels]

    is_picture = model.dataset.has_pictures
    tilts = TILTS if not is_picture and vector_sensors(model.sensors) else ()
    with np.errstate(all="ignore"):  # a test may hold any reading
        gains = at(GAINS, lambda gain: Disturbance(gain=gain))
        return Robustness(
            used,
            among,
            clean=scored(Disturbance()),
            noise=at(NOISES, decibels_below),
            gain=[] if is_picture else gains,
            brightness=gains if is_picture else [],
            tilt=at(tilts, lambda degrees: Disturbance(tilt=radians(degrees))),
        )


def affordable_calls(model: Model) -> float:
    """Calls of the model, in each copy."""
    return VALUES_PER_COPY / (model.input.size + model.cost.operations / OPERATIONS_PER_VALUE)


def thinned(y: Tensor, most: int) -> Integers:
    """Rows in order, spread evenly over the answers and over the rows of each."""
    order = np.argsort(y.reshape(len(y), -1)[:, 0], kind="stable")
    count = min(most, len(y))
    return np.sort(order[(2 * np.arange(count) + 1) * len(y) // (2 * count)])


def _windows(x: Readings, rows: Integers) -> Windows:
    return x.take(rows) if isinstance(x, Windows) else Windows.of_array(x[rows])


def _disturbed_pictures(x: Floats, by: Disturbance) -> Floats:
    """The noise follows each picture's own contrast, as that of sound follows its level."""
    values = Windows.of_array(x.reshape(len(x), -1, 1).astype(np.float32))
    noisy = DisturbedWindows(values, (), Disturbance(by.noise), is_sound=True)[:]
    return np.asarray(np.rint(noisy * by.gain).clip(0, WHITE).reshape(x.shape))


def answers_of(model: Model, x: Readings) -> Tensor:
    return model.forward(x) if model.task == "regress" else model.classify(x)


def score_answers(model: Model, answers: Tensor, y: Tensor, learnt: Tensor) -> DisturbedScore:
    """For an anomaly model, they are those of healthy rows."""
    if model.task == "regress":
        errors, refused = errors_of(answers, y, learnt.mean(axis=0))
        return DisturbedScore(None, rms(errors), None, float(refused.mean()))
    is_anomaly = model.task == "anomaly"
    right, refused = answers == (0 if is_anomaly else y), answers == UNKNOWN
    shares = (~right if is_anomaly else right, ~right & ~refused, refused)
    return DisturbedScore(None, *(float(each.mean()) for each in shares))


@dataclass(frozen=True, eq=False)
class _Excerpt:
    run: LabelledRun
    start: int
    end: int
    events: Integers  # those of the run that have their middles here, and room to fire

    def play(self, model: Model, by: Disturbance, tolerance: int, seed: int) -> list[int]:
        """The events that are caught, the false events, and the samples that are refused."""
        run, length = self.run, min(model.detection.event_length, len(self.run.x))
        margin = MARGIN * length + model.detection.delay(model.input.shape[0])
        first = max(self.start - margin, 0)
        played = Windows.of_array(run.x[None, first : self.end + margin])
        x = DisturbedWindows(played, model.sensors, by, False, seed, self._median_event(length))[0]
        found = model.detect(x)
        found = replace(found, middles=found.middles + first)
        catches = matched(run, found, tolerance)
        is_false = (catches < 0) & (self.start <= found.middles) & (found.middles < self.end)
        refused = ~model.accepts(x[self.start - first : self.end - first])
        return [int(each.sum()) for each in (np.isin(self.events, catches), is_false, refused)]

    def _median_event(self, length: int) -> Windows:
        """By its strength. It sets the noise, since a mean would follow the loudest events."""
        x, middles = self.run.x, self.run.middles[self.events]
        events = Windows(x, np.clip(middles - length // 2, 0, len(x) - length), length)
        return events.take([np.argsort(events[:].var(axis=1).sum(axis=1))[len(events) // 2]])


def _excerpts(model: Model, test: StreamTest) -> list[_Excerpt]:
    """As many as can be afforded, spread evenly over those that hold an event."""
    affordable = affordable_calls(model) * model.input.shape[0]
    samples = min(affordable, sum(len(run.x) for run in test.runs))
    margins = 2 * MARGIN * model.detection.event_length
    length, found = max(ceil(samples / EXCERPTS), margins), []
    for played in test.played(model):
        run, counted = played.stream.run, np.flatnonzero(played.has_room)
        places = run.middles[counted] // length
        for at in np.unique(places).tolist():
            end = min((at + 1) * length, len(run.x))
            found.append(_Excerpt(run, at * length, end, counted[places == at]))
    if not found:
        return []
    usual = np.mean([min(each.end - each.start + margins, len(each.run.x)) for each in found])
    count = np.clip(affordable / usual, 1, MOST_EXCERPTS)
    return [found[at] for at in thinned(np.arange(len(found)), int(count))]
