"""Which recipes the search tries, and which of them it prefers.

First the method, at one size. Then the inputs that it can do without. Then the size.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kilonet.model.signal.features import family
from kilonet.model.stages.features import Features
from kilonet.search import feature_costs
from kilonet.search.recipe import Recipe
from kilonet.search.run import parameter_count
from kilonet.search.trials import CrossValidation, Trial, Validated

Shape = tuple[int, ...]

# (lasso, weight decay, dropout); a quick search takes the first three
PENALTIES = (
    *((0, 0.01, 0), (0.003, 0.1, 0), (0.03, 0.1, 0), (0.001, 0.01, 0)),
    *((0.01, 0.1, 0), (0, 1.0, 0), (0.1, 0.1, 0), (0.001, 0.1, 0.1)),
)
TINY = ((), (2,), (3,), (4,), (6,), (8,))
SMALL = ((), (4,), (8,), (16,))
SIZES = (*SMALL, (2,), (6,), (10,), (32,), (8, 8), (16, 8), (24, 12), (32, 16), (64, 32))
BASE_SIZE = (32, 16)
LONG = 5  # times the steps, for methods that have more to learn
FLOOR = 1e-7  # errors that differ by less are the same
CLOSE = 0.03  # of the squared error
CLOSE_ACCURACY = 0.0075
VERY_CLOSE = 0.01  # a gap of this share is never worth a larger network, however quiet the folds
NOISE_WIDTHS = 1.5  # a gap within so many standard errors is taken for chance
LESS_SURE = 2.5  # times the best error: beyond it, equal accuracy is luck
CLEAR_GAIN = 0.2  # a method that takes this share off the error has won, however noisy the folds
# Nothing can be clearly better than a model that validates so well.
UNBEATABLE_ACCURACY, UNBEATABLE_ERROR = 0.9975, 1e-4
LEAN = 1.02  # times the least error, which fewer inputs may reach
FALLBACK_SIZES = ((24, 12), (16, 8), (8,))  # where BASE_SIZE has too many parameters
ALWAYS_AFFORDABLE = 16  # neurons
LINE_LASSO, FAINT_LASSO = 0.01, 0.001
# Bins have many weights to keep small. A teacher's lessons hold no noise, so they need little.
BINS_DECAY, DISTILLED_DECAY, DISTILLED_LASSOS = 0.1, 0.01, (1e-4, 1e-3)
STRENGTH = {"deviation", "log-variance"}
SHAPE = {"crest-factor", "skewness", "kurtosis", "correlation", "lead"}
PITCH = {"zero-crossings", "autocorrelation", "peak-frequency"}
KINDS = ({"bands"}, SHAPE | PITCH, {"bands"} | PITCH, {"bands"} | SHAPE | PITCH | STRENGTH)
TEACHER_OUTPUTS, TEACHER_INPUTS = 16, 128  # its lessons are too slow for more


@dataclass(frozen=True)
class Effort:
    folds: int
    steps: int
    penalties: int
    sizes: tuple[Shape, ...]
    input_cuts: int
    methods_sized: int  # how many of the best methods are tried at every size
    restarts: int  # of the final training
    most_parameters: int
    goes_long: bool  # tries longer training, more bins and a teacher


EFFORTS = {
    "quick": Effort(3, 1500, 3, SMALL, 3, 1, 2, 3400, False),
    "normal": Effort(5, 4000, 8, SIZES, 6, 2, 6, 3400, True),
    "thorough": Effort(
        10, 8000, 8, (*SIZES, (48, 24), (32, 32, 16), (128, 64)), 12, 3, 12, 20_000, True
    ),
}


def explore(
    validation: CrossValidation,
    effort: Effort,
    inputs: tuple[int, ...],
    frugal: bool,
    stage: Features | None,
) -> list[Trial]:
    """The trials to choose from, best first. `frugal` adds the very smallest, for a budget."""
    augmented = validation.setup.jitter is not None and "epochs" not in validation.setup.given
    explorer = _Explorer(
        validation, effort, Recipe(inputs, (), steps=effort.steps, augmented=augmented)
    )
    # Beside its features a windowed model's network costs little, so only a budget shrinks it.
    shrinks = frugal or validation.setup.jitter is None
    methods = explorer.methods(explorer.penalties(with_line=shrinks))
    by_kind = explorer.kinds(stage, methods[0].recipe) if stage and effort.goes_long else []
    by_inputs = explorer.input_cuts(_ranked([methods[0], *by_kind])[0])
    least = min(trial.error for trial in by_inputs)
    lean = next(trial.recipe for trial in by_inputs if trial.error <= LEAN * least + FLOOR)
    trials = (
        methods + by_kind + by_inputs + (explorer.sizes(methods, lean.inputs) if shrinks else [])
    )
    if frugal:
        cuts = [replace(explorer.base, inputs=trial.recipe.inputs) for trial in by_inputs]
        trials += explorer.run("tiny networks", (replace(c, hidden=s) for c in cuts for s in TINY))
    if frugal and stage:
        trials += explorer.cheap_features(stage, methods[0].recipe)
    return _ranked(list(dict.fromkeys(trials)))


@dataclass(frozen=True)
class _Explorer:
    validation: CrossValidation
    effort: Effort
    base: Recipe

    def allowed(self, recipe: Recipe) -> bool:
        parameters = parameter_count(recipe.widths(self.validation.rows.targets.shape[1]))
        plain_and_small = not recipe.bins and sum(recipe.hidden) <= ALWAYS_AFFORDABLE
        return plain_and_small or parameters <= self.effort.most_parameters

    def run(self, activity: str, recipes: Iterable[Recipe]) -> list[Trial]:
        return self.validation.run(activity, filter(self.allowed, recipes))

    def largest(self, recipe: Recipe) -> list[Recipe]:
        sized = (replace(recipe, hidden=size) for size in (BASE_SIZE, *FALLBACK_SIZES))
        return list(filter(self.allowed, sized))[:1]

    def penalties(self, with_line: bool) -> list[Trial]:
        recipes = [self.base, replace(self.base, lasso=LINE_LASSO)] if with_line else []
        for lasso, decay, dropout in PENALTIES[: self.effort.penalties]:
            if not (dropout and "dropout" in self.validation.setup.given):
                recipes += self.largest(
                    replace(self.base, lasso=lasso, weight_decay=decay, dropout=dropout)
                )
        return _ranked(self.run("penalties", recipes))

    def methods(self, plain: list[Trial]) -> list[Trial]:
        """Plain training stays, unless another method clearly earns its freedom to overfit."""
        settings, deep = self.validation.setup.base, self.effort.goes_long
        long = replace(plain[0].recipe, steps=self.effort.steps * (LONG if deep else 1))
        plain = _ranked(list(dict.fromkeys(plain + self.run("methods", [long]))))
        if deep and plain[0].recipe == long and 0 < long.lasso <= FAINT_LASSO:
            # Given the time, even that silences neurons, so the best may lie below it.
            fainter = replace(long, lasso=long.lasso / LONG)
            plain = _ranked(plain + self.run("methods", [fainter]))
        long, recipes = replace(long, dropout=0), []
        if settings.activation == "relu" and settings.normalize:
            for bins in (8, 16) if deep else (8,):
                recipes += self.largest(replace(long, bins=bins, lasso=0, weight_decay=BINS_DECAY))
                recipes += self.largest(replace(long, bins=bins)) if deep else []
        if (
            deep
            and not long.augmented
            and _may_teach(self.validation)
            and self.validation.train_teacher() < plain[0].error
        ):
            for lasso in DISTILLED_LASSOS:
                recipes += self.largest(
                    replace(long, distilled=True, weight_decay=DISTILLED_DECAY, lasso=lasso)
                )
        others = self.run("methods", recipes)
        return _ranked(plain + [each for each in others if clearly_beats(each, plain[0])])

    def input_cuts(self, best: Trial) -> list[Trial]:
        """The inputs that the best network relies on most, from few to all."""
        most = len(best.recipe.inputs)
        counts = np.geomspace(1, most, self.effort.input_cuts + 1).round().astype(int)
        return self.run(
            "inputs", (replace(best.recipe, inputs=_most_relied_on(best, n)) for n in counts)
        )

    def kinds(self, stage: Features, leader: Recipe) -> list[Trial]:
        """A kind that misleads, as amplitude does when the load changes, is best left out whole."""
        subsets = (
            tuple(at for at in leader.inputs if family(stage.features[at].kind) in kinds)
            for kinds in KINDS
        )
        return self.run(
            "kinds of feature", (replace(leader, inputs=each) for each in subsets if each)
        )

    def cheap_features(self, stage: Features, leader: Recipe) -> list[Trial]:
        """Each tier of features, on all the channels and on the best few; then its best ones."""
        plain = replace(
            self.base, hidden=(16,), lasso=leader.lasso, weight_decay=leader.weight_decay
        )

        def on_pools(pools: list[tuple[set[str], Sequence[int]]]) -> list[Trial]:
            chosen = (feature_costs.pool(stage, self.base.inputs, *each) for each in pools)
            recipes = (replace(plain, inputs=tuple(each)) for each in chosen if each)
            return self.run("cheaper features", recipes)

        trials, count = [], len(stage.channels)
        for tier in feature_costs.TIERS:
            for whole in on_pools([(tier, range(count))]):
                channels = [stage.features[index].channel for index in whole.recipe.inputs]
                order = np.argsort(-np.bincount(channels, whole.reliance, count), kind="stable")
                fewer = [order[: 2**power].tolist() for power in range((count - 1).bit_length())]
                trials += [whole, *on_pools([(tier, each) for each in fewer])]
        cuts = (
            replace(self.base, inputs=_most_relied_on(trial, inputs), hidden=hidden)
            for trial in trials
            for inputs, hidden in ((1, ()), (4, (4,)))
        )
        return trials + self.run("cheaper features", cuts)

    def sizes(self, methods: list[Trial], inputs: tuple[int, ...]) -> list[Trial]:
        leaders = [trial.recipe for trial in methods[: self.effort.methods_sized]]
        shapes = [(leader, size) for leader in leaders for size in self.effort.sizes]
        shapes += [(self.base, size) for size in SMALL]  # these need no penalty
        return self.run(
            "sizes", (replace(each, inputs=inputs, hidden=size) for each, size in shapes)
        )


def _most_relied_on(trial: Trial, count: int) -> tuple[int, ...]:
    order = np.argsort(-trial.reliance, kind="stable")[:count]
    return tuple(sorted(trial.recipe.inputs[index] for index in order))


def _may_teach(validation: CrossValidation) -> bool:
    setup = validation.setup
    own_loss = setup.base.loss == ("cross-entropy" if setup.classify else "mse")
    fits = (
        validation.rows.targets.shape[1] <= TEACHER_OUTPUTS
        and validation.rows.x.shape[1] <= TEACHER_INPUTS
    )
    return own_loss and fits and setup.base.normalize and "epochs" not in setup.given


def _ranked(trials: Sequence[Trial]) -> list[Trial]:
    return sorted(trials, key=lambda trial: trial.error)


def gap(trial: Validated, other: Validated) -> tuple[float, float]:
    """How much more `trial` errs, and the standard error of that, from block to block."""
    differences = trial.errors - other.errors
    return float(differences.mean()), float(differences.std() / np.sqrt(len(differences)))


def clearly_beats(trial: Validated, other: Validated) -> bool:
    gain, noise = gap(other, trial)
    return gain > min(noise, CLEAR_GAIN * other.error)


def as_good(trial: Validated, best: Validated) -> bool:
    """Within noise of the best, and in any case close: noisy validation proves nothing equal."""
    excess, noise = gap(trial, best)
    if excess <= np.clip(NOISE_WIDTHS * noise, VERY_CLOSE * best.error, CLOSE * best.error) + FLOOR:
        return True
    if trial.accuracy is None or best.accuracy is None or trial.error > LESS_SURE * best.error:
        return False
    # Less sure of its answers than the best, but right as often.
    noise = np.sqrt(best.accuracy * (1 - best.accuracy) / best.rows)
    return bool(best.accuracy - trial.accuracy <= min(2 * noise, CLOSE_ACCURACY))


def preferred(trials: Sequence[Trial]) -> list[Trial]:
    """Those that are as good as the best, cheapest first."""
    best = _ranked(trials)[0]
    good = [trial for trial in trials if as_good(trial, best)]
    return sorted(good, key=lambda trial: (trial.parameters, trial.error))


def is_unbeatable(trial: Validated) -> bool:
    if trial.accuracy is None:
        return trial.error < UNBEATABLE_ERROR
    return trial.accuracy >= UNBEATABLE_ACCURACY
