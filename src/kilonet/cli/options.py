"""The options that several commands share, and the small grammars of their values."""

import math
import re
import struct
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from kilonet.errors import InputError


def option(help: str, metavar: str, *names: str) -> Any:
    return Option(*names, help=help, metavar=metavar, show_default=False)


Logs = Annotated[
    list[Path], Argument(metavar="FILE...", help="Logs or folders of logs; - is standard input.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A .kilonet file.")]
Data = Annotated[
    list[Path] | None, option("A log for the proof, and for int8. Repeatable.", "FILE")
]

Columns = Annotated[str | None, option("Name the log's columns yourself.", "A,B,...")]
Separator = Annotated[str | None, option("What parts the cells, if it is ambiguous.", "CHAR")]
Decimal = Annotated[str | None, option("The decimal mark, if it is ambiguous.", ".|,")]
Encoding = Annotated[str | None, option("The text encoding, if it is not UTF-8.", "NAME")]
Sheet = Annotated[
    str | None,
    option("The sheet of a workbook, or the arrays of a JSON, NumPy or MATLAB file.", "NAME"),
]

FromFilename = Annotated[
    bool, Option("--target-from-filename", help="punch_03.csv holds the class punch.")
]
FromFolder = Annotated[
    bool, Option("--target-from-folder", help="punch/03.csv holds the class punch.")
]
NamePattern = Annotated[
    str | None, option("Where a file's name has its class, such as '{class}_*'.", "PATTERN")
]
Labels = Annotated[Path | None, option("Labels for intervals, rows or files.", "FILE")]
TestLabels = Annotated[Path | None, option("The same for --test.", "FILE")]
LabelTimes = Annotated[
    str | None,
    option("samples, clock, seconds, elapsed or elapsed-ms, if it is ambiguous.", "UNIT"),
]
Fill = Annotated[list[str] | None, option("What an empty cell stands for.", "[COL=]VALUE")]
Layout = Annotated[
    str | None, option("samples, or a window in each row: interleaved or blocks.", "ORDER")
]
Group = Annotated[str | None, option("Keep each value's rows in one part.", "COL|file|folder")]
Window = Annotated[int | None, option("Judge windows of this many samples.", "N")]
Rate = Annotated[float | None, option("Samples a second; the model must keep up.", "HZ")]

Chip = Annotated[str | None, option("The chip to prove it on. [default: cortex-m4f]", "CHIP")]
Precision = Annotated[
    str | None, option("[default: int8 without an FPU; export keeps the model's]", "float32|int8")
]
Optimize = Annotated[str | None, option("What the C spares. [default: speed]", "speed|size")]
MaxFlash = Annotated[str | None, option("A budget in bytes, such as 900 or 2k.", "SIZE")]
MaxRam = Annotated[str | None, option("A budget for static data and stack.", "SIZE")]
MaxCycles = Annotated[str | None, option("A budget in modelled cycles, for the slowest call.", "N")]
Compiler = Annotated[str | None, option("Your own compiler. [default: zig]", "PROGRAM")]
CompilerFlags = Annotated[str | None, option("Your own flags. [default: -O2]", "FLAGS")]
Emulator = Annotated[str | None, option("What runs the C. [default: unicorn]", "unicorn|qemu")]

Name = Annotated[str | None, option("The C's prefix and file name.", "NAME", "--name")]
Out = Annotated[Path | None, option("Where to write. [default: build/NAME]", "DIR")]
Format = Annotated[
    list[str] | None, option("Also write this. Repeatable.", "c|arduino|cmake|onnx", "--format")
]
Json = Annotated[bool, Option("--json", help="Print report.json instead of the summary.")]


def read_options(
    columns: str | None,
    separator: str | None,
    decimal: str | None,
    encoding: str | None,
    sheet: str | None,
) -> Any:
    from kilonet.data.table import ReadOptions

    names = tuple(name.strip() for name in columns.split(",")) if columns else ()
    return ReadOptions(names, separator, decimal, encoding, sheet)


def label_source(
    from_filename: bool = False,
    from_folder: bool = False,
    pattern: str | None = None,
    labels: Path | None = None,
    test_labels: Path | None = None,
    times: str | None = None,
    rate: float | None = None,
) -> Any:
    from kilonet.data.targets import LabelSource

    from_filename = from_filename or pattern is not None
    if from_filename + from_folder + bool(labels or test_labels) > 1:
        raise InputError("Give one of --target-from-filename, --target-from-folder and --labels.")
    if rate is not None and not 0 < rate < 1e12:
        raise InputError(f"--rate takes samples a second, not {rate}.")
    if labels or test_labels:
        return LabelSource("file", None, labels, test_labels, times, rate)
    if times:
        raise InputError("--label-times describes the intervals of --labels. Give that too.")
    if from_filename:
        return LabelSource("filename", pattern)
    return LabelSource("folder" if from_folder else "column")


def parse_form(labels: Any, fill: list[str] | None, layout: str | None, window: int | None) -> Any:
    from kilonet.data.loading import Form

    if layout and window is None:
        raise InputError("--layout describes windows. Give --window too.")
    fills = {}
    for entry in fill or ():
        name, _, text = entry.rpartition("=")
        try:
            (fills[name],) = struct.unpack("f", struct.pack("f", float(text)))
        except (ValueError, OverflowError):
            fills[name] = math.nan
        if not math.isfinite(fills[name]):
            raise InputError(f"--fill takes VALUE or COL=VALUE, such as rssi=-100, not {entry!r}.")
    return Form(labels, fills, layout)


def parse_formats(names: list[str] | None) -> Any:
    """The extra files that these formats add."""
    from kilonet.interop.formats import extra_files

    return extra_files(names or ())


def parse_hidden(text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    if text.strip().lower() in ("", "0", "none"):
        return ()
    try:
        return tuple(int(width) for width in text.split(","))
    except ValueError:
        raise InputError(
            f"--hidden takes widths such as 16 or 20,10, or none, not {text!r}."
        ) from None


def parse_limits(entries: list[str] | None) -> dict[str, tuple[float, float]]:
    limits = {}
    for entry in entries or ():
        name, _, ends = entry.rpartition("=")
        try:
            low, high = struct.unpack("2f", struct.pack("2f", *map(float, ends.split(":"))))
        except (ValueError, OverflowError, struct.error):
            low = high = 0.0
        if not (name and low < high):
            raise InputError(f"--limit takes COL=LOW:HIGH, such as pressure=0:10, not {entry!r}.")
        limits[name] = (low, high)
    return limits


def parse_budget(flash: str | None, ram: str | None, cycles: str | None) -> Any:
    from kilonet.search.budget import Budget

    return Budget(
        _amount("--max-flash", flash, 1024),
        _amount("--max-ram", ram, 1024),
        _amount("--max-cycles", cycles, 1000),
    )


def _amount(flag: str, text: str | None, thousand: int) -> int | None:
    if text is None:
        return None
    parts = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) *([km]?)i?b?", text.strip().lower())
    if not parts:
        raise InputError(f"{flag} takes a number such as 900, 2k or 1.5M, not {text!r}.")
    return int(float(parts[1]) * thousand ** ("", "k", "m").index(parts[2]))
