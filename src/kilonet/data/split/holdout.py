"""Hold test rows out so that nothing of them reaches training, and say where that cannot be."""

import shlex
from dataclasses import replace

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.copies import originals
from kilonet.data.examples.outliers import screen
from kilonet.data.examples.picture_copies import picture_originals
from kilonet.data.examples.schema import Schema
from kilonet.data.split.recordings import ENOUGH_RECORDINGS, has_enough
from kilonet.data.table import Table
from kilonet.data.table.kinds import names_an_id
from kilonet.data.table.names import listed
from kilonet.data.table.time_order import row_order
from kilonet.options import Limits

LONG_RUN = 10  # rows; a class with fewer is merely rare, and its interval says so


def in_time_order(rows: Examples, table: Table) -> Examples:
    order = row_order(table)
    if (order == np.arange(table.rows)).all():
        return rows
    assert rows.place is not None
    return rows.take(np.argsort(np.argsort(order)[rows.place]))


def ready_to_split(rows: Examples, schema: Schema, limits: Limits) -> Examples:
    """With the marks that steer a split: copies, rare rows, and files that each hold one answer."""
    if schema.has_pictures:
        return _with_picture_copies(rows)
    source = originals(rows)
    is_first = source == np.arange(len(rows))
    if not is_first.all():
        rows = replace(rows, original=source)
    if not schema.image:  # in a frame, a shape makes any pixel's readings rare
        rows = replace(rows, rare=screen(rows, schema.inputs, schema.targets, limits).rare)
    own = rows.take(is_first)
    one_answer_each = own.episodes[-1] + 1 == len(np.unique(own.recording))
    if one_answer_each and schema.targets and rows.group is None and has_enough(own, own.recording):
        return replace(rows, group=rows.recording)
    return rows


def _with_picture_copies(rows: Examples) -> Examples:
    """A copy in another group could follow either its group or its original, so it goes."""
    rows = replace(rows, original=(source := picture_originals(rows.x, rows.classes)))
    return rows if rows.group is None else rows.take(rows.group == rows.group[source])


def fingerprint(rows: Examples, schema: Schema) -> str:
    """Of rows that are ready to split. Equal fingerprints mean equal splits."""
    if rows.group is None or schema.group:
        return rows.fingerprint
    by_file = np.array_equal(rows.group, rows.recording)
    return rows.fingerprint + (" by file" if by_file else " by name")


def without_copies(rows: Examples) -> Examples:
    if rows.original is None:
        return rows
    return rows.take(np.sort(np.unique(rows.original, return_index=True)[1]))


def without_copied_samples(samples: Examples, window: int) -> Examples:
    """The same signal under another class is no copy but a contradiction, and stays."""
    source = originals(samples, window)
    contradicts = samples.classes[source] != samples.classes
    return samples.take((source == np.arange(len(samples))) | contradicts)


def unproven(examples: Examples, schema: Schema, windowed: bool) -> str | None:
    """Why a test that is held out of these examples proves little, if it does."""
    if examples.group is not None:
        return None
    examples = without_copies(examples)
    noun = "windows" if windowed else "rows"
    episodes, scarce = examples.episodes, []
    for index, name in enumerate(schema.classes if schema.task == "classify" else ()):
        own = episodes[examples.y == index]
        if len(own) >= LONG_RUN and (count := len(np.unique(own))) < ENOUGH_RECORDINGS:
            scarce.append((name, count))
    if scarce:
        most = (
            "one recording" if max(count for _, count in scarce) == 1 else "one or two recordings"
        )
        which = "each class" if len(scarce) == len(schema.classes) else listed(n for n, _ in scarce)
        cause = f"{which} has only {most}, so its test {noun} come from the same"
    elif windowed:
        cause = "the recordings are so few that the test windows come from the same"
    else:
        return None
    return (
        f"The score is unproven, and probably optimistic: {cause} as the training {noun}. The "
        "network may have learnt the day or the mounting. Record each case three times or more, "
        "in separate takes, or give another day's logs as --test."
    )


def shared_ids(table: Table, schema: Schema) -> str | None:
    """Advice where a column names the machine or run, and the split knows nothing of it."""
    for column in table.columns:
        if column.name in (*schema.targets, *schema.inputs) or not names_an_id(column.name):
            continue
        count = column.text.drop_nulls().n_unique()
        if column.kind in ("id", "text") and ENOUGH_RECORDINGS <= count <= table.rows / 2:
            return (
                f"{column.name!r} is an id, and no input. The same {count} ids are in training "
                f"and in the test, so the score may not hold for a new one: give --group "
                f"{shlex.quote(column.name)} to find out."
            )
    return None
