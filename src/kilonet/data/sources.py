"""The files that paths stand for, and the table in each kind of container."""

import csv
import gzip
import io
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook

from kilonet.data.limits import MAX_BYTES, MAX_SHEET_CELLS
from kilonet.data.names import listed, name_key
from kilonet.data.parse.lines import NoTableError, read_lines
from kilonet.data.parse.log import Log, check_size, read_log
from kilonet.data.parse.numbers import read_numbers
from kilonet.data.table import ReadOptions
from kilonet.errors import InputError

_LOG_SUFFIX = re.compile(
    r"(?i)|\.(csv|tsv|tab|txt|log|dat|data|lvm|asc|prn|jsonl|ndjson|gz|xls[xm]?|ods|parquet|\d+)"
)
_ABOUT_THE_LOGS = re.compile(r"(?i)readme|licen[cs]e|copying")
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SHEET_END = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})([0-9]{1,8})"')


@dataclass(frozen=True)
class Source:
    path: Path
    in_folder: bool = False

    @property
    def name(self) -> str:
        return "standard input" if self.path == Path("-") else str(self.path)


def find_sources(paths: Sequence[Path]) -> tuple[list[Source], list[str]]:
    """The files to read, each once, and notes on what was passed over."""
    sources: dict[Path, Source] = {}
    notes = []
    for path in paths:
        try:
            found = [Source(path)]
            if path != Path("-") and path.is_dir():
                found, passed_over = _list_folder(path)
                notes += [f"Not read in {path}: {listed(passed_over)}."] * bool(passed_over)
            for source in found:
                if sources.setdefault(source.path.resolve(), source) is not source:
                    notes.append(f"{source.name} was given twice and read once.")
        except (OSError, RuntimeError) as error:
            raise _unreadable(str(path), error) from None
    return list(sources.values()), notes


def read_source(source: Source, options: ReadOptions) -> Log:
    """The first bytes tell the container, whatever the file is called."""
    data = _read_bytes(source)
    if data.startswith(b"PAR1") and b"\0" in data[:4096]:
        return _read_parquet(source.name, data)
    if data.startswith(_WORKBOOK_MAGIC):
        return _read_workbook(source.name, data, options)
    return read_log(read_lines(source.name, data, options.encoding), options)


def _list_folder(folder: Path) -> tuple[list[Source], list[str]]:
    def by_number(path: Path) -> list[str]:  # log2 comes before log10
        return [
            part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)
        ]

    entries = sorted(sorted(folder.iterdir()), key=by_number)
    entries = [path for path in entries if not path.name.startswith((".", "~$"))]
    logs = [
        Source(path, in_folder=True)
        for path in entries
        if path.is_file() and _LOG_SUFFIX.fullmatch(path.suffix)
        if not _ABOUT_THE_LOGS.fullmatch(path.stem)
    ]
    read = {source.path for source in logs}
    others = [path.name + "/" * path.is_dir() for path in entries if path not in read]
    if not logs:
        holding = f"only {listed(others)}" if others else "nothing"
        raise InputError(f"The folder {folder} holds no logs, {holding}. Name the files to read.")
    return logs, others


def _unreadable(name: str, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or error
    return InputError(f"Cannot read {name}: {cause}. Check the path and its permissions.")


def _too_large(name: str) -> InputError:
    return InputError(
        f"{name} holds more than {MAX_BYTES >> 20} MiB, the limit for one file. Use a part of it."
    )


def _read_bytes(source: Source) -> bytes:
    try:
        if source.path == Path("-"):
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
        elif source.path.stat().st_size > MAX_BYTES:
            raise _too_large(source.name)
        else:
            with source.path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise _unreadable(source.name, error) from None
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(
                f"{source.name} is a damaged or incomplete gzip file ({error}). Copy it again."
            ) from None
    if len(data) > MAX_BYTES:
        raise _too_large(source.name)
    return data


def _read_parquet(name: str, data: bytes) -> Log:
    try:
        table = pl.scan_parquet(io.BytesIO(data))
        schema = table.collect_schema()
        rows = table.select(pl.len()).collect().item()
        check_size(name, rows, len(schema))
        flat = [column for column, dtype in schema.items() if not dtype.is_nested()]
        # Through text, so that a float32 column gives the numbers that its CSV would.
        grid = pl.DataFrame([_as_text(cells) for cells in table.collect() if cells.name in flat])
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} is a damaged Parquet file ({cause}). Save it again.") from None
    if grid.is_empty():
        raise NoTableError(f"{name} has no rows of numbers. Check that the log was saved.")
    grid.columns = [f"c{i}" for i in range(len(flat))]
    nested = [column for column in schema if column not in flat]
    return Log(
        file=name,
        names=[column.strip() for column in flat],
        units=[""] * len(flat),
        columns=read_numbers(grid, name, ",", None),
        line=np.arange(1, rows + 1),
        take=np.zeros(rows, np.int64),
        damaged=np.zeros(rows, bool),
        notes=(f"Columns of lists in {name} were not read: {listed(nested)}.",) * bool(nested),
    )


def _as_text(cells: pl.Series) -> pl.Series:
    return cells.dt.to_string() if cells.dtype == pl.Duration else cells.cast(pl.String)


def _read_workbook(name: str, data: bytes, options: ReadOptions) -> Log:
    """The sheet asked for, or the only one that holds a table."""
    logs = {}
    try:
        _check_workbook_size(name, data)
        for sheet, text in _sheets(name, data, options.sheet):
            try:
                lines = read_lines(name, text.encode(), "utf-8")
                logs[sheet] = read_log(lines, replace(options, separator=None))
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
        raise _too_large(name)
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
