"""Train and cross-validate networks of images."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kilonet.graph import Model
from kilonet.learn.conv_descent import Draw
from kilonet.learn.image_design import design
from kilonet.learn.image_network import ImageNetwork, ImageScaling
from kilonet.learn.image_views import ImageAugmentation
from kilonet.learn.network import Layers
from kilonet.learn.scaling import Scaling
from kilonet.search.context import Search
from kilonet.search.network_trials import Length, NetworkTrial, NetworkTrials
from kilonet.search.run import TrainingRun

MANY_PICTURES = 1000  # with so many, three folds tell as much as five


@dataclass(frozen=True)
class ImageRecipe:
    filters: tuple[int, ...]
    is_global: bool
    augmentation: ImageAugmentation


ImageTrial = NetworkTrial[ImageRecipe]


class ImageTrials(NetworkTrials[ImageRecipe]):
    length = Length({"quick": 200, "normal": 1000, "thorough": 3000}, 150_000, (1, 6))

    def __init__(self, search: Search) -> None:
        problem, options, examples = search.problem, search.options, search.examples
        assert problem.schema.image
        self.examples, self.image = examples, problem.schema.image
        are_many = self.image.is_picture and len(examples) >= MANY_PICTURES
        folds = "quick" if are_many and options.effort == "normal" else options.effort
        super().__init__(problem, options, search.progress, folds)
        self.scaling = ImageScaling.of(self.image, examples.x)
        self.targets = Scaling.of_targets(problem.signature, examples.y, self.settings)
        self.windows = self.scaling.windows(
            self.targets.batch(examples.x, examples.y, examples.importance)
        )

    @property
    def inputs(self) -> int:
        return self.image.size

    def layers(self, recipe: ImageRecipe) -> Layers:
        return design(self.image, recipe.filters, recipe.is_global, self.targets.outputs)

    def draw(self, recipe: ImageRecipe) -> Draw:
        return partial(recipe.augmentation.views, self.image.width)

    def method(self, recipe: ImageRecipe) -> str:
        pooling = ", global pooling" * recipe.is_global
        return f"2-D convolutions{pooling}, {recipe.augmentation.name}"

    def finish(self, recipe: ImageRecipe, trial: ImageTrial | None) -> tuple[TrainingRun, Model]:
        """Train on every image. The model is in float32."""
        network, history = self.trained(recipe)
        temperature = trial.temperature if trial else 1.0
        network.parameters[-network.layers[-1].parameter_count :] /= temperature
        learnt, train = ImageNetwork(self.scaling, network), self.examples
        settings = replace(self.settings, epochs=len(history.train_loss))
        history, none = trial.history if trial else history, train.take(np.arange(0))
        run = TrainingRun(learnt, self.targets, settings, history, train, none)
        run = self.validation.completed(
            run, None, trial.held_answers if trial else None, temperature
        )
        moved = {each.label: each.shift for each in run.recall}
        shifts = [moved.get(label, 0.0) for label in self.targets.signature.head.labels]
        return run, learnt.frozen(self.windows, self.targets, shifts or self.targets.target_means)
