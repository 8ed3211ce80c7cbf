"""Change a saved model's precision, and keep its report true."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.healthy import all_healthy
from kilonet.data.loading import Convention
from kilonet.data.names import matches
from kilonet.data.outliers import known_broken
from kilonet.data.schema import Schema, select_examples, select_readings
from kilonet.data.split import TEST_SHARE, hold_out
from kilonet.data.table import Table
from kilonet.data.targets import LabelSource
from kilonet.data.window_rows import RowLayout
from kilonet.data.windows import Windows, cut, window_starts
from kilonet.diagnosis import DECISIVE
from kilonet.errors import InputError
from kilonet.learn.quantize import FREE_SCALES, Scales
from kilonet.model import Model
from kilonet.model.anomaly import FAR_SCORE
from kilonet.model.file_format import SavedModel
from kilonet.model.routines import Floats
from kilonet.model.scores import score, score_anomalies
from kilonet.pipeline import holdout
from kilonet.pipeline.adoption import input_columns
from kilonet.pipeline.windowing import Timing
from kilonet.search.precision import to_int8


def _data_record(saved: SavedModel) -> dict[str, Any]:
    """What training noted of its logs; empty for a model that kilonet did not train on any."""
    return saved.training.get("data", {})


def schema_of(saved: SavedModel) -> Schema:
    model, data = saved.model, _data_record(saved)
    targets, classes = tuple(target.name for target in model.targets), model.labels
    if model.task == "anomaly":  # whose labels are not the log's
        targets, classes = tuple(data.get("target", ())), tuple(data.get("classes", ()))
    return Schema(
        task=model.task,
        inputs=tuple(model.inputs),
        targets=targets,
        classes=classes,
        group=data.get("group"),
    )


def convention_of(saved: SavedModel) -> Convention:
    model, schema, data = saved.model, schema_of(saved), _data_record(saved)
    kind = data.get("labels_from", "filename" if data.get("target_from_filename") else "column")
    layout = data.get("row_layout")
    return Convention(
        LabelSource(kind, data.get("name_pattern")),
        schema.targets,
        schema.classes,
        schema.group,
        {each.name: each.absent for each in model.channels if each.absent is not None},
        model.front.length if model.front else None,
        RowLayout(layout["order"], tuple(layout["channels"])) if layout else None,
        schema.inputs,
    )


def timing_of(saved: SavedModel) -> Timing:
    timing = _data_record(saved).get("timing", {})
    rate = timing.get("rate") or (saved.model.front.rate if saved.model.front else None)
    ignored = tuple(timing.get("ignored", ()))
    return Timing(ignored, rate, timing.get("step"), timing.get("stated", False))


def labelled_rows(
    saved: SavedModel, table: Table | None, new_only: bool = False
) -> Examples | None:
    """The table's examples, if it has the model's targets. `new_only` leaves out training files."""
    if table is None:
        return None
    model, schema = saved.model, schema_of(saved)
    if normal := _data_record(saved).get("normal"):
        table = all_healthy(table, schema.targets[0], normal)
    if not all(matches(name, table.names) for name in schema.targets):
        return None
    table = in_model_order(saved, table)
    examples = select_examples(table, schema)[0]
    if new_only:
        trained = _data_record(saved).get("fingerprints", ())
        seen = [file for file, mark in examples.fingerprints().items() if mark in trained]
        examples = examples.take(~np.isin(examples.recording, seen))
    if not model.front:
        return holdout.in_time_order(examples, table) or None
    if examples := _without_codes(saved, examples):
        windows, examples = cut(
            timing_of(saved).placed(examples, table), model.front.length, model.front.hop
        )
        examples = replace(examples, x=model.network_rows(windows))
    return examples or None


def _without_codes(saved: SavedModel, examples: Examples) -> Examples:
    """As in training, a row with an error code or past a --limit is not scored."""
    schema, codes = schema_of(saved), _data_record(saved).get("codes", {})
    limits = {} if schema.task == "anomaly" else _data_record(saved).get("limits", {})
    return examples.take(~known_broken(examples, schema.inputs, schema.targets, codes, limits))


def in_model_order(saved: SavedModel, table: Table) -> Table:
    """Windows are cut in time order. Single rows are answered as they stand."""
    if not saved.model.front:
        return table
    return timing_of(saved).in_order(table, _data_record(saved).get("group"))


def model_rows(saved: SavedModel, table: Table) -> Floats | Windows:
    """What the model's functions take: a row for each of the table's, or each window."""
    model, table = saved.model, in_model_order(saved, table)
    names = input_columns(model.inputs, table) if model.has_guessed_ranges else model.inputs
    x = select_readings(table, names)
    if not model.front:
        return x
    length, places = model.front.length, timing_of(saved).places(table)
    starts = window_starts(places - np.arange(len(places)), length, model.front.hop)
    if not len(starts):
        raise InputError(f"The model needs {length} unbroken samples, and the log has fewer.")
    return Windows(x, starts, length)


def convert(
    saved: SavedModel,
    precision: str,
    data: Table | None,
    test_table: Table | None,
    kept: Scales = FREE_SCALES,
) -> tuple[SavedModel, Examples | None]:
    """The model at that precision, and the test rows that scored it, if there are any."""
    test = labelled_rows(saved, test_table, new_only=True)
    if test_table and not test:
        raise InputError(
            "The --test files lack the model's inputs and target, or the model was trained on them."
            + (" Give --test-labels." if _data_record(saved).get("labels_from") == "file" else "")
        )
    examples = labelled_rows(saved, data)
    if not saved.model.front:
        examples, held_out = _split_as_in_training(saved, examples)
        examples, test = (
            each and _without_codes(saved, each) for each in (examples, test or held_out)
        )
    if precision == saved.model.precision and not test_table:
        return saved, None

    model = replace(saved.model, front=None)  # from here on, rows are the network's own
    training = dict(saved.training)
    if precision != model.precision:
        model = replace(model, integer=None)
        training.pop("quantization", None)
    if precision != model.precision:
        if data is None:
            raise InputError(
                "Turning a float model into int8 needs rows, to calibrate it and to check what "
                "it loses. Add --data FILE, such as the log that it was trained on."
            )
        x = examples.x if examples else saved.model.network_rows(model_rows(saved, data))
        y = examples.y if examples else None
        model, quantization = to_int8(model, x, y, kept=kept)
        training["quantization"] = asdict(quantization)
    # The earlier score is another model's, so it stays only if it can be measured again.
    training["test"] = _score(saved, model, test, examples) if test else None
    if test_table:
        training = _without_doubts_of_the_test(training)
    if "rows" in training:
        training["rows"] = training["rows"] | {"test": len(test or ())}
    return replace(saved, model=replace(model, front=saved.model.front), training=training), test


def _split_as_in_training(
    saved: SavedModel, rows: Examples | None
) -> tuple[Examples | None, Examples | None]:
    """The rest and the test, if these are the very rows that `train` split."""
    schema, record = schema_of(saved), _data_record(saved)
    if not (rows and record.get("split_from")) or schema.task == "anomaly":
        return rows, None
    ready = holdout.ready_to_split(rows, schema, record.get("limits", {}))
    if holdout.fingerprint(ready, schema) != record["split_from"]:
        return rows, None
    return hold_out(ready, TEST_SHARE, keep_groups=2)


def _without_doubts_of_the_test(training: dict[str, Any]) -> dict[str, Any]:
    """What was said of the earlier test rows does not hold for these."""
    checks = training.get("diagnosis", [])
    stale = [each for each in checks if each["check"] in DECISIVE]
    said = [each["message"] for each in stale]
    return training | {
        "diagnosis": [each for each in checks if each not in stale],
        "warnings": [each for each in training.get("warnings", []) if each not in said],
    }


def _score(
    saved: SavedModel, model: Model, test: Examples, known: Examples | None
) -> dict[str, Any]:
    if model.task != "anomaly":
        return asdict(score(model, test.x, test.y, (known or test).y, test.sampling))
    # A window's features are NaN if the guard refused a sample, and these samples were finite.
    scores = np.nan_to_num(model.forward(test.x)[:, 0], nan=float(FAR_SCORE))
    normal = _data_record(saved).get("normal", ())
    return asdict(score_anomalies(scores, test.y, schema_of(saved).classes, normal, test.sampling))
