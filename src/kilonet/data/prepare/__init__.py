"""From logs to what training may see, and the test rows that it may not. Read `prepare` first."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.event_log import EventLog
from kilonet.data.examples.excerpts import excerpts_of
from kilonet.data.examples.left_out import unlabelled_rows, windowless
from kilonet.data.examples.schema import Schema, choose_schema
from kilonet.data.examples.streams import LabelledLog
from kilonet.data.examples.timeline import Timeline
from kilonet.data.prepare.events import EventData, event_log, split_events
from kilonet.data.prepare.features import Signals, check_window_options, windowed
from kilonet.data.prepare.history import Histories, looking_ahead, with_history
from kilonet.data.prepare.parts import examples_of, split_examples
from kilonet.data.prepare.record import PreparationRecord
from kilonet.data.prepare.screening import screened
from kilonet.data.prepare.tables import SchemaChooser, read_tables
from kilonet.data.split import holdout
from kilonet.data.table import Table
from kilonet.options import DataOptions, Limits
from kilonet.progress import Progress, silent

READINGS = 200_000  # enough for their means and deviations


@dataclass(frozen=True)
class Usage:
    """How much of the logs training and the test came to use."""

    left_out: int  # rows, for any cause
    unlabelled: int  # those of them that a file of labels passes over
    excerpts: dict[str, tuple[int, ...]]  # of the training rows
    test_left_out: int  # the part of each count that --test has
    test_unlabelled: int


@dataclass(frozen=True)
class Prepared:
    schema: Schema  # of the log
    train: Examples  # for windows and history, their features; no test row and no glitch
    test: Examples
    limits: Limits  # the guards that the user gave, or that keep error codes out
    preparation: PreparationRecord
    usage: Usage
    signals: Signals | None = None
    history: Histories | None = None
    readings: Examples | None = None  # some of training's, where `train` holds features
    events: EventData | None = None  # for a detector, whose `train` is only some of the samples


def prepare(
    logs: Sequence[Path],
    options: DataOptions,
    choose: SchemaChooser = choose_schema,
    progress: Progress = silent,
) -> Prepared:
    """Each step takes what the one before it gave, and records what it left out."""
    check_window_options(options)
    table, test_table, schema, preparation = read_tables(logs, options, choose, progress)
    shared_ids = None if schema.group else holdout.shared_ids(table, schema)
    if schema.task == "detect":
        log = event_log(table, schema, preparation)
        test_log = event_log(test_table, schema, preparation) if test_table else None
        del table, test_table
        return _for_a_detector(log, test_log, shared_ids, schema, preparation)
    examples = examples_of(table, schema, preparation)
    given_test = examples_of(test_table, schema, preparation, is_test=True) if test_table else None
    tables = (table, test_table) if options.history or options.selection.ahead else None
    streams = [
        LabelledLog.of(each, own, schema.task, preparation.dataset(schema))
        for each, own in ((table, examples), (test_table, given_test))
        if each and own and preparation.window and schema.task != "regress"
    ]
    sizes = [(each.rows, unlabelled_rows(each)) for each in (table, test_table) if each]
    del table, test_table  # they take several times the memory of their examples
    train, test = split_examples(examples, given_test, shared_ids, schema, preparation)
    timelines = None
    if tables:
        train, test, timelines = _in_time(train, test, tables, schema, preparation, options)
    train, test, limits = screened(train, test, schema, preparation)
    usage = _usage(sizes[: 1 + bool(preparation.test_files)], train, test, preparation)
    if timelines and options.history:
        readings = _some(train)
        train, history = with_history(train, test, timelines, schema, limits)
        return Prepared(
            schema, train, test, history.limits, preparation, usage, None, history, readings
        )
    if timelines or preparation.window is None:
        return Prepared(schema, train, test, limits, preparation, usage)
    readings = _some(train)
    train, test, signals = windowed(train, test, schema, limits, preparation, options, streams)
    return Prepared(schema, train, test, {}, preparation, usage, signals, readings=readings)


def _for_a_detector(
    log: EventLog,
    test_log: EventLog | None,
    shared_ids: str | None,
    schema: Schema,
    preparation: PreparationRecord,
) -> Prepared:
    train, limits, events = split_events(log, test_log, schema, preparation)
    used = sum(len(run.x) for run in events.runs)
    if not preparation.test_files:
        used += int(events.test_spans.sizes.sum())
        preparation.warnings += filter(None, [shared_ids])
    lost = len(log.x) - used + preparation.passed_over
    usage = Usage(lost, 0, excerpts_of(train, preparation.files), 0, 0)
    none = train.take(np.arange(0))
    return Prepared(schema, _some(train), none, limits, preparation, usage, events=events)


def _usage(
    sizes: list[tuple[int, int]], train: Examples, test: Examples, preparation: PreparationRecord
) -> Usage:
    """What is left out is what was read and is not used, so no cause can be forgotten."""
    read, unlabelled = map(sum, zip(*sizes, strict=True))
    used = [int(len(part) - windowless(part, preparation.window).sum()) for part in (train, test)]
    in_a_row = (preparation.layout and preparation.window) or 1
    lost = (read - sum(used)) // in_a_row + preparation.passed_over + unlabelled
    test_read, test_unlabelled = sizes[1] if preparation.test_files else (used[1], 0)
    test_lost = (test_read - used[1]) // in_a_row + test_unlabelled
    return Usage(
        lost, unlabelled, excerpts_of(train, preparation.files), test_lost, test_unlabelled
    )


def _some(samples: Examples) -> Examples:
    if len(samples) <= READINGS:
        return samples
    return samples.take(np.sort(np.random.default_rng(0).integers(len(samples), size=READINGS)))


def _in_time(
    train: Examples,
    test: Examples,
    tables: tuple[Table, Table | None],
    schema: Schema,
    preparation: PreparationRecord,
    options: DataOptions,
) -> tuple[Examples, Examples, tuple[Timeline, Timeline]]:
    """Training sees no test row, neither in its past nor among the answers that lie ahead."""
    used = (tables[0], tables[1] if preparation.test_files else None)
    own, other = (
        each and Timeline.of(each, schema.inputs, preparation.timing, schema.group) for each in used
    )
    assert own and test.place is not None
    timelines = (own, other) if other else (own.without(test.place), own)
    preparation.split_from = None
    if ahead := options.selection.ahead:
        train = looking_ahead(timelines[0], train, ahead)
        test = looking_ahead(timelines[1], test, ahead)
    return train, test, timelines
