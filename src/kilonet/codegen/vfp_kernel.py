"""Join the planned float32 layers into asm statements, and lay out the work array."""

from dataclasses import dataclass, field

from kilonet.codegen import vfp_layer
from kilonet.codegen.assembly import Assembly, macros_used, registers_used, render_steps
from kilonet.codegen.vfp_layer import Source
from kilonet.codegen.vfp_plan import VfpPlan
from kilonet.model import Model

KERNEL_FILES = ("thumb2.h", "vfp.h")
SCRATCH_REGISTERS = ("a", "b", "c", "d", "end", "out", "count", "to")


@dataclass(frozen=True)
class CActivation:
    """An activation that C applies to work[start : start + count] between two statements."""

    name: str
    start: int
    count: int


@dataclass
class Statement:
    code: Assembly = field(default_factory=Assembly)
    then: CActivation | None = None

    @property
    def text(self) -> str:
        return render_steps(self.code.steps)

    @property
    def operands(self) -> set[str]:
        return registers_used(self.code.steps, *KERNEL_FILES)

    @property
    def scratch(self) -> list[str]:
        return [name for name in SCRATCH_REGISTERS if name in self.operands]


@dataclass(frozen=True)
class VfpKernel:
    statements: list[Statement]
    registers: int
    work_size: int
    picks_class: bool  # the assembly returns the class itself
    logits_at: int | None  # where the logits lie in the work array, if C picks the class

    @property
    def macros(self) -> dict[str, str]:
        steps = [step for statement in self.statements for step in statement.code.steps]
        return macros_used(steps, *KERNEL_FILES)

    @property
    def scratch(self) -> list[str]:
        return [n for n in SCRATCH_REGISTERS if any(n in s.operands for s in self.statements)]


def build_vfp_kernel(model: Model, plan: VfpPlan) -> VfpKernel:
    tilings = plan.tilings
    picks_class = model.task != "regress" and tilings[-1].tiles == 1 and model.widths[-1] > 1
    to_caller = model.task == "regress"
    starts, work_size = _lay_out_work(plan, stores_last=not (picks_class or to_caller))

    statements = [Statement()]
    code = statements[0].code
    if tilings[0].source is Source.MEMORY:
        vfp_layer.centre_readings(code, tilings[0].inputs, plan.centring_unroll, starts[0])
    sums = range(0)
    for index, (layer, tiling) in enumerate(zip(model.layers, tilings, strict=True)):
        last = index == len(tilings) - 1
        destination = ("y", 0) if last and to_caller else ("work", 4 * starts[index + 1])
        code.note(f"Layer {index + 1} reads {tiling.source.value}.")
        values, sums = sums, range(plan.registers - tiling.tile, plan.registers)
        if tiling.source is Source.READINGS:
            vfp_layer.sum_from_readings(code, tiling, sums)
        elif tiling.source is Source.REGISTERS:
            sums = range(tiling.tile) if values.start else sums
            vfp_layer.sum_from_registers(code, tiling, values, sums, plan.registers)
        else:
            if tiling.tiles > 1:
                code.point("out", *destination)
            vfp_layer.sum_from_memory(code, tiling, sums, starts[index])

        if last and picks_class:
            vfp_layer.pick_class(code, sums)
        elif tiling.tiles == 1 and (last or tilings[index + 1].source is not Source.REGISTERS):
            code.point("in", *destination)
            vfp_layer.store(code, "in", sums)
        if layer.activation not in ("relu", "identity"):
            statements[-1].then = CActivation(layer.activation, starts[index + 1], layer.outputs)
            statements.append(Statement())
            code = statements[-1].code

    first = statements[0].code
    if not (picks_class and len(statements) == 1):
        first.add("SET", "a", 0)
    first.add("LABEL", vfp_layer.DONE)
    logits_at = None if picks_class or to_caller else starts[-1]
    return VfpKernel(statements, plan.registers, work_size, picks_class, logits_at)


def _lay_out_work(plan: VfpPlan, stores_last: bool) -> tuple[list[int], int]:
    """Where each layer's inputs, and last the outputs, start in the work array; and its size.

    Values take turns at the array's two ends. A layer's last tile is stored after the inputs
    have been read, so it may land on them.
    """
    tilings = plan.tilings
    in_memory = (Source.MEMORY, Source.SPARSE)
    sizes = [(t.inputs + (t.source is Source.SPARSE)) * (t.source in in_memory) for t in tilings]
    sizes.append(tilings[-1].outputs * stores_last)
    at_top, size = [True], max(sizes)
    for tiling, inputs, outputs in zip(tilings, sizes, sizes[1:], strict=False):
        early = (tiling.tiles - 1) * tiling.tile if outputs else 0  # stored while inputs are live
        at_top.append(not at_top[-1] if early else False)
        size = max(size, inputs + (outputs if at_top[-1] else early))
    return [size - n if top else 0 for n, top in zip(sizes, at_top, strict=True)], size
