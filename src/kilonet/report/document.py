"""report.json. The other reports are views of it. docs/commands.md describes the fields."""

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


def report_document(saved: SavedModel, measured: Measurement) -> dict[str, Any]:
    model, build = saved.model, saved.build
    assert build is not None
    return {
        "kilonet_report": build.name,
        "version": __version__,
        "model": model.digest,
        "task": model.task,
        "inputs": model.inputs,
        "targets": [target.name for target in model.targets],
        "classes": model.classes,
        "layers": model.widths,
        "activation": model.layers[0].activation,
        "sensors": [
            {
                "name": sensor.name,
                "unit": sensor.unit,
                "used": sensor.used,
                "range": [sensor.low, sensor.high],
                "accepted": list(sensor.accepted),
            }
            for sensor in model.sensors
        ],
        **_UNTRAINED,
        **saved.training,
        "device": asdict(measured) | {"optimize": build.optimize},
    }
