"""A tensor model in the report: its ends, and the lines that call it."""

from kilonet.graph import Model
from kilonet.graph.bindings import Binding
from kilonet.graph.fixed_point import ENDS


def ends(model: Model) -> dict[str, Binding]:
    """By role: "input" and "output", or "input 0" and so on. Other models have none."""
    if not model.in_arena:
        return {}
    inputs, outputs = model.tensor_input.bindings, model.tensor_output.bindings
    if len(inputs) == len(outputs) == 1:
        return {"input": inputs[0], "output": outputs[0]}
    roles = (("input", inputs), ("output", outputs))
    return {f"{role} {at}": end for role, bindings in roles for at, end in enumerate(bindings)}


def _shape_and_type(end: Binding) -> str:
    return f"{' x '.join(map(str, end.shape))} {end.dtype}"


def inputs_in_brief(model: Model) -> str:
    if model.image:
        return model.image.title
    return " and ".join(map(_shape_and_type, model.tensor_input.bindings))


def tensor_facts(model: Model) -> list[tuple[str, str]]:
    return [(role.capitalize(), described(end)) for role, end in ends(model).items()]


def described(end: Binding) -> str:
    text, steps = _shape_and_type(end), end.qparams
    return f"{text}, scale {steps.scale:.7g}, zero point {steps.zero_point}" if steps else text


def tensor_usage(model: Model, name: str) -> list[str]:
    prefix, inputs, outputs = (
        name.upper(),
        model.tensor_input.bindings,
        model.tensor_output.bindings,
    )
    if model.image:
        return _image_usage(model, name)
    lines = ["#include <math.h>"] if any(each.qparams for each in inputs) else []
    lines += [f'#include "{name}.h"', f"static {name}_arena arena;"]
    if len(inputs) == len(outputs) == 1:
        lines += _filling(inputs[0], name, "", f"{prefix}_INPUTS")
        lines.append(_reading(outputs[0], "y", f"{name}_invoke", f"{prefix}_OUTPUTS"))
    else:
        for at, end in enumerate(inputs):
            lines += _filling(end, name, f"_{at}", f"{prefix}_INPUT_{at}_SIZE")
        lines.append(f"{name}_invoke(&arena);")
        for at, end in enumerate(outputs):
            lines.append(
                _reading(end, f"y_{at}", f"{name}_output_{at}", f"{prefix}_OUTPUT_{at}_SIZE")
            )
    if model.has_float_functions:
        call = "classify(readings)" if model.classes else "forward(readings, outputs)"
        lines.append(f"/* or, on floats and behind the guard: {name}_{call} */")
    return lines


def _image_usage(model: Model, name: str) -> list[str]:
    prefix, include = name.upper(), f'#include "{name}.h"'
    if model.has_float_functions:
        call = (
            f"answer = {name}_classify(x); /* a class"
            if model.classes
            else f"status = {name}_forward(x, y); /* 0"
        )
        outputs = "" if model.classes else f", y[{prefix}_OUTPUTS]"
        frame = f"float x[{prefix}_INPUTS]{outputs}; /* one frame, in the order of the log */"
        return [include, frame, f"int {call}, or {prefix}_UNKNOWN */"]
    pixel = "grey" if model.input.shape[-1] == 1 else "red, green, blue"
    lines = [
        include,
        f"static {name}_arena arena;",
        f"uint8_t *x = {name}_input(&arena);",
        f"/* fill x with {prefix}_HEIGHT rows of {prefix}_WIDTH pixels: {pixel} */",
        _reading(model.tensor_output.bindings[0], "y", f"{name}_invoke", f"{prefix}_OUTPUTS"),
    ]
    if model.margin_check:
        return [*lines, f"int answer = {name}_answer(y); /* a class, or {prefix}_UNKNOWN */"]
    loop = f"for (int i = 1; i < {prefix}_CLASSES; i++) answer = y[i] > y[answer] ? i : answer;"
    return [*lines, "int answer = 0;", loop] if model.classes else lines


def _filling(end: Binding, name: str, number: str, size: str) -> list[str]:
    x, real, macro = f"x{number}", f"real{number}", f"{name.upper()}_INPUT{number}"
    pointer = f"{_c_type(end)} *{x} = {name}_input{number}(&arena);"
    if not end.qparams:
        return [pointer, f"/* fill {x}[0] to {x}[{size} - 1] with the values */"]
    low, high = ENDS[end.dtype]
    return [
        pointer,
        f"for (long i = 0; i < {size}; i++) {{ /* {real}[i] is your value */",
        f"    float q = roundf({real}[i] / {macro}_SCALE) + {macro}_ZERO_POINT;",
        f"    {x}[i] = ({_c_type(end)})(q > {high} ? {high} : q > {low} ? q : {low}); /* clamp */",
        "}",
    ]


def _reading(end: Binding, y: str, getter: str, size: str) -> str:
    return f"const {_c_type(end)} *{y} = {getter}(&arena); /* {size} values */"


def _c_type(end: Binding) -> str:
    return "float" if end.dtype == "float32" else f"{end.dtype}_t"
