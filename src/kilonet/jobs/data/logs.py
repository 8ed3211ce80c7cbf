"""Read later logs for a model, in the way that its training logs were read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.event_log import EventLog, file_fingerprints
from kilonet.data.examples.event_streams import stream_test
from kilonet.data.examples.excerpts import excerpts_of
from kilonet.data.examples.healthy import all_healthy
from kilonet.data.examples.left_out import windowless
from kilonet.data.examples.outliers import known_broken
from kilonet.data.examples.schema import Schema, find_column, select_examples, select_readings
from kilonet.data.examples.streams import LabelledLog
from kilonet.data.examples.takes import Takes
from kilonet.data.examples.timeline import Timeline
from kilonet.data.examples.timing import placed, with_clips
from kilonet.data.examples.windows import cut, windows_in
from kilonet.data.files.loading import for_test, load_alike, reading_for
from kilonet.data.files.sources import find_sources
from kilonet.data.files.targets import LabelSource
from kilonet.data.prepare.groups import known_groups
from kilonet.data.split import holdout
from kilonet.data.table import Skipped, Table
from kilonet.data.table.clock import read_clock
from kilonet.data.table.labels import read_labels
from kilonet.data.table.names import matches, short_paths
from kilonet.data.table.time_order import in_sample_order
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Integers
from kilonet.graph.dataset_spec import DatasetSpec
from kilonet.graph.inputs import Readings
from kilonet.jobs.data.arrays import check_numbers, class_indices
from kilonet.jobs.data.columns import spec_for, with_class_names
from kilonet.options import Labelling, LaterData, Reading
from kilonet.progress import Progress, silent
from kilonet.results.event_scores import StreamTest
from kilonet.results.model_file import SavedModel
from kilonet.results.record import Logs
from kilonet.results.scores import TestSet


def read_as_printed(
    model: Model, paths: Sequence[Path], given: Reading, progress: Progress = silent
) -> Table:
    spec = model.dataset
    reading = reading_for(given, LabelSource(spec.labels_from, spec.name_pattern))
    return load_alike(paths, reading, spec, LabelSource(), (), progress)


def read_with_labels(
    model: Model, given: LaterData, progress: Progress
) -> tuple[Table | None, Table | None]:
    """The tables of --data and --test."""
    spec, files = model.dataset, given.label_files
    source = LabelSource(spec.labels_from, spec.name_pattern)
    if files.labels or files.test_labels:
        source = LabelSource.of(Labelling(**vars(files)), spec.timing.rate or spec.rate)
    source = replace(source, marks_events=model.task == "detect")
    reading = reading_for(given.reading, source)
    data = load_alike(given.data, reading, spec, source, (), progress) if given.data else None
    if not given.test:
        return data, None
    if data or source.test_file:
        logs = [each.name for each in find_sources([*given.data, *given.test])[0]]
        source = for_test(source, logs, next(iter(spec.target_names), None), reading.encoding)
    return data, load_alike(given.test, reading, spec, source, (), progress)


@dataclass(frozen=True, eq=False)
class Log:
    """A table that is bound to a model. It serves that model at any precision."""

    saved: SavedModel
    table: Table
    spec: DatasetSpec  # the model's, with this table's columns where the model has no names

    @classmethod
    def of(cls, saved: SavedModel, table: Table) -> "Log":
        """Windows and detectors take time order. Single rows are answered as they stand."""
        if saved.model.in_arena and not saved.model.image:
            table = with_class_names(table, saved.model)
        if (spec := spec_for(saved.model, table)).window or saved.model.task == "detect":
            table = in_sample_order(table, spec.timing.ignored, spec.group)
        return cls(saved, table, spec)

    def bound_to(self, saved: SavedModel) -> "Log":
        """For the same network, which may have gained names since."""
        return Log(saved, self.table, spec_for(saved.model, self.table))

    @property
    def model(self) -> Model:
        return self.saved.model

    @cached_property
    def schema(self) -> Schema:
        spec = self.spec
        return Schema(
            task=self.model.task,
            inputs=spec.input_names,
            targets=spec.target_names,
            classes=spec.classes,
            group=spec.group,
            image=spec.image,
        )

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.table, self.spec.input_names, self.spec.timing, self.spec.group)

    # All its rows.

    @cached_property
    def x(self) -> Readings:
        """One row for each of the table's, or for each window, with NaN for a bad cell."""
        if self.model.task == "detect":  # a long sound has no room for `starts`
            return select_readings(self.table, self.spec.input_names)
        return self._rows[0]

    @property
    def starts(self) -> Integers:
        """The table's row where each of those starts."""
        return self._rows[1]

    @cached_property
    def _rows(self) -> tuple[Readings, Integers]:
        table, spec = self.table, self.spec
        if self.model.has_history:
            rows = np.arange(table.rows)
            return self.timeline.recording(rows), rows
        x = select_readings(table, spec.input_names)
        if not (spec.window and spec.hop):
            return x, np.arange(table.rows)
        clock = read_clock(table, spec.timing.ignored)
        windows = windows_in(table, x, clock, spec.window, spec.hop, spec.has_clips)
        if not len(windows):
            raise InputError(
                f"The model needs {spec.window} unbroken samples, and the log has fewer."
            )
        return self.model.input.of_windows(windows), windows.rows

    # Those with a true answer.

    @cached_property
    def as_logged(self) -> tuple[Examples, tuple[Skipped, ...]] | None:
        """The labelled rows and the dropped ones. None if it lacks the model's targets."""
        table, spec = self.table, self.spec
        if spec.normal:  # for an anomaly model, a log without labels is all healthy
            table = all_healthy(table, spec.targets[0].name, spec.normal)
        is_labelled = spec.targets or self.model.task == "anomaly"
        if not (is_labelled and all(matches(name, table.names) for name in spec.target_names)):
            return None
        examples, dropped = select_examples(table, self.schema)
        if self.model.task == "regress":
            check_numbers(self.model, examples.y)
        return examples, dropped

    @cached_property
    def trained_on(self) -> list[int]:
        """Which of the table's files the model has learnt from, in training or since."""
        return self.files_among(*self.saved.training.learnt_from.values())

    def files_among(self, *known: Logs) -> list[int]:
        marks = {mark for each in known for mark in each.fingerprints}
        return [file for file, mark in self.fingerprints.items() if mark in marks]

    def added_to(self, earlier: Logs) -> Logs:
        """With what will tell these files again."""
        files, excerpts = self.table.files, dict(earlier.excerpts)
        if self.model.task != "detect" and not self.spec.has_pictures and self.as_logged:
            rows = self.as_logged[0]
            for name, own in excerpts_of(replace(rows, place=np.arange(len(rows))), files).items():
                excerpts[name] = (*excerpts.get(name, ()), *own)
        return Logs(
            files=(*earlier.files, *(Path(file).name for file in files)),
            fingerprints=(*earlier.fingerprints, *self.fingerprints.values()),
            excerpts=excerpts,
        )

    @cached_property
    def fingerprints(self) -> dict[int, str]:
        """By file, of the rows that training would take."""
        if self.model.task == "detect":
            return dict(enumerate(file_fingerprints(self.x[:], self.table.file_edges)))
        return self.as_logged[0].fingerprints() if self.as_logged else {}

    @cached_property
    def events(self) -> EventLog | None:
        """For a detector. None if the log has no labels."""
        has_labels = matches(self.spec.targets[0].name, self.table.names)
        return EventLog.of(self.table, self.spec) if has_labels else None

    def stream_test(
        self, model: Model, names: Sequence[str], but_in: Sequence[int] = ()
    ) -> StreamTest | None:
        """`names` are those that its files go by, and `but_in` are files to pass over."""
        if not (log := self.events):
            return None
        runs = log.runs[~np.isin(log.numbers.files(log.runs.starts), but_in)]
        return stream_test(log, runs, model, names)

    @cached_property
    def samples(self) -> Examples | None:
        """The labelled rows, in the order and with the answers that training would give them."""
        return self._placed(self.as_logged[0]) if self.as_logged else None

    @cached_property
    def new_samples(self) -> Examples | None:
        """The same, without the files that the model has learnt from."""
        if not (self.as_logged and self.trained_on):
            return self.samples
        examples = self.as_logged[0]
        return self._placed(examples.take(~np.isin(examples.recording, self.trained_on)))

    def _placed(self, examples: Examples) -> Examples:
        table, length = self.table, self.spec.window
        if length and self.spec.has_clips:
            return with_clips(examples, table, self.spec.timing, length, self.model.head.silent)
        if length:
            return placed(examples, table, self.spec.timing)
        examples, ahead = holdout.in_time_order(examples, table), self.model.targets[0].ahead
        return self.timeline.ahead(examples, ahead) if ahead else examples

    @cached_property
    def labelled(self) -> TestSet | None:
        return self.test_set(self.samples)

    def test_set(self, samples: Examples | None) -> TestSet | None:
        if not samples:
            return None
        examples, x = self.cut(self.usable(samples))
        known = known_groups(self.saved.training.logs.group_values, self.table, self.spec.group)
        origins = examples.origins(known, self.spec.hop)
        return TestSet.of(examples, x, short_paths(self.table.files), origins)

    def usable(self, samples: Examples) -> Examples:
        """As in training, none has an error code or a reading past a --limit."""
        schema, logs = self.schema, self.saved.training.logs
        if schema.has_pictures:
            return samples
        limits = {} if schema.task == "anomaly" else logs.limits  # a fault may well pass one
        broken = known_broken(samples, schema.inputs, schema.targets, logs.codes, limits)
        return samples.take(~broken)

    def cut(self, samples: Examples) -> tuple[Examples, Readings]:
        """Rows or windows, and what the model's functions take for them."""
        if samples and self.spec.window and self.spec.hop:
            windows, examples = cut(samples, self.spec.window, self.spec.hop)
            return examples, self.model.input.of_windows(windows)
        if samples and samples.place is not None and self.model.has_history:
            return samples, self.timeline.recording(samples.place)
        return samples, samples.x

    def takes(self, among: Examples | None = None) -> Takes | None:
        """What events are counted in: all the files, or those that have any of these samples."""
        model, spec = self.model, self.spec
        if not (model.has_events and spec.window and self.samples):
            return None
        files = self.table.files
        others = np.setdiff1d(np.arange(len(files)), among.recording) if among else ()
        log = LabelledLog.of(self.table, self.samples, model.task, spec)
        pauses = model.task == "classify"
        (takes,) = Takes.of(log, [self.samples], spec.window, pauses, spec.has_clips)
        return takes.everywhere([files[at] for at in others])

    def check_classes(self) -> None:
        """A tensor model's outputs may have been named wrongly, which another label shows."""
        model = self.model
        if model.in_arena and not model.image and model.classes and self.samples:
            labels = read_labels(find_column(self.table, model.targets[0].name))
            class_indices(model, labels.classes)

    def rows_left_out(self, used: Examples) -> Counter[str]:
        """By file, the rows that were read and are in no score of the `used` samples."""
        table, length = self.table, self.spec.window
        counts = np.bincount(table.file_index)
        counts -= np.bincount(used.recording[~windowless(used, length)], minlength=len(counts))
        if length and self.spec.layout and table.line[0] == table.line[:length][-1]:
            counts //= length
        by_file = Counter(dict(zip(table.files, counts.tolist(), strict=True)))
        if table.cut_from:
            whole, kept = table.cut_from
            unlabelled = np.bincount(np.delete(whole.file_index, kept)).tolist()
            by_file.update(dict(zip(whole.files, unlabelled, strict=False)))
        return by_file
