"""What a model expects of a log. Every later log, retrain and pinned config is held to it."""

from dataclasses import dataclass
from typing import Literal

from kilonet.graph.image_spec import ImageSpec
from kilonet.graph.serial import stored

LabelsFrom = Literal["column", "filename", "folder", "file"]


@dataclass(frozen=True)
class ColumnSpec:
    name: str = stored("name")
    unit: str = stored("unit", "")  # empty where the logs gave none
    fill: float | None = stored("fill", None)  # what stands for an absent reading


@dataclass(frozen=True)
class Sampled:
    """What the clocks of the training logs showed."""

    ignored: tuple[str, ...] = ()  # columns whose jumps are no gaps
    rate: float | None = None  # as the logs state it, or by their own clock
    step: float | None = None  # of their clock, where its unit is unknown
    stated: bool = False  # whether they state the rate, which is then exact
    spread: float = 0.0  # how far the rate strayed, within the logs and between them, as a share


@dataclass(frozen=True)
class WindowRow:
    """How logs hold a whole window in each row."""

    order: str  # interleaved (x y z x y z) or blocks (x x y y z z), where no header says
    channels: tuple[str, ...]


@dataclass(frozen=True)
class DatasetSpec:
    inputs: tuple[ColumnSpec, ...] = stored("inputs", ())  # in the order of the C
    targets: tuple[ColumnSpec, ...] = stored("targets", ())
    tags: tuple[tuple[str, str], ...] = stored("tags", ())  # (x, acc) for a reading `acc: x=1`
    unread: tuple[str, ...] = stored("unread", ())  # training's other columns, where any is filled

    rate: float | None = stored("rate", None)  # in hertz, at which firmware must sample
    timing: Sampled = stored("timing", Sampled())
    window: int | None = stored("window", None)  # samples
    hop: int | None = stored("hop", None)
    layout: WindowRow | None = stored("layout", None)
    has_clips: bool = stored("has_clips", False)  # a take shorter than the window is put in one
    image: ImageSpec | None = stored("image", None)  # that each row holds

    labels_from: LabelsFrom = stored("labels_from", "column")
    name_pattern: str | None = stored("name_pattern", None)
    classes: tuple[str, ...] = stored("classes", ())  # as the logs label them
    normal: tuple[str, ...] = stored("normal", ())  # the healthy ones, for an anomaly model
    background: tuple[str, ...] = stored("background", ())  # to a detector they mean nothing
    group: str | None = stored("group", None)

    @property
    def input_names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.inputs)

    @property
    def target_names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.targets)

    @property
    def has_pictures(self) -> bool:
        return bool(self.image and self.image.is_picture)

    @property
    def fills(self) -> dict[str, float]:
        return {each.name: each.fill for each in self.inputs if each.fill is not None}

    def check(self) -> None:
        """Raises ValueError where the fields of a file contradict each other."""
        rates = (self.rate, self.timing.rate, self.timing.step)
        holds = (
            all(each is None or each > 0 for each in rates) and self.timing.spread >= 0,
            bool(self.window) == bool(self.hop),
            not self.layout or self.layout.order in ("interleaved", "blocks"),
            not self.image or self.image.size > 0,
            not self.normal or self.targets,
        )
        if not all(holds):
            raise ValueError("the description of the data contradicts itself")
