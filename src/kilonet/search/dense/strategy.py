"""Which recipes the search tries.

First the method, at one size. Then the inputs that it can do without. Then the size.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kilonet.graph.ops.features import Features
from kilonet.graph.signal.features import family
from kilonet.search.context import Search
from kilonet.search.dense import feature_costs
from kilonet.search.dense.recipe import Recipe
from kilonet.search.dense.trials import DenseTrial, DenseTrials
from kilonet.search.ranking import FLOOR, clearly_beats, ranked
from kilonet.search.run import parameter_count
from kilonet.search.validation import CrossValidation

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
    steps: int
    penalties: int
    sizes: tuple[Shape, ...]
    input_cuts: int
    methods_sized: int  # how many of the best methods are tried at every size
    restarts: int  # of the final training
    most_parameters: int
    goes_long: bool  # tries longer training, more bins and a teacher


EFFORTS = {
    "quick": Effort(1500, 3, SMALL, 3, 1, 2, 3400, False),
    "normal": Effort(4000, 8, SIZES, 6, 2, 6, 3400, True),
    "thorough": Effort(
        8000, 8, (*SIZES, (48, 24), (32, 32, 16), (128, 64)), 12, 3, 12, 20_000, True
    ),
}


def explore(
    trials: DenseTrials, effort: Effort, frugal: bool, op: Features | None
) -> list[DenseTrial]:
    """The trials to choose from, best first. `frugal` adds the very smallest, for a budget."""
    augmented = trials.setup.jitter is not None and "epochs" not in trials.setup.given
    explorer = _Explorer(
        trials, effort, Recipe(trials.varying, (), steps=effort.steps, augmented=augmented)
    )
    # Beside its features a windowed model's network costs little, so only a budget shrinks it.
    shrinks = frugal or trials.setup.jitter is None
    methods = explorer.methods(explorer.penalties(with_line=shrinks))
    by_kind = explorer.kinds(op, methods[0].recipe) if op and effort.goes_long else []
    by_inputs = explorer.input_cuts(ranked([methods[0], *by_kind])[0])
    least = min(trial.error for trial in by_inputs)
    lean = next(trial.recipe for trial in by_inputs if trial.error <= LEAN * least + FLOOR)
    found = (
        methods + by_kind + by_inputs + (explorer.sizes(methods, lean.inputs) if shrinks else [])
    )
    if frugal:
        cuts = [replace(explorer.base, inputs=trial.recipe.inputs) for trial in by_inputs]
        found += explorer.run("tiny networks", (replace(c, hidden=s) for c in cuts for s in TINY))
    if frugal and op:
        found += explorer.cheap_features(op, methods[0].recipe)
    return ranked(dict.fromkeys(found))


def first_look(search: Search) -> DenseTrial:
    """One plain network on every input, to compare two sets of inputs by."""
    trials, steps = DenseTrials(search), EFFORTS["quick"].steps
    plain = Recipe(
        trials.varying, (16,), lasso=0.003, weight_decay=0.1, steps=steps, augmented=True
    )
    return trials.run("finer bands", [plain])[0]


@dataclass(frozen=True)
class _Explorer:
    trials: DenseTrials
    effort: Effort
    base: Recipe

    def allowed(self, recipe: Recipe) -> bool:
        parameters = parameter_count(recipe.widths(self.trials.validation.rows.targets.shape[1]))
        plain_and_small = not recipe.bins and sum(recipe.hidden) <= ALWAYS_AFFORDABLE
        return plain_and_small or parameters <= self.effort.most_parameters

    def run(self, activity: str, recipes: Iterable[Recipe]) -> list[DenseTrial]:
        return self.trials.run(activity, filter(self.allowed, recipes))

    def largest(self, recipe: Recipe) -> list[Recipe]:
        sized = (replace(recipe, hidden=size) for size in (BASE_SIZE, *FALLBACK_SIZES))
        return list(filter(self.allowed, sized))[:1]

    def penalties(self, with_line: bool) -> list[DenseTrial]:
        recipes = [self.base, replace(self.base, lasso=LINE_LASSO)] if with_line else []
        for lasso, decay, dropout in PENALTIES[: self.effort.penalties]:
            if not (dropout and "dropout" in self.trials.setup.given):
                recipes += self.largest(
                    replace(self.base, lasso=lasso, weight_decay=decay, dropout=dropout)
                )
        return ranked(self.run("penalties", recipes))

    def methods(self, plain: list[DenseTrial]) -> list[DenseTrial]:
        """Plain training stays, unless another method clearly earns its freedom to overfit."""
        settings, deep = self.trials.setup.base, self.effort.goes_long
        long = replace(plain[0].recipe, steps=self.effort.steps * (LONG if deep else 1))
        plain = ranked(dict.fromkeys(plain + self.run("methods", [long])))
        if deep and plain[0].recipe == long and 0 < long.lasso <= FAINT_LASSO:
            # Given the time, even that silences neurons, so the best may lie below it.
            fainter = replace(long, lasso=long.lasso / LONG)
            plain = ranked(plain + self.run("methods", [fainter]))
        long, recipes = replace(long, dropout=0), []
        if settings.activation == "relu" and settings.normalize:
            for bins in (8, 16) if deep else (8,):
                recipes += self.largest(replace(long, bins=bins, lasso=0, weight_decay=BINS_DECAY))
                recipes += self.largest(replace(long, bins=bins)) if deep else []
        if (
            deep
            and not long.augmented
            and _may_teach(self.trials.validation)
            and self.trials.train_teacher() < plain[0].error
        ):
            for lasso in DISTILLED_LASSOS:
                recipes += self.largest(
                    replace(long, distilled=True, weight_decay=DISTILLED_DECAY, lasso=lasso)
                )
        others = self.run("methods", recipes)
        return ranked(plain + [each for each in others if clearly_beats(each, plain[0])])

    def input_cuts(self, best: DenseTrial) -> list[DenseTrial]:
        """The inputs that the best network relies on most, from few to all."""
        most = len(best.recipe.inputs)
        counts = np.geomspace(1, most, self.effort.input_cuts + 1).round().astype(int)
        return self.run(
            "inputs", (replace(best.recipe, inputs=_most_relied_on(best, n)) for n in counts)
        )

    def kinds(self, op: Features, leader: Recipe) -> list[DenseTrial]:
        """A kind that misleads, as amplitude does when the load changes, is best left out whole."""
        subsets = (
            tuple(at for at in leader.inputs if family(op.features[at].kind) in kinds)
            for kinds in KINDS
        )
        return self.run(
            "kinds of feature", (replace(leader, inputs=each) for each in subsets if each)
        )

    def cheap_features(self, op: Features, leader: Recipe) -> list[DenseTrial]:
        """Each tier of features, on all the channels and on the best few; then its best ones."""
        plain = replace(
            self.base, hidden=(16,), lasso=leader.lasso, weight_decay=leader.weight_decay
        )

        def on_pools(pools: list[tuple[set[str], Sequence[int]]]) -> list[DenseTrial]:
            chosen = (feature_costs.pool(op, self.base.inputs, *each) for each in pools)
            recipes = (replace(plain, inputs=tuple(each)) for each in chosen if each)
            return self.run("cheaper features", recipes)

        trials, count = [], len(op.channels)
        for tier in feature_costs.TIERS:
            for whole in on_pools([(tier, range(count))]):
                channels = [op.features[index].channel for index in whole.recipe.inputs]
                order = np.argsort(-np.bincount(channels, whole.reliance, count), kind="stable")
                fewer = [order[: 2**power].tolist() for power in range((count - 1).bit_length())]
                trials += [whole, *on_pools([(tier, each) for each in fewer])]
        cuts = (
            replace(self.base, inputs=_most_relied_on(trial, inputs), hidden=hidden)
            for trial in trials
            for inputs, hidden in ((1, ()), (4, (4,)))
        )
        return trials + self.run("cheaper features", cuts)

    def sizes(self, methods: list[DenseTrial], inputs: tuple[int, ...]) -> list[DenseTrial]:
        leaders = [trial.recipe for trial in methods[: self.effort.methods_sized]]
        shapes = [(leader, size) for leader in leaders for size in self.effort.sizes]
        shapes += [(self.base, size) for size in SMALL]  # these need no penalty
        return self.run(
            "sizes", (replace(each, inputs=inputs, hidden=size) for each, size in shapes)
        )


def _most_relied_on(trial: DenseTrial, count: int) -> tuple[int, ...]:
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
