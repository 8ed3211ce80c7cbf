"""Give an exported model its precision, and score it again where there are rows to do that on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kilonet.data.examples.left_out import unlabelled_rows
from kilonet.data.prepare.groups import met_again
from kilonet.data.split import TEST_SHARE, hold_out, holdout
from kilonet.data.table.names import listed, short_paths
from kilonet.diagnosis import for_a_new_test
from kilonet.errors import InputError
from kilonet.jobs.data import Arrays, Data, Log
from kilonet.jobs.data.events import heard_by_detector
from kilonet.jobs.precision import at_precision
from kilonet.jobs.scoring import learnt_answers, score
from kilonet.jobs.shipping import ExportOptions
from kilonet.progress import Progress
from kilonet.results.event_scores import StreamTest
from kilonet.results.model_file import SavedModel
from kilonet.results.record import Logs, Training
from kilonet.results.scores import TestSet
from kilonet.search.detector_precision import Recordings


def converted(
    saved: SavedModel,
    export_options: ExportOptions,
    data: Data | None,
    test: Data | None,
    progress: Progress,
) -> tuple[SavedModel, TestSet | StreamTest | None]:
    """The model at the precision that is asked for, and the rows that scored it, if any did."""
    if saved.model.task == "detect":
        return _converted_detector(saved, export_options, data, test, progress)
    given = _new_rows(test) if test else None
    known, held_out = _split_as_in_training(data) if data else (None, None)
    if export_options.goal.precision in (None, saved.model.precision) and not test:
        return saved, None
    saved = at_precision(saved, export_options, known or (data.x if data else None), progress)
    if not (rows := given or held_out):
        return saved, None
    log = test if isinstance(test, Log) else None
    if saved.training.data:
        saved = replace(saved, training=_with_new_test(saved.training, rows, log))
    takes = log.takes(log.new_samples) if log else None
    training = score(saved, rows, takes, learnt_answers(saved, known or rows))
    return replace(saved, training=training), rows


def _converted_detector(
    saved: SavedModel,
    export_options: ExportOptions,
    data: Data | None,
    test: Data | None,
    progress: Progress,
) -> tuple[SavedModel, StreamTest | None]:
    streams = None
    if isinstance(test, Log):
        streams = test.stream_test(saved.model, short_paths(test.table.files), test.trained_on)
        if not streams:
            raise _no_new_answers(test)
    if export_options.goal.precision not in (None, saved.model.precision):
        saved = at_precision(saved, export_options, _recordings(data) if data else None, progress)
    if not (streams and isinstance(test, Log)):
        return saved, None
    if logs := saved.training.data:
        training = for_a_new_test(saved.training, met_again(logs.groups, test.table, logs.group))
        files = [file for at, file in enumerate(test.table.files) if at not in test.trained_on]
        counts = [each.events for each in streams.score(saved.model).classes.values()]
        saved = replace(saved, training=replace(training, data=_with_test(logs, files, counts)))
    return replace(saved, training=score(saved, streams)), streams


def _recordings(data: Data) -> Recordings:
    """What calibrates a detector. With labels, int8 is judged by those."""
    if isinstance(data, Arrays):
        return [data.x[:]]
    labelled = data.stream_test(data.model, data.table.files)
    return labelled.runs if labelled else [x for _, _, x in heard_by_detector(data)]


def _new_rows(test: Data) -> TestSet:
    """Those of --test that have an answer, and that the model has not learnt from."""
    if rows := (test.labelled if isinstance(test, Arrays) else test.test_set(test.new_samples)):
        return rows
    spec = test.model.dataset
    if isinstance(test, Arrays) or test.model.in_arena:
        raise InputError(f"The --test files lack {listed(spec.target_names)}, the true answers.")
    if test.new_samples:
        raise InputError("The --test files are too short for the model. Give longer logs.")
    raise _no_new_answers(test)


def _no_new_answers(test: Log) -> InputError:
    if test.trained_on and test.trained_on == test.files_among(
        test.saved.training.learnt_from["adapted"]
    ):
        return InputError(
            "The model has learnt from the --test files. Give logs that it never saw."
        )
    advice = " Give --test-labels." if test.saved.training.logs.labels_from == "file" else ""
    return InputError(
        "The --test files lack the model's inputs and target, or the model was trained on "
        f"them.{advice}"
    )


def _split_as_in_training(data: Data) -> tuple[TestSet | None, TestSet | None]:
    """The rest and the test, if these are the very rows that `train` split."""
    if isinstance(data, Log) and data.samples and data.model.task != "anomaly":
        logs = data.saved.training.logs
        ready = logs.split_from and holdout.ready_to_split(data.samples, data.schema, logs.limits)
        if ready and holdout.fingerprint(ready, data.schema) == logs.split_from:
            rest, held_out = hold_out(ready, TEST_SHARE, keep_groups=2)
            return data.test_set(rest), data.test_set(held_out)
    return data.labelled, None


def _with_new_test(training: Training, rows: TestSet, log: Log | None) -> Training:
    """What training recorded of its test, for these rows. They are `log`'s, or were held out."""
    logs = training.logs
    if not (log and log.new_samples):
        return replace(training, data=_tested_on(logs, rows, ()))
    training = for_a_new_test(training, met_again(logs.groups, log.table, logs.group))
    training = replace(training, data=_tested_on(logs, rows, log.table.files))
    lost = log.rows_left_out(log.usable(log.new_samples)).total()
    return _with_left_out(training, lost, unlabelled_rows(log.table))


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


def _tested_on(logs: Logs, test: TestSet, files: Sequence[str]) -> Logs:
    """With these files and rows in place of the earlier test's."""
    if files and test.places:  # a log that it was trained on gives no rows
        files = [files[at] for at in np.unique(test.places.file)]
    classes = len(logs.class_rows.get("test", ()))
    counts = np.bincount(test.y, minlength=classes)[:classes].tolist() if classes else []
    return _with_test(logs, files, counts)


def _with_test(logs: Logs, files: Sequence[str], counts: list[int]) -> Logs:
    """`counts` are the test's rows or events of each class."""
    learnt = (logs.paths or logs.files)[: len(logs.files)]
    paths = learnt + tuple(
        f"{Path(file).absolute().parent.name}/{name}" if name in learnt else name
        for file, name in zip(files, short_paths(files), strict=True)
    )
    return replace(
        logs,
        test_files=tuple(Path(file).name for file in files),
        paths=paths if any("/" in path for path in paths) else (),
        class_rows={**logs.class_rows, "test": counts} if logs.class_rows else {},
    )
