"""The lines of C that call the model. They name each position, so a retrain cannot break them."""

from collections.abc import Iterator

from kilonet.graph.c_names import constant_names
from kilonet.report.document import Report
from kilonet.report.tensors import tensor_usage
from kilonet.report.wording import natural_order

MOST_INPUTS_SHOWN, MOST_CLASSES_SHOWN = 4, 16
# A reading's variable must hide none of these.
_TAKEN = """
    x y sample stream answer event status culprit text auto bool break case char class const
    continue default delete do double else enum extern false float for goto if inline int long new
    operator private public register restrict return short signed sizeof static struct switch
    this true typedef union unsigned void volatile while
"""


def usage(report: Report) -> list[str]:
    if report.model.in_arena:
        return tensor_usage(report.model, report.name)
    name, has_classes = report.name, bool(report.model.classes)
    prefix, has_fpu = name.upper(), report.training.precision_reason == "cheaper"
    whole = report.device.function.endswith("_int") and not has_fpu
    has_stream = report.window or report.history or report.detector
    integer = "int16_t" if report.window or report.detector else "int32_t"
    number, array = integer if whole else "float", "sample" if has_stream else "x"
    arguments = array if has_classes else f"{array}, y"
    lines = [f'#include "{name}.h"']
    if has_stream:
        lines.append(f"static {name}_stream stream; /* once: {name}_stream_init(&stream); */")
    before = "; int32_t" if number == "int16_t" else ","
    outputs = "" if has_classes else f"{before} y[{prefix}_OUTPUTS]"
    lines += [f"{number} {array}[{prefix}_INPUTS]{outputs};", *_readings(report, array, number)]
    if has_stream:
        push = f"{name}_stream_push{'_int' if whole else ''}(&stream, {arguments})"
        if report.detector:
            remark = f"a class, {prefix}_DELAY samples late; else {prefix}_WAIT or {prefix}_UNKNOWN"
            return [*lines, f"int event = {push}; /* {remark} */"]
        remark = f"{prefix}_WAIT between hops" if report.window else f"or {prefix}_UNKNOWN"
        lines.append(f"int answer = {push}; /* {remark} */")
        if report.window and has_classes:
            event = f"{name}_stream_event(&stream, 0)"
            lines.append(f"int event = {event}; /* a class, once; else {prefix}_WAIT */")
        if report.model.task == "anomaly":
            lines.append(
                f"int culprit = {name}_stream_explain(&stream); /* an index into sample */"
            )
        return lines
    call = (
        f"{name}_{'classify' if has_classes else 'forward'}{'_int' if whole else ''}({arguments})"
    )
    if not has_classes:
        return [*lines, f"int status = {call}; /* 0, or {prefix}_UNKNOWN */"]
    if report.model.task != "anomaly":
        return [*lines, f"int answer = {call}; /* a class, or {prefix}_UNKNOWN */"]
    lines.append(f"int answer = {call}; /* 1 for an anomaly, or {prefix}_UNKNOWN */")
    return lines if whole else [*lines, f"int culprit = {name}_explain(x); /* an index into x */"]


def class_lines(report: Report) -> list[str]:
    """The constants that firmware compares an answer with."""
    if not report.model.classes:
        return []
    name, constants = report.name, constant_names(report.model.classes)
    order = natural_order(report.model.classes)
    shown = ", ".join(f"{name.upper()}_CLASS_{constants[at]}" for at in order[:MOST_CLASSES_SHOWN])
    if (rest := len(order) - MOST_CLASSES_SHOWN) > 0:
        shown += f" and {rest} more in {name}.h"
    if report.model.in_arena:
        return [f"/* The classes: {shown} */"]
    answer = "event" if report.detector else "answer"
    return [f"/* The classes: {shown} */", f"const char *text = {name}_label({answer});"]


def _readings(report: Report, array: str, number: str) -> Iterator[str]:
    name, constants = report.name, constant_names(report.model.inputs)
    shown = constants if len(constants) <= MOST_INPUTS_SHOWN else constants[:2]
    clashes = any(each.lower() in _TAKEN.split() or each[0].isdigit() for each in shown)
    for constant, scale in zip(shown, report.scales, strict=False):
        reading = f"reading_{constant.lower()}" if clashes else constant.lower()
        if number == "int16_t" and scale != 1:  # the guard lies near the ends of int16
            yield f"float scaled_{reading} = {reading} * {name.upper()}_SCALE_X_{constant};"
            reading = f"scaled_{reading}"
            reading = f"{reading} > -32768 && {reading} < 32767 ? (int16_t){reading} : -32768"
        elif number != "float":
            reading = f"({number})({reading} * {name.upper()}_SCALE_X_{constant})"
        remark = (
            " /* whole numbers; the float functions take fractions */"
            if scale == 1 and number == "int32_t"
            else ""
        )
        yield f"{array}[{name.upper()}_INPUT_{constant}] = {reading};{remark}"
    if rest := len(constants) - len(shown):
        yield f"/* and so on for the other {rest} inputs of {name}.h */"
