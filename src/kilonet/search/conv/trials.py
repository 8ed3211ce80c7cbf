"""Cross-validate convolutional networks, and freeze one into features and a dense layer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, log

import numpy as np
from joblib import delayed

from kilonet.data.examples import Examples
from kilonet.data.prepare.features import STRONGEST, Signals
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.extractor import FeatureExtractor
from kilonet.graph.geometry import Axis, Geometry
from kilonet.graph.op import Op
from kilonet.graph.ops import series as series_ops
from kilonet.graph.ops.clip import LARGEST
from kilonet.graph.ops.conv import Conv
from kilonet.graph.ops.filter_pool import FilterPool
from kilonet.graph.ops.pool import MaxPool
from kilonet.learn.conv_compiled import BATCH, CompiledNetwork, Seen
from kilonet.learn.conv_descent import Schedule, descend, epoch_steps
from kilonet.learn.convolution import ConvNetwork, Layer, design
from kilonet.learn.descent import History
from kilonet.learn.losses import loss_for
from kilonet.learn.network import Network
from kilonet.learn.scaling import Scaling
from kilonet.learn.settings import Settings
from kilonet.learn.views import Augmentation, Series
from kilonet.options import LearningOptions
from kilonet.progress import Progress
from kilonet.results.record import TrialSummary
from kilonet.search.problem import Problem
from kilonet.search.run import TrainingRun, divergence_error
from kilonet.search.validation import (
    MOST_ROWS,
    TEMPERATURES,
    CrossValidation,
    TrialSetup,
    Validated,
    as_answers,
    side_by_side,
)

Filters = tuple[int, ...]

TINY, NARROW, WIDE = (4, 8, 8), (8, 12, 16), (16, 24, 32)
FIRST_WIDTH, FIRST_WIDTH_OF_FRAMES = 7, 3
STEPS = {"quick": 400, "normal": 1500, "thorough": 4000}
LONGER = 4  # times the steps, at most, where there are windows for as many passes as these:
PASSES = 30
MOST_WORK = 700_000  # multiplications for a window; a larger network takes fewer steps
SHARPER = (0.5, 0.7)  # temperatures, since smoothed labels make a network too unsure
SMOOTHER = 2  # than training's smoothest window, which still gets a number
SILENT = 1e-3  # of a filter's largest output: a feature that varies by less is left out


@dataclass(frozen=True)
class ConvRecipe:
    filters: Filters
    augmentation: Augmentation


@dataclass(frozen=True, eq=False)
class ConvTrial(Validated):
    recipe: ConvRecipe
    history: History  # of the first fold, as is the network
    network: ConvNetwork
    held_answers: Doubles


class ConvTrials:
    def __init__(self, problem: Problem, options: LearningOptions, progress: Progress) -> None:
        assert problem.signals
        self.schema, self.signals = problem.schema, problem.signals
        self.options, self.progress = options, progress
        # Each window's `x` is its number, so that the folds are those of the features' search.
        numbers = np.arange(len(problem.examples), dtype=np.float32)[:, None]
        numbered = replace(problem.examples, x=numbers)
        problem = Problem(replace(self.schema, inputs=("",), input_units=()), numbered)
        self.examples, self.classify = problem.weighted_examples, self.schema.task == "classify"
        self.settings = Settings(
            hidden=(),
            loss="cross-entropy" if self.classify else "mse",
            learning_rate=options.learning_rate or Schedule.rate,
            batch_size=BATCH,
            seed=options.seed,
            early_stopping=False,
            anneal=True,
            weight_decay=Schedule.weight_decay,
        )
        self.loss = loss_for(self.settings.loss, self.classify)
        scaling = Scaling.of(problem.signature, numbered.x, numbered.y, self.settings)
        rows = scaling.batch(numbered.x, numbered.y, self.examples.importance)
        self.reader, self.deviations, self.series = self._series(rows.targets, rows.importance)
        sample = self.examples.thinned(MOST_ROWS)
        self.sampled = sample.x[:, 0].astype(np.int64)
        setup = TrialSetup(self.classify, self.settings, set())
        self.validation = CrossValidation(
            rows[self.sampled], sample, options, setup, (*SHARPER, *TEMPERATURES)
        )
        self.done: list[ConvTrial] = []

    def layers(self, recipe: ConvRecipe) -> tuple[Layer, ...]:
        width = FIRST_WIDTH_OF_FRAMES if self.reader.mel else FIRST_WIDTH
        return design(*self.reader.shape, recipe.filters, width)

    def work(self, recipe: ConvRecipe) -> int:
        return sum(layer.multiplications for layer in self.layers(recipe))

    def run(self, recipes: Sequence[ConvRecipe]) -> list[ConvTrial]:
        validation = self.validation
        results = side_by_side(
            delayed(self._try)(recipe, self.sampled[rest], self.sampled[held], fold)
            for recipe in recipes
            for fold, (held, rest) in enumerate(validation.parts)
        )
        for at, recipe in enumerate(recipes):
            self.progress("Searching: convolutions", at / len(recipes))
            tried = (next(results) for _ in validation.parts)
            answers, histories, networks = zip(*tried, strict=True)
            gathered = validation.gathered(answers)
            self.done.append(
                ConvTrial(
                    **vars(validation.judge(gathered)),
                    recipe=recipe,
                    history=histories[0],
                    network=networks[0],
                    held_answers=gathered,
                )
            )
        next(results, None)  # lets joblib finish
        return self.done[-len(recipes) :]

    def describe(self, trial: ConvTrial, chosen: bool) -> TrialSummary:
        network = ConvNetwork(self.layers(trial.recipe), self.series.targets.shape[1])
        filters = [layer.filters for layer in network.layers]
        method = "convolutions on log-mel frames" if self.reader.mel else "convolutions"
        return TrialSummary(
            [self.reader.shape[1], *filters, network.outputs],
            network.parameters.size,
            trial.score,
            f"{method}, {trial.recipe.augmentation.name}",
            chosen,
        )

    def finish(
        self, recipe: ConvRecipe, trial: ConvTrial | None
    ) -> tuple[TrainingRun, FeatureExtractor]:
        """Train on every window. The run is that of the dense layer, on the learnt features."""
        self.progress("Training the chosen network", None)
        network, history = self._train(recipe, self.series, None, len(self.validation.parts))
        if history.blew_up:
            raise divergence_error(self.settings.learning_rate)
        temperature, history = (trial.temperature, trial.history) if trial else (1, history)
        extractor, examples, scaling, dense = self._as_ops(network, temperature)
        settings = replace(self.settings, epochs=len(history.train_loss))
        run = TrainingRun(dense, scaling, settings, history, examples, examples.take(np.arange(0)))
        frozen = partial(self._frozen_fold, trial) if trial else None
        answers = trial.held_answers if trial else None
        run = self.validation.completed(run, frozen, answers, temperature)
        return run, extractor

    def _frozen_fold(self, trial: ConvTrial) -> tuple[Model, FeatureExtractor]:
        extractor, _, scaling, dense = self._as_ops(trial.network, trial.temperature)
        return scaling.freeze(dense), extractor

    def _as_ops(
        self, network: ConvNetwork, temperature: float
    ) -> tuple[FeatureExtractor, Examples, Scaling, Network]:
        """The extractor, its features of every window, and the dense layer that reads those."""
        seen = CompiledNetwork(network, self.loss).run(self.series)
        ops, x, weights = self._frozen(network, seen)
        pool = FilterPool(
            tuple(range(x.shape[1])),
            network.layers[-1].outputs,
            x.shape[1] // 2,
            clamps=self.classify,
        )
        extractor = FeatureExtractor.of(self.signals.window, self.reader, *ops, pool)
        schema = replace(self.schema, inputs=pool.names, input_units=())
        examples = replace(self.examples, x=x)
        signature = Problem(schema, examples, are_readings=False).signature
        scaling = Scaling.of(signature, x, examples.y, self.settings)
        varying = np.flatnonzero(np.ptp(x, axis=0) > SILENT).tolist() or [0]
        biases = network.blocks()[-1][-1] + [each.offset for each in signature.sensors] @ weights
        scaling = scaling.keeping(varying)
        weights = weights[varying] / np.maximum(scaling.input_gains, SILENT)[:, None]
        dense = Network.of([weights / temperature], [biases / temperature], "relu")
        return extractor, examples, scaling, dense

    def _series(
        self, targets: Doubles, importance: Doubles
    ) -> tuple[series_ops.Series, Floats, Series]:
        """The op that reads a window, each channel's deviation, and what the layers read."""
        window, windows, mel = self.signals.window, self.signals.train, self.signals.mel
        channels = tuple(sensor.quantity for sensor in window.sensors)
        reader = series_ops.Series(channels, window.length, (), (), mel)
        reader = _refusing_stuck(reader, self.signals)
        (steps, inputs), strongest = reader.shape, STRONGEST[self.schema.task]
        starts, slack = windows.starts, np.zeros(len(windows), np.int64)
        if mel:
            self.progress("Computing frames", None)
            blocks = (delayed(reader.unscaled)(block) for block in reader.blocks(windows))
            values = np.concatenate(list(side_by_side(blocks))).reshape(
                len(starts) * steps, len(channels), -1
            )
            starts = np.arange(len(starts)) * steps
            loudest = values.max(axis=(0, 2)) + np.float32(2 * log(strongest))
            reader = replace(reader, loudest=tuple(loudest.tolist()))
        else:
            reader, values = reader.accepting(windows, strongest), windows.samples[..., None]
            if self.classify and (place := self.examples.place) is not None:
                gaps = np.diff(starts)
                slack[:-1] = gaps * ((np.diff(place) == gaps) & (gaps < steps))
        levels = values.mean(axis=(0, 2), dtype=np.float64)
        levels = np.where([each.whole and not mel for each in channels], levels.round(), levels)
        centred = values - levels.astype(np.float32)[:, None]
        reaches = np.maximum(np.abs(centred).max(axis=(0, 2)), np.float32(1e-30))
        deviations = (centred / reaches[:, None]).std(axis=(0, 2), dtype=np.float64)
        deviations = np.maximum(deviations, 0.01).astype(np.float32)  # in reaches
        centred /= (reaches * deviations)[:, None]
        gains = np.where(reaches > 1e-30, 1 / reaches, 0)
        if not (mel or self.classify):
            blocks = (block.transpose(2, 1, 0)[..., None] for block in reader.blocks(windows))
            seen = np.concatenate(
                [series_ops.roughness_of(each * gains[:, None]) for each in blocks]
            )
            ends = zip(seen.min(axis=0) / SMOOTHER, seen.max(axis=0) * strongest**2, strict=True)
            reader = replace(
                reader, roughness=tuple((float(low), float(high)) for low, high in ends)
            )
        reader = replace(
            reader, levels=tuple(levels.astype(np.float32).tolist()), gains=tuple(gains.tolist())
        )
        return (
            reader,
            deviations,
            Series(centred.reshape(-1, inputs), steps, starts, slack, targets, importance),
        )

    def _train(
        self, recipe: ConvRecipe, train: Series, held: Series | None, attempt: int
    ) -> tuple[ConvNetwork, History]:
        least = STEPS[self.options.effort]
        steps = int(np.clip(PASSES * len(self.series) / BATCH, least, LONGER * least))
        steps = min(steps, ceil(least * MOST_WORK / self.work(recipe)))
        if self.options.epochs:
            steps = self.options.epochs * epoch_steps(len(train))
        rng = np.random.default_rng([self.options.seed, attempt])
        network = ConvNetwork(self.layers(recipe), train.targets.shape[1]).initialize(rng)
        rate, seed = self.settings.learning_rate, int(rng.integers(2**63))
        with np.errstate(all="ignore"):
            schedule = Schedule(steps, recipe.augmentation, rate, seed=seed)
            return network, descend(network, self.loss, train, held, schedule)

    def _try(
        self, recipe: ConvRecipe, rest: np.ndarray, held: np.ndarray, fold: int
    ) -> tuple[Doubles, History, ConvNetwork]:
        unseen = self.series.take(held)
        network, history = self._train(
            recipe, self.series.take(rest), None if fold else unseen, fold
        )
        outputs = CompiledNetwork(network, self.loss).run(unseen).outputs
        with np.errstate(all="ignore"):
            return as_answers(outputs, self.classify), history, network

    def _frozen(self, network: ConvNetwork, seen: Seen) -> tuple[list[Op], Floats, Doubles]:
        """The layers, their features of each window, and the dense layer's weights for those.

        ReLU and pooling let any factor through. So each filter is divided by its largest output,
        which the next layer makes up for, and int8 then resolves all of them equally well.
        """
        ops: list[Op] = []
        factors: np.ndarray = np.repeat(
            1 / self.deviations, network.layers[0].inputs // len(self.deviations)
        )
        for layer, block, peaks in zip(network.layers, network.blocks(), seen.peaks, strict=False):
            if ops:
                before = network.layers[len(ops) // 2].outputs
                ops.append(MaxPool(Geometry(Axis.each(1), Axis(before, layer.steps, 2, 2))))
            shares: np.ndarray = np.where(peaks > 0, 1 / np.maximum(peaks, 1e-6), 0)
            weights = block[:-1].reshape(1, layer.width, layer.inputs, -1) * factors[:, None]
            along = Axis(layer.steps, layer.outputs, layer.width, layer.stride, 1, layer.width // 2)
            geometry = Geometry(Axis.each(1), along)
            ops.append(
                Conv(
                    geometry,
                    (weights * shares).astype(np.float32),
                    (block[-1] * shares).astype(np.float32),
                    (0.0, LARGEST),
                )
            )
            factors = peaks
        x = (seen.features * np.tile(shares, 2)).astype(np.float32)
        return ops, x, network.blocks()[-1][:-1] * np.tile(factors, 2)[:, None]


def _refusing_stuck(reader: series_ops.Series, signals: Signals) -> series_ops.Series:
    """Frames are judged on all channels at once, and by a few samples that a click may miss."""
    if not (reader.mel and signals.stuck):
        return replace(reader, stuck=signals.stuck)
    strict = replace(reader, stuck=(tuple(range(len(reader.channels))),))
    has_seen = any(strict.is_stuck(block).any() for block in reader.blocks(signals.train))
    return reader if has_seen else strict
