"""The network as a textbook would write it: the yardstick for the tuned kernels.

It has no guard and no defence against the compiler, so its bits are not the model's.
"""

from dataclasses import dataclass, replace

import numpy as np

from kilonet.codegen.generate import templates
from kilonet.model import Layer, Model
from kilonet.model.routines import Floats
from kilonet.model.source import CSource


@dataclass(frozen=True, eq=False)
class Textbook:
    """A network that takes (x - offsets) * scales."""

    offsets: Floats
    scales: Floats
    layers: tuple[Layer, ...]


def textbook_form(model: Model) -> Textbook:
    """Take the inputs' scales out of the first layer. As powers of two, they change no product."""
    spans = np.array([sensor.span for sensor in model.sensors])
    scales = np.exp2(np.clip(-np.round(np.log2(spans)), -126, 126)).astype(np.float32)
    first = replace(model.layers[0], weights=model.layers[0].weights / scales[:, None])
    offsets = np.array([sensor.offset for sensor in model.sensors], np.float32)
    return Textbook(offsets, scales, (first, *model.layers[1:]))


def plain_loops(model: Model, name: str) -> CSource:
    """NAME_forward and, for a classifier, NAME_classify."""
    context = {"model": model, "name": name, "network": textbook_form(model)}
    render = templates().get_template
    return CSource(name, render("plain.c.j2").render(context), render("plain.h.j2").render(context))
