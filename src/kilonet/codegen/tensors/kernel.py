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

    condition: str  # the name of a macro of templates/tensors/layers.c.j2
    template: str
    macro: str  # in that template
