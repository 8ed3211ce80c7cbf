"""report.json and `evaluate --json`. The manual promises their keys."""

from dataclasses import asdict, astuple
from typing import Any

from kilonet.graph import Model
from kilonet.graph.bindings import Binding
from kilonet.graph.serial import to_json
from kilonet.report.document import EvaluatedModel, EvaluationReport, Report
from kilonet.version import __version__

_ABSENT_IF_NONE = ("curves", "data", "settings", "boosting", "imported")


def report_json(report: Report) -> dict[str, Any]:
    model, build = report.model, report.build
    sensors = zip(model.sensors, model.accepted, report.scales, strict=True)
    record = to_json(report.training)
    del record["profile"]  # only `evaluate` has a use for it
    return {
        "kilonet_report": report.name,
        "version": __version__,
        "model": model.digest,
        "changes": list(report.changes),
        "task": model.task,
        "inputs": model.inputs,
        "targets": [target.name for target in model.targets],
        "classes": model.classes,
        "refusal": report.refusal,
        "refuses_unfamiliar": model.has_strangeness,
        "background": report.background,
        "layers": model.widths,
        "trees": to_json(report.trees),
        "activation": report.activation,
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
            for sensor, accepted, scale in sensors
        ],
        "history": report.history,
        "ahead": model.targets[0].ahead,
        "tensors": _tensors(model) if model.in_arena else None,
        "image": model.dataset.image and asdict(model.dataset.image),
        "window": report.window and asdict(report.window),
        "detector": report.detector and asdict(report.detector),
        **{key: value for key, value in record.items() if value or key not in _ABSENT_IF_NONE},
        "device": to_json(report.device) | {"optimize": build.optimize, "portable": build.portable},
        **({"port": to_json(report.port)} if report.port else {}),
    }


def evaluation_json(found: EvaluationReport) -> dict[str, Any]:
    return _evaluated(found.own) | {
        "by_file": to_json(found.by_file),
        "drift": to_json(found.drift),
        "suspects": to_json(found.suspects),
        "against": found.against and _evaluated(found.against[0]) | to_json(found.against[1]),
        "warnings": list(found.warnings),
    }


def _tensors(model: Model) -> dict[str, Any]:
    inputs, outputs = (
        list(map(_binding, each.bindings)) for each in (model.tensor_input, model.tensor_output)
    )
    found: dict[str, Any] = {"inputs": inputs, "outputs": outputs}
    if len(inputs) == len(outputs) == 1:
        found |= {"input": inputs[0], "output": outputs[0]}
    return found | {"layers": len(model.ops), "float_functions": model.has_float_functions}


def _binding(end: Binding) -> dict[str, Any]:
    scale, zero_point = astuple(end.qparams) if end.qparams else (None, None)
    return {"shape": list(end.shape), "type": end.dtype, "scale": scale, "zero_point": zero_point}


def _evaluated(found: EvaluatedModel) -> dict[str, Any]:
    model, record, window = found.model, found.training, found.window
    return {
        "file": found.file,
        "model": model.digest,
        "task": model.task,
        "classes": model.classes,
        "refusal": found.refusal,
        "window": window and {"length": window.length, "rate": window.rate},
        "detector": found.detector and asdict(found.detector),
        "false_alarms": record.false_alarms,
        "test": to_json(record.test),
        "no_change": record.no_change,
        "unknown_share": record.test and record.test.unknown / record.test.rows,
        "events": to_json(record.events),
        "left_out": to_json(found.left_out),
        "trained_on": list(found.trained_on),
    }
