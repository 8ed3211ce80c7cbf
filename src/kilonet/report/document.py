"""report.json. The other reports are views of it. docs/commands.md describes the fields."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from kilonet.model.file_format import SavedModel
from kilonet.model.measurement import Measurement
from kilonet.version import __version__

_UNTRAINED: dict[str, Any] = {
    "rows": {"train": 0, "validation": 0, "test": 0, "dropped": 0},
    "test": None,
    "warnings": [],
}
_MAY_BE_TRAINING_ROWS = (
    "kilonet cannot know whether the network was trained on the rows that scored it. If it was, "
    "the score is too good: score it on a log that it never saw."
)


def report_document(
    saved: SavedModel, measured: Measurement, changes: Sequence[str] = ()
) -> dict[str, Any]:
    """`changes` are those since the model that this one replaces."""
    model, build = saved.model, saved.build
    assert build is not None
    scales = model.input_scales if model.has_int_functions else [None] * len(model.channels)
    facts = {
        "kilonet_report": build.name,
        "version": __version__,
        "model": model.digest,
        "changes": list(changes),
        "task": model.task,
        "inputs": model.inputs,
        "targets": [target.name for target in model.targets],
        "classes": model.classes,
        "refusal": model.refusal,
        "layers": model.widths,
        "activation": "/".join(
            dict.fromkeys(each.activation for each in model.layers[:-1] or model.layers)
        ),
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
            for sensor, accepted, scale in zip(model.channels, model.accepted, scales, strict=True)
        ],
        "window": model.front
        and {
            "length": model.front.length,
            "hop": model.front.hop,
            "rate": model.front.rate,
            "features": [sensor.name for sensor in model.network_inputs],
            "features_tried": len(model.sensors),
        },
    }
    record = {key: value for key, value in saved.training.items() if key not in facts}
    if "imported" in record and record.get("test"):
        record["warnings"] = [*record.get("warnings", ()), _MAY_BE_TRAINING_ROWS]
    return facts | _UNTRAINED | record | {"device": asdict(measured) | {"optimize": build.optimize}}
