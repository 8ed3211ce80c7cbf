"""From a table to what training may see, and the test rows that it may not."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.names import find_name
from kilonet.data.ranges import Limits, find_outliers
from kilonet.data.read import read_table
from kilonet.data.schema import Schema, Selection, select_examples
from kilonet.data.split import TEST_SHARE, hold_out
from kilonet.data.table import ReadOptions, Skipped, Table
from kilonet.errors import InputError
from kilonet.model.routines import Floats
from kilonet.search.problem import Problem


@dataclass(frozen=True)
class DataOptions:
    selection: Selection = field(default_factory=Selection)
    reading: ReadOptions = field(default_factory=ReadOptions)
    test: tuple[Path, ...] = ()
    limits: Limits = field(default_factory=dict)


@dataclass(frozen=True)
class Prepared:
    problem: Problem
    test: Examples
    test_files: tuple[str, ...]
    skipped: tuple[Skipped, ...]  # lines that were not rows
    dropped: tuple[Skipped, ...]  # rows with a bad cell
    outliers: dict[str, int]  # rows left out of training, by the column at fault
    outlier_rows: int

    @property
    def proof_rows(self) -> Floats:
        return (self.test or self.problem.examples).x


def prepare(table: Table, schema: Schema, options: DataOptions) -> Prepared:
    examples, dropped = select_examples(table, schema)
    skipped = table.skipped
    test_files: tuple[str, ...] = ()
    if options.test:
        test_table = read_table(options.test, options.reading)
        test, dropped_from_test = select_examples(test_table, schema)
        if not test:
            raise InputError("The --test files have no usable row. Check them with inspect.")
        test_files = test_table.files
        skipped, dropped = skipped + test_table.skipped, dropped + dropped_from_test
    else:
        examples, test = hold_out(examples, TEST_SHARE, keep_groups=2)

    limits = {
        schema.inputs[find_name(name, schema.inputs, "the inputs")]: limit
        for name, limit in options.limits.items()
    }
    outliers = find_outliers(examples, schema.inputs, limits)
    counts = zip(schema.inputs + schema.targets, outliers.sum(axis=0).tolist(), strict=False)
    by_column = {name: count for name, count in counts if count}
    kept = examples.take(~outliers.any(axis=1))
    lost_a_class = schema.classes and len(np.unique(kept.y)) < len(np.unique(examples.y))
    if limits and (2 * len(kept) < len(examples) or lost_a_class):
        raise InputError(
            f"--limit leaves out {len(examples) - len(kept)} of {len(examples)} rows"
            f"{', a whole class among them' if lost_a_class else ''}. "
            "Give each sensor's physical range, in the log's units."
        )
    problem = Problem(schema, kept, limits)
    return Prepared(
        problem, test, test_files, skipped, dropped, by_column, len(examples) - len(kept)
    )
