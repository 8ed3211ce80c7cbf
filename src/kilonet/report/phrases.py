"""The report's facts as short phrases, shared by the terminal and the page."""

import shlex

from kilonet.report.document import Report
from kilonet.report.wording import amount, counted, listed, natural_key, percent, rounded
from kilonet.results.record import PrecisionReason

PRECISION_REASONS: dict[PrecisionReason, str] = {
    "cheaper": "which is as good as float32 here, and clearly cheaper",
    "no-fpu": "since it was trained for a chip without an FPU",
    "kept": "which keeps the earlier model's interface",
    "budget": "to meet the budget",
    "saves-little": "since int8 would save little on a chip with an FPU",
    "loses": "since int8 was not shown to be as good",
    "anomalies": "since faults lie beyond the readings that would calibrate int8",
}


def network(report: Report) -> str:
    model, precision = report.model, report.device.precision
    if model.image:
        return f"convolutional network, {precision}"
    if model.in_arena:
        return f"network of {counted(len(model.ops), 'layer')}, {precision}"
    if report.detector:
        return f"detector of {counted(report.detector.weights, 'weight')}, {precision}"
    if report.trees:
        return f"model of {counted(report.trees.count, 'tree')}, {precision}"
    if report.window and report.window.convolutions:
        return f"convolutional network, {precision}"
    activation = f" {report.activation}" if len(model.widths) > 2 else ""
    return f"{'-'.join(map(str, model.widths))}{activation} network, {precision}"


def window(report: Report) -> str:
    if not (found := report.window):
        return ""
    rate = f" at {amount(found.rate, 'Hz')}" if found.rate else ""
    method = f"{len(found.features)} of {counted(found.features_tried, 'feature')} in use"
    if learnt := found.convolutions:
        method = f"convolutions of {'-'.join(map(str, learnt.filters))} filters"
        method += f" on {learnt.frames.count} log-mel frames" if learnt.frames else ""
    return f"{found.length} samples{rate}, every {found.hop}; {method}"


def image(report: Report) -> str:
    if not (found := report.model.dataset.image):
        return ""
    filters = "-".join(map(str, report.model.widths[1:-1]))
    return found.title + f"; convolutions of {filters} filters" * bool(report.model.image)


def history(report: Report) -> str:
    names = report.history or []
    return "; ".join(names[:5]) + (f"; and {len(names) - 5} more" if len(names) > 5 else "")


def job(report: Report) -> str:
    model = report.model
    if model.in_arena and model.classes:
        return f"tells {len(model.classes)} classes apart"
    if model.in_arena and not model.image:
        return f"gives {counted(model.outputs, 'number')}"
    if model.task == "anomaly":
        return "detects anomalies"
    if report.detector:
        return f"finds {listed(sorted(model.classes, key=natural_key), 4)}"
    later = f" {counted(ahead, 'row')} ahead" if (ahead := model.targets[0].ahead) else ""
    return f"predicts {listed([target.name for target in model.targets], 4)}{later}"


def made_up_faults(report: Report) -> str:
    if not (found := report.training.made_up_faults):
        return ""
    blamed = "" if found.blamed is None else f", {percent(found.blamed)} traced to the right input"
    return f"{percent(found.caught)} of large made-up faults caught{blamed}"


def origin(report: Report) -> str:
    if not (found := report.training.imported):
        return ""
    file = found.file + (f" ({found.producer})" if found.producer else "")
    if not found.rows:
        return f"{file}; {found.remark or 'not compared'}"
    runtime = found.runtime or "ONNX's reference evaluator"  # in files of earlier releases
    near = f"within {found.difference:.2g} of" if found.difference else "the same answers as"
    compared = f"{near} {runtime} on {counted(found.rows, 'row')}"
    return "; ".join(filter(None, [file, compared, found.remark]))


def guard(report: Report) -> str:
    model = report.model
    if not model.has_float_functions or all(s.is_bounded or not s.used for s in model.sensors):
        return ""
    return (
        "Without data, the guard catches only NaN, infinity and readings past "
        f"{model.accepted[0][1]:.1g}. Give --data for the sensors' ranges."
    )


def precision(report: Report) -> str:
    """Why kilonet chose it, if it did."""
    reason = report.training.precision_reason
    return f"{report.device.precision}, {PRECISION_REASONS[reason]}" if reason else ""


def quantization(report: Report) -> str:
    if not (found := report.training.quantization):
        return ""
    if report.detector:
        more, most = (rounded(100 * each) for each in (max(found.loss, 0), found.allowed))
        return f"adds {more} mistakes for every 100 events ({most} allowed), by {found.measure}"
    wide = listed(list(map(str, found.wide_layers)))
    repair = "; with finer steps" if report.trees else f"; 16-bit weights in layer {wide}"
    return (
        f"loses {100 * max(found.loss, 0):.2f} % of {found.measure} "
        f"({100 * found.allowed:g} % allowed)" + (wide and repair)
    )


def unused(report: Report) -> str:
    """The inputs that only the guard reads, and how to be rid of them."""
    names = [each.name for each in report.model.sensors if each.guarded and not each.used]
    names.sort(key=natural_key)
    if (
        not names
        or report.model.dataset.image
        or not report.training.data
        or report.has_failed("stuck")
    ):
        return ""
    together = [name for name in names if "," not in name]
    values = [",".join(together), *(name for name in names if "," in name)]
    options = " ".join(f"--ignore {shlex.quote(value)}" for value in values if value)
    them = "it" if len(names) == 1 else "them"
    return (
        f"The model does not use {listed(names)}, but the C still takes and guards {them}. "
        f"To remove {them} from the interface, train with {options}"
    )


def log_names(report: Report) -> tuple[list[str], list[str]]:
    """The files of training and those of --test, with folders where names are shared."""
    data = report.training.logs
    names, count = data.paths or data.files + data.test_files, len(data.files)
    return sorted(names[:count], key=natural_key), sorted(names[count:], key=natural_key)


def split(report: Report) -> str:
    rows, data = report.training.rows, report.training.logs
    parts = f"{rows.train:,} {report.row}s to train, {rows.validation:,} to validate"
    if folds := report.training.folds:
        learnt = rows.train + rows.validation
        how = f"cross-validated in {folds} folds" if folds > 1 else "with a part held out in trials"
        parts = f"{learnt:,} {report.row}s to train, {how}"
    if not rows.test:
        return parts
    source = f"from {listed(log_names(report)[1], 3)}" if data.test_files else data.split_by
    return f"{parts}, {rows.test:,} to test, {source}"


def proof(report: Report) -> str:
    device = report.device
    if not device.verified:
        return f"not verified. {device.remark}"
    matches = (
        f"every bit matches Python on {counted(device.vectors, 'vector')} "
        f"({device.compiler} {device.cflags}, {device.emulator})"
    )
    if not device.stand_in:
        return matches
    return f"on a stand-in, {matches}" + ("" if report.port else f"\n{device.remark}")
