"""From labelled runs to a detector: its timing, folds, thresholds, and what it then finds."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import chirp, lfilter, sawtooth

from kilonet.data.examples.ranges import measure_sensors
from kilonet.errors import DoesNotFitError, InputError
from kilonet.graph import Target
from kilonet.graph.detecting import step_logits
from kilonet.learn.initial import he
from kilonet.learn.network import Sequential
from kilonet.options import Budget, LearningOptions
from kilonet.progress import silent
from kilonet.results.event_runs import LabelledRun, matched
from kilonet.search.budget import Goal
from kilonet.search.detector import DetectionProblem, learn_detector
from kilonet.search.detector.folds import folds_of
from kilonet.search.detector.learner import _explore
from kilonet.search.detector.material import background
from kilonet.search.detector.thresholds import CAUTIOUS, Peaks, best_thresholds, for_recall
from kilonet.search.detector.timing import timing_of, trimmed
from kilonet.search.detector.trials import DetectorTrials, Recipe, Trial
from kilonet.search.signals.distortion import GENTLE

FLOAT, RATE, SOUND_RATE = Goal(precision="float32"), 50, 8000
UPRIGHT = np.array([0, 0, 1])


def gesture(label, rng):
    """A circle, or two shakes up and down."""
    turn = np.linspace(0, 2 * np.pi, rng.integers(45, 62))
    size = np.sin(turn / 2)[:, None].clip(0) ** 0.7 * rng.uniform(0.8, 1.2)
    shapes = (np.sin(turn), np.cos(turn), 0 * turn), (0.2 + 0 * turn, 0 * turn, np.sin(2 * turn))
    return size * np.transpose(shapes[label])


def whistle(label, rng):
    """Up, or down."""
    time = np.arange(rng.integers(2400, 3200)) / SOUND_RATE
    low, high = np.array([500, 1500])[:: 1 - 2 * label] * rng.uniform(0.9, 1.1)
    return (np.hanning(len(time)) * chirp(time, low, time[-1], high))[:, None]


def stream(count, pause, seed=0, make=gesture, rest=UPRIGHT, noise=0.02, group=0):
    rng, labels = np.random.default_rng(seed), np.arange(count) % 2
    events = [make(each, rng) for each in labels]
    sizes = np.array([len(each) for each in events])
    ends, quiet = np.cumsum(sizes + pause), np.zeros((pause, events[0].shape[1]))
    x = np.concatenate([part for each in events for part in (quiet, each)] + [quiet] * 4) + rest
    x += rng.normal(0, noise, x.shape)
    return LabelledRun(x.astype(np.float32), ends - sizes, ends, labels, group=group)


def clips(run, margin=0):
    return [
        LabelledRun(
            run.x[start - margin : end + margin],
            *np.array([[0], [end - start + 2 * margin], [label]]),
            group=at,
            is_clip=True,
        )
        for at, (start, end, label) in enumerate(
            zip(run.starts, run.ends, run.classes, strict=True)
        )
    ]


def points(run):
    return replace(run, starts=run.middles, ends=run.middles + 1)


def problem_of(runs, rate=RATE, classes=("a", "b"), **more):
    x = np.concatenate([run.x for run in runs])
    names = "xyz"[: x.shape[1]]
    sensors = measure_sensors(x, names, [""] * len(names), {}, guarding="peaks")
    return DetectionProblem(sensors, Target("y"), classes, rate, rate == SOUND_RATE, runs, **more)


def learnt(runs, goal=FLOAT, rate=RATE, **options):
    options = LearningOptions(**({"effort": "quick"} | options))
    return learn_detector(problem_of(runs, rate), options, goal)


def caught_and_false(model, run):
    matches = matched(run, model.detect(run.x), 10)
    return (matches >= 0).sum(), (matches < 0).sum()


def sounds(count, pause, seed=0):
    return stream(count, pause, seed, whistle, rest=0, noise=0.002)


@pytest.fixture(autouse=True)
def few_made_up_scenes(request, monkeypatch):
    """They take most of the time of a short training."""
    if "unrelated" not in request.node.name:
        monkeypatch.setattr("kilonet.search.detector.material.MADE_UP_LENGTHS", 1500)


def test_seven_takes_a_class_are_found_and_unrelated_motion_is_not():
    model = learnt(clips(stream(14, 30), 5), effort="normal").model
    assert caught_and_false(model, stream(40, 20, seed=1)) == (40, 0)
    rng, time = np.random.default_rng(2), np.arange(5 * 60 * RATE) / RATE
    ringing = lfilter([0.06], [1, -1.905, 0.94], rng.normal(size=(len(time), 3)), axis=0)
    sweeps = np.transpose([chirp(time % each, 0.2, each, 6) for each in (7, 11, 13)])
    ramps = sawtooth(np.outer(time, [5, 8, 11]))
    motion = np.concatenate([ringing, sweeps, ramps, np.sign(ringing)])
    motion *= np.repeat(rng.uniform(0.1, 0.8, (len(motion) // 250, 3)), 250, axis=0)
    assert all(s.accepts(x).all() for s, x in zip(model.sensors, (motion + UPRIGHT).T, strict=True))
    assert len(model.detect(motion + UPRIGHT)) <= 3  # in 20 minutes


@pytest.mark.parametrize("labels", [lambda run: run, points], ids=["intervals", "points"])
def test_a_stream_with_long_pauses_also_teaches_short_ones(labels):
    fit = learnt([labels(stream(24, 200))])
    assert (fit.validation.split_by, fit.validation.events) == ("blocks", (12, 12))
    assert caught_and_false(fit.model, stream(30, 15, seed=1)) == (30, 0)


def test_sounds_are_found_in_int8_too():
    fit = learnt(clips(sounds(20, 4000), 2500), Goal(precision="int8"), SOUND_RATE)
    assert (fit.model.precision, fit.model.input.hop) == ("int8", 320)
    assert caught_and_false(fit.model, sounds(20, 2000, seed=1)) == (20, 0)


def test_random_labels_score_at_chance():
    run = stream(120, 60)
    fit = learnt([replace(run, classes=np.random.default_rng(0).permutation(run.classes))])
    caught, false = sum(fit.validation.caught), sum(fit.validation.false)
    assert caught < 0.65 * 120 and false > 0.5 * caught


def test_the_seed_decides_the_bytes():
    runs, x = clips(stream(8, 30)), stream(4, 30, seed=1).x
    first, again, other = (
        step_logits(learnt(runs, epochs=3, seed=seed).model, x).tobytes() for seed in (0, 0, 1)
    )
    assert first == again != other


@pytest.mark.parametrize("is_sound", [False, True])
def test_validation_sees_the_logits_of_the_model(is_sound):
    run = sounds(30, 2000) if is_sound else stream(30, 40)
    run = replace(
        run, x=np.pad(run.x, ((1000, 0), (0, 0))), starts=run.starts + 1000, ends=run.ends + 1000
    )
    trials = DetectorTrials(
        problem_of([run], SOUND_RATE if is_sound else RATE), LearningOptions(), silent
    )
    recipe, design = Recipe(8, GENTLE), trials.design(8)
    parameters = Sequential(design.layers(1)).initialize(he, np.random.default_rng(0)).parameters
    model = trials.frozen(recipe, parameters, trials.tapes[0], trials.usual_thresholds)
    wanted, (found,) = step_logits(model, run.x), trials.logits(recipe, parameters, trials.runs)
    assert len(wanted) > 4 * design.memory  # several views
    np.testing.assert_allclose(
        found[design.memory : len(wanted)], wanted[design.memory :], atol=0.02
    )


def test_a_budget_gets_a_smaller_network_or_a_refusal():
    runs = clips(stream(12, 30))
    fit = learnt(runs, replace(FLOAT, optimize="speed", budget=Budget(ram_bytes=2000)), epochs=4)
    (chosen,) = (trial for trial in fit.search.trials if trial.chosen)
    assert chosen.layers[1] < 16 < fit.search.passed_over.layers[1]
    assert len(fit.search.trials) == 2  # the sizes between were measured, and not trained
    with pytest.raises(DoesNotFitError, match="Raise the budget"):
        learnt(runs, replace(FLOAT, optimize="size", budget=Budget(flash_bytes=300)), epochs=1)


def test_one_event_of_one_class_still_gives_a_detector_and_says_what_it_lacks():
    fit = learnt(clips(stream(1, 30)), epochs=2)
    assert fit.search is fit.validation is None and fit.model.detection.thresholds == (
        CAUTIOUS,
        101,
    )
    for words in ("no event of 'b'", "under 5 events of 'a'", "No event could be held out"):
        assert any(words in each for each in fit.warnings)


def test_a_constant_channel_and_background_takes_do_no_harm():
    run = stream(16, 40)
    x = np.column_stack([run.x[:, 0] + run.x[:, 2], np.full(len(run.x), 7, np.float32)])
    run = replace(run, x=x)
    quiet = [background(x[:size]) for size in (1, 30)]
    problem = problem_of([*clips(run), *quiet])
    problem = replace(
        problem, sensors=tuple(replace(s, name=f"s{at}") for at, s in enumerate(problem.sensors))
    )
    model = learn_detector(problem, LearningOptions(effort="quick"), FLOAT).model
    assert caught_and_false(model, run) == (16, 0)


@pytest.mark.parametrize(
    "options, words",
    [
        ({"hidden": (8,)}, "no use for --hidden"),
        ({"dropout": 0.1, "model": "dense"}, "no use for --dropout.*--model dense"),
        ({"unknown": "strict"}, "no use for --unknown"),
        ({"false_alarms": 0.01}, "no use for --false-alarms"),
        ({"recall": {"c": 0.9}}, "names no class"),
        ({"recall": {"a": 0.99}}, "needs 99 events of a"),
        ({"learning_rate": 1e6, "epochs": 1}, "diverged"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(InputError, match=words):
        learnt(clips(stream(8, 30)), **options)


def timing(runs, **more):
    problem = problem_of(runs, **more)
    return timing_of(problem, trimmed(problem))


@pytest.mark.parametrize(
    "runs",
    [[stream(20, 90)], [points(stream(20, 900))], clips(stream(20, 200), 120)],
    ids=["intervals", "points", "takes that are mostly rest"],
)
def test_the_length_of_an_event_is_found(runs):
    found = timing(runs)
    assert 35 <= found.length <= 90 and 8 <= found.length / found.hop <= 16
    assert not found.is_rhythmic


def test_points_that_follow_each_other_are_a_rhythm():
    found = timing([points(stream(40, 2))])
    assert found.is_rhythmic and found.length <= 55


def test_a_point_in_a_change_of_level_is_as_long_as_the_change():
    middles = np.arange(800, 16_000, 800)
    x = np.clip((np.arange(16_800)[:, None] - middles) / 100, -0.5, 0.5) @ (-1) ** np.arange(19)
    x = (x + np.random.default_rng(0).normal(0, 0.01, len(x)))[:, None].astype(np.float32)
    found = timing([LabelledRun(x, middles, middles + 1, np.arange(19) % 2)])
    assert 80 <= found.length <= 150 and not found.is_rhythmic


def test_a_few_jolts_do_not_shorten_smooth_repetitions():
    middles = np.arange(100, 6000, 100)
    x = np.cos(2 * np.pi * np.arange(6100) / 100)[:, None].astype(np.float32)
    x[middles[::10]] += 30
    found = timing([LabelledRun(x, middles, middles + 1, 0 * middles)])
    assert found.length == 100 and found.is_rhythmic


@pytest.mark.parametrize("more_missed, filters", [(0, 16), (4, 32)])
def test_a_smaller_network_must_be_as_good_where_events_are_few(more_missed, filters):
    trials = DetectorTrials(
        problem_of(clips(stream(6, 30))), LearningOptions(effort="quick"), silent
    )

    def trial(recipe):
        missed = 40 + more_missed * (recipe.filters == 16)
        peaks, thresholds = peaks_of([99] * (80 - missed) + [9] * missed, []), np.array([40])
        return Trial(recipe, peaks, thresholds, peaks.errors(thresholds, 0), None)

    trials.run = lambda recipes: [trial(each) for each in recipes]
    assert _explore(trials, 32).recipe.filters == filters


def test_a_given_window_and_hop_are_kept_unless_they_cannot_work():
    found = timing([stream(6, 50)], event_length=80, hop=10)
    assert (found.length, found.hop, found.lookahead) == (80, 10, 4)
    with pytest.raises(InputError, match="--hop of 50 does not suit"):
        timing([stream(6, 50)], hop=50)
    with pytest.raises(InputError, match="no whole number of frames"):
        learn_detector(problem_of([sounds(4, 99)], SOUND_RATE, hop=331), LearningOptions(), FLOAT)


def test_folds_keep_groups_whole_and_every_class_in_training():
    runs = [stream(4, 30, seed, group=seed // 2) for seed in range(8)]
    runs[0] = replace(runs[0], classes=np.array([0, 1, 2, 2]))
    folds, name = folds_of(runs, 3, 50)
    assert (name, len(folds)) == ("groups", 3)
    for fold in folds:
        assert not {run.group for run in fold.held} & {run.group for run in fold.rest}
        assert runs[0] in fold.rest


def test_a_recording_of_each_class_is_cut_between_its_events():
    runs = [replace(stream(9, 30, at, group=at), classes=np.full(9, at)) for at in range(2)]
    folds, name = folds_of(runs, 3, 50)
    held = [run for fold in folds for run in fold.held]
    assert name == "blocks" and sum(len(run.classes) for run in held) == 18
    assert sum(len(run.x) for run in held) == sum(len(run.x) for run in runs)
    assert all(run.starts.min() >= 0 and run.ends.max() <= len(run.x) for run in held)


def peaks_of(right, stray):
    """Of one class, in percent."""
    percents, events = np.array([*right, *stray])[:, None], [*range(len(right)), *[-1] * len(stray)]
    zeros = np.zeros(len(right), np.int64)
    return Peaks(percents, np.array(events), np.zeros(len(events), np.int64), zeros, zeros)


def test_a_threshold_leaves_the_middle_only_for_a_clear_gain():
    assert best_thresholds(peaks_of([99] * 10, []), 40, 0).tolist() == [40]
    assert best_thresholds(peaks_of([99] * 10, [84]), 40, 0).tolist() == [40]
    assert 65 <= best_thresholds(peaks_of([99] * 100, range(30, 65)), 40, 0)[0] <= 85
    assert best_thresholds(peaks_of([*[99] * 100, *[36] * 20], []), 40, 0)[0] < 36


def test_recall_lowers_a_threshold_just_far_enough_or_refuses():
    peaks, usual = peaks_of(range(1, 101), [25, 35]), np.array([50])
    thresholds, (target,) = for_recall(peaks, usual, {0: 0.75}, ["a"])
    assert 15 < thresholds[0] <= 25 and target.shift == pytest.approx(thresholds[0] / 100 - 0.5)
    assert target.before == (0, 0.51) and target.after[0] == 0.02 and target.after[1] > 0.75
    assert for_recall(peaks, usual, {0: 0.3}, ["a"])[0].tolist() == [50]
    with pytest.raises(InputError, match="caught only 96 of 100"):
        for_recall(peaks, usual, {0: 0.98}, ["a"])
