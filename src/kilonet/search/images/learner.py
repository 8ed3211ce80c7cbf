"""Which networks of images the search tries, and when they take the place of a model of rows."""

from dataclasses import replace

from kilonet.errors import DoesNotFitError, InputError
from kilonet.graph import Model
from kilonet.learn.image_views import ImageAugmentation
from kilonet.results.record import Quantization, TrialSummary
from kilonet.search.context import Search
from kilonet.search.images.trials import ImageRecipe, ImageTrial, ImageTrials
from kilonet.search.learner import Fit, Learner, build
from kilonet.search.network_trials import beats_rival
from kilonet.search.options import dense_options
from kilonet.search.precision import FEWEST_TENSOR_ROWS, to_int8
from kilonet.search.ranking import as_good, clearly_beats, far_outscores, is_unbeatable, ranked
from kilonet.search.validation import Validated

WIDTHS = ((16, 32, 48), (8, 16, 32), (4, 8, 16), (4, 4, 8))  # a budget takes each next one
WIDE, USUAL = WIDTHS[:2]
FIRST = ImageRecipe(USUAL, is_global=False, augmentation=ImageAugmentation(moves=True))
POOR = 0.95  # of accuracy. The wide network costs over three times as much, so needs a reason.
CALIBRATION_ROWS = 1000


def flags_against_convolutions(search: Search) -> list[str]:
    """Those given that only a model of rows has a use for."""
    options, flags = search.options, dense_options(search.options)
    flags += [f"--model {options.model}"] * (options.model in ("dense", "trees"))
    return flags + ["--task anomaly"] * (search.problem.schema.task == "anomaly")


def check_for_images(search: Search) -> None:
    """Refuse what leaves no kind of model to learn."""
    if not search.needs_convolutions:
        return
    if flags := flags_against_convolutions(search):
        raise InputError(
            f"Convolutions learn these images, and {flags[0]} is not for those. Leave it out."
        )
    if (count := len(search.problem.examples)) < FEWEST_TENSOR_ROWS:
        raise InputError(
            f"Training has only {count} images, and needs {FEWEST_TENSOR_ROWS} at the very least. "
            "Collect 50 or more of each class."
        )


class ImageLearner(Learner):
    def __init__(self, search: Search) -> None:
        super().__init__(search)
        self.trials = ImageTrials(search)

    def fit(self, rival: Fit | None) -> Fit | None:
        trials = self.trials
        if rival and (not rival.best or is_unbeatable(rival.best)):
            return None
        trial = self._explore() if trials.validation.parts else None
        recipe = trial.recipe if trial else FIRST
        while not (rival and trial) or beats_rival(trial, rival, _best_of):
            try:
                return self._fitted(recipe, trial)
            except DoesNotFitError:
                if recipe.filters == WIDTHS[-1]:
                    raise
            recipe = replace(recipe, filters=WIDTHS[WIDTHS.index(recipe.filters) + 1])
            trial = trial and trials.run(recipe)[0]
        return None

    def listed(self, chosen: Validated | None) -> list[TrialSummary]:
        return self.trials.listed(chosen)

    def _explore(self) -> ImageTrial:
        """One change at a time. Shifts and other levels help in the field, where validation cannot
        see it, so they stay unless they hurt. A mirror image may be another class, so must help."""
        run = self.trials.run
        best = ranked(run(FIRST, replace(FIRST, is_global=True)))[0]

        def varied(**change: bool) -> ImageTrial:
            augmentation = replace(best.recipe.augmentation, **change)
            return run(replace(best.recipe, augmentation=augmentation))[0]

        if not is_unbeatable(best):
            (still,) = run(replace(FIRST, augmentation=ImageAugmentation()))
            best = still if far_outscores(still, best) else best
        if not is_unbeatable(best) and clearly_beats(mirrored := varied(mirrors=True), best):
            best = mirrored
        if as_good(relit := varied(changes_level=True), best) and not clearly_beats(best, relit):
            best = relit
        effort = self.search.options.effort
        if effort == "thorough" or (effort == "normal" and (best.accuracy or 0) < POOR):
            (wide,) = run(replace(best.recipe, filters=WIDE))
            best = wide if far_outscores(wide, best) else best
        return best

    def _fitted(self, recipe: ImageRecipe, trial: ImageTrial | None) -> Fit:
        run, plain = self.trials.finish(recipe, trial)
        rows = run.train.thinned(CALIBRATION_ROWS)

        def quantize(model: Model) -> tuple[Model, Quantization]:
            self.search.progress("Quantising", None)
            return to_int8(model, rows.x, rows.y)

        built = build(plain, self.goal, rows.x, quantize)
        return Fit(**vars(built), run=run, extractor=None, chosen=trial, best=trial)


def _best_of(rival: Fit) -> Validated:
    assert rival.best
    return rival.best
