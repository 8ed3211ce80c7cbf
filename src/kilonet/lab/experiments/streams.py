"""Why a classifier of windows misses the events that a detector finds."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from kilonet.data.examples.ranges import measure_sensors
from kilonet.graph import Model, Target
from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.graph.detecting import step_logits
from kilonet.graph.detection import WHOLE, Detections
from kilonet.graph.events import Debounce, Debouncer, confidence_of
from kilonet.lab.bench import Bench, Experiment
from kilonet.lab.outcome import Outcome, ResultTable, Row
from kilonet.lab.run_plots import median_caption, median_seed
from kilonet.learn.conv_descent import Schedule, descend
from kilonet.learn.conv_design import WindowDesign
from kilonet.learn.initial import he_with_bias
from kilonet.learn.losses import cross_entropy
from kilonet.learn.network import Sequential
from kilonet.learn.views import LabelledWindows
from kilonet.options import LearningOptions
from kilonet.progress import silent
from kilonet.report.plots import Curve, Plot, line_plot
from kilonet.results.event_runs import LabelledRun, matched
from kilonet.search.detector import DetectionProblem
from kilonet.search.detector.trials import DetectorTrials, Recipe
from kilonet.search.signals.distortion import GENTLE

NAMES = ("wave", "bump")
LENGTH, WINDOW, HOP = 24, 48, 4  # samples. A take is as long as the window.
TAKES, GESTURES = 30, 100  # of each class; in a test stream
PAUSES = {"long pauses": 3 * LENGTH, "short pauses": LENGTH // 4}
NOISE = 0.05
REST = len(NAMES)  # the classifier's third class
RULES = [Debounce(*each) for each in product((1, 2, 3, 4), (0, 70, 90, 99), (1, 2), (0, 4))]
SHOWN = 5  # gestures in the plots


def _gesture(label: int, rng: np.random.Generator) -> Doubles:
    turn = np.linspace(0, np.pi, round(LENGTH * rng.uniform(0.85, 1.15)))
    return np.asarray(rng.uniform(0.7, 1.3) * np.sin(turn if label else 2 * turn))


def _run(labels: Integers, pause: int, ends: int, rng: np.random.Generator) -> LabelledRun:
    """These gestures in a row, with so many samples of rest at each end."""
    gestures = [_gesture(label, rng) for label in labels]
    lengths = np.array([len(each) for each in gestures], np.int64)
    starts = ends + np.cumsum(lengths + pause) - lengths - pause
    x = rng.normal(0, NOISE, int(starts[-1] + lengths[-1]) + ends)
    for start, gesture in zip(starts, gestures, strict=True):
        x[start : start + len(gesture)] += gesture
    return LabelledRun(x[:, None].astype(np.float32), starts, starts + lengths, labels)


def _takes(rng: np.random.Generator) -> list[LabelledRun]:
    """One gesture in the middle of each."""
    takes = []
    for at in range(TAKES * len(NAMES)):
        run = _run(np.array([at % len(NAMES)]), 0, WINDOW, rng)
        cut = int(run.middles[0]) - WINDOW // 2
        x, starts, ends = run.x[cut : cut + WINDOW], run.starts - cut, run.ends - cut
        takes.append(LabelledRun(x, starts, ends, run.classes, group=at, is_clip=True))
    return takes


def _classifier(takes: list[LabelledRun], seed: int) -> Callable[[Floats], Doubles]:
    """From windows to logits. It also gets takes of rest."""
    rng = np.random.default_rng(seed)
    x = np.concatenate([*(take.x for take in takes), rng.normal(0, NOISE, (TAKES * WINDOW, 1))])
    labels = np.concatenate([*(take.classes for take in takes), np.full(TAKES, REST)])
    starts, targets = WINDOW * np.arange(len(labels)), np.eye(REST + 1)[labels]
    windows = LabelledWindows(
        x.astype(np.float32), WINDOW, starts, 0 * starts, targets, np.ones(len(labels))
    )
    network = Sequential(
        WindowDesign("plain", (8, 16)).layers((WINDOW, 1), 9, REST + 1)
    ).initialize(he_with_bias, rng)
    descend(network, cross_entropy, windows, None, Schedule(300, seed=seed))
    return lambda asked: network.forward(asked.astype(np.float64))[-1]


def _detector(takes: list[LabelledRun], seed: int) -> Model:
    """As `train --task detect` makes one, but briefly and with no search."""
    sensors = measure_sensors(np.concatenate([take.x for take in takes]), ["x"], [""], {})
    problem = DetectionProblem(sensors, Target("gesture"), NAMES, None, False, takes)
    trials = DetectorTrials(problem, LearningOptions(epochs=6, seed=seed), silent)
    return trials.finish(Recipe(8, GENTLE), trials.usual_thresholds)[0]


@dataclass(frozen=True, eq=False)
class _Heard:
    """What one model made of one stream."""

    run: LabelledRun
    found: Detections
    times: Integers  # the sample that each answer is about
    probabilities: Doubles  # (answers, gestures)

    @property
    def catches(self) -> Integers:
        """An event may lie up to half a gesture outside its own."""
        run, room = self.run, LENGTH // 2
        return matched(replace(run, starts=run.starts - room, ends=run.ends + room), self.found, 0)

    @property
    def is_caught(self) -> np.ndarray:
        return np.isin(np.arange(len(self.run.classes)), self.catches)

    @property
    def false(self) -> int:
        return int((self.catches < 0).sum())


def _by_windows(logits_of: Callable[[Floats], Doubles], run: LabelledRun) -> _Heard:
    """Under the rule that does best on this very stream, which flatters the classifier."""
    starts = np.arange(0, len(run.x) - WINDOW + 1, HOP)
    logits, middles = logits_of(run.x[starts[:, None] + np.arange(WINDOW)]), starts + WINDOW // 2
    sure = confidence_of(logits.astype(np.float32))
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities, heard = odds[:, :REST] / odds.sum(axis=1, keepdims=True), []
    for fired in Debouncer(RULES, [REST]).run(logits.argmax(axis=1), sure)[0]:
        at = np.flatnonzero(fired >= 0)
        found = Detections(starts[at] + WINDOW - 1, middles[at], fired[at], sure[at])
        heard.append(_Heard(run, found, middles, probabilities))
    return max(heard, key=lambda each: each.is_caught.sum() - each.false)


def _by_detector(model: Model, run: LabelledRun) -> _Heard:
    head, hop = model.detection, model.input.shape[0]
    smoothed = head.smoothed(step_logits(model, run.x))
    times = (np.arange(len(smoothed)) - head.first_step) * hop + hop // 2
    return _Heard(run, model.detect(run.x), times, smoothed / WHOLE)


def _plots(heard: dict[str, _Heard], caption: str) -> tuple[Plot, ...]:
    """Of the first few gestures in which one follows its like."""
    run = next(iter(heard.values())).run
    first = max(int(np.argmax(np.diff(run.classes) == 0)) - 1, 0)
    shown = slice(first, first + SHOWN)
    low, high = run.starts[shown][0] - LENGTH // 4, run.ends[shown][-1] + LENGTH // 4
    names, time = ", ".join(NAMES[each] for each in run.classes[shown]), np.arange(low, high)
    signal = [Curve("signal", time, run.x[low:high, 0])]
    plots = [
        line_plot(
            "A stream with short pauses", "sample", "value", signal, caption=f"In order: {names}."
        )
    ]
    for model, each in heard.items():
        inside = (each.times >= low) & (each.times < high)
        curves = zip(NAMES, each.probabilities[inside].T, strict=True)
        lines = [Curve(name, each.times[inside], y) for name, y in curves]
        said = f"It catches {each.is_caught[shown].sum()} of these {SHOWN} gestures. {caption}"
        plots.append(
            line_plot(f"The {model}'s answers", "sample", "probability", lines, caption=said)
        )
    return tuple(plots)


def _events(bench: Bench) -> Outcome:
    figures: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    crowded = []
    for seed in range(bench.seeds):
        rng = np.random.default_rng(seed)
        takes, test = _takes(rng), _takes(rng)
        classifier, detector = _classifier(takes, seed), _detector(takes, seed)
        answers = classifier(np.array([take.x for take in test])).argmax(axis=1)
        right = sum(take.classes[0] == each for take, each in zip(test, answers, strict=True))
        figures["takes"]["classifier"].append(float(right))
        for pauses, pause in PAUSES.items():
            run = _run(rng.integers(len(NAMES), size=GESTURES), pause, 2 * WINDOW, rng)
            heard = {
                "classifier": _by_windows(classifier, run),
                "detector": _by_detector(detector, run),
            }
            for model, each in heard.items():
                figures["caught"][f"{model}, {pauses}"].append(float(each.is_caught.sum()))
                figures["false"][f"{model}, {pauses}"].append(each.false)
        crowded.append(heard)
        repeats = np.diff(run.classes, prepend=-1) == 0
        for (model, each), is_same in product(heard.items(), (False, True)):
            after = f"{model}, after {'the same' if is_same else 'the other'} gesture"
            figures["repeats"][after].append(100 * each.is_caught[repeats == is_same].mean())
    titles = {
        "takes": f"Correct answers on {TAKES * len(NAMES)} whole test takes",
        "caught": f"Gestures caught, of {GESTURES} in a stream",
        "false": "False events in that stream",
        "repeats": "Caught with short pauses, in %",
    }
    tables = tuple(
        ResultTable(name, title, tuple(Row(k, tuple(v)) for k, v in figures[name].items()))
        for name, title in titles.items()
    )
    shown = median_seed(figures["caught"]["classifier, short pauses"])
    caption = median_caption("the classifier's catch", bench.seeds, [shown])
    return Outcome(tables, _plots(crowded[shown], caption))


EVENTS = Experiment(
    name="events",
    question="Why does a classifier of windows miss events?",
    method=f"Two gestures, a wave and a bump, each last about {LENGTH} samples. Both models learn "
    f"from the same {TAKES} takes of each. The classifier answers for a window of {WINDOW} "
    f"samples, every {HOP}, and a rule turns agreeing answers into events. It gets the best of "
    f"{len(RULES)} rules for each test stream. The detector learns from streams that are joined "
    "from the takes, and answers at every step. The pauses in the test last three gestures, or a "
    "quarter of one.",
    lesson=(
        "The classifier is right on whole takes, and it does well while the pauses are longer than "
        "its window.",
        "With short pauses, every window holds a gesture. When one follows its like, the answer "
        "hardly changes, and the rule sees one long event. Most of the misses are of that kind.",
        'The detector learns to answer only at the middle of a gesture, and "nothing" elsewhere. '
        "So each gesture gives one peak, and a peak is an event.",
    ),
    advice=(
        "For gestures, words, beats and repetitions, give `--task detect`.",
        "Keep a classifier, with a window such as `--window 48`, for a state that lasts: walking, "
        "or a worn bearing.",
    ),
    run=_events,
    tasks=(),
    data="",
)
