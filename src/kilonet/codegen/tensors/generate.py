"""A tensor model in, NAME.c and NAME.h out."""

from collections.abc import Sequence
from dataclasses import replace

from kilonet.codegen.cores import CORES
from kilonet.codegen.cores.functions import AssemblyFunctions
from kilonet.codegen.emitter import Emitter, common_context
from kilonet.codegen.tensors import portable
from kilonet.codegen.tensors.folding import folded
from kilonet.codegen.tensors.program import program_of
from kilonet.codegen.tensors.self_test import self_test_of
from kilonet.model import fixed_point
from kilonet.model.measurement import LayerCost
from kilonet.model.source import CSource
from kilonet.model.stages import arithmetic, clip, softmax
from kilonet.model.stages.conv import Filters
from kilonet.model.tensor_model import TensorModel

# The share of the whole time that a kilobyte of code must save.
SAVING_PER_KILOBYTE = {"speed": 0.0003, "size": 0.1}


def generate_tensors(
    model: TensorModel, name: str, optimize: str, cores: Sequence[str] | None
) -> CSource:
    lean = replace(model, stages=folded(model.stages, model.specs), float_stages=())
    chosen = [CORES[core] for core in cores or ()]
    byte_price = SAVING_PER_KILOBYTE[optimize] * lean.cost.operations / 1000
    program = program_of(lean.stages, lean.specs, [core.tune for core in chosen], byte_price)
    context = {
        **common_context(model, optimize, cores),
        "program": program,
        "test": self_test_of(lean),
        "functions": AssemblyFunctions(),
        "fixed_point": fixed_point,
        "portable": portable,
        "ADDING_SHIFT": arithmetic.ADDING_SHIFT,
        "LARGEST": clip.LARGEST,
        "SUM_BITS": softmax.SUM_BITS,
    }
    emitter = Emitter(name, [core.template for core in chosen], context)
    emitter.context["shared"] = emitter.module("templates/tensors/routines.c.j2")
    costs = tuple(
        LayerCost(
            name_of(stage),
            spec.shape,
            layer.stage.cost(layer.x.spec).operations if isinstance(stage, Filters) else 0,
            in_use,
        )
        for stage, spec, layer, in_use in zip(
            model.stages, model.specs[1:], program.layers, program.bytes_in_use, strict=True
        )
    )
    emitter.context["costs"] = costs
    files = (emitter.render(f"templates/tensors/model.{suffix}.j2") for suffix in "ch")
    return CSource(name, next(files), next(files), costs)


def name_of(stage: object) -> str:
    """What the report and the comments call a layer."""
    if isinstance(stage, Filters):
        geometry = stage.geometry
        if geometry.is_pointwise and geometry.positions == 1 and not stage.is_depthwise:
            return "dense"
        return "{} {}x{}".format("depthwise" if stage.is_depthwise else "conv", *geometry.taps)
    name: str = getattr(stage, "operation", None) or stage.kind  # type: ignore[attr-defined]
    return name.removeprefix("integer-").replace("-", " ")
