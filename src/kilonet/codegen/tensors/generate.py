"""A tensor model in, NAME.c and NAME.h out."""

from collections.abc import Sequence
from dataclasses import replace

from kilonet.codegen.emitter import Emitter, common_context
from kilonet.codegen.targets import TARGETS
from kilonet.codegen.targets.functions import AssemblyFunctions
from kilonet.codegen.tensors import portable
from kilonet.codegen.tensors.program import program_of
from kilonet.codegen.tensors.self_test import self_test_of
from kilonet.graph import fixed_point
from kilonet.graph.op import Op, Spec
from kilonet.graph.ops import arithmetic, clip, softmax
from kilonet.graph.ops.conv import Filters
from kilonet.graph.tensor_model import TensorModel
from kilonet.passes.fold_channels import fold_channels
from kilonet.results.measurement import LayerCost
from kilonet.results.source import CSource

# The share of the whole time that a kilobyte of code must save.
SAVING_PER_KILOBYTE = {"speed": 0.0003, "size": 0.1}


def generate_tensors(
    model: TensorModel, name: str, optimize: str, cores: Sequence[str] | None
) -> CSource:
    lean = replace(model, ops=fold_channels(model.ops, model.specs), float_ops=())
    context = common_context(model, optimize, cores) | {"test": self_test_of(lean)}
    emitter = Emitter(name, [TARGETS[core].template for core in cores or ()], context)
    costs = add_program(emitter, lean.ops, lean.specs, model.specs, cores)
    files = (emitter.render(f"templates/tensors/model.{suffix}.j2") for suffix in "ch")
    return CSource(name, next(files), next(files), costs)


def add_program(
    emitter: Emitter,
    ops: Sequence[Op],
    specs: Sequence[Spec],
    shown: Sequence[Spec],
    cores: Sequence[str] | None,
) -> tuple[LayerCost, ...]:
    """Give the templates these layers. `shown` are their specs before any were folded."""
    taken = (specs[at + 1 - op.reads[0]] for at, op in enumerate(ops))
    operations = sum(op.cost(x).operations for op, x in zip(ops, taken, strict=True))
    byte_price = SAVING_PER_KILOBYTE[str(emitter.context["optimize"])] * operations / 1000
    program = program_of(ops, specs, [TARGETS[core].tune for core in cores or ()], byte_price)
    costs = tuple(
        LayerCost(
            name_of(op),
            spec.shape,
            op.cost(layer.x.spec).operations if isinstance(op, Filters) else 0,
            in_use,
        )
        for op, spec, layer, in_use in zip(
            ops, shown[1:], program.layers, program.bytes_in_use, strict=True
        )
    )
    emitter.context |= {
        "program": program,
        "costs": costs,
        "functions": AssemblyFunctions(),
        "fixed_point": fixed_point,
        "portable": portable,
        "ADDING_SHIFT": arithmetic.ADDING_SHIFT,
        "LARGEST": clip.LARGEST,
        "SUM_BITS": softmax.SUM_BITS,
    }
    emitter.context["shared"] = emitter.module("templates/tensors/routines.c.j2")
    return costs


def name_of(op: object) -> str:
    """What the report and the comments call a layer."""
    if isinstance(op, Filters):
        geometry = op.geometry
        if geometry.is_pointwise and geometry.positions == 1 and not op.is_depthwise:
            return "dense"
        return "{} {}x{}".format("depthwise" if op.is_depthwise else "conv", *geometry.taps)
    name: str = getattr(op, "operation", None) or op.kind  # type: ignore[attr-defined]
    return name.removeprefix("integer-").replace("-", " ")
