"""From logs to what training may see, and the test rows that it may not. Read `prepare` first."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.schema import Schema, choose_schema
from kilonet.data.examples.timeline import Timeline
from kilonet.data.prepare.features import Signals, check_window_options, windowed
from kilonet.data.prepare.history import Histories, looking_ahead, with_history
from kilonet.data.prepare.ledger import Ledger
from kilonet.data.prepare.parts import examples_of, split_examples
from kilonet.data.prepare.screening import screened
from kilonet.data.prepare.tables import SchemaChooser, read_tables
from kilonet.data.split import holdout
from kilonet.data.table import Table
from kilonet.options import DataOptions, Limits
from kilonet.progress import Progress, silent

READINGS = 200_000  # enough for their means and deviations


@dataclass(frozen=True)
class Prepared:
    schema: Schema  # of the log
    train: Examples  # for windows and history, their features; no test row and no glitch
    test: Examples
    limits: Limits  # the guards that the user gave, or that keep error codes out
    ledger: Ledger
    signals: Signals | None = None
    history: Histories | None = None
    readings: Examples | None = None  # some of training's, where `train` holds features


def prepare(
    logs: Sequence[Path],
    options: DataOptions,
    choose: SchemaChooser = choose_schema,
    progress: Progress = silent,
) -> Prepared:
    """Each step takes what the one before it gave, and notes in the ledger what it left out."""
    check_window_options(options)
    table, test_table, schema, ledger = read_tables(logs, options, choose, progress)
    examples = examples_of(table, schema, ledger)
    given_test = examples_of(test_table, schema, ledger, is_test=True) if test_table else None
    shared_ids = None if schema.group else holdout.shared_ids(table, schema)
    tables = (table, test_table) if options.history or options.selection.ahead else None
    del table, test_table  # they take several times the memory of their examples
    train, test = split_examples(examples, given_test, shared_ids, schema, ledger)
    if tables:
        own, other = tables
        return _in_time(
            train, test, (own, other if ledger.test_files else None), schema, ledger, options
        )
    train, test, limits = screened(train, test, schema, ledger)
    if ledger.window is None:
        return Prepared(schema, train, test, limits, ledger)
    readings = _some(train)
    train, test, signals = windowed(train, test, schema, limits, ledger, options)
    return Prepared(schema, train, test, {}, ledger, signals, readings=readings)


def _some(samples: Examples) -> Examples:
    if len(samples) <= READINGS:
        return samples
    return samples.take(np.sort(np.random.default_rng(0).integers(len(samples), size=READINGS)))


def _in_time(
    train: Examples,
    test: Examples,
    tables: tuple[Table, Table | None],
    schema: Schema,
    ledger: Ledger,
    options: DataOptions,
) -> Prepared:
    """Training sees no test row, neither in its past nor among the answers that lie ahead."""
    own, other = (
        each and Timeline.of(each, schema.inputs, ledger.timing, schema.group) for each in tables
    )
    assert own and test.place is not None
    timelines = (own, other) if other else (own.without(test.place), own)
    ledger.split_from = None
    if ahead := options.selection.ahead:
        train = looking_ahead(timelines[0], train, ahead)
        test = looking_ahead(timelines[1], test, ahead)
    train, test, limits = screened(train, test, schema, ledger)
    if not options.history:
        return Prepared(schema, train, test, limits, ledger)
    readings = _some(train)
    train, history = with_history(train, test, timelines, schema, limits)
    return Prepared(schema, train, test, history.limits, ledger, None, history, readings)
