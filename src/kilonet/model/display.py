"""How a model shows itself at a prompt and in a notebook."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kilonet.model.frozen import Model
    from kilonet.model.sensor import Sensor

MOST_NAMES = 8


def one_line(model: "Model") -> str:
    inputs = _few([repr(name) for name in model.inputs])
    answers = _few([repr(name) for name in _answers(model)])
    return f"<kilonet.Model {model.digest}: {_network(model)}; {inputs} -> {answers}>"


def facts(model: "Model") -> list[tuple[str, str]]:
    guards = zip(model.channels, model.accepted, strict=True)
    return [
        ("Model", f"{model.digest}: {_network(model)}"),
        ("Inputs", _few([f"{each.name}: {_guard(each, ends)}" for each, ends in guards], "\n")),
        ("Classes" if model.labels else "Targets", _few(_answers(model))),
    ]


def html_table(rows: Iterable[tuple[str, str]]) -> str:
    style = 'style="text-align:left;vertical-align:top;white-space:pre-wrap"'
    cells = (f"<th {style}>{escape(key)}</th><td {style}>{escape(text)}</td>" for key, text in rows)
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


def _network(model: "Model") -> str:
    curves = "/".join(dict.fromkeys(layer.activation for layer in model.layers[:-1])) or "linear"
    window = f", windows of {model.window}" if model.window else ""
    return f"{model.task}, {'-'.join(map(str, model.widths))} {curves}, {model.precision}{window}"


def _answers(model: "Model") -> list[str]:
    return model.classes or [target.name for target in model.targets]


def _guard(sensor: "Sensor", accepted: tuple[float, float]) -> str:
    if not sensor.guarded:
        return "never read"
    low, high = accepted
    return f"accepted from {low:.6g} to {high:.6g} {sensor.unit}".strip()


def _few(names: list[str], between: str = ", ") -> str:
    more = [f"and {len(names) - MOST_NAMES} more"] if len(names) > MOST_NAMES else []
    return between.join(names[:MOST_NAMES] + more)
