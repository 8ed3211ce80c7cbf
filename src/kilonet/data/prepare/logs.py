"""Read the training logs, and then any background and test in the same way."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kilonet.data.files.loading import for_test, load_alike, load_logs, reading_for
from kilonet.data.files.sources import find_sources
from kilonet.data.files.targets import LabelSource
from kilonet.data.files.targets.stated import marked_for_testing
from kilonet.data.prepare.background import with_background
from kilonet.data.prepare.event_checks import check_detection_options, label_between
from kilonet.data.prepare.long_background import excerpted
from kilonet.data.prepare.window_size import is_sound, window_size
from kilonet.data.table import ReadOptions, Table
from kilonet.graph.dataset_spec import ColumnSpec, DatasetSpec
from kilonet.options import DataOptions
from kilonet.progress import Progress


class TrainingLogs:
    """Later logs are read before the schema is known, so they still need `check_log` after it."""

    def __init__(self, paths: Sequence[Path], options: DataOptions, progress: Progress) -> None:
        source = LabelSource.of(options.labelling, options.rate)
        reading = reading_for(options.reading, source)
        paths, options, notes = _with_export_test(paths, options, source, reading)
        self.options, self.source, self.notes, self._progress = options, source, notes, progress
        self._test_names: list[str] = []  # of logs that the training labels also cover
        if source.file and not source.test_file:
            found = find_sources(options.test, not_logs=reading.not_logs)[0]
            self._test_names = [each.name for each in found]
        loaded = self.loaded = load_logs(paths, options, self._test_names, progress)

        selection = loaded.selection
        if selection.task == "detect":
            check_detection_options(options)
            self.source = replace(source, marks_events=True)
        self._reading = replace(reading, named=(*selection.inputs, *selection.ignore))
        self._alike = DatasetSpec(
            tuple(ColumnSpec(name, fill=value) for name, value in loaded.fills.items()),
            unread=loaded.table.names,
            window=options.window_samples,
            layout=loaded.layout,
            image=loaded.table.image,
        )
        self.file_sizes = np.bincount(loaded.table.file_index)  # a background's files are no clips
        self.backgrounds: list[Table] = []
        self.background_labels: list[str] = []
        self.passed_over = 0  # samples of a long background that are in none of its excerpts
        self.table = loaded.table  # with the backgrounds
        if options.background:
            self.table, self.background_labels = with_background(
                loaded.table, selection, options.background, self._read_background
            )
        by_rows = selection.task == "detect" and not source.is_path and selection.targets
        if by_rows and (label := label_between(loaded.table, selection, self.background_labels)):
            self.background_labels.append(label)
            self.notes.append(f"{label!r} lies between the other labels, so it stands for nothing.")

    def read_test(self, targets: tuple[str, ...], classes: tuple[str, ...] = ()) -> Table:
        files, group = self.table.files, self.loaded.selection.group
        chosen = next(iter(self.options.selection.targets), None)
        labels = for_test(self.source, [*files, *self._test_names], chosen, self._reading.encoding)
        columns = tuple(map(ColumnSpec, targets))
        spec = replace(self._alike, targets=columns, classes=classes, group=group)
        others = () if self.source.test_file else files
        return load_alike(self.options.test, self._reading, spec, labels, others, self._progress)

    def _read_background(self, paths: list[Path]) -> Table:
        whole = load_alike(paths, self._reading, self._alike, LabelSource(), (), self._progress)
        kept, rate = whole, self.options.rate or max(whole.rates.values(), default=None)
        if is_sound(whole) and rate:
            length, _ = window_size(self.options, self.file_sizes, rate, "classify")
            kept = excerpted(whole, length, self.loaded.table.rows)
        self.passed_over += whole.rows - kept.rows
        self.backgrounds.append(kept)
        return kept


def _with_export_test(
    logs: Sequence[Path], options: DataOptions, source: LabelSource, reading: ReadOptions
) -> tuple[Sequence[Path], DataOptions, list[str]]:
    """Edge Impulse's own test is the test, unless an option chooses another split."""
    if options.test or options.selection.group or source.has_group or source.file:
        return logs, options, []
    sources, notes = find_sources(logs, reading.subfolders, reading.not_logs)
    files = [each.path for each in sources]
    if not 0 < len(test := marked_for_testing(files)) < len(files):
        return logs, options, []
    notes.append(
        f"The {len(test):,} files that the export marks for testing are the test. To split all "
        "the files anew, give --group file."
    )
    held = set(test)
    return [each for each in files if each not in held], replace(options, test=tuple(test)), notes
