"""A run of tensor ops as layers of C: the kernels of each, and its places in the arena."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kilonet.codegen.memory import Buffer, plan_memory
from kilonet.codegen.tensors.kernel import LayerKernel, TunedKernel
from kilonet.codegen.tensors.portable import portable_kernel, value_bytes
from kilonet.graph.op import Op, Spec
from kilonet.graph.wiring import nodes_of

WORD_BYTES = 4  # every tensor starts on a word
C_TYPES = {"float32": "float", "int8": "int8_t", "uint8": "uint8_t", "int16": "int16_t"}

# A core is offered an op, its portable kernel, its first input and a byte's worth in cycles.
Tuner = Callable[[Op, LayerKernel, Spec, float], TunedKernel | None]


@dataclass(frozen=True)
class Region:
    spec: Spec
    start: int  # in bytes

    @property
    def c_type(self) -> str:
        return C_TYPES[self.spec.dtype]

    @property
    def pointer(self) -> str:
        return self.pointer_to(self.spec.dtype)

    def pointer_to(self, dtype: str) -> str:
        size = {"float32": 4, "uint32": 4, "int16": 2}.get(dtype, 1)
        return f"&a->memory.{dtype}[{self.start // size}]"


@dataclass(frozen=True, eq=False)
class Layer:
    number: int  # from 1
    op: Op
    inputs: tuple[Region, ...]
    y: Region
    scratch: Region
    kernel: LayerKernel
    tuned: TunedKernel | None

    @property
    def x(self) -> Region:
        return self.inputs[0]


@dataclass(frozen=True)
class Program:
    layers: tuple[Layer, ...]
    input: Region
    arena_bytes: int
    bytes_in_use: tuple[int, ...]  # during each layer


def program_of(
    ops: Sequence[Op], specs: Sequence[Spec], tuners: Sequence[Tuner], byte_price: float
) -> Program:
    """Both kernels of a layer work with the same plan, so the header holds for any chip."""
    nodes = nodes_of(ops)
    last_read = {each: made for made, (_, inputs) in enumerate(nodes, 1) for each in inputs}
    last_read[len(nodes)] = len(nodes) + 1
    # Tensor t has buffer 2t, and the scratch memory of the layer that makes it 2t - 1.
    buffers, kernels = [Buffer(_words(_bytes(specs[0])), 0, last_read[0])], []
    for made, (op, inputs) in enumerate(nodes, 1):
        portable = portable_kernel(op, [specs[each] for each in inputs], specs[made])
        offers = (tuner(op, portable, specs[inputs[0]], byte_price) for tuner in tuners)
        kernels.append((portable, next(filter(None, offers), None)))
        both = list(filter(None, kernels[-1]))
        overlap_offsets = {}
        for at, tensor in enumerate(inputs):
            wanted = [kernel.overlap_offsets[at] for kernel in both]
            if None not in wanted:
                overlap_offsets[2 * tensor] = _words(max(filter(None, wanted), default=0))
        buffers.append(Buffer(_words(max(kernel.scratch_bytes for kernel in both)), made, made))
        is_exact = any(kernel.is_exact for kernel in both)
        buffers.append(
            Buffer(_words(_bytes(specs[made])), made, last_read[made], overlap_offsets, is_exact)
        )
    plan = plan_memory(buffers)
    starts = [WORD_BYTES * start for start in plan.starts]
    tensors = [Region(spec, start) for spec, start in zip(specs, starts[::2], strict=True)]
    layers = tuple(
        Layer(
            made,
            op,
            tuple(tensors[each] for each in inputs),
            tensors[made],
            Region(specs[made], starts[2 * made - 1]),
            *kernels[made - 1],
        )
        for made, (op, inputs) in enumerate(nodes, 1)
    )
    in_use = tuple(WORD_BYTES * _covered(buffers, plan.starts, each.number) for each in layers)
    return Program(layers, tensors[0], WORD_BYTES * plan.size, in_use)


def _bytes(spec: Spec) -> int:
    return spec.size * value_bytes(spec)


def _words(size: int) -> int:
    return -(-size // WORD_BYTES)


def _covered(buffers: Sequence[Buffer], starts: Sequence[int], step: int) -> int:
    pairs = zip(buffers, starts, strict=True)
    total = reached = 0
    for start, end in sorted((s, s + b.size) for b, s in pairs if b.written <= step <= b.last_read):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total
