"""A frozen model in, NAME.c and NAME.h out."""

from functools import cache

import jinja2
import numpy as np

from kilonet.codegen import text
from kilonet.codegen.float_table import table_layers
from kilonet.codegen.self_test import self_test_rows
from kilonet.codegen.vfp_kernel import build_vfp_kernel
from kilonet.codegen.vfp_plan import plan_vfp
from kilonet.model import Model, routines
from kilonet.model.source import CSource
from kilonet.version import __version__

# What a byte of flash is worth, in cycles of one call.
OPTIMIZE_GOALS = {"speed": 0.17, "size": 24.0}


def generate(model: Model, name: str, optimize: str = "speed") -> CSource:
    """`name` is a C identifier, such as model_name() gives."""
    activations = tuple(layer.activation for layer in model.layers[:-1])
    plan = plan_vfp(tuple(model.widths), activations, OPTIMIZE_GOALS[optimize])
    context = {
        "model": model,
        "name": name,
        "NAME": name.upper(),
        "version": __version__,
        "layers": table_layers(model, plan.tilings),
        "vfp": build_vfp_kernel(model, plan),
        "routines": routines,
        "probes": self_test_rows(model),
    }
    render = templates().get_template
    return CSource(name, render("model.c.j2").render(context), render("model.h.j2").render(context))


def _ordered_bits(value: float) -> int:
    """An integer that orders as the float does: the twin of the C's NAME_ordered."""
    size = int(np.abs(np.float32(value)).view(np.uint32))
    return -size if value < 0 else size


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kilonet.codegen"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        bits=text.bits_literal,
        comment=text.comment,
        constants=text.constant_names,
        float=text.float_literal,
        list_items=lambda items, indent=4: text.wrapped((f"{i}," for i in items), indent),
        number=lambda value: f"{value:.7g}",
        ordered_bits=_ordered_bits,
        string=text.string_literal,
    )
    return environment
