"""A file that is one JSON document, or several that each take many lines."""

import json
import re

from kilonet.data.files.log import Log
from kilonet.data.files.parse.messages import Messages, gather
from kilonet.data.files.parse.records import DECODER, Found, Json, too_deep
from kilonet.data.table import ReadOptions
from kilonet.data.table.cells import shown
from kilonet.data.table.limits import MAX_JSON_VALUES
from kilonet.errors import InputError

_START = re.compile(rb'\s*(?:\[\s*)*(?:\{\s*["}]|\[\s*(?:[-0-9"\[\]]|null))')
_BETWEEN = re.compile(r"[\s,\0]*")
_LINES_JUDGED = 50


def read_document(file: str, data: bytes, options: ReadOptions) -> Log | None:
    """None for any other text, such as a log with an object or a list on each line."""
    if not _START.match(data):
        return None
    head = data[: 1 << 20].split(b"\n", _LINES_JUDGED)[:_LINES_JUDGED]
    lines = [line for line in head if line.strip(b" \t\r\0")]
    if len(lines) > 1 and _is_whole(lines[0]):
        return None
    by_line = len(lines) > 1 and 2 * sum(map(_is_whole_entry, lines)) > len(lines)
    if sum(map(data.count, (b",", b"[", b"{"))) > MAX_JSON_VALUES:
        if by_line:
            return None
        raise InputError(
            f"{file} holds more than {MAX_JSON_VALUES:,} values, the limit for a JSON document. "
            "Save it with one record to a line, or as CSV."
        )
    try:
        return _table(file, _documents(data.decode()), options)
    except RecursionError:
        raise too_deep(file) from None
    except json.JSONDecodeError as error:
        if by_line or (len(lines) == 1 and not re.match(rb"\s*(?:\{|\[\s*[\[{])", data)):
            return None
        near = error.doc[max(error.pos - 40, error.pos - error.colno + 1) : error.pos + 25]
        raise InputError(
            f"{file} is damaged JSON: {error.msg.lower().removesuffix(' at')} in line "
            f"{error.lineno}, at {shown(near.partition(chr(10))[0])}. Mend it, or save it again."
        ) from None


def _is_whole(line: bytes) -> bool:
    return line.count(b"{") + line.count(b"[") == line.count(b"}") + line.count(b"]")


def _is_whole_entry(line: bytes) -> bool:
    return _is_whole(line) and line.lstrip()[:1] in (b"{", b"[")


def _documents(text: str) -> Json:
    documents, at = [], len(text) - len(text.lstrip())
    while at < len(text):
        document, at = DECODER.raw_decode(text, at)
        documents.append(document)
        at += len(_BETWEEN.findall(text, at, at + 4096)[0])
    return documents[0] if len(documents) == 1 else documents


def _table(file: str, document: Json, options: ReadOptions) -> Log:
    """A row's line is the number of its record."""
    messages = Messages(Found(file, options.named, options.sheet))
    messages.add_json(document, (), None)
    return gather(messages, options, lambda line: "")
