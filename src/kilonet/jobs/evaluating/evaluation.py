"""A saved model beside the labelled logs that it is to be scored on."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.table import Skipped
from kilonet.data.table.names import listed
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles
from kilonet.graph.op import Tensor
from kilonet.jobs.data import Arrays, Log, read_labelled
from kilonet.jobs.scoring import learnt_answers, score
from kilonet.options import LaterData
from kilonet.progress import Progress
from kilonet.results.model_file import SavedModel
from kilonet.results.record import Training
from kilonet.results.scores import Places, TestSet, true_answers


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One model on the logs."""

    path: Path
    saved: SavedModel
    test: TestSet
    log: Log | None = None  # None for arrays, as are the next two
    samples: Examples | None = None  # the usable ones
    examples: Examples | None = None  # the rows or windows that are cut from those

    @cached_property
    def record(self) -> Training:
        """The model's own, with the scores of these logs."""
        return score(self.saved, self.test, self.log.takes() if self.log else None, disturbs=False)

    @property
    def places(self) -> Places:
        """In an array, a row's line is its number."""
        assert self.test.places
        return self.test.places

    @cached_property
    def trained_on(self) -> tuple[str, ...]:
        return tuple(self.places.files[at] for at in self.log.trained_on) if self.log else ()

    @cached_property
    def left_out(self) -> tuple[Skipped, ...]:
        """The rows that no score counts."""
        if not (self.log and self.log.as_logged):
            return ()
        table, (examples, dropped) = self.log.table, self.log.as_logged
        kept = self.log.usable(examples).place
        assert examples.place is not None and kept is not None
        broken = np.setdiff1d(examples.place, kept, assume_unique=True)
        reasons = {
            "it is damaged": np.flatnonzero(table.damaged),
            "it has an error code or passes a --limit": broken,
        }
        return dropped + tuple(
            Skipped(table.files[table.file_index[row]], int(table.line[row]), reason)
            for reason, rows in reasons.items()
            for row in rows
        )

    @property
    def answers(self) -> Tensor:
        model = self.saved.model
        return self.test.votes(model)[0] if model.classes else self.test.values(model)

    @cached_property
    def truth(self) -> Tensor:
        model = self.saved.model
        return true_answers(self.test.y, model.task, model.dataset.classes, model.dataset.normal)

    @cached_property
    def losses(self) -> Doubles:
        """1 for a wrong class; or the squared error. Unknown counts as in the score."""
        if self.saved.model.classes:
            return np.asarray(self.answers != self.truth, np.float64)
        usual = learnt_answers(self.saved, self.test).mean(axis=0)
        given = np.where(np.isnan(self.answers), usual, self.answers)
        return np.asarray(np.mean((given - self.truth) ** 2, axis=1))

    def shown(self, values: Any) -> Any:
        model = self.saved.model
        if not model.classes:
            return [None if np.isnan(each) else float(f"{each:.7g}") for each in values]
        return [*model.classes, "(another class)", model.head.refusal][int(values)]


def lacks_answers(path: Path, model: Model) -> InputError:
    by_file = model.dataset.labels_from == "file"
    return InputError(
        f"The logs lack {listed(model.dataset.target_names)}, the true answers of {path}. "
        + ("Give --labels." if by_file else "To see its answers alone, use predict.")
    )


def evaluation_of(
    path: Path, saved: SavedModel, given: LaterData, progress: Progress
) -> Evaluation:
    model, data = saved.model, read_labelled(saved, given, progress)[0]
    if isinstance(data, Arrays) and data.labelled:
        return Evaluation(path, saved, data.labelled)
    if not isinstance(data, Log) or data.samples is None:
        raise lacks_answers(path, model)
    examples, x = data.cut(samples := data.usable(data.samples))
    if not (test := TestSet.of(examples, x, data.table.files)):
        what = "usable row"
        if length := data.spec.window:
            what = f"{length:,} unbroken samples of one class"
        elif ahead := model.targets[0].ahead:
            what = f"{ahead + 1:,} unbroken rows"
        raise InputError(f"The logs have no {what} for {path}.")
    return Evaluation(path, saved, test, data, samples, examples)
