"""Facts as a prompt and a notebook show them."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from kilonet.graph.op import Layer

if TYPE_CHECKING:
    from kilonet.graph.model import Model

MOST_NAMES = 8


def few(names: list[str], between: str = ", ") -> str:
    more = [f"and {len(names) - MOST_NAMES} more"] if len(names) > MOST_NAMES else []
    return between.join(names[:MOST_NAMES] + more)


def html_table(rows: Iterable[tuple[str, str]]) -> str:
    style = 'style="text-align:left;vertical-align:top;white-space:pre-wrap"'
    cells = (f"<th {style}>{escape(key)}</th><td {style}>{escape(text)}</td>" for key, text in rows)
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


def model_text(model: "Model") -> str:
    if model.in_arena:
        return f"<kilonet.Model {_title(model)}>"
    inputs, answers = (few(list(map(repr, each))) for each in (model.inputs, model.head.answers))
    return f"<kilonet.Model {_title(model)}; {inputs} -> {answers}>"


def model_html(model: "Model") -> str:
    if model.in_arena:
        return html_table([("Model", _title(model))])
    guards = [
        f"{sensor.name}: accepted from {low:.6g} to {high:.6g} {sensor.unit}".strip()
        if sensor.guarded
        else f"{sensor.name}: never read"
        for sensor, (low, high) in zip(model.sensors, model.accepted, strict=True)
    ]
    answers = ("Classes" if model.classes else "Targets", few(model.head.answers))
    return html_table([("Model", _title(model)), ("Inputs", few(guards, "\n")), answers])


def _title(model: "Model") -> str:
    if model.in_arena:
        sides = (model.tensor_input.bindings, model.tensor_output.bindings)
        ends = (", ".join(f"{each.dtype} {each.shape}" for each in side) for side in sides)
        return f"{model.digest}: {model.task}, {len(model.ops)} layers, {' -> '.join(ends)}"
    curves = "/".join(dict.fromkeys(each.kind for each in model.activations)) or "linear"
    curves = curves if model.noun == Layer.noun else model.noun
    takes = f", windows of {length}" if (length := model.dataset.window) else ""
    if model.task == "detect":
        takes = f", steps of {model.input.shape[0]}"
    takes = ", with history" if model.has_history else takes
    return f"{model.digest}: {model.task}, {model.shape} {curves}, {model.precision}{takes}"
