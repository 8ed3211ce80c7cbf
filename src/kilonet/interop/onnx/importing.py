"""The import command's job: an ONNX file becomes a named, guarded, checked and scored model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.labels import label_key, read_labels
from kilonet.data.names import find_name, listed, split_list
from kilonet.data.ranges import Limits
from kilonet.data.read import read_table
from kilonet.data.schema import select_examples, select_readings
from kilonet.data.table import Column, ReadOptions, Table
from kilonet.errors import InputError
from kilonet.interop.onnx import need_onnx
from kilonet.model import Model
from kilonet.model.file_format import SavedModel, read
from kilonet.model.scores import score
from kilonet.pipeline import Delivery, Shipment, ship
from kilonet.pipeline.adoption import input_columns, numbered, with_ranges
from kilonet.pipeline.conversion import schema_of
from kilonet.progress import Progress, silent
from kilonet.search.precision import to_int8

if TYPE_CHECKING:
    from kilonet.interop.onnx.graph import Graph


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


def import_onnx(
    path: Path, options: ImportOptions, delivery: Delivery, progress: Progress = silent
) -> Shipment:
    need_onnx()
    from kilonet.interop.onnx.graph import read_graph

    _check(options, delivery)
    progress("Reading", None)
    graph = read_graph(path)
    table = read_table(options.data, options.reading) if options.data else None
    notes: list[str] = []
    model = _named_model(graph, options, table, notes)
    rows = select_readings(table, model.inputs) if table else None
    test = None
    if table and options.targets:
        test = select_examples(table, schema_of(SavedModel(model)))[0]
    limits = {
        model.inputs[find_name(name, model.inputs, "the inputs")]: limit
        for name, limit in options.limits.items()
    }
    if rows is not None:
        model = with_ranges(model, rows, limits)

    progress("Comparing with ONNX's own evaluation", None)
    compared, difference = graph.compare(model, rows)
    origin = {"file": path.name, "producer": graph.producer, "notes": notes}
    record: dict[str, Any] = {"imported": origin | {"rows": compared, "difference": difference}}
    if rows is not None and delivery.goal.precision == "int8":
        progress("Quantising", None)
        model, loss = to_int8(model, *((test.x, test.y) if test else (rows,)))
        record["quantization"] = asdict(loss)
    if test:
        record |= _scored(model, test, len(table.line) if table else 0)
    return ship(SavedModel(model, training=record), delivery, rows, progress, test)


def _check(options: ImportOptions, delivery: Delivery) -> None:
    if options.task not in (None, "classify", "regress"):
        raise InputError(f"--task takes classify or regress, not {options.task!r}.")
    if options.classes and options.task == "regress":
        raise InputError("--classes names a classifier's outputs. Leave it or --task out.")
    needs = {"--precision int8": delivery.goal.precision == "int8", "--limit": options.limits}
    for flag, given in needs.items():
        if given and not options.data:
            raise InputError(f"{flag} needs the inputs' ranges. Add --data FILE, a log of them.")
    delivery.check()
    there = delivery.folder / f"{delivery.name}.kilonet"
    if there.exists() and "data" in read(there).training:
        raise InputError(
            f"{there} was trained here, so it and its files are left alone. "
            "Choose another --out or --name."
        )


def _named_model(
    graph: "Graph", options: ImportOptions, table: Table | None, notes: list[str]
) -> Model:
    targets = split_list(options.targets, table.names if table else ())
    columns = [_column(table, name) for name in targets] if table else []
    targets = [column.name for column in columns] or targets or list(graph.targets)
    inputs, units = _inputs(graph, options, table, targets, notes)
    chain, stated = graph.ending(options.task, bool(options.classes))
    has_classes = len(columns) == 1 and (chain.width > 1 or columns[0].kind == "text")
    if (stated or ("classify" if has_classes else "regress")) == "regress":
        if not stated and not graph.targets:
            notes.append(
                "The graph does not end in Softmax, so its outputs are taken as numbers. "
                "If they are logits, give --task classify."
            )
        names = _counted("--target", targets or numbered("y", chain.width), chain.width, "outputs")
        model = chain.freeze("regress", inputs, names)
    else:
        names = _counted("--target", targets or ["class"], 1, "column of classes")
        count = max(chain.width, 2)
        labels = split_list(options.classes) or graph.labels or _labels(columns, count, notes)
        labels = _counted("--classes", labels, count, "classes")
        model = chain.freeze("classify", inputs, names, labels)
    sensors = (replace(each, unit=unit) for each, unit in zip(model.sensors, units, strict=True))
    return replace(model, sensors=tuple(sensors))


def _inputs(
    graph: "Graph", options: ImportOptions, table: Table | None, taken: list[str], notes: list[str]
) -> tuple[list[str], list[str]]:
    """Their names and units."""
    width = graph.evaluator.width
    given = split_list(options.inputs, table.names if table else ()) or graph.inputs
    names = _counted("--inputs", given or numbered("x", width), width, "inputs")
    if table is None:
        return names, [""] * width
    ignored = [_column(table, name).name for name in split_list(options.ignore, table.names)]
    found = input_columns(names, table, [*taken, *ignored])
    if not given and found != names:
        notes.append(f"The network names no inputs, so they are taken in order: {listed(found)}.")
    columns = [_column(table, name) for name in found]
    if both := [column.name for column in columns if column.name in taken]:
        raise InputError(f"{listed(both)} cannot be both an input and the target.")
    return [column.name for column in columns], [column.unit for column in columns]


def _column(table: Table, name: str) -> Column:
    return table.columns[find_name(name, table.names, "--data")]


def _counted(flag: str, names: Sequence[str], count: int, what: str) -> list[str]:
    if len(names) != count or len(set(names)) < count:
        raise InputError(
            f"The network has {count} {what}, and the names are {listed(names)}. "
            f"Give {flag} a different name for each, in the network's order."
        )
    return list(names)


def _labels(columns: list[Column], count: int, notes: list[str]) -> list[str]:
    """For a graph that names no classes: the target's, in the order that encoders give them."""
    numbers = numbered("", count)
    found = read_labels(columns[0]).classes if columns else ()
    if set(map(label_key, found)) <= set(numbers):
        return numbers
    if len(found) != count:
        raise InputError(
            f"The network has {count} classes, and {columns[0].name!r} holds {listed(found)}. "
            "Name the network's classes, in its order, with --classes."
        )
    labels = sorted(found) if columns[0].kind == "text" else list(found)
    notes.append(
        f"The network names no classes, so they are taken in sorted order: {listed(labels)}. "
        "If its order is another, give --classes."
    )
    return labels


def _scored(model: Model, test: Examples, rows: int) -> dict[str, Any]:
    strangers = int(np.sum(test.y == len(model.labels))) if model.labels else 0
    warning = (
        f"{strangers:,} rows have a class that is none of {listed(model.labels)}, and count as "
        "wrong. Name the network's classes, in its order, with --classes."
    )
    return {
        "rows": {"train": 0, "validation": 0, "test": len(test), "dropped": rows - len(test)},
        "test": asdict(score(model, test.x, test.y, test.y, test.sampling)),
        "warnings": [warning] if strangers else [],
    }
