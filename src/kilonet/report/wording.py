"""The report's facts as short phrases, shared by the terminal and the page."""

import re
from typing import Any

Report = dict[str, Any]


def printable(text: str) -> str:
    """Text with nothing in it that a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def percent(share: float | None) -> str:
    return "no test rows" if share is None else f"{100 * share:.1f} %"


def amount(value: float, unit: str = "") -> str:
    digits = f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    return f"{digits} {unit}".strip()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def network(report: Report) -> str:
    shape = "-".join(map(str, report["layers"]))
    activation = f" {report['activation']}" if len(report["layers"]) > 2 else ""
    return f"{shape}{activation} network, {report['device']['precision']}"


def row(report: Report) -> str:
    return "window" if report["window"] else "row"


def window(report: Report) -> str:
    if not (found := report["window"]):
        return ""
    rate = f" at {amount(found['rate'], 'Hz')}" if found["rate"] else ""
    return (
        f"{found['length']} samples{rate}, every {found['hop']}; "
        f"{len(found['features'])} of {counted(found['features_tried'], 'feature')} in use"
    )


def scores(report: Report) -> list[str]:
    test = report["test"]
    if test is None:
        return ["No score: this model has met no held-out rows."]
    rows = counted(test["rows"], f"test {row(report)}")
    if report["task"] == "anomaly":
        healthy = counted(test["healthy_rows"], f"healthy test {row(report)}")
        asked = f"{100 * report['false_alarms']:g} % asked for"
        alarms = [f"{percent(test['false_alarms'])} false alarms on {healthy}; {asked}"]
        return alarms + ([] if test["auc"] is None else [f"AUC {test['auc']:.3f} on {rows}"])
    if "accuracy" in test:
        return [
            f"{percent(test['accuracy'])} right on {rows}; "
            f"always the commonest class gets {percent(test['baseline'])}"
        ]
    return [
        f"{target['name']}: RMSE {amount(target['rmse'], target['unit'])} on "
        f"{rows}; always the mean gets {amount(target['baseline'])}"
        for target in test["targets"]
    ]


def job(report: Report) -> str:
    anomalies = report["task"] == "anomaly"
    return "detects anomalies" if anomalies else f"predicts {listed(report['targets'], 4)}"


def drill(report: Report) -> str:
    if not (found := report.get("made_up_faults")):
        return ""
    blamed = "" if found["blamed"] is None else f", {percent(found['blamed'])} blamed rightly"
    return f"{percent(found['caught'])} of large made-up faults caught{blamed}"


def origin(report: Report) -> str:
    if not (found := report.get("imported")):
        return ""
    producer = f" ({found['producer']})" if found["producer"] else ""
    return (
        f"{found['file']}{producer}; within {found['difference']:.1g} of ONNX's own evaluation "
        f"on {counted(found['rows'], 'row')}"
    )


def guard(report: Report) -> str:
    if all(sensor["bounded"] or not sensor["used"] for sensor in report["sensors"]):
        return ""
    return (
        "Without data, the guard catches only NaN, infinity and readings past "
        f"{report['sensors'][0]['accepted'][1]:.1g}. Give --data for the sensors' ranges."
    )


def quantization(report: Report) -> str:
    found = report.get("quantization")
    if not found:
        return ""
    wide = listed(list(map(str, found["wide_layers"])))
    return (
        f"loses {100 * max(found['loss'], 0):.2f} % of {found['measure']} "
        f"({100 * found['allowed']:g} % allowed)" + (wide and f"; 16-bit weights in layer {wide}")
    )


def search(report: Report) -> str:
    if not (found := report.get("search")):
        return ""
    unused = [sensor["name"] for sensor in report["sensors"] if not sensor["used"]]
    stuck = any(each["check"] == "stuck" and each["message"] for each in report["diagnosis"])
    spare = f"; it does without {listed(unused)}" if unused and not stuck else ""
    return f"the cheapest of the best in {counted(len(found['trials']), 'trial')}{spare}"


def split(report: Report) -> str:
    rows, data = report["rows"], report["data"]
    parts = f"{rows['train']:,} {row(report)}s to train, {rows['validation']:,} to validate"
    if folds := report.get("folds"):
        learnt = rows["train"] + rows["validation"]
        parts = f"{learnt:,} {row(report)}s to train, cross-validated in {folds} folds"
    if not rows["test"]:
        return parts
    how = data["split_by"]
    source = f"from {listed(data['test_files'], 3)}" if data["test_files"] else how
    return f"{parts}, {rows['test']:,} to test, {source}"


def proof(report: Report) -> str:
    device = report["device"]
    if not device["verified"]:
        return f"not verified. {device['remark']}"
    return (
        f"every bit matches Python on {counted(device['vectors'], 'vector')} "
        f"({device['compiler']} {device['cflags']}, {device['emulator']})"
    )


def usage(report: Report) -> list[str]:
    """The lines of C that call the model."""
    name = report["kilonet_report"]
    prefix = name.upper()
    variables = [re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_") for text in report["inputs"]]
    readable = len(variables) <= 4 and all(v.isidentifier() for v in variables)
    values = ", ".join(variables) if readable else f"/* in the order of {name}.h */"
    if report["window"]:
        outputs = [] if report["classes"] else [f"float y[{prefix}_OUTPUTS];"]
        return [
            f'#include "{name}.h"',
            f"static {name}_stream stream; /* once: {name}_stream_init(&stream); */",
            f"float sample[{prefix}_INPUTS] = {{{values}}};",
            *outputs,
            f"int answer = {name}_stream_push(&stream, sample{', y' * len(outputs)});"
            f" /* {prefix}_WAIT between hops */",
        ]
    if report["device"]["function"].endswith("_int"):
        call = f"{report['device']['function']}(x{'' if report['classes'] else ', y'})"
        return [
            f'#include "{name}.h"',
            f"int32_t x[{prefix}_INPUTS] = {{{values}}}; /* each times its {prefix}_SCALE_X_* */",
            *([] if report["classes"] else [f"int32_t y[{prefix}_OUTPUTS];"]),
            f"int answer = {call}; /* may be {prefix}_UNKNOWN */",
        ]
    lines = [f'#include "{name}.h"', f"float x[{prefix}_INPUTS] = {{{values}}};"]
    if report["task"] == "anomaly":
        return [
            *lines,
            f"int answer = {name}_classify(x); /* 1 for an anomaly, or {prefix}_UNKNOWN */",
            f"int culprit = {name}_explain(x); /* an index into x */",
        ]
    if report["classes"]:
        return [*lines, f"int answer = {name}_classify(x); /* a class, or {prefix}_UNKNOWN */"]
    return [
        *lines,
        f"float y[{prefix}_OUTPUTS];",
        f"int status = {name}_forward(x, y); /* 0, or {prefix}_UNKNOWN */",
    ]
