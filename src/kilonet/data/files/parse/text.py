"""The log in a file of text: a JSON document, named readings, or a table."""

import codecs
import re
from collections import Counter
from dataclasses import dataclass

from kilonet.data.files.log import Log
from kilonet.data.files.parse.document import read_document
from kilonet.data.files.parse.layout import Layout, find_layout, named_separator
from kilonet.data.files.parse.lines import Lines, no_table, read_lines, sample
from kilonet.data.files.parse.lists import ListCells
from kilonet.data.files.parse.log import read_log
from kilonet.data.files.parse.log_format import LogFormat
from kilonet.data.files.parse.named import learn_grammar, read_named
from kilonet.data.files.parse.settings import without_header_blocks
from kilonet.data.table import ReadOptions
from kilonet.data.table.cells import shown
from kilonet.errors import InputError

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_GARBLED = "\ufffd"
_RAW_FRAME = re.compile(
    r"\b(?:[0-9A-F]{3}|[0-9A-F]{8})(?:#+[0-9A-F]{2}| +\[\d+\] +[0-9A-F]{2}\b|x? +[RT]x +d \d)"
)
_MOST_LOG_FORMATS = 4
_CLEARLY_NAMED = 10  # named numbers for each other one: with more, no table is looked for
_TABLE_WEIGHT = 0.9  # under 1, so that named readings win a tie with a table
_CELLS_JUDGED = 1000  # garbled ones: enough for a label to come twice
_ROWS_PER_NOISE = 20  # a garbled sign in over one row of so many is a unit, and not line noise


@dataclass
class TextReader:
    """Reads one file after another, and remembers how they were laid out."""

    options: ReadOptions

    def __post_init__(self) -> None:
        self._log_formats: list[LogFormat] = []
        self._last: tuple[Log, Layout, bytes] | None = None

    def read(self, file: str, data: bytes) -> Log:
        data = _as_utf8(data, self.options.encoding)
        if self._last and (new := LogFormat.of(*self._last)):
            self._log_formats = [new, *self._log_formats][:_MOST_LOG_FORMATS]
        self._last = None
        for log_format in self._log_formats:
            if log := log_format.read(file, data):
                return log
        log = read_document(file, data, self.options) or self._search(read_lines(file, data), data)
        if not data.isascii() and _GARBLED.encode() in data:
            _refuse_garbled(log, data, self.options.encoding)
        return log

    def _search(self, lines: Lines, data: bytes) -> Log:
        options, lifted = self.options, without_header_blocks(lines)
        some = sample(lifted.lines.text)
        frames = [line for line in some if _RAW_FRAME.search(line)]
        if 2 * len(frames) > len(some):
            first = lines.text.index_of(frames[0]) or 0
            raise InputError(
                f"{lines.file} holds raw CAN frames, such as {lines.shown(first)}. They need "
                "decoding into signals first, with the bus's DBC file."
            )
        grammar, named, unnamed = learn_grammar(some, options.named)
        separator = None if options.separator is None else named_separator(options.separator)
        layout = None if named > _CLEARLY_NAMED * unnamed else find_layout(some, separator)
        if named > (_TABLE_WEIGHT * layout.score if layout else 0):
            return read_named(lines, grammar, options)
        if (lists := ListCells.of(some)) and separator in (None, lists.separator):
            return lists.read(lifted, options)
        if layout is None:
            raise no_table(lines)
        log = read_log(lifted, layout, options)
        self._last = log, layout, data
        return log


def _as_utf8(data: bytes, encoding: str | None) -> bytes:
    if encoding is None and data.isascii():
        return data
    encoding = encoding or ("utf-16" if data.startswith(_UTF16_MARKS) else "utf-8-sig")
    try:  # 0xFF is erased flash
        return data.rstrip(b"\xff").decode(encoding, errors="replace").encode(errors="replace")
    except (LookupError, ValueError):
        raise InputError(
            f"{encoding!r} is not an encoding. Give --encoding a name such as utf-8 or cp1252."
        ) from None


def _refuse_garbled(log: Log, data: bytes, encoding: str | None) -> None:
    """Stop at a name, a unit or a label that did not decode. Line noise never comes twice alike."""
    garbled = [name for name in (*log.names, *log.units) if _GARBLED in name]
    for column in log.columns:
        cells = column.text.filter(column.text.str.contains(_GARBLED, literal=True))
        words = Counter(cell.lstrip("-+.,0123456789 ") for cell in cells.head(_CELLS_JUDGED))
        noise = max(2, len(column.text) / _ROWS_PER_NOISE)
        garbled += [
            word
            for word, count in words.items()
            if count > (1 if any(map(str.isalpha, word)) else noise)
        ]
    if garbled:
        at = max(data.find(garbled[0].encode()), data.find(_GARBLED.encode()))
        number = data.count(b"\n", 0, at)
        line = data.split(b"\n", number + 1)[number].decode()
        raise InputError(
            f"Line {number + 1} of {log.file} is not {encoding or 'UTF-8'}: {shown(line)}. "
            "Name the file's code page with --encoding, such as cp1252 for Western Windows."
        )
