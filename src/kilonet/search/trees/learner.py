"""Which trees the search tries, and when they take a network's place."""

from dataclasses import replace
from typing import Any

from kilonet.codegen.ops.trees import flash_bytes
from kilonet.errors import DoesNotFitError
from kilonet.graph.ops.trees import Trees
from kilonet.learn.boosting import Boosted
from kilonet.results.record import Boosting, TrialSummary
from kilonet.search.context import Search
from kilonet.search.learner import Fit, Learner, fit_to_budget
from kilonet.search.ranking import as_good, far_outscores, is_unbeatable
from kilonet.search.run import TrainingRun
from kilonet.search.trees.margins import tree_sensors
from kilonet.search.trees.trials import TreeTrial, TreeTrials
from kilonet.search.validation import Validated

USUAL_FLASH = 16_000  # bytes, unless a budget says
BYTES_PER_INPUT, BYTES_PER_CALL = 20, 400  # for the guard, and the rest of the function
BYTES_PER_LEAF, BYTES_PER_VALUE = 3, 2  # at the least
MEASURED_BYTES = 4000  # past a budget: the estimate of code is high, so the compiler decides
MOST_TREES = {"quick": 150, "normal": 400, "thorough": 1500}
DEPTH = 8
FIRST = Boosting(0, 4, DEPTH, 0.25, 10)
# Each is varied in turn, from the best settings so far. A quick search takes only the first.
CHOICES: dict[str, tuple[Any, ...]] = {
    "leaves": (4, 16),
    "fewest_rows": (3, 30),
    "learning_rate": (0.1, 0.5),
}
UNVALIDATED = Boosting(20, 4, DEPTH, 0.25, 1)  # for a log too short to hold anything out


class TreeLearner(Learner):
    def __init__(self, search: Search) -> None:
        super().__init__(search)
        self.trials = TreeTrials(search)
        self.room = search.goal.budget.flash_bytes or USUAL_FLASH
        self.candidates: list[TreeTrial] = []  # the trials that seem to have room

    def fit(self, rival: Fit | None) -> Fit | None:
        if not self.search.validation.parts:
            return self._trained(UNVALIDATED, None)
        to_beat = rival.best if rival else None
        if to_beat and is_unbeatable(to_beat):
            return None
        self._explore(to_beat)
        if not rival:
            usable = self.search.validation.usable_error
            useful = [trial for trial in self.candidates if trial.error < usable]
            if useful or self.search.options.model != "trees":  # those asked for always ship
                self.candidates = useful
        return self._highest_that_fits(self._ladder(to_beat))

    def listed(self, chosen: Validated | None) -> list[TrialSummary]:
        """The best of each run, and the chosen one."""
        runs = ([t for t in run if t in self.candidates] for run in self.trials.runs.values())
        bests = [min(run, key=lambda trial: trial.error) for run in runs if run]
        shown = dict.fromkeys([*bests, *(t for t in self.candidates if t is chosen)])
        return [self.trials.describe(trial, trial is chosen) for trial in shown]

    def _explore(self, rival: Validated | None) -> None:
        """Trees that start no better than the rival are not tuned."""
        best, effort = FIRST, self.search.options.effort
        for name, values in CHOICES.items():
            best = self._best_of([best, *(replace(best, **{name: value}) for value in values)])
            if effort == "quick" or (rival and min(t.error for t in self.candidates) > rival.error):
                return
        self._best_of(
            [replace(best, leaves=n) for n in (max(best.leaves // 2, 3), 2 * best.leaves)]
        )

    def _best_of(self, choices: list[Boosting]) -> Boosting:
        """Their trials become candidates, if they seem to have room."""
        outputs = self.search.scaling.outputs - self.trials.classify
        errors = {}
        for each in choices:
            affordable = self.room // (each.leaves * (BYTES_PER_LEAF + BYTES_PER_VALUE * outputs))
            count = min(max(affordable, 1), MOST_TREES[self.search.options.effort])
            is_new = replace(each, trees=count) not in self.trials.runs
            first, *rest = self.trials.run(replace(each, trees=count))
            if is_new:
                small = (t for t in rest if self._bytes(t.ensembles[0]) <= self.room)
                self.candidates += [first, *small]
            errors[each] = min(t.error for t in (first, *rest) if t in self.candidates)
        return min(errors, key=errors.__getitem__)

    def _ladder(self, rival: Validated | None) -> list[TreeTrial]:
        """Ever larger and better trials that beat the rival, up to one as good as the best."""
        winners = [t for t in self.candidates if rival is None or far_outscores(t, rival)]
        if not winners:
            return []
        worst = max(trial.error for trial in winners)
        best = min(self.candidates, key=lambda trial: trial.error)
        ladder: list[TreeTrial] = []
        for trial in sorted(self.candidates, key=lambda trial: (trial.parameters, trial.error)):
            if trial.error <= worst and (not ladder or trial.error < ladder[-1].error):
                ladder.append(trial)
                # --recall needs the order of the probabilities too, and not only the winners.
                judged = replace(trial, accuracy=None) if self.search.options.recall else trial
                if as_good(judged, best):
                    break
        return ladder

    def _highest_that_fits(self, ladder: list[TreeTrial]) -> Fit | None:
        """By bisection, which starts at the top since that mostly fits."""
        found, failure = None, None
        low, high, at = 0, len(ladder), len(ladder) - 1
        while low < high:
            try:
                found, low = self._trained(ladder[at].settings, ladder[at]), at + 1
            except DoesNotFitError as error:
                failure, high = error, at
            at = (low + high) // 2
        if failure and not found:
            raise failure
        return found

    def _trained(self, settings: Boosting, trial: TreeTrial | None) -> Fit:
        trees, losses = self.trials.grow(settings)
        while (count := len(trees.forest.sizes)) > 1 and (size := self._bytes(trees)) > self.room:
            trees = trees.part(0, max(count * self.room // size, 1))  # more rows grew more leaves
        run = self._guarded(self.trials.finish(trees, losses, settings, trial))
        fitted = self._fit_to_budget(run, self._bytes(trees, "speed"))
        return replace(fitted, chosen=trial, best=trial)

    def _guarded(self, run: TrainingRun) -> TrainingRun:
        scaling = run.scaling
        sensors = tree_sensors(run.frozen(), run.train.x, self.search.problem.stated)
        signature = replace(scaling.signature, sensors=sensors)
        return replace(run, scaling=replace(scaling, signature=signature))

    def _fit_to_budget(self, run: TrainingRun, code_bytes: int) -> Fit:
        goal = self.goal
        if code_bytes > self.room + (MEASURED_BYTES if goal.budget.flash_bytes else 0):
            goal = replace(goal, optimize=goal.optimize or "size")
        return fit_to_budget(run, goal, self.search.progress)

    def _bytes(self, trees: Boosted, optimize: str = "") -> int:
        model = self.trials.frozen(trees)
        own = flash_bytes(model.find(Trees)[0], optimize or self.goal.optimize or "size")
        return own + BYTES_PER_INPUT * sum(each.guarded for each in model.sensors) + BYTES_PER_CALL
