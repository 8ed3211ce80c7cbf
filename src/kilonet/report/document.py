"""report.json. The other reports are views of it. The manual describes the fields."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from kilonet.graph import Model
from kilonet.graph.ops.conv import Filters
from kilonet.graph.ops.series import Series
from kilonet.graph.ops.trees import Trees
from kilonet.graph.serial import to_json
from kilonet.report.tensors import tensor_facts
from kilonet.report.wording import Report as Report
from kilonet.results.measurement import Measurement
from kilonet.results.model_file import SavedModel
from kilonet.version import __version__

_ABSENT_IF_NONE = ("curves", "data", "settings", "boosting", "imported")
_MAY_BE_TRAINING_ROWS = (
    "kilonet cannot know whether the model was trained on the rows that scored it. If it was, "
    "the score is too good: score it on a log that it never saw."
)


def report_document(
    saved: SavedModel, measured: Measurement, changes: Sequence[str] = (), port: Any = None
) -> Report:
    """`changes` are those since the model that this one replaces."""
    model, build = saved.model, saved.build
    assert build is not None
    scales = model.input_scales if model.has_int_functions else [None] * len(model.sensors)
    facts = {
        "kilonet_report": build.name,
        "version": __version__,
        "model": model.digest,
        "changes": list(changes),
        "task": model.task,
        "inputs": model.inputs,
        "targets": [target.name for target in model.targets],
        "classes": model.classes,
        "refusal": model.head.refusal,
        "refuses_unfamiliar": bool(model.ood),
        "background": [model.classes[at] for at in model.head.silent],
        "layers": model.widths,
        "trees": next(map(_trees, model.as_float.find(Trees)), None),
        "activation": "/".join(dict.fromkeys(each.kind for each in model.activations))
        or "identity",
        "sensors": [
            {
                "name": sensor.name,
                "unit": sensor.unit,
                "used": sensor.used,
                "guarded": sensor.guarded,
                "scale": scale,
                "range": None if sensor.guessed else [sensor.low, sensor.high],
                "accepted": list(accepted),
                "bounded": sensor.is_bounded,
            }
            for sensor, accepted, scale in zip(model.sensors, model.accepted, scales, strict=True)
        ],
        "history": [each.name for each in model.network_inputs] if model.has_history else None,
        "ahead": model.targets[0].ahead,
        "tensors": tensor_facts(model) if model.in_arena else None,
        "window": model.window
        and {
            "length": model.window.length,
            "hop": model.window.hop,
            "rate": model.window.rate,
            "features": [feature.name for feature in model.network_inputs],
            "features_tried": model.feature_op.tried,
            "convolutions": _convolutions(model.as_float),
            "debounce": asdict(model.window.debounce) if model.has_events else None,
        },
    }
    record = to_json(saved.training)
    record = {key: value for key, value in record.items() if value or key not in _ABSENT_IF_NONE}
    del record["profile"]  # only `evaluate` has a use for it
    if saved.training.imported and saved.training.test:
        record["warnings"].append(_MAY_BE_TRAINING_ROWS)
    device = to_json(measured) | {"optimize": build.optimize, "portable": build.portable}
    return facts | record | {"device": device} | ({"port": asdict(port)} if port else {})


def _trees(trees: Trees) -> Report:
    forest = trees.forest
    return {
        "count": len(forest.sizes),
        "leaves": forest.leaf_count,
        "depth": int(forest.depths.max()),
    }


def _convolutions(model: Model) -> Report | None:
    if not isinstance(series := model.window_op, Series):
        return None
    layers, mel = model.find(Filters), series.mel
    return {
        "filters": [layer.outputs for layer in layers],
        "weights": sum(layer.weights.size for layer in layers),
        "frames": mel and {"count": series.shape[0], "length": mel.frame, "step": mel.step},
    }
