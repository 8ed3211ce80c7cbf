"""A tensor model in the report: its ends, and the lines that call it."""

from dataclasses import astuple
from typing import Any

from kilonet.graph import Model
from kilonet.graph.bindings import Binding
from kilonet.graph.fixed_point import ENDS
from kilonet.report.wording import Report


def tensor_facts(model: Model) -> dict[str, Any]:
    def end(binding: Binding) -> dict[str, Any]:
        scale, zero_point = astuple(binding.qparams) if binding.qparams else (None, None)
        shape, dtype = list(binding.shape), binding.dtype
        return {"shape": shape, "type": dtype, "scale": scale, "zero_point": zero_point}

    return {
        "input": end(model.tensor_input.bindings[0]),
        "output": end(model.tensor_output.bindings[0]),
        "layers": len(model.ops),
        "float_functions": model.has_float_functions,
    }


def described(report: Report, role: str) -> str:
    if not report["tensors"]:
        return ""
    end = report["tensors"][role]
    text = f"{' x '.join(map(str, end['shape']))} {end['type']}"
    return (
        f"{text}, scale {end['scale']:.7g}, zero point {end['zero_point']}"
        if end["scale"]
        else text
    )


def tensor_usage(report: Report) -> list[str]:
    name, prefix, ends = (
        report["kilonet_report"],
        report["kilonet_report"].upper(),
        report["tensors"],
    )
    takes, gives = (
        "float" if ends[r]["type"] == "float32" else f"{ends[r]['type']}_t"
        for r in ("input", "output")
    )
    fill = [f"/* fill x[0] to x[{prefix}_INPUTS - 1] with the values */"]
    if ends["input"]["scale"]:
        low, high = ENDS[ends["input"]["type"]]
        fill = [
            f"for (long i = 0; i < {prefix}_INPUTS; i++) {{ /* real[i] is your value */",
            f"    float q = roundf(real[i] / {prefix}_INPUT_SCALE) + {prefix}_INPUT_ZERO_POINT;",
            f"    x[i] = ({takes})(q > {high} ? {high} : q > {low} ? q : {low}); /* clamp */",
            "}",
        ]
    lines = [
        *(["#include <math.h>"] if ends["input"]["scale"] else []),
        f'#include "{name}.h"',
        f"static {name}_arena arena;",
        f"{takes} *x = {name}_input(&arena);",
        *fill,
        f"const {gives} *y = {name}_invoke(&arena); /* {prefix}_OUTPUTS values */",
    ]
    if ends["float_functions"]:
        call = "classify(readings)" if report["classes"] else "forward(readings, outputs)"
        lines.append(f"/* or, on floats and behind the guard: {name}_{call} */")
    return lines
