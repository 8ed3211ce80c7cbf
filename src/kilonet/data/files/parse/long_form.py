"""Whether a table is a long one: whether a column names the quantity in each row.

The order of the rows decides. The words of the header only say how much of it is needed.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kilonet.data.files.parse.interleaving import (
    ROWS_JUDGED,
    Interleaving,
    codes_of,
    differs_within_samples,
    judge_interleaving,
    restarts,
)
from kilonet.data.table import Column, ReadOptions, Table
from kilonet.data.table.kinds import (
    measures_something,
    name_words,
    names_a_label,
    names_a_source,
    names_an_id,
)
from kilonet.data.table.machines import ranks, tells_apart
from kilonet.data.table.names import is_named, is_numbered, listed, matches, split_list
from kilonet.data.table.time_order import row_times
from kilonet.data.table.written_time import Times
from kilonet.errors import InputError
from kilonet.graph.arrays import Integers

_VALUE = re.compile(r"(?i)[_ ]?(?:(?:raw|mean|sensor)[_ ]?)?(?:values?|val|reading|state|wert)")
_AXIS = re.compile(r"(?i)[xyzw]|(?:values?|val|data)[_ ]?[0-9xyzw]")
_PLAIN_WORDS = re.compile(
    r"(?:value|val|reading|result|measure(?:ment)?|data(?:point)?|sample)s?"
    r"|raw|double|float|num(?:eric)?|[vxyzw]"
)
_PATH = r"^[A-Za-z][\w-]*(?:[./][A-Za-z][\w-]*)+$"
_VAGUE_WORDS = {"name", "type", "id", "item"}  # may as well head classes or takes
_MOST_NUMBERED = 64  # quantities that only a number tells apart
_LOW_QUANTILE, _HIGH_QUANTILE = 0.05, 0.95  # a name's range, without its glitches
_FEWEST_READINGS = 5  # fewer do not show a range


@dataclass(frozen=True)
class FileHints:
    """What the files tell beyond their cells."""

    from_messages: bool  # named readings or JSON
    series_names: Collection[str]  # columns of what stood beside each series of a JSON value


@dataclass(frozen=True)
class LongForm:
    table: Table
    name: Column
    values: list[Column]
    times: Times | None
    parts: Integers  # (rows,) each file, group or run of the clock is lined up by itself
    joined: bool  # the files are one recording
    in_batches: bool = False  # each name stood beside a series


def find_long_form(table: Table, options: ReadOptions, origin: FileHints) -> LongForm | None:
    """None for any other table. Stops where it may be one, and the rows cannot tell."""
    asked = [e for e in split_list(options.named, table.names) if not matches(e, table.names)]
    candidates = [c for c in table.columns if _may_hold_names(c, table, options, origin, asked)]
    if not candidates:
        return None
    table = replace(
        table, columns=tuple(c if c in candidates else _as_clock(c) for c in table.columns)
    )
    doubts = []
    for name in sorted(candidates, key=lambda column: not names_a_source(column.name)):
        is_asked = _is_asked_for(name, asked)
        values = _value_columns(table, name)
        if not values and (is_asked or (origin.from_messages and name.kind == "number")):
            values = _readings(table, name)
        if not values or any(is_named(column.name, options.named) for column in values):
            continue
        if _names_machines(name) and values[1:] and not (is_asked or origin.series_names):
            continue
        form, dated = _form(table, name, values, options)
        form = replace(form, in_batches=name.name in origin.series_names)
        verdict = is_asked or _verdict(form, dated, options)
        if verdict:
            return form
        if verdict is None:
            doubts.append(form)
    if doubts:
        raise _doubt(doubts[0])
    return None


def says_nothing(name: str) -> bool:
    """Of what was measured."""
    words = name_words(name)
    plain = bool(words) and all(map(_PLAIN_WORDS.fullmatch, words))
    return plain or is_numbered(name) or bool(_VALUE.fullmatch(name))


def source_title(name: Column, row: int) -> str:
    """`temp`, but `Channel 2`."""
    cell = name.text[row] or ""
    return cell if name.kind == "text" else f"{name.name} {cell}"


def quantity_title(source: str, value: Column, values: Sequence[Column]) -> str:
    alone = _VALUE.fullmatch(value.name) or (len(values) == 1 and says_nothing(value.name))
    return source if alone else f"{source} {value.name}"


def _may_hold_names(
    column: Column, table: Table, options: ReadOptions, origin: FileHints, asked: list[str]
) -> bool:
    if column.kind in ("clock", "empty") or _VALUE.fullmatch(column.name):
        return False
    if column.kind not in ("text", "id"):
        numbers_things = names_an_id("".join(name_words(column.name)[-1:]))
        is_source = names_a_source(column.name) or (numbers_things and origin.from_messages)
        if not is_source or re.search(r"\d", column.name):
            return False
        some = column.numbers[:ROWS_JUDGED]
        if len(np.unique(some)) > _MOST_NUMBERED or (some % 1 > 0).any():
            return False
    is_label = names_a_label(column.name) and column.name not in origin.series_names
    if is_label or is_named(column.name, options.named):
        return False
    if _is_asked_for(column, asked):
        return True
    count = column.text.drop_nulls().n_unique()
    # A unit goes with the names, so it stays as it is if they do.
    return 2 <= count <= column.text.count() / 2 and not any(
        other.text.n_unique() == count == codes_of([column, other]).max() + 1
        for other in table.columns
        if other.kind in ("text", "id") and is_named(other.name, options.named)
    )


def _is_asked_for(name: Column, asked: list[str]) -> bool:
    """Whether an option, or a model, wants a column that only these names can give."""
    rows = name.text.head(ROWS_JUDGED).arg_unique().head(_MOST_NUMBERED) if asked else ()
    titles = [f" {source_title(name, row).casefold()} " for row in rows]
    return any(title in f" {entry.casefold()} " for entry in asked for title in titles)


def _as_clock(column: Column) -> Column:
    """A clock without a name does not look like one while each of its times comes several times."""
    if column.kind != "number" or not is_numbered(column.name):
        return column
    steps = np.diff(column.numbers[:ROWS_JUDGED])
    return replace(column, kind="clock") if (steps >= 0).all() and steps.any() else column


def _readings(table: Table, name: Column) -> list[Column]:
    return [column for column in table.columns if column.kind == "number" and column is not name]


def _value_columns(table: Table, name: Column) -> list[Column]:
    """Those whose names say nothing of what was measured."""
    readings = _readings(table, name)
    texts = [c for c in table.columns if c.kind == "text" and np.isfinite(c.numbers).any()]
    found = [column for column in readings + texts if _VALUE.fullmatch(column.name)]
    is_label = all(names_a_label(c.name) and not (c.numbers % 1).any() for c in found)
    if found and (found == readings or not is_label):
        return found
    if all(says_nothing(column.name) for column in readings):
        return readings
    if len(axes := [column for column in readings if _AXIS.fullmatch(column.name)]) > 1:
        return axes
    is_specific = names_a_source(name.name) and set(name_words(name.name)) - _VAGUE_WORDS
    if name.kind == "text" and is_specific and is_specific != {"sensor"} and len(readings) == 1:
        return [each for each in readings if not measures_something(each.name, each.unit)]
    return []


def _form(
    table: Table, name: Column, values: list[Column], options: ReadOptions
) -> tuple[LongForm, bool]:
    """And whether the clock has a date."""
    if not (found := row_times(table, [name.name])):
        parts = _by_machine(table, name, None, table.file_index, options)
        return LongForm(table, name, values, None, parts, False), False
    times, dated = found
    if dated and not options.files_differ and _are_one_recording(table, name, times):
        parts = _by_machine(table, name, times, 0 * table.file_index, options)
        return LongForm(table, name, values, times, parts, True), True
    sources = _by_machine(table, name, times, table.file_index, options)
    # Times come again, without a restart, for each host or sensor that another column names.
    others = [
        column
        for column in table.columns
        if column.kind in ("text", "id") and column not in values
        if names_a_source(column.name) or (dated and not names_a_label(column.name))
    ]
    codes = codes_of([name, *others])
    runs, order = np.zeros_like(codes), np.argsort(sources, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(sources[order])) + 1):
        runs[rows] = restarts(codes[rows], times[rows])
    return LongForm(table, name, values, times, _divided(sources, runs), False), dated


def _by_machine(
    table: Table, name: Column, times: Times | None, parts: Integers, options: ReadOptions
) -> Integers:
    """No row holds readings of two groups, nor of two machines that an option names."""
    for column in table.columns:
        if column.kind in ("clock", "empty") or not is_named(column.name, options.named):
            continue
        is_group = options.group is not None and is_named(column.name, [options.group])
        if is_group or (times is not None and tells_apart(column, times, parts, ranks(name))):
            parts = _divided(parts, ranks(column))
    return parts


def _divided(parts: Integers, further: Integers) -> Integers:
    """Numbered in the order in which they first come."""
    both = parts.astype(np.int64) * (further.max() + 1) + further
    _, first, inverse = np.unique(both, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _are_one_recording(table: Table, name: Column, times: Times) -> bool:
    """Whether the files hold different quantities of one stretch of time."""
    if len(table.files) < 2:
        return False
    frame = pl.DataFrame({"file": table.file_index, "name": name.text, "time": times}).drop_nulls()
    spans = frame.group_by("file").agg(start=pl.col("time").min(), end=pl.col("time").max())
    apart = frame.select("file", "name").n_unique() == frame["name"].n_unique()
    return apart and bool(spans["start"].to_numpy().max() <= spans["end"].to_numpy().min())


def _verdict(form: LongForm, dated: bool, options: ReadOptions) -> bool | None:
    """Whether the names are those of quantities; None if that is in doubt."""
    name, codes = form.name, codes_of([form.name])
    interleaving = judge_interleaving(codes, form.parts, form.times, form.in_batches)
    labels = [c for c in form.table.columns if c is not name and _is_label(c, options.targets)]
    if any(differs_within_samples(label, codes, form.parts, interleaving) for label in labels):
        return False
    if names_a_label(name.name):  # classes cannot be recorded at the same moment
        return dated and interleaving.share_times
    is_plain = not any(
        codes_of([name, column]).max() > codes.max()
        for column in _readings(form.table, name)
        if column not in form.values + labels
    )
    is_lone = is_plain and len(form.values) == 1
    words = set(name_words(name.name))
    is_path = is_numbered(name.name) and name.text.head(100).str.contains(_PATH).all()
    is_source = names_a_source(name.name) or is_path or words == {"type"}
    is_clear = is_source and not words <= _VAGUE_WORDS
    is_machine = _names_machines(name)
    if name.kind not in ("text", "id") and not form.in_batches:
        return (
            interleaving.order == "cycle" or interleaving.share_times
        )  # else the numbers may be readings
    if is_source and _follow_as_sources(form, interleaving, dated, is_plain, is_clear):
        return True
    if (
        not (is_source or is_machine)
        and is_plain
        and _follow_beyond_doubt(form, interleaving, dated)
    ):
        return True
    if is_plain and form.in_batches:
        return None
    is_labelled = bool(labels) or options.files_differ
    if interleaving.order == "apart" and (is_labelled or is_machine):
        return False
    is_suspect = is_clear or (is_lone and (is_source or is_machine))
    return None if is_suspect and _differ_in_size(form.values[0], codes) else False


def _follow_as_sources(
    form: LongForm, interleaving: Interleaving, dated: bool, is_plain: bool, is_clear: bool
) -> bool:
    """Under a header such as `sensor`. `is_plain`: no column beside the values has readings."""
    is_lone, timed = is_plain and len(form.values) == 1, form.times is not None
    has_long_header = is_lone or (is_plain and is_clear)
    match interleaving.order:
        case "cycle":
            return timed or is_clear or is_plain
        case "stacked":
            return dated or has_long_header
        case "bursts":
            return is_plain and is_clear
        case "mixed":
            return has_long_header and (timed or is_clear)
    return is_lone and not timed and _share_a_part(form)


def _follow_beyond_doubt(form: LongForm, interleaving: Interleaving, dated: bool) -> bool:
    """Under any other header. Classes share times too, where each take starts its clock anew."""
    if interleaving.order != "cycle":
        return dated and interleaving.share_times
    before = form.table.columns.index(form.name) < form.table.columns.index(form.values[0])
    return interleaving.share_times or (before and len(form.values) == 1)


def _names_machines(column: Column) -> bool:
    name = column.name
    is_bare = name_words(name) == ["id"]
    return column.kind != "number" and names_an_id(name) and not (names_a_source(name) or is_bare)


def _share_a_part(form: LongForm) -> bool:
    return bool(_divided(form.parts, ranks(form.name)).max() >= len(np.unique(form.parts)))


def _is_label(column: Column, targets: Sequence[str]) -> bool:
    if targets:
        return is_named(column.name, targets)
    return bool({"label", "class", "target"}.intersection(name_words(column.name)))


def _differ_in_size(value: Column, codes: Integers) -> bool:
    """Whether the readings of one name lie above those of another."""
    frame = pl.DataFrame({"name": codes, "value": value.numbers}).drop_nans()
    ranges = frame.group_by("name").agg(
        low=pl.col("value").quantile(_LOW_QUANTILE),
        high=pl.col("value").quantile(_HIGH_QUANTILE),
        count=pl.len(),
    )
    low, high = (
        ranges.filter(pl.col("count") >= _FEWEST_READINGS).select("low", "high").to_numpy().T
    )
    return len(low) > 1 and bool(low.max() > high.min())


def _doubt(form: LongForm) -> InputError:
    name = form.name
    sources = [source_title(name, row) for row in name.text.arg_unique()]
    titles = [quantity_title(each, value, form.values) for each in sources for value in form.values]
    remedy = (
        f"name the columns that they make with --inputs: {listed(titles)}"
        if _share_a_part(form)
        else "put those of one recording into one file"
    )
    return InputError(
        f"In {form.table.files[0]}, {name.name!r} may say which quantity "
        f"{form.values[0].name!r} holds: {listed(sources)}. If they are quantities, {remedy}. If "
        f"they are classes, machines or takes, give {name.name!r} as --target, --group or --ignore."
    )
