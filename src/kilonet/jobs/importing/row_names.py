"""Settle the task and the names of a chain of dense layers or of trees, whose C takes rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.data.examples.schema import select_readings
from kilonet.data.table import Column, Table
from kilonet.data.table.labels import label_key, read_labels
from kilonet.data.table.names import find_name, listed, matches, split_list
from kilonet.errors import InputError
from kilonet.graph import Model, Target, Task
from kilonet.graph.arrays import Floats
from kilonet.graph.compose import network_ops, of_rows, with_dataset, with_head, with_targets
from kilonet.graph.indices import numbered
from kilonet.importers.imported import Imported
from kilonet.jobs.data import Log
from kilonet.jobs.data.columns import check_not_ignored, input_columns
from kilonet.jobs.guards import is_unnamed
from kilonet.jobs.importing import evidence
from kilonet.jobs.importing.input_names import are_rewritten, real_names
from kilonet.jobs.importing.logs import columns_named, described, read_logs, with_class_column
from kilonet.jobs.importing.names import (
    IN_SORTED_ORDER,
    Named,
    counted,
    earlier_import,
    guessed_classes,
    taken_in_order,
    tested_classes,
)
from kilonet.options import ImportOptions
from kilonet.progress import Progress
from kilonet.results.model_file import SavedModel


def named_rows(
    imported: Imported,
    options: ImportOptions,
    earlier: Sequence[Model],
    notes: list[str],
    progress: Progress,
) -> Named:
    network, stated = imported.model, imported.stated
    options, loaded = read_logs(options, progress)
    task = options.task or ("classify" if options.classes else stated.task)
    if loaded and task != "regress" and not stated.by_kilonet:
        options, loaded = with_class_column(options, loaded, network.outputs, stated.labels)
    table, before = loaded.table if loaded else None, earlier_import(network, earlier)
    model = _Naming(imported, options, table, before, notes).model()
    is_forecast = bool(model.targets[0].ahead)
    model = with_dataset(model, described(model.dataset, options, loaded, is_forecast))
    log = Log.of(SavedModel(model), table) if table else None
    return Named(model, log, log.labelled if log and options.targets else None)


class _Naming:
    def __init__(
        self,
        imported: Imported,
        options: ImportOptions,
        table: Table | None,
        before: Model | None,
        notes: list[str],
    ) -> None:
        """`before` is an earlier import of this network into the folder."""
        assert imported.for_task
        self.options, self.table, self.before, self.notes = options, table, before, notes
        self.stated, self.own = imported.stated, imported.stated.own
        self.for_task = imported.for_task
        self.network = imported.model  # its outputs are logits, where the graph ends in classes
        self.classes = max(self.network.outputs, 2)  # if it is a classifier
        self.ignored = [each.name for each in columns_named(options.ignore, table)] if table else []

    def model(self) -> Model:
        columns = columns_named(self.options.targets, self.table) if self.table else []
        targets = [column.name for column in columns] or split_list(self.options.targets)
        inputs = self._inputs(targets, columns)
        if not targets and (found := self._class_column(inputs)):
            columns, targets = [found], [found.name]
        model = self.for_task(task := self._task(inputs, columns))
        source = self.own or (self.before and self.before.head)
        known = source.targets if source and bool(source.labels) == (task == "classify") else ()
        targets = targets or [target.name for target in known]
        if task == "regress":
            targets = targets or numbered("y", model.outputs)
            targets, head = counted("--target", targets, model.outputs, "outputs"), model.head
        else:
            targets = counted("--target", targets or ["class"], 1, "column of classes")
            labels = counted("--classes", self._labels(inputs, columns), self.classes, "classes")
            head = with_head(model.head, names=tuple(labels))
        sensors = [
            replace(sensor, name=name, unit=(self.table and self._column(name).unit) or sensor.unit)
            for sensor, name in zip((self.own or model).sensors, inputs, strict=True)
        ]
        units = {target.name: target.unit for target in known}
        units |= {column.name: column.unit for column in columns if column.unit}
        ahead = known[0].ahead if known else 0
        head = with_targets(head, tuple(Target(t, units.get(t, ""), ahead=ahead) for t in targets))
        return of_rows(sensors, network_ops(model), head)

    def _column(self, name: str) -> Column:
        assert self.table
        return self.table.columns[find_name(name, self.table.names, "--data")]

    def _rows(self, inputs: list[str], y: NDArray[Any]) -> tuple[Floats, NDArray[Any]]:
        assert self.table
        return evidence.sample(select_readings(self.table, inputs), y)

    def _inputs(self, targets: list[str], columns: list[Column]) -> list[str]:
        table, unnamed = self.table, self.network.inputs
        own = [sensor.name for sensor in self.own.sensors] if self.own else []
        given = split_list(self.options.inputs, table.names if table else ())
        stated = given or self._graph_inputs(targets) or (own if own != unnamed else [])
        guess = [] if stated else self._guessed_inputs()
        names = counted("--inputs", stated or guess or unnamed, len(unnamed), "inputs")
        if table is None:
            return names
        found = input_columns(names, table, [*targets, *self.ignored])
        found = [self._column(name).name for name in found]
        is_forecast = self.own and self.own.targets[0].ahead
        if (both := [name for name in found if name in targets]) and not is_forecast:
            raise InputError(f"{listed(both)} cannot be both an input and the target.")
        check_not_ignored(found, table, self.ignored)
        if stated:
            return found
        if (y := self._answers(columns)) is not None:
            order = evidence.input_order(self.network, *self._rows(found, y), found)
            if (tested := [found[index] for index in order]) != found:
                self.notes.append(f"The data shows that the inputs' order is {listed(tested)}.")
                return tested
        if not guess and found != names:
            self.notes.append(taken_in_order("inputs", found))
        return found

    def _graph_inputs(self, targets: list[str]) -> list[str]:
        """The graph's names, as the log or an earlier import spells them."""
        names = list(self.stated.inputs)
        if names and self.table:
            others = {*targets, *self.ignored}
            return real_names(names, [name for name in self.table.names if name not in others])
        if self.before and are_rewritten(names, self.before.inputs):
            names = self.before.inputs
        return names

    def _guessed_inputs(self) -> list[str]:
        """An earlier import's names, or another tool's. With a log, they must be its columns.

        Without one, another tool's entry is not used if it names tensors or reads like prose.
        """
        before = self.before.inputs if self.before and not is_unnamed(self.before) else []
        foreign = list(self.stated.guessed_inputs)
        tensors = self.stated.tensors
        for names in filter(None, (before, foreign)):
            if self.table:
                fits = all(matches(name, self.table.names) for name in names)
            else:
                fits = names is before or not any(n in tensors or " " in n for n in names)
            if fits and len(names) == len(self.network.inputs):
                if names is foreign:
                    self.notes.append(f"The file's metadata names the inputs {listed(names)}.")
                return names
        return []

    def _answers(self, columns: list[Column]) -> NDArray[Any] | None:
        """The targets as class indices or as values, if they fit the network's outputs."""
        if len(columns) == 1 and self._could_be_classes(columns[0]):
            return read_labels(columns[0]).index
        if len(columns) == self.network.outputs and self.stated.task is None:
            return np.column_stack([column.numbers for column in columns])
        return None

    def _could_be_classes(self, column: Column) -> bool:
        if column.kind != "text" and len(_values(column)) > self.classes:
            return False
        return 2 <= len(read_labels(column).classes) <= self.classes

    def _class_column(self, inputs: list[str]) -> Column | None:
        """Without --target: the log's one other column whose classes the network predicts."""
        if not self.table or self.own or self.options.task == "regress":
            return None
        taken = {*inputs, *self.ignored}
        others = [column for column in self.table.columns if column.name not in taken]
        found = [
            column
            for column in others
            if self._could_be_classes(column)
            and len((labels := read_labels(column)).classes) == self.classes
            and evidence.predicts(self.network, *self._rows(inputs, labels.index))
        ]
        return found[0] if len(found) == 1 else None

    def _task(self, inputs: list[str], columns: list[Column]) -> Task:
        stated = self.stated.task
        if self.options.task == "regress":
            return "regress"
        if self.options.task or self.options.classes or (self.own and self.own.labels):
            return "classify"
        if self.own:
            return stated or "regress"
        column = columns[0] if len(columns) == 1 else None
        if stated:
            is_fraction = column and len(values := _values(column)) > 2 and (values % 1).any()
            if is_fraction and not self.stated.ends_in_classes:  # a Sigmoid bounds it
                return "regress"
            return stated
        if column and (self.network.outputs > 1 or column.kind == "text"):
            return "classify"
        if column and len(_values(column)) == 2:
            rows = self._rows(inputs, column.numbers[:, None])
            if not evidence.gives_the_values(self.network, *rows):
                return "classify"
            self.notes.append(
                f"{column.name!r} has two values, but the network gives them as numbers and not "
                "as a logit, so it is imported as a regression."
            )
        elif not columns and self._guessed_labels():
            return "classify"
        elif not columns:
            self.notes.append(
                "The graph does not end in Softmax, so its outputs are taken as numbers. "
                "If they are logits, give --task classify, or --data with the classes."
            )
        return "regress"

    def _guessed_labels(self) -> Sequence[str]:
        before = self.before.classes if self.before else []
        foreign = self.stated.guessed_labels
        return (foreign or before) if before == numbered("", self.classes) else (before or foreign)

    def _labels(self, inputs: list[str], columns: list[Column]) -> Sequence[str]:
        numbers = numbered("", self.classes)
        if given := split_list(self.options.classes) or self.stated.labels:
            return given
        own = list(self.own.labels) if self.own and list(self.own.labels) != numbers else []
        if own and not self.stated.from_first_release:
            return own
        labels, origin = own or self._guessed_labels(), ""
        if not own and labels and labels != (self.before and self.before.classes):
            origin = "The file's metadata names the classes"
        if columns:
            found = read_labels(columns[0])
            keys = [label_key(label) for label in found.classes]
            is_foreign = len(keys) == self.classes and set(keys).isdisjoint(map(label_key, labels))
            if not labels or labels == numbers or (is_foreign and not own):
                labels = self._sorted_labels(columns[0], found.classes)
                origin = IN_SORTED_ORDER
            known = {label_key(label): index for index, label in enumerate(labels)}
            y = np.array([*(known.get(key, -1) for key in keys), -1])[found.index]
            assert self.table
            x = select_readings(self.table, inputs)
            labels, origin = tested_classes(self.network, labels, origin, x, y)
        if origin and labels != numbers:
            self.notes.append(guessed_classes(labels, origin))
        return labels or numbers

    def _sorted_labels(self, column: Column, found: Sequence[str]) -> list[str]:
        """The target's classes, in the order that encoders give them."""
        numbers = numbered("", self.classes)
        if set(map(label_key, found)) <= set(numbers):
            return numbers
        if len(found) != self.classes:
            raise InputError(
                f"The network has {self.classes} classes, and {column.name!r} holds "
                f"{listed(found)}. Name the network's classes, in its order, with --classes."
            )
        return sorted(found) if column.kind == "text" else list(found)


def _values(column: Column) -> NDArray[np.float64]:
    return np.unique(column.numbers[np.isfinite(column.numbers)])
