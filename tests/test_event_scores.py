"""A detector's score and its checks, on a network with random weights."""

from types import SimpleNamespace

import numpy as np
from test_detection import wandering

from benchmarks.made_up_detector import random_detector
from kilonet.diagnosis import diagnose_scores, with_score_checks
from kilonet.graph.serial import from_json, to_json
from kilonet.jobs.training.detector import _overfitting
from kilonet.results import event_scores
from kilonet.results.event_runs import LabelledRun
from kilonet.results.event_scores import Place, StreamTest
from kilonet.results.record import Logs, Training

MODEL, X = random_detector(), wandering(9000, 3)
FOUND = MODEL.detect(X)


def labelled(middles, classes):
    run = LabelledRun(X, middles - 1, middles + 2, classes)
    return StreamTest([event_scores.TestStream(run, lambda at: Place("log", at + 2, at + 1))], 50)


def score_of(middles, classes):
    return labelled(middles, classes).score(MODEL)


def failed(score):
    return {each.check for each in diagnose_scores(MODEL, Training(test=score)) if each.message}


def test_misses_false_events_and_those_without_room_are_counted_and_placed():
    classes = FOUND.classes.copy()
    classes[5] = (classes[5] + 1) % 3
    middles = np.append(FOUND.middles[1:], len(X) - 3)
    score, count = score_of(middles, np.append(classes[1:], 0)), len(FOUND) - 1
    found = score.overall
    assert (found.events, found.caught, found.false_events) == (count, count - 1, 2)
    assert (found.no_room, found.delay) == (1, MODEL.detection.delay(4))
    assert (score.any_class.caught, score.any_class.false_events) == (count, 1)
    assert found.false_per_hour_interval[0] < found.false_per_hour == 40
    (miss,) = score.misses
    assert (miss.sample, miss.label) == (FOUND.middles[5] + 1, MODEL.classes[classes[5]])
    assert miss.answer == MODEL.classes[FOUND.classes[5]]
    assert {each.line for each in score.false_events} == set(FOUND.middles[[0, 5]] + 2)
    assert (np.sum(score.confusion), np.trace(score.confusion)) == (count + 1, count - 1)
    own = next(each for each in found.curve if each.threshold == MODEL.detection.thresholds[0])
    assert (own.caught, own.false_events) == (count - 1, 2)
    assert found.curve[-1].caught < own.caught
    assert from_json(Training, to_json(Training(test=score))).test == score
    assert not failed(score) & {"chance", "events"}


def test_random_times_and_random_names_score_at_chance():
    rng = np.random.default_rng(0)
    anywhere = np.sort(rng.choice(np.arange(5, len(X) - 5, 4), len(FOUND), replace=False))
    assert {"chance", "events"} <= failed(score_of(anywhere, FOUND.classes))
    assert "chance" in failed(score_of(FOUND.middles, rng.permutation(FOUND.classes)))


def test_overfitting_needs_few_errors_in_training_and_many_in_the_test():
    good, bad = (labelled(FOUND.middles, (FOUND.classes + n) % 3) for n in (0, 1))

    def said(learnt, tested):
        data = SimpleNamespace(learnt=lambda _: learnt)
        return _overfitting(MODEL, data, None, tested.score(MODEL))

    assert "0 in its training streams but 200 in new ones" in said(good, bad)
    assert said(good, good) == said(bad, bad) == ""


def test_a_class_that_is_caught_less_than_asked_fails_recall():
    asked = (SimpleNamespace(label=MODEL.classes[0], asked=0.9),)

    def fails(classes):
        training = Training(
            test=score_of(FOUND.middles, classes), data=Logs(), recall_targets=asked
        )
        return "than --recall asks" in " ".join(with_score_checks(training, MODEL).warnings)

    assert fails((FOUND.classes + 1) % 3)
    assert not fails(FOUND.classes)


def test_one_rare_event_does_not_make_a_good_score_chance():
    common = FOUND.classes == np.bincount(FOUND.classes).argmax()
    classes = FOUND.classes[common]
    classes[0] = (classes[0] + 1) % 3
    assert "chance" not in failed(score := score_of(FOUND.middles[common], classes))
    assert score.class_chance is None
