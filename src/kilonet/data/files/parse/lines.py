"""From a file's bytes to its lines, without what terminals and memory cards add to them."""

import io
import itertools
import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from kilonet.data.files.parse.wrapping import unwrap
from kilonet.data.table.cells import is_comment, shown
from kilonet.data.table.limits import MAX_LINE
from kilonet.errors import InputError

_PADDING_IN_LINE = re.compile(rb"\0(?<=[^\r\n\0]\0)\0++(?=[^\r\n,;\t])")
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")
# Colour codes, zero-width signs, and framing or flow control at either end of a line.
_UNSEEN = r"\x1b\[[0-9;?]*[A-Za-z]|[\u200b\ufeff]|^[\x01-\x08\x0e-\x19]+|[\x01-\x08\x0e-\x19]+$"
_STARTS_OF_UNSEEN = (b"\x1b", b"\x02", b"\x03", b"\x11", b"\x13", b"\xe2", b"\xef")
_NUMBER_BEHIND_A_WORD = re.compile(r"[^\W\d][ :]-?[0-9]")
NAME_THE_READINGS = (
    "Print each reading as a name, = or : and one number, such as x=0.92 y=2.06, or log a table "
    "with one sample to a line."
)
_LONGEST_CELL_LINES = 20
_SAMPLE_CHARACTERS = 100_000
_FEWEST_SAMPLED, _MOST_SAMPLED = 20, 300  # lines: enough for a majority, and quick to split
_SAMPLED_PER_LAST = 10  # one last line is added for so many: a short table may follow a long header
_LAST_LINES = 20  # are past any banner, and show what the log holds
_BYTES_JUDGED, _MOST_CONTROLS = 4096, 100  # text holds few control bytes, and binary data many
_GOLDEN_RATIO = 0.6180339887  # its fractional part


class NoTableError(InputError):
    """A file without rows of numbers, which may lie in a folder of logs without being one."""


@dataclass(frozen=True, eq=False)
class Lines:
    """A file as text. Line N of the file is `text[N - 1]`."""

    file: str
    text: pl.Series
    written: pl.Series  # with what a terminal put around them
    csv: bytes  # the same lines, for polars to split
    ends_mid_line: bool = False
    continued: frozenset[int] = frozenset()  # emptied: they went on with a quoted cell
    notes: tuple[str, ...] = ()
    stamps: pl.Series | None = None  # the time that stood before each line, named as a column

    def shown(self, index: int) -> str:
        return shown(self.written[int(index)])


