"""The options that say how logs are read, and what is learnt from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from pathlib import Path

from kilonet.errors import InputError
from kilonet.options import grammar
from kilonet.options.declare import option

Limits = Mapping[str, tuple[float, float]]
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp")


_fills = partial(
    option,
    "What an empty cell stands for.",
    "[COL=]VALUE",
    default={},
    flag="fill",
    parse=grammar.fills,
)


def _check_rate(rate: float | None) -> None:
    if rate is not None and not 0 < rate < 1e12:
        raise InputError(f"--rate takes samples a second, not {rate}.")


@dataclass(frozen=True)
class Reading:
    """What settles a file that can be read in two ways."""

    columns: tuple[str, ...] = option(
        "Name the log's columns yourself.", "A,B,...", default=(), parse=grammar.names
    )
    separator: str | None = option("What parts the cells, if it is ambiguous.", "CHAR")
    decimal: str | None = option("The decimal mark, if it is ambiguous.", ".|,")
    encoding: str | None = option("The text encoding, if it is not UTF-8.", "NAME")
    sheet: str | None = option(
        "A workbook's sheet, or the arrays of a JSON, NumPy or MATLAB file.", "NAME"
    )


@dataclass(frozen=True)
class Selection:
    """The columns that the user named, as typed. An entry may be a comma list."""

    targets: tuple[str, ...] = option("The column to predict.", "COL", default=(), flag="target")
    inputs: tuple[str, ...] = option("Use only these columns.", "COL,...", default=())
    ignore: tuple[str, ...] = option("Leave these columns out.", "COL,...", default=())
    group: str | None = option("Keep each value's rows in one part.", "COL|file|folder")
    task: str | None = option("[default: by the target]", "classify|regress|anomaly|detect")
    ahead: int | None = option("Predict the target so many rows later.", "N")

    def __post_init__(self) -> None:
        if self.ahead is not None and not 0 < self.ahead <= 1_000_000:
            raise InputError(
                f"--ahead takes a number of rows, from 1 to 1,000,000, not {self.ahead}."
            )


@dataclass(frozen=True)
class LabelFiles:
    labels: Path | None = option("Labels for intervals, rows or files.", "FILE")
    test_labels: Path | None = option("The same for --test.", "FILE")
    label_times: str | None = option(
        "samples, clock, seconds, elapsed or elapsed-ms, if it is ambiguous.", "UNIT"
    )

    def __post_init__(self) -> None:
        if self.label_times and not (self.labels or self.test_labels):
            raise InputError("--label-times describes the intervals of --labels. Give that too.")


@dataclass(frozen=True)
class Labelling(LabelFiles):
    """Where the labels come from, if not from a column."""

    target_from_filename: bool = option("punch_03.csv holds the class punch.", default=False)
    target_from_folder: bool = option("punch/03.csv holds the class punch.", default=False)
    name_pattern: str | None = option(
        "Where a name has its class or person, such as '{class}_{group}_#'.", "PATTERN"
    )

    def __post_init__(self) -> None:
        if self.from_name + self.target_from_folder + bool(self.labels or self.test_labels) > 1:
            raise InputError(
                "Give one of --target-from-filename, --target-from-folder and --labels."
            )
        super().__post_init__()

    @property
    def from_name(self) -> bool:
        """A pattern that only names the group leaves the labels to the other options."""
        pattern = self.name_pattern
        has_class = pattern is not None and ("{class}" in pattern or "{group}" not in pattern)
        return self.target_from_filename or has_class


@dataclass(frozen=True)
class TableOptions:
    """From files to a table: all that `inspect` shows."""

    selection: Selection = field(default_factory=Selection)
    labelling: Labelling = field(default_factory=Labelling)
    fills: Mapping[str, float] = _fills()
    window: int | timedelta | None = option(
        "Judge windows of so many samples, or so long.",
        "N|TIME",
        parse=partial(grammar.samples_or_time, "--window"),
    )
    layout: str | None = option("samples, or a window in each row: interleaved or blocks.", "ORDER")
    rate: float | None = option("Samples a second; the model must keep up.", "HZ")
    size: tuple[int, ...] = option(
        "Scale pictures to this; x1 makes them grey. [default: to suit them]",
        "WxH[xC]",
        default=(),
        parse=partial(grammar.sides, "--size"),
    )
    frame: tuple[int, ...] = option(
        "Each row is an image: the first channel row by row, then the next.",
        "WxH",
        default=(),
        parse=partial(grammar.sides, "--frame"),
    )
    reading: Reading = field(default_factory=Reading)

    def __post_init__(self) -> None:
        _check_rate(self.rate)
        if self.size[2:] not in ((), (1,), (3,)):
            raise InputError(
                "A picture has 1 channel or 3. End --size in x1 for grey, or x3 for RGB."
            )
        if self.frame and (flags := self.flags_of_streams):
            raise InputError(f"--frame judges each row by itself. Leave {flags[0]} out.")
        if self.layout and self.window_samples is None:
            raise InputError("--layout describes windows. Give --window too, in samples.")

    @property
    def flags_of_streams(self) -> list[str]:
        """Those given that read rows in their order."""
        return ["--window"] * (self.window is not None) + ["--task detect"] * (
            self.selection.task == "detect"
        )

    @property
    def flags_of_logs(self) -> list[str]:
        """Those given that pictures have no use for."""
        given = {
            "--frame": self.frame,
            "--fill": self.fills,
            "--inputs": self.selection.inputs,
            "--ignore": self.selection.ignore,
            "--ahead": self.selection.ahead,
            "--task anomaly": self.selection.task == "anomaly",
        }
        return [*self.flags_of_streams, *(flag for flag, value in given.items() if value)]

    @property
    def window_samples(self) -> int | None:
        """Where the window is known before the logs are read."""
        return None if isinstance(self.window, timedelta) else self.window


@dataclass(frozen=True)
class DataOptions(TableOptions):
    """And from the table to what training sees."""

    hop: int | timedelta | None = option(
        "From one answer to the next. [default: half]",
        "N|TIME",
        parse=partial(grammar.samples_or_time, "--hop"),
    )
    features: tuple[str, ...] = option("Only these kinds.", "rms,bands,...", default=())
    history: bool = option("Let a row's answer use moving averages of earlier rows.", default=False)
    test: tuple[Path, ...] = option("Score on this log. Repeatable.", "FILE", default=())
    normal: tuple[str, ...] = option("The target's healthy value.", "VALUE", default=())
    background: tuple[str, ...] = option(
        "A class or a recording that never fires an event.", "CLASS|FILE", default=()
    )
    limits: Limits = option(
        "A sensor's physical range. Repeatable.",
        "COL=LOW:HIGH",
        default={},
        flag="limit",
        parse=grammar.limits,
    )

    def __post_init__(self) -> None:
        labels = self.labelling.labels
        if (self.history or self.selection.ahead) and (
            self.window or self.selection.task == "anomaly"
        ):
            raise InputError(
                "--history and --ahead are for classes or numbers from single rows. Leave out "
                f"{'--window' if self.window else '--task anomaly'}."
            )
        if self.labelling.test_labels and not (self.test and labels):
            raise InputError(
                "--test-labels is for --test what --labels is for the logs. Give both too."
            )
        super().__post_init__()

    @property
    def flags_of_streams(self) -> list[str]:
        return super().flags_of_streams + ["--history"] * self.history

    @property
    def flags_of_logs(self) -> list[str]:
        given = {"--limit": self.limits, "--background": self.background}
        return [*super().flags_of_logs, *(flag for flag, value in given.items() if value)]


@dataclass(frozen=True)
class LaterData:
    """Logs for a model that is already trained."""

    data: tuple[Path, ...] = option(
        "A log for the proof, and for int8. Repeatable.", "FILE", default=()
    )
    test: tuple[Path, ...] = option("Score on this log.", "FILE", default=())
    label_files: LabelFiles = field(default_factory=LabelFiles)
    reading: Reading = field(default_factory=Reading)


@dataclass(frozen=True)
class ImportOptions:
    """What an imported file does not say. The names are as typed: an entry may be a comma list."""

    data: tuple[Path, ...] = option(
        "A log or .npy file, for the guard's ranges and int8. Repeatable.", "FILE", default=()
    )
    inputs: tuple[str, ...] = option("The inputs' names, in order.", "COL,...", default=())
    classes: tuple[str, ...] = option("The classes' names, in order.", "A,B,...", default=())
    targets: tuple[str, ...] = option(
        "What it predicts. With --data, it is scored.", "COL", default=(), flag="target"
    )
    ignore: tuple[str, ...] = option("Columns that are no inputs.", "COL,...", default=())
    labelling: Labelling = field(default_factory=Labelling)
    fills: Mapping[str, float] = _fills()
    rate: float | None = option("The samples a second that the network was trained on.", "HZ")
    task: str | None = option("[default: by the last node]", "classify|regress")
    limits: Limits = option(
        "A sensor's physical range. Repeatable.",
        "COL=LOW:HIGH",
        default={},
        flag="limit",
        parse=grammar.limits,
    )
    reading: Reading = field(default_factory=Reading)

    def __post_init__(self) -> None:
        _check_rate(self.rate)
