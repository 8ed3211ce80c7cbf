"""The options of an import."""

from dataclasses import dataclass, field
from pathlib import Path

from kilonet.data.ranges import Limits
from kilonet.data.table import ReadOptions


@dataclass(frozen=True)
class ImportOptions:
    """What the file does not say. The names are as typed: an entry may be a comma list."""

    inputs: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    task: str | None = None
    data: tuple[Path, ...] = ()
    limits: Limits = field(default_factory=dict)
    reading: ReadOptions = field(default_factory=ReadOptions)
