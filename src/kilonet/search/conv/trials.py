"""Train and cross-validate convolutional networks on windows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kilonet.data.prepare.disturbances import Disturbance
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Mask
from kilonet.graph.extractor import FeatureExtractor
from kilonet.graph.heads import winners
from kilonet.graph.indices import evenly_spread
from kilonet.learn.conv_compiled import BATCH, CompiledNetwork
from kilonet.learn.conv_descent import Draw
from kilonet.learn.conv_design import WindowDesign, first_stride
from kilonet.learn.network import Layers, Sequential
from kilonet.learn.views import LabelledWindows
from kilonet.options import LearningOptions
from kilonet.progress import Progress
from kilonet.search.conv.augmenting import Augmenter, Changes
from kilonet.search.conv.freezing import FrozenNetwork, freeze
from kilonet.search.conv.series import prepare_series
from kilonet.search.network_trials import Length, NetworkTrial, NetworkTrials
from kilonet.search.problem import Problem
from kilonet.search.run import Embedding, Embeddings, TrainingRun

FIRST_WIDTH, FIRST_WIDTH_OF_FRAMES = 7, 3
LARGEST_DIFFERENCE_GAIN = 8  # beyond it, int8 would round the differences away
MEASURED_WINDOWS = 200
EMBEDDED_VIEWS = 64 * BATCH


@dataclass(frozen=True)
class ConvRecipe:
    design: WindowDesign
    changes: Changes = ()  # that it is augmented with


ConvTrial = NetworkTrial[ConvRecipe]


class ConvTrials(NetworkTrials[ConvRecipe]):
    # A short training is enough to compare recipes. A long one leaves the classes tighter.
    length = Length({"quick": 400, "normal": 1500, "thorough": 4000}, 160_000, (4, 4))

    def __init__(self, problem: Problem, options: LearningOptions, progress: Progress) -> None:
        super().__init__(problem, options, progress)
        self.series = prepare_series(problem, self.rows, progress)
        self.windows = self.series.windows
        is_background = np.isin(problem.examples.classes, problem.background)
        self.augmenter = Augmenter(self.series, is_background)

    @property
    def difference_gain(self) -> int:
        """It makes the differences about as large as the samples."""
        some = self.windows.take(evenly_spread(len(self.windows), MEASURED_WINDOWS))
        x, lag = some.views().array(), first_stride(some.steps)
        sizes = x.std(axis=(0, 1)).sum(), (x[:, lag:] - x[:, :-lag]).std(axis=(0, 1)).sum()
        return int(np.clip(round(sizes[0] / (sizes[1] + 1e-9)), 1, LARGEST_DIFFERENCE_GAIN))

    def layers(self, recipe: ConvRecipe) -> Layers:
        width = FIRST_WIDTH_OF_FRAMES if self.series.logarithm else FIRST_WIDTH
        return recipe.design.layers(self.series.series.shape, width, self.targets.outputs)

    def draw(self, recipe: ConvRecipe) -> Draw:
        return partial(self.augmenter.views, recipe.changes)

    def method(self, recipe: ConvRecipe) -> str:
        frames = " on log-mel frames" * bool(self.series.logarithm)
        changes = f"augmented by {', '.join(recipe.changes)}" if recipe.changes else "not augmented"
        return f"{recipe.design.name}{frames}, {changes}"

    def finish(
        self, recipe: ConvRecipe, trial: ConvTrial | None
    ) -> tuple[TrainingRun, FeatureExtractor]:
        """Train on every window. The run is that of the dense layer, on the learnt features."""
        assert self.problem.signals
        network, history = self.trained(recipe)
        temperature, history = (trial.temperature, trial.history) if trial else (1, history)
        turn = Disturbance(tilt=self.augmenter.amounts(recipe.changes).turn)
        series = self.series.with_room_for(turn, self.problem.signals.train)

        def frozen(network: Sequential) -> FrozenNetwork:
            return freeze(network, temperature, self.problem, series, self.settings)

        def first_fold() -> tuple[Model, FeatureExtractor]:
            assert trial
            own = frozen(trial.networks[0])
            return own.scaling.freeze(own.dense), own.extractor

        final, settings = frozen(network), replace(self.settings, epochs=len(history.train_loss))
        train, validation = final.examples, final.examples.take(np.arange(0))
        run = TrainingRun(final.dense, final.scaling, settings, history, train, validation)
        if not trial:
            return self.validation.completed(run, None, None, temperature), final.extractor
        run = self.validation.completed(run, first_fold, trial.held_answers, temperature)
        if self.problem.classify:
            run = replace(run, embeddings=self._embeddings(trial, network, final.gains))
        return run, final.extractor

    def _embeddings(self, trial: ConvTrial, final: Sequential, gains: Doubles) -> Embeddings:
        rng, parts = np.random.default_rng(self.options.seed), self.validation.parts
        is_unseen = np.any([held for held, _ in parts], axis=0)

        def embedded(network: Sequential, train: LabelledWindows, held: Mask) -> Embedding:
            views = self.augmenter.views(trial.recipe.changes, train, EMBEDDED_VIEWS, rng)
            compiled = CompiledNetwork(network, self.loss)
            own, y = (
                compiled.features(views).astype(float),
                winners(np.asarray(views.targets) - 0.5),
            )
            windows = self.windows.take(self.sampled[held])
            others = compiled.survey(windows).features.astype(float) if held.any() else own[:0]
            return Embedding(own, y, held[is_unseen], others)

        folds = tuple(
            embedded(network, self.windows.take(self.sampled[rest]), held)
            for network, (held, rest) in zip(trial.networks, parts, strict=True)
        )
        return Embeddings(embedded(final, self.windows, np.zeros_like(is_unseen)), gains, folds)
