"""Which recipes the search tries, and which of them it prefers.

First the method, at one size. Then the inputs that it can do without. Then the size.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kilonet.search.recipe import Recipe
from kilonet.search.run import parameter_count
from kilonet.search.trials import Bench, Trial

Shape = tuple[int, ...]

# (lasso, weight decay), from free to strict
PENALTIES = ((0, 0.01), (0.003, 0.1), (0.03, 0.1), (0.001, 0.01), (0.01, 0.1), (0, 1.0), (0.1, 0.1))
SMALL = ((), (4,), (8,), (16,))
SIZES = (*SMALL, (2,), (6,), (10,), (32,), (8, 8), (16, 8), (24, 12), (32, 16), (64, 32))
BASE_SIZE = (32, 16)
LONG = 5  # times the steps, for methods that have more to learn
CLOSE = 0.03  # of the squared error
CLOSE_ACCURACY = 0.0075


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
    encodes_and_teaches: bool


EFFORTS = {
    "quick": Effort(3, 1500, 3, SMALL, 2, 1, 2, 3400, False),
    "normal": Effort(5, 4000, 7, SIZES, 6, 2, 6, 3400, True),
    "thorough": Effort(
        10, 8000, 7, (*SIZES, (48, 24), (32, 32, 16), (128, 64)), 12, 3, 12, 20_000, True
    ),
}


def explore(bench: Bench, effort: Effort, inputs: tuple[int, ...]) -> list[Trial]:
    """The trials to choose from, best first."""
    course, outputs = bench.course, bench.rows.targets.shape[1]

    def allowed(recipe: Recipe) -> bool:
        plain_and_small = not recipe.bins and sum(recipe.hidden) <= 8
        return plain_and_small or parameter_count(recipe.widths(outputs)) <= effort.most_parameters

    def largest(recipe: Recipe) -> list[Recipe]:
        sized = (replace(recipe, hidden=size) for size in (BASE_SIZE, (24, 12), (16, 8), (8,)))
        return [each for each in sized if allowed(each)][:1]

    base = Recipe(inputs, (), steps=effort.steps)
    penalties = [replace(base, lasso=a, weight_decay=b) for a, b in PENALTIES[: effort.penalties]]
    plain = _ranked(bench.run("penalties", [r for each in penalties for r in largest(each)]))
    methods = list(plain)

    if effort.encodes_and_teaches:
        long = replace(plain[0].recipe, steps=LONG * effort.steps)
        recipes = [long]
        if course.base.activation == "relu" and course.base.normalize:
            for bins in (8, 16):
                recipes += largest(replace(long, bins=bins))
                recipes += largest(replace(long, bins=bins, lasso=0, weight_decay=0.1))
        if _may_teach(bench) and bench.hire_teacher() < plain[0].error:
            taught = replace(long, taught=True, weight_decay=0.01)
            recipes += [replace(taught, lasso=lasso) for lasso in (1e-4, 1e-3)]
        # The plain method stays unless another clearly earns its freedom to overfit.
        longer, *others = bench.run("methods", recipes)
        plain = _ranked([*plain, longer])
        methods = _ranked(plain + [each for each in others if _clearly_beats(each, plain[0])])

    best = methods[0]
    order = [best.recipe.inputs[index] for index in np.argsort(-best.reliance, kind="stable")]
    counts = np.geomspace(1, len(order), effort.input_cuts + 1).round().astype(int).tolist()
    cuts = [replace(best.recipe, inputs=tuple(sorted(order[:count]))) for count in counts]
    by_inputs = bench.run("inputs", cuts)
    least = min(trial.error for trial in by_inputs)
    lean = next(trial.recipe for trial in by_inputs if trial.error <= 1.02 * least + 1e-5)

    leaders = [replace(each.recipe, inputs=lean.inputs) for each in methods[: effort.methods_sized]]
    free = replace(
        base, inputs=lean.inputs
    )  # a small network needs no penalty, and costs the least
    sized = [replace(leader, hidden=size) for leader in leaders for size in effort.sizes]
    sized += [replace(free, hidden=size) for size in SMALL]
    return _ranked(
        list(dict.fromkeys(methods + by_inputs + bench.run("sizes", filter(allowed, sized))))
    )


def _may_teach(bench: Bench) -> bool:
    course = bench.course
    own_loss = course.base.loss == ("cross-entropy" if course.classify else "mse")
    fits = bench.rows.targets.shape[1] <= 16 and bench.rows.x.shape[1] <= 128
    return own_loss and fits and course.base.normalize and "epochs" not in course.given


def _ranked(trials: Sequence[Trial]) -> list[Trial]:
    return sorted(trials, key=lambda trial: trial.error)


def _gap(trial: Trial, other: Trial) -> tuple[float, float]:
    """How much more `trial` errs, and the standard error of that, from block to block."""
    differences = trial.errors - other.errors
    return float(differences.mean()), float(differences.std() / np.sqrt(len(differences)))


def _clearly_beats(trial: Trial, other: Trial) -> bool:
    gain, noise = _gap(other, trial)
    return gain > min(noise, 0.2 * other.error)


def as_good(trial: Trial, best: Trial) -> bool:
    """Within noise of the best, and in any case close: noisy validation proves nothing equal."""
    gap, noise = _gap(trial, best)
    if gap <= np.clip(1.5 * noise, 0.01 * best.error, CLOSE * best.error) + 1e-5:
        return True
    if trial.accuracy is None or best.accuracy is None or trial.error > 2.5 * best.error:
        return False
    # Less sure of its answers than the best, but right as often.
    noise = np.sqrt(best.accuracy * (1 - best.accuracy) / best.rows)
    return bool(best.accuracy - trial.accuracy <= min(2 * noise, CLOSE_ACCURACY))


def preferred(trials: Sequence[Trial]) -> list[Trial]:
    """Those that are as good as the best, cheapest first."""
    best = _ranked(trials)[0]
    good = [trial for trial in trials if as_good(trial, best)]
    return sorted(good, key=lambda trial: (trial.parameters, trial.error))
