"""Cross-validate boosted trees on the folds that judged the networks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from joblib import delayed

from kilonet.graph import Model
from kilonet.graph.arrays import Doubles
from kilonet.learn.boosting import Boosted, boost
from kilonet.learn.descent import History
from kilonet.learn.losses import loss_for
from kilonet.learn.network import Batch
from kilonet.learn.scaling import Scaling
from kilonet.results.record import Boosting, TrialSummary
from kilonet.search.context import Search
from kilonet.search.run import TrainingRun
from kilonet.search.validation import RowTrial, as_answers, side_by_side

COUNTS = 14  # of trees, at which one run is scored
NOISY_COPIES = 3  # of a window's features, with the window itself
# Rows, and rows x inputs x outputs, of a trial. The last training may take this many times more.
MOST_ROWS, MOST_VALUES, FINAL_SHARE = 20_000, 3_000_000, 10


@dataclass(frozen=True, eq=False)
class TreeTrial(RowTrial):
    settings: Boosting
    ensembles: tuple[Boosted, ...]  # one from each fold
    losses: list[float]  # of the first fold, before each tree

    @property
    def parameters(self) -> int:
        return self.ensembles[0].thresholds.size + self.ensembles[0].leaves.size

    def answers(self, fold: int, x: Doubles) -> Doubles:
        return as_answers(self.ensembles[fold].forward(x)[-1], self.accuracy is not None)


class TreeTrials:
    def __init__(self, search: Search) -> None:
        self.search, self.validation = search, search.validation
        self.classify = self.validation.setup.classify
        self.runs: dict[Boosting, list[TreeTrial]] = {}

    @cached_property
    def trains(self) -> list[Batch]:
        return [self._training_rows(each, 1) for each in self.validation.trains]

    def run(self, settings: Boosting) -> list[TreeTrial]:
        """A trial for each of several counts of trees, up to that of the settings."""
        if settings not in self.runs:
            self.search.progress("Searching: trees", None)
            counts = np.unique(np.geomspace(1, settings.trees, COUNTS).round().astype(int)).tolist()
            rows, classify = self.validation.rows, self.classify
            tried = side_by_side(
                delayed(_try)(settings, counts, classify, train, rows.x[held])
                for train, held in zip(self.trains, self.validation.held, strict=True)
            )
            ensembles, losses, answers = zip(*tried, strict=True)
            self.runs[settings] = [
                TreeTrial(
                    **vars(self.validation.judge(self.validation.gathered(own))),
                    settings=replace(settings, trees=count),
                    ensembles=tuple(each.part(0, count) for each in ensembles),
                    losses=losses[0][:count],
                )
                for count, own in zip(counts, zip(*answers, strict=True), strict=True)
            ]
        return self.runs[settings]

    def frozen(self, trees: Boosted) -> Model:
        scaling, trees = self._on_used_inputs(trees)
        return scaling.freeze(trees)

    def grow(self, settings: Boosting) -> tuple[Boosted, list[float]]:
        """On every row."""
        self.search.progress("Training the chosen trees", None)
        rows = self.search.batch(FINAL_SHARE * self._most_rows)
        return boost(self._training_rows(rows, FINAL_SHARE), self.classify, settings)

    def finish(
        self, trees: Boosted, losses: list[float], settings: Boosting, trial: TreeTrial | None
    ) -> TrainingRun:
        search, count = self.search, len(trees.forest.sizes)
        scaling, trees = self._on_used_inputs(trees.divided(trial.temperature if trial else 1))
        run = TrainingRun(
            trees,
            scaling,
            replace(search.settings, hidden=(), learning_rate=settings.learning_rate),
            History(losses[0], tuple(losses[:count]), (), count),
            search.examples,
            search.examples.take(np.arange(0)),
            boosting=replace(settings, trees=count),
        )
        if not trial:
            return self.validation.completed(run, None, None, 1)
        first = trial.ensembles[0].divided(trial.temperature)
        return self.validation.completed(
            replace(run, history=self._history(trial, count)),
            lambda: (self.frozen(first), None),
            self._held_answers(trial) if self.classify else None,
            trial.temperature,
        )

    def _held_answers(self, trial: TreeTrial) -> Doubles:
        """For each row, that of the fold which held it out."""
        validation = self.validation
        answers = validation.answered(lambda fold, at: trial.answers(fold, validation.rows.x[at]))
        return answers[: validation.real_rows]

    def describe(self, trial: TreeTrial, chosen: bool) -> TrialSummary:
        first, settings = trial.ensembles[0], trial.settings
        return TrialSummary(
            [len(first.inputs), len(first.starts)],
            trial.parameters,
            trial.score,
            f"{settings.trees:,} boosted trees of up to {settings.leaves} leaves",
            chosen,
        )

    @property
    def _most_rows(self) -> int:
        rows = self.validation.rows
        return min(
            MOST_ROWS, max(MOST_VALUES // (rows.x.shape[1] * (rows.targets.shape[1] + 2)), 1000)
        )

    def _training_rows(self, rows: Batch, share: int) -> Batch:
        """Real rows come before noisy copies."""
        most = share * self._most_rows
        if len(rows) > most:
            return rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:most])]
        return self.validation.setup.with_noise(rows, min(NOISY_COPIES, most // len(rows)))

    def _history(self, trial: TreeTrial, count: int) -> History:
        """Of the first fold, after each tree."""
        first, held = trial.ensembles[0], self.validation.rows[self.validation.held[0]]
        loss = loss_for(self.search.settings.loss, self.classify)
        validation = [
            float(np.mean(loss(outputs, held.targets)[0] * held.importance))
            for outputs in first.outputs_after(held.x, range(1, count + 1))
        ]
        train = [*trial.losses[1:], first.loss(self.trains[0], loss)][:count]
        return History(trial.losses[0], tuple(train), tuple(validation), count)

    def _on_used_inputs(self, trees: Boosted) -> tuple[Scaling, Boosted]:
        return self.search.scaling.keeping(trees.inputs.tolist()), trees.on_own_inputs()


def _try(
    settings: Boosting, counts: list[int], classify: bool, train: Batch, held: Doubles
) -> tuple[Boosted, list[float], list[Doubles]]:
    trees, losses = boost(train, classify, settings)
    return trees, losses, [as_answers(each, classify) for each in trees.outputs_after(held, counts)]
