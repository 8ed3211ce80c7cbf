"""Excel and OpenDocument workbooks."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace

from python_calamine import CalamineError, CalamineWorkbook

from kilonet.data.files.log import Log, check_size, too_large
from kilonet.data.files.parse.lines import NoTableError
from kilonet.data.files.parse.text import TextReader
from kilonet.data.table import ReadOptions
from kilonet.data.table.limits import MAX_BYTES, MAX_SHEET_CELLS
from kilonet.data.table.names import listed, name_key
from kilonet.errors import InputError

_SHEET_END = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})([0-9]{1,8})"')


def read_workbook(name: str, data: bytes, options: ReadOptions) -> Log:
    """The sheet asked for, or the only one that holds a table."""
    logs = {}
    try:
        _check_workbook_size(name, data)
        for sheet, text in _sheets(name, data, options.sheet):
            try:
                plain = replace(options, separator=None, encoding="utf-8")
                logs[sheet] = TextReader(plain).read(name, text.encode())
            except NoTableError:
                continue
    except (CalamineError, zipfile.BadZipFile, zlib.error, NotImplementedError, EOFError) as error:
        raise InputError(
            f"{name} is an archive or a damaged workbook ({error}). Unpack it, or save it as CSV."
        ) from None
    if len(logs) > 1:
        raise InputError(
            f"{name} has tables on the sheets {listed(logs)}. Choose one with --sheet."
        )
    if not logs:
        raise NoTableError(f"No table of numbers was found in {name}. Check the file and --sheet.")
    return logs.popitem()[1]


def _check_workbook_size(name: str, data: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one far cell can cost gigabytes."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise too_large(name)
    for member in archive.infolist():
        if member.filename.startswith("xl/worksheets/") and not member.flag_bits & 1:
            for letters, rows in _SHEET_END.findall(archive.open(member).read(4096)):
                columns = sum((letter - 64) * 26**i for i, letter in enumerate(letters[::-1]))
                check_size(name, int(rows), columns, MAX_SHEET_CELLS)


def _sheets(name: str, data: bytes, wanted: str | None) -> Iterator[tuple[str, str]]:
    """Each sheet as CSV, with a line for each row."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [s for s in book.sheet_names if wanted is None or name_key(s) == name_key(wanted)]
    if not sheets:
        raise InputError(
            f"{name} has no sheet {wanted!r}. Give --sheet one of {listed(book.sheet_names)}."
        )
    for sheet in sheets:
        text = io.StringIO()
        rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(
            skip_empty_area=False
        )
        csv.writer(text).writerows(map(_sheet_cell, row) for row in rows)
        yield sheet, text.getvalue()


def _sheet_cell(value: object) -> str:
    return (
        repr(value).removesuffix(".0") if isinstance(value, float) else " ".join(str(value).split())
    )
