"""How the logs were read, and what became of their lines."""

from dataclasses import dataclass, field

from kilonet.data.examples import Examples
from kilonet.data.examples.outliers import Codes
from kilonet.data.examples.schema import Schema
from kilonet.data.files.absent import Fills
from kilonet.data.files.targets import LabelSource
from kilonet.data.table import Skipped
from kilonet.data.table.names import short_paths
from kilonet.graph.arrays import Mask
from kilonet.graph.dataset_spec import ColumnSpec, DatasetSpec, Sampled, WindowRow
from kilonet.options import Limits
from kilonet.results.scores import is_healthy


@dataclass
class PreparationRecord:
    files: tuple[str, ...]
    labels: LabelSource
    layout: WindowRow | None  # where each row is a window
    fills: Fills  # of the inputs
    limits: Limits  # those of --limit
    normal: tuple[str, ...]  # the healthy classes, for an anomaly model
    background: tuple[int, ...] = ()  # the classes that stand for nothing
    nothing: tuple[str, ...] = ()  # for a detector, the labels that do. They are no classes.
    tags: tuple[tuple[str, str], ...] = ()  # that the inputs stood under
    window: int | None = None  # in samples
    hop: int = 0
    event_size: tuple[int | None, int | None] = (None, None)  # a detector's --window and --hop
    grain: int | None = None  # a small part of one of its events, in samples
    rate: float | None = None  # at which firmware must sample, where that matters
    has_clips: bool = False  # takes that are shorter than the window are placed in one
    test_files: tuple[str, ...] = ()
    timing: Sampled = field(default_factory=Sampled)
    fingerprints: list[str] = field(default_factory=list)  # of each file's rows
    split_by: str = "in contiguous blocks"
    split_from: str | None = None  # the fingerprint of the rows that the test was held out of
    skipped: tuple[Skipped, ...] = ()  # lines that were not rows
    dropped: tuple[Skipped, ...] = ()  # rows with a bad cell
    passed_over: int = 0  # samples of a long background that are in none of its excerpts
    codes: Codes = field(default_factory=dict)  # the error codes that were found
    groups: list[str] = field(default_factory=list)  # the people or machines of training
    group_values: list[str] = field(default_factory=list)  # of --group, that training has seen
    # The numbers of training's groups among the test's. None if they are only recordings.
    known_groups: list[int] | None = None
    unproven: str | None = None  # why the test proves little
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def samples_as_one(self) -> int | None:
        """How many count as one row, where copies and glitches are sought. None for single rows."""
        return self.window or self.grain

    @property
    def paths(self) -> list[str]:
        """What the user is shown for `files`, and then for `test_files`."""
        return short_paths([*self.files, *self.test_files])

    @property
    def test_paths(self) -> list[str]:
        """The same for the files that the test rows come from."""
        return self.paths[len(self.files) if self.test_files else 0 :]

    def dataset(self, schema: Schema) -> DatasetSpec:
        """What the model will expect of later logs."""
        inputs = zip(schema.inputs, schema.input_units, strict=True)
        return DatasetSpec(
            inputs=tuple(ColumnSpec(name, unit, self.fills.get(name)) for name, unit in inputs),
            targets=tuple(map(ColumnSpec, schema.targets, schema.target_units)),
            tags=self.tags,
            unread=tuple(each.name for each in schema.left_out) if self.fills else (),
            rate=self.rate,
            timing=self.timing,
            window=self.window,
            hop=self.hop or None,
            layout=self.layout,
            has_clips=self.has_clips,
            image=schema.image,
            labels_from=self.labels.kind,
            name_pattern=self.labels.pattern,
            classes=schema.classes,
            normal=self.normal,
            background=self.nothing,
            group=schema.group,
        )

    def is_healthy(self, examples: Examples, schema: Schema) -> Mask:
        return is_healthy(examples.y, schema.classes, self.normal)
