"""Arm's FPU takes over a chain of float32 layers, as a few asm statements."""

from dataclasses import dataclass, field
from itertools import pairwise

from kilonet.codegen.kernel import LayerKernel, TunedKernel
from kilonet.codegen.memory import ANY_OVERLAP, Buffer, Plan, plan_memory
from kilonet.codegen.ops.dense import Tiles
from kilonet.codegen.ops.layer_kernels import ConvKernel
from kilonet.codegen.ops.sliding import SlidingFilter
from kilonet.codegen.targets.assembly import Assembly, macros_used, registers_used, render_steps
from kilonet.codegen.targets.target import DenseKernel, DenseLayers
from kilonet.codegen.targets.vfp import layer as vfp_layer
from kilonet.codegen.targets.vfp.conv import tune_conv
from kilonet.codegen.targets.vfp.depthwise import tune_depthwise
from kilonet.codegen.targets.vfp.layer import InputPlace
from kilonet.codegen.targets.vfp.plan import VfpPlan, plan_vfp
from kilonet.codegen.targets.vfp.sliding import tune_sliding_filter
from kilonet.codegen.targets.vfp.sums import tune_sum
from kilonet.graph.op import Activation, Op, Spec
from kilonet.graph.ops.arithmetic import Arithmetic
from kilonet.graph.ops.centre import Centre
from kilonet.graph.ops.conv import Conv, Depthwise
from kilonet.graph.ops.dense import Dense

KERNEL_FILES = ("vfp/thumb2.h", "vfp/vfp.h")
IN_ASSEMBLY = ("relu", "identity")  # C applies any other activation
SCRATCH_REGISTERS = ("a", "b", "c", "d", "end", "out", "count", "to")


@dataclass(frozen=True)
class CActivation:
    """An activation that C applies to work[start : start + count] between two statements."""

    op: Activation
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
class VfpKernel(DenseKernel):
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


def match(run: DenseLayers) -> VfpKernel | None:
    """For a Centre, and then layers with an activation between each two."""
    steps = run.section.steps
    first, *rest = (step.op for step in steps)
    layers = [each for each in rest[::2] if isinstance(each, Dense)]
    activations = [each for each in rest[1::2] if isinstance(each, Activation)]
    is_chain = len(layers) + len(activations) == len(rest)
    is_chain &= all(b.node.inputs == a.node.outputs for a, b in pairwise(steps))
    if not (isinstance(first, Centre) and is_chain):
        return None
    widths = (layers[0].inputs, *(layer.outputs for layer in layers))
    plan = plan_vfp(widths, tuple(each.kind for each in activations), run.byte_price)
    return _assemble(plan, activations, to_caller=not run.picks_class)


def _assemble(plan: VfpPlan, activations: list[Activation], to_caller: bool) -> VfpKernel:
    tilings = plan.tilings
    picks_class = not to_caller and tilings[-1].tiles == 1 and tilings[-1].outputs > 1
    work = _plan_work(plan, stores_last=not (picks_class or to_caller))
    starts = work.starts
    statements = [Statement()]
    code = statements[0].code
    if tilings[0].source is InputPlace.MEMORY:
        vfp_layer.centre_readings(code, tilings[0].inputs, plan.centring_unroll, starts[0])
    sums = range(0)
    for index, tiling in enumerate(tilings):
        last = index == len(tilings) - 1
        destination = ("y", 0) if last and to_caller else ("work", 4 * starts[index + 1])
        code.note(f"Layer {index + 1} reads {tiling.source.value}.")
        values, sums = sums, range(plan.registers - tiling.tile, plan.registers)
        if tiling.source is InputPlace.READINGS:
            vfp_layer.sum_from_readings(code, tiling, sums)
        elif tiling.source is InputPlace.REGISTERS:
            sums = range(tiling.tile) if values.start else sums
            vfp_layer.sum_from_registers(code, tiling, values, sums, plan.registers)
        else:
            if tiling.tiles > 1:
                code.point("out", *destination)
            vfp_layer.sum_from_memory(code, tiling, sums, starts[index])

        if last and picks_class:
            vfp_layer.pick_class(code, sums)
        elif tiling.tiles == 1 and (last or tilings[index + 1].source is not InputPlace.REGISTERS):
            code.point("in", *destination)
            vfp_layer.store(code, "in", sums)
        if not last and activations[index].kind not in IN_ASSEMBLY:
            statements[-1].then = CActivation(activations[index], starts[index + 1], tiling.outputs)
            statements.append(Statement())
            code = statements[-1].code

    first = statements[0].code
    if not (picks_class and len(statements) == 1):
        first.add("SET", "a", 0)
    first.add("LABEL", vfp_layer.DONE)
    logits_at = None if picks_class or to_caller else starts[-1]
    tiles = tuple(Tiles(each.tile, each.doubles) for each in tilings)
    return VfpKernel(statements, plan.registers, work.size, picks_class, logits_at, tilings=tiles)


def _plan_work(plan: VfpPlan, stores_last: bool) -> Plan:
    """For each layer's inputs, and last the outputs. What stays in registers takes no memory."""
    tilings, in_memory = plan.tilings, (InputPlace.MEMORY, InputPlace.SPARSE)
    sizes = [
        t.inputs + (t.source is InputPlace.SPARSE) if t.source in in_memory else 0 for t in tilings
    ]
    sizes.append(tilings[-1].outputs if stores_last else 0)
    # A layer's last tile is stored after its inputs have been read.
    early = [0, *((each.tiles - 1) * each.tile for each in tilings)]
    return plan_memory(
        [Buffer(n, at, at + 1, {at - 1: early[at] or ANY_OVERLAP}) for at, n in enumerate(sizes)]
    )


def tune(op: Op, portable: LayerKernel, x: Spec, byte_price: float) -> TunedKernel | None:
    if isinstance(op, Conv) and isinstance(portable, ConvKernel):
        return tune_conv(op, portable, byte_price)
    if isinstance(op, Depthwise):
        return tune_depthwise(op, portable)
    if isinstance(op, Arithmetic):
        return tune_sum(op, portable)
    if isinstance(op, SlidingFilter) and x.dtype == "float32":
        return tune_sliding_filter(op)
    return None
