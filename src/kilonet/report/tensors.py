"""A tensor model in the report: its ends, and the lines that call it."""

from kilonet.graph import Model
from kilonet.graph.bindings import Binding
from kilonet.graph.fixed_point import ENDS


def ends(model: Model) -> dict[str, Binding]:
    """By their roles. Any other model has none."""
    if not model.in_arena:
        return {}
    return {"input": model.tensor_input.bindings[0], "output": model.tensor_output.bindings[0]}


def described(end: Binding) -> str:
    text, steps = f"{' x '.join(map(str, end.shape))} {end.dtype}", end.qparams
    return f"{text}, scale {steps.scale:.7g}, zero point {steps.zero_point}" if steps else text


def tensor_usage(model: Model, name: str) -> list[str]:
    prefix, (first, last) = name.upper(), ends(model).values()
    takes, gives = ("float" if e.dtype == "float32" else f"{e.dtype}_t" for e in (first, last))
    fill = [f"/* fill x[0] to x[{prefix}_INPUTS - 1] with the values */"]
    if first.qparams:
        low, high = ENDS[first.dtype]
        fill = [
            f"for (long i = 0; i < {prefix}_INPUTS; i++) {{ /* real[i] is your value */",
            f"    float q = roundf(real[i] / {prefix}_INPUT_SCALE) + {prefix}_INPUT_ZERO_POINT;",
            f"    x[i] = ({takes})(q > {high} ? {high} : q > {low} ? q : {low}); /* clamp */",
            "}",
        ]
    lines = [
        *(["#include <math.h>"] if first.qparams else []),
        f'#include "{name}.h"',
        f"static {name}_arena arena;",
        f"{takes} *x = {name}_input(&arena);",
        *fill,
        f"const {gives} *y = {name}_invoke(&arena); /* {prefix}_OUTPUTS values */",
    ]
    if model.has_float_functions:
        call = "classify(readings)" if model.classes else "forward(readings, outputs)"
        lines.append(f"/* or, on floats and behind the guard: {name}_{call} */")
    return lines
