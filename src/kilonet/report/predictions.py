"""The CSV that `predict` prints."""

import re
from typing import Any

import numpy as np
import polars as pl

from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.graph.inputs import Readings
from kilonet.report.wording import printable


def predictions_csv(
    model: Model, x: Readings, probabilities: bool, more: dict[str, list[str]]
) -> str:
    if probabilities and model.task != "classify":
        raise InputError("Only a classifier has probabilities. Leave --probabilities out.")
    columns: dict[str, pl.Series] = {}
    if model.classes:
        labels = np.array([*map(_as_text, model.classes), model.head.refusal])
        columns["prediction"] = pl.Series(labels[model.classify(x)])
        if model.task == "anomaly":
            inputs = np.array([*map(_as_text, model.inputs), model.head.refusal])
            columns |= _numbers(["score"], model.forward(x))
            columns["input"] = pl.Series(inputs[model.explain(x)])
        elif probabilities:
            names = [f"probability_{label}" for label in model.classes]
            columns |= _numbers(names, model.probabilities(x))
    else:
        named = len(model.targets) == model.outputs
        outputs = [target.name for target in model.targets] if named else range(model.outputs)
        names = [f"prediction_{each}" if model.outputs > 1 else "prediction" for each in outputs]
        columns |= _numbers(names, model.forward(x))
    columns |= {name: pl.Series(list(map(_as_text, texts))) for name, texts in more.items()}
    return pl.DataFrame(columns).write_csv(null_value=model.head.refusal)


def events_csv(
    model: Model,
    classes: Integers,
    confidence: Integers,
    samples: Integers,
    lines: Integers,
    files: list[str] | None = None,
    missed: Doubles | int = 0,
) -> str:
    """`samples` count from the start of each event's file, in which gaps `missed` so many more."""
    labels = pl.Series(list(map(_as_text, model.classes))).gather(classes)
    columns: dict[str, Any] = {"event": labels, "confidence": confidence}
    if files is not None:
        columns["file"] = pl.Series(list(map(_as_text, files)), dtype=pl.String)
    if rate := model.dataset.rate:
        columns["time"] = ((samples + missed) / rate).round(6)
    return pl.DataFrame(columns | {"sample": samples, "line": lines}).write_csv()


def _numbers(names: list[str], values: Floats) -> dict[str, pl.Series]:
    return {
        printable(name): pl.Series(column).fill_nan(None)
        for name, column in zip(names, values.T, strict=True)
    }


def _as_text(label: str) -> str:
    """An apostrophe keeps a spreadsheet from running a label as a formula."""
    is_number = re.fullmatch(r"[+-]?[\d.]+(e[+-]?\d+)?", label)
    return ("'" if label.startswith(("=", "+", "-", "@")) and not is_number else "") + printable(
        label
    )
