"""Train detectors, and judge them by the events that they catch on held-out streams."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from joblib import delayed

from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.graph.detection import Detection
from kilonet.graph.detector import detector
from kilonet.graph.inputs import StreamInput
from kilonet.learn.conv_compiled import BATCH
from kilonet.learn.conv_descent import Schedule
from kilonet.learn.descent import History
from kilonet.learn.initial import he_with_bias
from kilonet.learn.network import Sequential
from kilonet.learn.stream_network import CompiledStreams, StreamDesign, descend_on_streams
from kilonet.learn.views import Distortion, Views
from kilonet.options import LearningOptions
from kilonet.passes.streamify import streamify
from kilonet.progress import Progress
from kilonet.results.event_runs import LabelledRun, point_tolerance
from kilonet.results.record import TrialSummary
from kilonet.search.detector.folds import folds_of
from kilonet.search.detector.joining import with_quiet_clips
from kilonet.search.detector.material import Material, background
from kilonet.search.detector.mining import Miner
from kilonet.search.detector.problem import DetectionProblem
from kilonet.search.detector.reader import read
from kilonet.search.detector.tape import SPARE_ROWS, Tape
from kilonet.search.detector.thresholds import CAUTIOUS, MADE_UP, USUAL, Peaks, best_thresholds
from kilonet.search.detector.timing import timing_of, trimmed
from kilonet.search.run import divergence_error
from kilonet.search.signals.distortion import GENTLE, Augmentation
from kilonet.search.validation import side_by_side

RATE = 0.02
STEPS_PER_EVENT, FEWEST_STEPS, MOST_STEPS = 10, 2500, 8000  # of the final training
EFFORTS = {"quick": 0.3, "normal": 1.0, "thorough": 2.5}  # times those steps
TRIAL_SHARE = 0.25  # of the steps
# A shorter trial ends before it has learnt, and misleads about thresholds and augmentation.
SHORTEST_TRIAL = {"quick": 200, "normal": 1500, "thorough": 2500}  # steps
MOST_WORK = 8e9  # multiplications for one stream, over all steps. A larger network takes fewer.
HARD = 0.3  # views around hard negatives, for each of the others
LEAST_EPOCH = 50  # steps
MANY_EVENTS = 600  # so that a fifth of them is enough to judge by
FEW_OF_A_CLASS = 30  # events, on average
FEW_PARTS, MANY_PARTS = 3, 5
FRESH_STEPS = 24  # in a view, beyond the network's memory
FIRST_PRODUCTS = 192  # of a first filter, at most, unless one step has more
FEWEST_BLOCKS, MOST_BLOCKS = 3, 5
CURVE_VIEWS, SURVEY_VIEWS = 2 * BATCH, 16 * BATCH


@dataclass(frozen=True)
class Recipe:
    filters: int
    augmentation: Augmentation


@dataclass(frozen=True, eq=False)
class Trial:
    recipe: Recipe
    peaks: Peaks  # of all its folds
    thresholds: Integers
    errors: float  # at those
    history: History  # of the first fold

    @property
    def real_errors(self) -> float:
        """Without the made-up streams."""
        return self.peaks.errors(self.thresholds, 0)

    @property
    def score(self) -> float:
        """F1: it falls with each miss and each false event."""
        events, caught, false = self.peaks.counts(self.thresholds).sum(axis=1)
        return float(2 * caught / (events + caught + false))


class DetectorTrials:
    def __init__(
        self, problem: DetectionProblem, options: LearningOptions, progress: Progress
    ) -> None:
        self.problem, self.options, self.progress = problem, options, progress
        progress("Making streams to learn from", None)
        runs = [run for run in trimmed(problem) if len(run.x)]
        self.timing = timing = timing_of(problem, runs)
        runs = with_quiet_clips(runs, timing.length)
        self.reader, self.runs = read(problem, runs, timing)
        self.events = sum(len(run.classes) for run in runs)
        self.has_few = self.events < FEW_OF_A_CLASS * len(problem.classes)
        self.view_steps = self.design(4).memory + FRESH_STEPS
        span = self.view_steps * self.reader.stride
        self.material = Material.of(self.reader, self.runs, problem.rate, span, options.seed)
        parts = MANY_PARTS if self.events >= MANY_EVENTS else FEW_PARTS
        folds, self.split_by = folds_of(self.runs, parts, self.reader.length)
        used = {"quick": 1, "normal": 2, "thorough": parts}[options.effort]
        self.folds = folds[:used] if parts == MANY_PARTS else folds
        self.tapes = [self.material.tape(fold.rest) for fold in self.folds]
        self.held = [self.material.held_streams(fold.held) for fold in self.folds]
        self.rate = options.learning_rate or RATE
        self.done: list[Trial] = []

    def design(self, filters: int) -> StreamDesign:
        stride, inputs = self.reader.stride, len(self.reader.scales)
        widest = stride + 2 if self.reader.logarithm else max(3 * stride, 5)
        width = int(np.clip(FIRST_PRODUCTS // inputs, stride, widest))
        for blocks in range(FEWEST_BLOCKS, MOST_BLOCKS + 1):
            dilations = tuple(2**at for at in range(blocks))
            design = StreamDesign(
                inputs, stride, width, filters, dilations, len(self.problem.classes)
            )
            if design.memory >= self.timing.context:
                break
        return design

    def head(self, thresholds: Integers) -> Detection:
        problem, timing = self.problem, self.timing
        return Detection(
            problem.target,
            problem.classes,
            tuple(thresholds.tolist()),
            timing.lookahead,
            timing.patience,
            timing.length,
        )

    @property
    def usual_thresholds(self) -> Integers:
        return np.full(
            len(self.problem.classes), CAUTIOUS if self.has_few or self.problem.is_sound else USUAL
        )

    def run(self, recipes: Sequence[Recipe]) -> list[Trial]:
        count = len(self.folds)
        results = side_by_side(
            delayed(self._try)(each, at) for each in recipes for at in range(count)
        )
        for at, recipe in enumerate(recipes):
            self.progress("Searching: detectors", at / len(recipes))
            found, histories = zip(*(next(results) for _ in range(count)), strict=True)
            peaks = Peaks.together(found)
            # Some made-up scenes rightly look like events, so they count as little as in training.
            weight = self.material.made_up_share
            thresholds = best_thresholds(peaks, self.usual_thresholds[0], weight)
            errors = peaks.errors(thresholds, weight)
            self.done.append(Trial(recipe, peaks, thresholds, errors, histories[0]))
        next(results, None)  # lets joblib finish
        return self.done[-len(recipes) :]

    def describe(self, trial: Trial, chosen: bool) -> TrialSummary:
        design = self.design(trial.recipe.filters)
        widths = [
            design.inputs,
            *[design.filters] * (1 + len(design.dilations)),
            1 + design.classes,
        ]
        biases = sum(widths[1:])
        method = f"residual blocks{' on log-mel frames' * self.problem.is_sound}"
        name = f"{method}, {trial.recipe.augmentation.name}"
        return TrialSummary(widths, design.multiplications + biases, trial.score, name, chosen)

    def finish(self, recipe: Recipe, thresholds: Integers) -> tuple[Model, History]:
        """Train on every run."""
        self.progress("Training the chosen network", None)
        tape = self.material.tape(self.runs)
        parameters, history = self.train(recipe, tape, None, 1, len(self.folds))
        return self.frozen(recipe, parameters, tape, thresholds), history

    def draft(self, recipe: Recipe) -> Model:
        """An untrained model, to learn its cost from."""
        rng = np.random.default_rng(self.options.seed)
        network = Sequential(self.design(recipe.filters).layers(1)).initialize(he_with_bias, rng)
        tape = self.material.plain_tape(self.runs)
        return self.frozen(recipe, network.parameters, tape, self.usual_thresholds)

    def frozen(
        self, recipe: Recipe, parameters: Doubles, tape: Tape, thresholds: Integers
    ) -> Model:
        reader, rng = self.reader, np.random.default_rng(self.options.seed)
        network = self.design(recipe.filters).network(self.view_steps, parameters)
        views = tape.views(SURVEY_VIEWS, self.view_steps, GENTLE, rng)
        graph = streamify(CompiledStreams(network).frozen(reader.scales, views))
        given = StreamInput(reader.sensors, self.timing.hop, self.problem.rate)
        return detector(given, reader.series, graph, self.head(thresholds))

    def train(
        self, recipe: Recipe, tape: Tape, validation: Views | None, share: float, attempt: int
    ) -> tuple[Doubles, History]:
        design, options, size = self.design(recipe.filters), self.options, self.view_steps
        rows = sum(len(run.x) for run in self.runs)
        epoch = max(min(ceil(rows / (BATCH * size * design.stride)), MOST_STEPS), LEAST_EPOCH)
        steps = np.clip(STEPS_PER_EVENT * self.events, FEWEST_STEPS, MOST_STEPS)
        steps = min(steps, MOST_WORK / design.multiplications / size) * EFFORTS[options.effort]
        steps = max(share * steps, min(steps, SHORTEST_TRIAL[options.effort]), 4 * LEAST_EPOCH)
        steps = options.epochs * epoch if options.epochs else steps
        rng = np.random.default_rng([options.seed, 3, attempt])
        network = Sequential(design.layers(size)).initialize(he_with_bias, rng)
        hard = 0 if self.reader.is_pulse else HARD  # the hardest would be real beats
        with np.errstate(all="ignore"):
            history = descend_on_streams(
                network,
                Miner(tape, network, size, recipe.augmentation, hard, rng).draw,
                validation,
                Schedule(int(steps), rate=self.rate),
                epoch,
            )
        if history.blew_up or not np.abs(network.parameters).max() < 1e12:
            raise divergence_error(self.rate)
        return network.parameters, history

    def _try(self, recipe: Recipe, fold: int) -> tuple[Peaks, History]:
        curve = None
        if not fold:
            rng = np.random.default_rng(self.options.seed)
            curve = self.material.plain_tape(self.held[0]).views(
                CURVE_VIEWS, self.view_steps, GENTLE, rng
            )
        parameters, history = self.train(recipe, self.tapes[fold], curve, TRIAL_SHARE, fold)
        made_up = background(np.array_split(self.material.held_made_up, len(self.folds))[fold])
        runs, reader = [*self.held[fold], made_up], self.reader
        tolerance = ceil(
            point_tolerance(self.timing.length, self.problem.rate) / reader.samples_per_row
        )
        head, logits = self.head(self.usual_thresholds), self.logits(recipe, parameters, runs)
        first = sum(map(len, self.held[:fold]))
        numbers = [*range(first, first + len(runs) - 1), MADE_UP]
        peaks = [
            Peaks.of(head, own, run, reader.stride, tolerance).numbered(number)
            for run, own, number in zip(runs, logits, numbers, strict=True)
        ]
        return Peaks.together(peaks), history

    def logits(
        self, recipe: Recipe, parameters: Doubles, runs: Sequence[LabelledRun]
    ) -> list[Floats]:
        """(steps, outputs) of each run from a reset on. Its views overlap by the network's memory.

        Its last value is held for as long as the detector waits, since a fold may end anywhere.
        """
        design = self.design(recipe.filters)
        stride, memory, steps = design.stride, design.memory, 4 * design.memory
        wait = self.timing.lookahead + self.timing.patience + 2
        counts = [len(run.x) // stride + wait for run in runs]
        firsts = [np.arange(0, max(count - memory, 1), steps - memory) for count in counts]
        sizes = [(own[-1] + steps) * stride + SPARE_ROWS for own in firsts]
        padded = [
            np.pad(run.x, ((0, size - len(run.x)), (0, 0)), "edge")
            for run, size in zip(runs, sizes, strict=True)
        ]
        lows = np.cumsum([0, *sizes])
        starts = np.concatenate(
            [own * stride + low for own, low in zip(firsts, lows, strict=False)]
        )
        starts = np.pad(starts, (0, -len(starts) % BATCH))
        times = np.repeat(
            stride * np.arange(steps + 1, dtype=np.float32)[:, None], len(starts), axis=1
        )
        plain = Distortion.none(design.inputs, steps * stride, len(starts))
        views = Views(np.concatenate(padded), stride, starts, times, plain, self.reader.logarithm)
        logits = CompiledStreams(design.network(steps, parameters)).logits(views)
        by_run = np.split(logits, np.cumsum([len(own) for own in firsts]))
        return [
            np.concatenate([own[0, :memory], *own[:, memory:]])[:count]
            for own, count in zip(by_run, counts, strict=False)
        ]
