"""What a way to compute a layer needs of the arena. Each adds what its template needs."""

from dataclasses import dataclass, field


@dataclass(frozen=True, eq=False, kw_only=True)
class LayerKernel:
    scratch_bytes: int = 0
    # For each input: how many bytes before it the output must start, to land on it, if it may.
    overlap_offsets: tuple[int | None, ...] = field(default=(None,))
    is_exact: bool = False  # the output may start there, and no earlier


@dataclass(frozen=True, eq=False, kw_only=True)
class TunedKernel(LayerKernel):
    """A core's own. It stands in for the portable one wherever `condition` holds."""

    condition: str  # one of its target's `conditions`
    template: str
    macro: str  # in that template
    shares_weights: bool = False  # it reads the portable kernel's table


@dataclass(frozen=True)
class Kernels:
    """Both of a layer work with the same plan of memory, so the header holds for any chip."""

    portable: LayerKernel
    tuned: TunedKernel | None

    @property
    def both(self) -> list[LayerKernel]:
        return [self.portable, *filter(None, [self.tuned])]

    @property
    def scratch_bytes(self) -> int:
        return max(kernel.scratch_bytes for kernel in self.both)

    @property
    def overlap_offsets(self) -> list[int | None]:
        wanted = zip(*(kernel.overlap_offsets for kernel in self.both), strict=False)
        return [None if None in each else max(filter(None, each), default=0) for each in wanted]

    @property
    def is_exact(self) -> bool:
        return any(kernel.is_exact for kernel in self.both)
