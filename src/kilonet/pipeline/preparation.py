"""From a table to what training may see, and the test rows that it may not."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.names import find_name
from kilonet.data.overlap import copied_rows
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
    split_from: str | None  # the fingerprint of the rows that the test was held out of
    skipped: tuple[Skipped, ...]  # lines that were not rows
    dropped: tuple[Skipped, ...]  # rows with a bad cell
    other_lost_rows: int  # damaged lines, glitches, and readings past a --limit
    warnings: list[str]

    @property
    def proof_rows(self) -> Floats:
        return (self.test or self.problem.examples).x


def prepare(table: Table, schema: Schema, options: DataOptions) -> Prepared:
    examples, dropped = select_examples(table, schema)
    skipped, damaged = table.skipped, int(table.damaged.sum())
    test_files: tuple[str, ...] = ()
    warnings = list(_blurred_columns(table, schema))
    if options.test:
        test_table = read_table(options.test, options.reading)
        test, dropped_from_test = select_examples(test_table, schema)
        if not test:
            raise InputError("The --test files have no usable row. Check them with inspect.")
        test_files = test_table.files
        skipped, dropped = skipped + test_table.skipped, dropped + dropped_from_test
        damaged += int(test_table.damaged.sum())
        copied = copied_rows(examples, test)
        if copied.all():
            test_files = ()
            warnings.append(
                "The --test rows are the training rows, so blocks were held out instead."
            )
        elif copied.any():
            examples = examples.take(~copied)
            warnings.append(f"{copied.sum()} rows are also in --test, so training left them out.")
    split_from = None if test_files else examples.fingerprint
    if not test_files:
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
    for name, count in by_column.items():
        cause = "outside its --limit or " if name in limits else ""
        warnings.append(
            f"{name} is {cause}far from all its other values in {count} of the rows, which were "
            "left out of training as glitches."
        )
    lost = damaged + len(examples) - len(kept)
    return Prepared(problem, test, test_files, split_from, skipped, dropped, lost, warnings)


def _blurred_columns(table: Table, schema: Schema) -> Iterator[str]:
    for column in table.columns:
        if column.name in schema.inputs:
            low, high = np.nanmin(column.numbers), np.nanmax(column.numbers)
            if 0 < high - low < 32 * 2.0**-24 * abs(high) and abs(high) > 2**24:
                yield (
                    f"{column.name} varies by only {high - low:.3g} around {high:.6g}, which "
                    "float32 barely resolves. Subtract a constant before logging it."
                )
