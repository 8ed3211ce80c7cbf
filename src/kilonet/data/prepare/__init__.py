"""From logs to what training may see, and the test rows that it may not. Read `prepare` first."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kilonet.data.examples import Examples
from kilonet.data.examples.schema import Schema, choose_schema
from kilonet.data.prepare.features import Signals, check_window_options, windowed
from kilonet.data.prepare.ledger import Ledger
from kilonet.data.prepare.parts import examples_of, split_examples
from kilonet.data.prepare.screening import screened
from kilonet.data.prepare.tables import SchemaChooser, read_tables
from kilonet.options import DataOptions, Limits
from kilonet.progress import Progress, silent


@dataclass(frozen=True)
class Prepared:
    schema: Schema  # of the log
    train: Examples  # for windows, their features; no test row and no glitch
    test: Examples
    limits: Limits  # the guards that the user gave, or that keep error codes out
    ledger: Ledger
    signals: Signals | None = None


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
    given_test = examples_of(test_table, schema, ledger) if test_table else None
    train, test = split_examples(examples, given_test, table, schema, ledger)
    train, test, limits = screened(train, test, schema, ledger)
    if options.window is None:
        return Prepared(schema, train, test, limits, ledger)
    train, test, signals = windowed(train, test, schema, limits, ledger, options)
    return Prepared(schema, train, test, {}, ledger, signals)
