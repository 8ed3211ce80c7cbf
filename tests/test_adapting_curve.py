"""The score of held-out groups against their examples, and what `adapt` says that it gained."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import kilonet, train, write_log

from benchmarks.made_up import random_model, random_rows
from kilonet.data.examples import Examples
from kilonet.data.examples.windows import cut
from kilonet.jobs.adaptation import with_adaptation
from kilonet.jobs.adapting_curve import _trial, adapting_curve
from kilonet.results import scores
from kilonet.results.model_file import SavedModel

SMALL = ("--hidden", 4, "--epochs", 60, "--group", "rig", "--chip", "host", "--name", "m")
CLASSIFIER, REGRESSION = random_model((3, 8, 3)), random_model((3, 8, 1), task="regress")


def units_log(file, offsets, first=0):
    """Each unit's level has an offset of its own."""
    rng = np.random.default_rng(first)
    unit = np.repeat(np.arange(len(offsets)), 120)
    a, b = rng.uniform(0, 1, (2, len(unit)))
    level = 10 * a + 3 * b + np.take(offsets, unit)
    names = [f"u{first + each}" for each in unit]
    return write_log(file, rig=names, a=a, b=b, level=level)


def test_a_new_unit_is_calibrated_and_the_curve_follows_each_export():
    log = units_log("old.csv", [0, 0, 0, 0])
    test = units_log("new.csv", [0, 4, -4], first=3)  # training has the first of them
    curve = train(log, *SMALL, "--test", test, "--adapt", target="level")["adapting"]
    errors = [each["score"] for each in curve["points"]]
    assert [each["examples"] for each in curve["points"]] == [0, 1, 2, 3, 5, 10, 20]
    assert (curve["groups"], curve["rows"], curve["cut_in_time"]) == (2, 120, True)
    assert errors[0] == pytest.approx(4, abs=0.5)
    assert max(errors[1:]) < 1
    assert "The score as it learns" in Path("build/m/report.html").read_text("utf-8")

    model = "build/m/m.kilonet"
    assert kilonet("export", model, "--json").report["adapting"] == curve
    told = kilonet("adapt", model, units_log("one.csv", [4], first=9), "--out", "own")
    assert "On 60 other rows, that moved the RMSE from " in " ".join((told.out + told.err).split())
    assert kilonet("export", model, "--no-adapt", "--json").report["adapting"] is None
    assert (
        kilonet("export", model, "--adapt", "--test", test, "--json").report["adapting"]["groups"]
        == 2
    )


def rows_of(model, y, groups):
    examples = Examples(random_rows(model, len(y)), y, np.zeros(len(y), np.int64), groups)
    return scores.TestSet.of(examples, origins=examples.origins([0], None))


@pytest.mark.parametrize(
    ("model", "y", "groups", "obstacle"),
    [
        (CLASSIFIER, np.arange(60) % 3, None, "no-groups"),
        (CLASSIFIER, np.arange(60) % 3, np.zeros(60, int), "known-groups"),
        (CLASSIFIER, np.arange(60) // 20, np.ones(60, int), "single-takes"),
        (REGRESSION, np.zeros((60, 1)), np.arange(60) // 4, "too-few"),
    ],
)
def test_it_says_why_there_is_no_curve(model, y, groups, obstacle):
    test = rows_of(model, y, groups)
    curve = adapting_curve(SavedModel(with_adaptation(model)), test, test.origins)
    assert (curve.obstacle, curve.points) == (obstacle, ())


def test_each_point_is_the_adapted_models_score_on_the_same_later_rows():
    model = with_adaptation(CLASSIFIER)
    test = rows_of(model, np.arange(36) % 3, np.ones(36, int))
    curve = adapting_curve(SavedModel(model), test, test.origins)
    assert [each.examples for each in curve.points] == [0, 1, 2, 3, 5, 6]
    for point in curve.points[1:]:
        shown = slice(3 * point.examples)
        answers = model.adapted(test.x[shown], test.y[shown]).classify(test.x[18:])
        assert point.score == np.mean(answers == test.y[18:])
    assert len({each.score for each in curve.points}) > 1


def test_no_scored_window_shares_a_take_or_a_sample_with_an_example():
    place, zeros = np.arange(1200), np.zeros(1200, np.int64)
    samples = Examples(np.zeros((1200, 1), np.float32), zeros, zeros, zeros, place=place)

    def starts(model, samples):
        windows, examples = cut(samples, 20, 5)
        trial = _trial(model, examples.y, examples.origins([], 5), np.arange(len(windows)))
        return windows.starts[trial.lessons], windows.starts[trial.scored]

    in_takes = replace(samples, place=place + place // 200)  # a gap after every 200 samples
    shown, scored = starts(CLASSIFIER, in_takes)
    assert (shown[:3] // 200).tolist() == [0, 1, 2]
    assert set(scored // 200) == {3, 4, 5}
    shown, scored = starts(REGRESSION, replace(samples, y=np.zeros((1200, 1))))
    assert scored.min() == shown.max() + 20


def test_a_new_machine_stops_alarming_and_its_faults_stay_caught():
    rng, machine = np.random.default_rng(0), np.repeat(np.arange(5), 500)
    is_faulty = np.arange(2500) % 500 >= 450
    a, b = rng.normal(0, 1, (2, 2500))
    columns = {"rig": machine, "a": a + 20 * is_faulty, "b": b + 12 * (machine == 4)}
    columns["state"] = np.where(is_faulty, "worn", "fine")
    old, new = (
        write_log(file, **{name: values[rows] for name, values in columns.items()})
        for file, rows in (("old.csv", machine < 4), ("new.csv", machine == 4))
    )
    options = ("--task", "anomaly", "--normal", "fine", "--test", new, "--effort", "quick")
    first, *_, last = train(old, *options, *SMALL[4:], "--adapt")["adapting"]["points"]
    assert (first["score"], last["examples"], last["caught"]) == (1, 225, 1)
    assert last["score"] < 0.05
