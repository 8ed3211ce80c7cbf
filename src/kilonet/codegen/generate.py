"""A frozen model in, NAME.c and NAME.h out."""

from functools import cache

import jinja2
import numpy as np

from kilonet.codegen import text
from kilonet.codegen.float_table import table_layers
from kilonet.codegen.integer_kernel import integer_kernels
from kilonet.codegen.integer_table import TiledLayer, work_sizes
from kilonet.codegen.self_test import self_test_rows
from kilonet.codegen.stream_self_test import stream_self_test
from kilonet.codegen.vfp_kernel import build_vfp_kernel
from kilonet.codegen.vfp_plan import plan_vfp
from kilonet.codegen.window_code import window_code
from kilonet.model import Model, anomaly, integer, routines
from kilonet.model.c_names import constant_names
from kilonet.model.source import CSource
from kilonet.version import __version__

OPTIMIZE_GOALS = ("speed", "size")


def generate(model: Model, name: str, optimize: str = "speed") -> CSource:
    """`name` is a C identifier, such as model_name() gives."""
    byte_price = _byte_price(model, optimize)
    context = {
        "model": model,
        "name": name,
        "NAME": name.upper(),
        "version": __version__,
        "optimize": optimize,
        "routines": routines,
        "anomaly": anomaly,
        "probes": stream_self_test(model) if model.front else self_test_rows(model),
        "float_guards": _float_guards(model),
        "integer_guards": _integer_guards(model),
        "window": model.front and window_code(model, name),
        **(_integer_parts if model.integer else _float_parts)(model, byte_price),
    }
    render = templates().get_template
    return CSource(name, render("model.c.j2").render(context), render("model.h.j2").render(context))


def _float_parts(model: Model, byte_price: float) -> dict[str, object]:
    activations = tuple(layer.activation for layer in model.layers[:-1])
    plan = plan_vfp(tuple(model.widths), activations, byte_price)
    return {"layers": table_layers(model, plan.tilings), "vfp": build_vfp_kernel(model, plan)}


def _integer_parts(model: Model, byte_price: float) -> dict[str, object]:
    assert model.integer
    layers = [TiledLayer(layer) for layer in model.integer.layers]
    return {
        "integer": integer,
        "layers": layers,
        "work_sizes": work_sizes(layers),
        "kernels": integer_kernels(layers, byte_price, bool(model.integer.fraction_bits)),
    }


def _float_guards(model: Model) -> list[tuple[int, ...]]:
    """The position and ends of each input that the kernel's own guard does not settle."""
    limited = (
        [] if model.integer else [i for i in model.positions if model.sensors[i].limit_narrows]
    )
    return [
        (index, *map(_ordered_bits, model.sensors[index].exact_ends))
        for index in sorted(limited + model.spare_positions)
    ]


def _integer_guards(model: Model) -> list[tuple[int, ...]]:
    ends = model.spare_integer_ends if model.has_int_functions else {}
    return [(index, *pair) for index, pair in ends.items()]


def _byte_price(model: Model, optimize: str) -> float:
    """What a byte of code is worth, in cycles of one call.

    For speed, a kilobyte must save 3 % of the time, or in a large network 200 cycles.
    For size, eleven bytes are worth half the time.
    """
    cycles = 3 * sum(layer.weights.size for layer in model.layers) + 200
    return min(0.03 * cycles / 1000, 0.2) if optimize == "speed" else cycles / 22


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
        constants=constant_names,
        float=text.float_literal,
        float32=lambda value: text.float_literal(float(np.float32(value))),
        list_items=lambda items, indent=4: text.wrapped((f"{i}," for i in items), indent),
        number=lambda value: f"{value:.7g}",
        scale=text.scale_literal,
        signed_bits=text.signed_bits,
        subscript=lambda index, array: f"{array}[{index}]",
        string=text.string_literal,
    )
    return environment
