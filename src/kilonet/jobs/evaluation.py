"""A saved model beside the labelled logs that it is to be scored on."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.schema import select_examples
from kilonet.data.table import Skipped, Table
from kilonet.data.table.names import listed
from kilonet.errors import InputError
from kilonet.graph.arrays import Doubles
from kilonet.graph.op import Tensor
from kilonet.jobs.log_columns import spec_for
from kilonet.jobs.saved_logs import (
    as_model_takes,
    labelled_samples,
    read_labelled,
    schema_of,
    training_answers,
    usable,
    with_labels,
)
from kilonet.jobs.tensor_arrays import read_arrays, test_set_of
from kilonet.options import LaterData
from kilonet.progress import Progress
from kilonet.results.model_file import SavedModel
from kilonet.results.record import Score
from kilonet.results.scores import Places, TestSet, score_test, true_answers


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One model on the logs."""

    path: Path
    saved: SavedModel
    test: TestSet
    places: Places  # in an array, a row's line is its number
    samples: Examples | None = None  # None for arrays, as is
    examples: Examples | None = None
    trained_on: tuple[str, ...] = ()
    left_out: tuple[Skipped, ...] = ()
    table: Table | None = None  # that the samples came from

    @cached_property
    def training_y(self) -> Tensor:
        return training_answers(self.saved, self.test)

    @cached_property
    def score(self) -> Score:
        logs = self.saved.training.logs
        return score_test(self.saved.model, self.test, self.training_y, logs.classes, logs.normal)

    @property
    def answers(self) -> Tensor:
        model = self.saved.model
        return self.test.votes(model)[0] if model.classes else self.test.values(model)

    @cached_property
    def truth(self) -> Tensor:
        logs = self.saved.training.logs
        return true_answers(self.test.y, self.saved.model.task, logs.classes, logs.normal)

    @cached_property
    def losses(self) -> Doubles:
        """1 for a wrong class; or the squared error. Unknown counts as in the score."""
        if self.saved.model.classes:
            return np.asarray(self.answers != self.truth, np.float64)
        given = np.where(np.isnan(self.answers), self.training_y.mean(axis=0), self.answers)
        return np.asarray(np.mean((given - self.truth) ** 2, axis=1))

    def shown(self, values: Any) -> Any:
        model = self.saved.model
        if not model.classes:
            return [None if np.isnan(each) else float(f"{each:.7g}") for each in values]
        return [*model.classes, "(another class)", model.head.refusal][int(values)]


def evaluation_of(
    path: Path, saved: SavedModel, given: LaterData, progress: Progress
) -> Evaluation:
    model, names = saved.model, schema_of(saved).targets
    unlabelled = InputError(
        f"The logs lack {listed(names)}, the true answers of {path}. "
        + (
            "Give --labels."
            if model.dataset.labels_from == "file"
            else "To see its answers alone, use predict."
        )
    )
    if arrays := read_arrays(model, given):
        if not (test := test_set_of(model, arrays)):
            raise unlabelled
        assert test.places
        return Evaluation(path, saved, test, test.places)
    table = read_labelled(saved, given, progress)[0]
    if not table or (every := labelled_samples(saved, table)) is None:
        raise unlabelled
    samples = usable(saved, every)
    examples, x = as_model_takes(saved, samples, table)
    if not (test := TestSet.of(examples, x, table.files)):
        what = "usable row"
        if length := spec_for(model, table).window:
            what = f"{length:,} unbroken samples of one class"
        elif ahead := model.targets and model.targets[0].ahead:
            what = f"{ahead + 1:,} unbroken rows"
        raise InputError(f"The logs have no {what} for {path}.")
    as_logged, dropped = select_examples(with_labels(saved, table), schema_of(saved, table))
    marks = as_logged.fingerprints().items()
    seen = tuple(table.files[at] for at, mark in marks if mark in saved.training.logs.fingerprints)
    left_out = _left_out(saved, table, as_logged, dropped)
    assert test.places
    return Evaluation(path, saved, test, test.places, samples, examples, seen, left_out, table)


def _left_out(
    saved: SavedModel, table: Table, examples: Examples, dropped: tuple[Skipped, ...]
) -> tuple[Skipped, ...]:
    """The rows that no score counts."""
    assert examples.place is not None
    kept = usable(saved, examples).place
    assert kept is not None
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