def read_lines(file: str, data: bytes) -> Lines:
    """`data` is UTF-8."""
    data = data.rstrip(b"\0\x1a")
    middle = data[len(data) // 2 : len(data) // 2 + _BYTES_JUDGED]
    if len(_CONTROL.findall(middle)) > _MOST_CONTROLS:
        raise NoTableError(f"{file} is not text. Save or export the log as CSV.")
    # Padding inside a line marks a cut, and must not let two numbers grow together.
    if b"\0" in data:
        data = _PADDING_IN_LINE.sub("\ufffd".encode(), data).replace(b"\0", b"")
    for line_end in (b"\r\n", b"\r\n", b"\n\r", b"\r"):  # twice, for Python's \r\r\n on Windows
        if b"\r" in data:
            data = data.replace(line_end, b"\n")
    data = _not_zlib(data)
    whole = split_csv(data, 1, separator="\0", quotes=False)
    lines = untouched = whole.to_series().fill_null("")
    if (lines.str.len_bytes() > MAX_LINE).any():
        too_long = (lines.str.len_chars() > MAX_LINE).arg_true()
        lines = lines.clone().scatter(too_long, "(an overlong line)")
    if any(start in data for start in _STARTS_OF_UNSEEN):
        lines = lines.str.replace_all(_UNSEEN, "")
    written = lines
    lines, stamps = unwrap(lines, sample(lines))
    notes = ("the time before each line is not a column.",) if stamps is not None else ()
    continued: frozenset[int] = frozenset()
    if b'"' in data:
        lines, continued = _join_quoted(lines)
    ends_mid_line = not data.endswith(b"\n")
    data = data if lines is untouched else as_csv(lines)
    return Lines(file, lines, written, data, ends_mid_line, continued, notes, stamps)


def sample(lines: pl.Series) -> list[str]:
    """Lines from all over the file and from its end, in order, without blanks and comments."""
    lengths = lines.str.len_bytes()
    filled = (lengths > 0).arg_true().to_numpy()
    if not len(filled):
        return []
    affordable = _SAMPLE_CHARACTERS * len(filled) / int(lengths.sum())
    count = int(np.clip(affordable, _FEWEST_SAMPLED, _MOST_SAMPLED))
    if len(filled) > count:
        # Steps of the golden ratio cannot fall in step with lines that come in a cycle.
        spread = (np.arange(count) * _GOLDEN_RATIO % 1 * len(filled)).astype(np.int64)
        filled = np.union1d(filled[spread], filled[-count // _SAMPLED_PER_LAST :])
    return [line for line in lines.gather(filled) if line.strip() and not is_comment(line)]


def as_csv(lines: pl.Series) -> bytes:
    buffer = io.BytesIO()
    lines.to_frame().write_csv(buffer, include_header=False, quote_style="never")
    return _not_zlib(buffer.getvalue())


def split_csv(
    data: bytes, width: int, separator: str, *, quotes: bool, skip: int = 0
) -> pl.DataFrame:
    """A row for every line, blank ones too, with its first `width` cells as text."""
    return pl.read_csv(
        data,
        skip_lines=skip,
        has_header=False,
        schema=dict.fromkeys((f"c{i}" for i in range(width)), pl.String),
        separator=separator,
        quote_char='"' if quotes else None,
        null_values="" if quotes else None,
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        raise_if_empty=False,
    )


def _not_zlib(data: bytes) -> bytes:
    """polars would unpack text that starts as a zlib stream does."""
    return b" " + data if data.startswith((b"x^", b"x\x01")) else data


def _join_quoted(lines: pl.Series) -> tuple[pl.Series, frozenset[int]]:
    """Put a quoted cell that holds line breaks on one line. A stray quote joins nothing."""
    odd = (lines.str.count_matches('"', literal=True) % 2 == 1).arg_true().to_list()
    joined: dict[int, str] = {}
    for first, last in itertools.pairwise(odd):
        if first in joined or last - first >= _LONGEST_CELL_LINES:
            continue
        whole = "\n".join(lines[first : last + 1])
        if re.search(r'(?:^|[,;\t] *)"(?:[^"\n]|"")*\n(?:[^"]|"")*"(?:[,;\t]|$)', whole):
            joined |= dict.fromkeys(range(first, last + 1), "") | {first: whole.replace("\n", " ")}
    if joined:
        lines = lines.clone().scatter(list(joined), list(joined.values()))
    return lines, frozenset(index for index, line in joined.items() if not line)


def no_table(lines: Lines) -> NoTableError:
    filled = (lines.text.str.strip_chars() != "").arg_true()
    if not len(filled):
        return NoTableError(f"{lines.file} is empty: it has no rows. Check that the log was saved.")
    first = lines.shown(filled[0])
    if len(filled) == 1:
        return NoTableError(
            f"{lines.file} has no rows of numbers, only the line {first}. "
            "Check that the log was saved."
        )
    last = lines.text.gather(filled[-_LAST_LINES:]).to_list()
    advice = (
        "Log one row of readings to a line, such as 11.69,3.986,normal. If the file has such rows "
        "with another sign between the cells, name it with --separator."
    )
    if 2 * sum(bool(_NUMBER_BEHIND_A_WORD.search(line)) for line in last) > len(last):
        advice = NAME_THE_READINGS
    if not sample(lines.text):
        advice = f"Every line begins as a comment does: leave that mark out. {advice}"
    return NoTableError(
        f"No table of numbers was found in {lines.file}, whose first line is {first}. {advice}"
    )
