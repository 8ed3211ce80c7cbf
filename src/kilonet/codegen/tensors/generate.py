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
from kilonet.model.stage import Spec, Stage
from kilonet.model.stages import arithmetic, clip, softmax
from kilonet.model.stages.conv import Filters
from kilonet.model.tensor_model import TensorModel

# The share of the whole time that a kilobyte of code must save.
SAVING_PER_KILOBYTE = {"speed": 0.0003, "size": 0.1}


def generate_tensors(
    model: TensorModel, name: str, optimize: str, cores: Sequence[str] | None
) -> CSource:
    lean = replace(model, stages=folded(model.stages, model.specs), float_stages=())
    context = common_context(model, optimize, cores) | {"test": self_test_of(lean)}
    emitter = Emitter(name, [CORES[core].template for core in cores or ()], context)
    costs = add_program(emitter, lean.stages, lean.specs, model.specs, cores)
    files = (emitter.render(f"templates/tensors/model.{suffix}.j2") for suffix in "ch")
    return CSource(name, next(files), next(files), costs)


def add_program(
    emitter: Emitter,
    stages: Sequence[Stage],
    specs: Sequence[Spec],
    shown: Sequence[Spec],
    cores: Sequence[str] | None,
) -> tuple[LayerCost, ...]:
    """Give the templates these layers. `shown` are their specs before any were folded."""
    taken = (specs[at + 1 - stage.reads[0]] for at, stage in enumerate(stages))
    operations = sum(stage.cost(x).operations for stage, x in zip(stages, taken, strict=True))
    byte_price = SAVING_PER_KILOBYTE[str(emitter.context["optimize"])] * operations / 1000
    program = program_of(stages, specs, [CORES[core].tune for core in cores or ()], byte_price)
    costs = tuple(
        LayerCost(
            name_of(stage),
            spec.shape,
            stage.cost(layer.x.spec).operations if isinstance(stage, Filters) else 0,
            in_use,
        )
        for stage, spec, layer, in_use in zip(
            stages, shown[1:], program.layers, program.bytes_in_use, strict=True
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


def name_of(stage: object) -> str:
    """What the report and the comments call a layer."""
    if isinstance(stage, Filters):
        geometry = stage.geometry
        if geometry.is_pointwise and geometry.positions == 1 and not stage.is_depthwise:
            return "dense"
        return "{} {}x{}".format("depthwise" if stage.is_depthwise else "conv", *geometry.taps)
    name: str = getattr(stage, "operation", None) or stage.kind  # type: ignore[attr-defined]
    return name.removeprefix("integer-").replace("-", " ")
