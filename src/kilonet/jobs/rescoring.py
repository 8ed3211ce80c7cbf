"""Give an exported model its precision, and score it again where there are rows to do that on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.left_out import unlabelled_rows
from kilonet.data.prepare.groups import met_again
from kilonet.data.split import TEST_SHARE, hold_out, holdout
from kilonet.data.table import Table
from kilonet.data.table.names import short_paths
from kilonet.diagnosis import for_a_new_test, with_test
from kilonet.errors import InputError
from kilonet.jobs.precision import at_precision
from kilonet.jobs.saved_logs import (
    as_examples,
    labelled_samples,
    model_rows,
    rows_left_out,
    schema_of,
    training_answers,
    usable,
)
from kilonet.jobs.shipping import ExportOptions
from kilonet.jobs.streams import events_on
from kilonet.results.model_file import SavedModel
from kilonet.results.record import Logs, Training
from kilonet.results.scores import TestSet


def converted(
    saved: SavedModel, export_options: ExportOptions, data: Table | None, test_table: Table | None
) -> tuple[SavedModel, TestSet | None]:
    """The model at the delivery's precision, and the test rows that scored it, if any did."""
    given = labelled_samples(saved, test_table, new_only=True)
    test = as_examples(saved, given, test_table)
    if given and not test:
        raise InputError("The --test files are too short for the model. Give longer logs.")
    if test_table and not test:
        advice = " Give --test-labels." if saved.training.logs.labels_from == "file" else ""
        raise InputError(
            "The --test files lack the model's inputs and target, or the model was trained on "
            f"them.{advice}"
        )
    rest, held_out = _split_as_in_training(saved, labelled_samples(saved, data))
    known, test = as_examples(saved, rest, data), test or as_examples(saved, held_out, data)
    if export_options.goal.precision in (None, saved.model.precision) and not test_table:
        return saved, None
    if known:
        saved = at_precision(saved, export_options, known.x, known.y)
    else:
        saved = at_precision(saved, export_options, model_rows(saved, data) if data else None)
    model, training, logs = saved.model, saved.training, saved.training.logs
    if test_table:
        training = for_a_new_test(training, met_again(logs.groups, test_table, logs.group))
    if test:
        events = events_on(saved, test_table, _files_without(given, test_table))
        training = replace(
            with_test(training, model, test, training_answers(saved, known or test), events),
            data=training.data and _tested_on(logs, test, test_table.files if test_table else ()),
        )
    if given and test_table and training.data:
        lost = rows_left_out(saved, test_table, usable(saved, given)).total()
        training = _with_left_out(training, lost, unlabelled_rows(test_table))
    return replace(saved, training=training), test


def _with_left_out(training: Training, lost: int, unlabelled: int) -> Training:
    """The new test's rows take the place of the earlier one's in both counts."""
    logs = training.logs
    return replace(
        training,
        rows=replace(training.rows, dropped=training.rows.dropped - logs.test_dropped + lost),
        data=replace(
            logs,
            unlabelled_rows=logs.unlabelled_rows - logs.test_unlabelled + unlabelled,
            test_dropped=lost,
            test_unlabelled=unlabelled,
        ),
    )


def _files_without(samples: Examples | None, table: Table | None) -> list[str]:
    """Those that it was trained on give no samples."""
    used = np.unique(samples.recording) if samples else ()
    return [file for at, file in enumerate(table.files if table else ()) if at not in used]


def _split_as_in_training(
    saved: SavedModel, rows: Examples | None
) -> tuple[Examples | None, Examples | None]:
    """The rest and the test, if these are the very rows that `train` split."""
    schema, logs = schema_of(saved), saved.training.logs
    if not (rows and logs.split_from) or schema.task == "anomaly":
        return rows, None
    ready = holdout.ready_to_split(rows, schema, logs.limits)
    if holdout.fingerprint(ready, schema) != logs.split_from:
        return rows, None
    return hold_out(ready, TEST_SHARE, keep_groups=2)


def _tested_on(logs: Logs, test: TestSet, files: Sequence[str]) -> Logs:
    """With these files and rows in place of the earlier test's."""
    if files and test.places:  # a log that it was trained on gives no rows
        files = [files[at] for at in np.unique(test.places.file)]
    learnt = (logs.paths or logs.files)[: len(logs.files)]
    paths = learnt + tuple(
        f"{Path(file).absolute().parent.name}/{name}" if name in learnt else name
        for file, name in zip(files, short_paths(files), strict=True)
    )
    counts = dict(logs.class_rows)
    if classes := len(counts.get("test", ())):
        counts["test"] = np.bincount(test.y, minlength=classes)[:classes].tolist()
    return replace(
        logs,
        test_files=tuple(Path(file).name for file in files),
        paths=paths if any("/" in path for path in paths) else (),
        class_rows=counts,
    )
