"""The one memory planner: where in an array each tensor lies, by when it is written and read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

ANY_OVERLAP = -(1 << 40)  # the overlap offset of a step that has read its input before it writes
MOST_DEAD_ENDS = 3000  # after which a size counts as too small


@dataclass(frozen=True)
class Buffer:
    size: int  # in the array's elements
    written: int  # the number of the step that fills it
    last_read: int
    # By the index of an input's buffer: how far before it this one must start, to land on it. That
    # counts only if no later step reads the input.
    overlap_offsets: Mapping[int, int] = field(default_factory=dict)
    is_exact: bool = False  # it may start there, and no earlier


@dataclass(frozen=True)
class Plan:
    starts: tuple[int, ...]
    size: int


def plan_memory(buffers: Sequence[Buffer]) -> Plan:
    """Buffers come in the order of writing, and prefer the array's two ends.

    A chain then needs no more than its largest two neighbours. The first buffer starts at 0, unless
    another place saves memory.
    """
    search = _Search(buffers)
    if plan := search.fit(least := search.least_size()):
        return plan
    best = search.fit(sum(each.size for each in buffers)) or search.side_by_side()
    while best.size - least > 1:
        if plan := search.fit(middle := (least + best.size) // 2):
            best = plan
        else:
            least = middle
    return best


class _Search:
    def __init__(self, buffers: Sequence[Buffer]) -> None:
        self.buffers = buffers
        # For each buffer: the earlier ones that are still in use, with its overlap offset on them.
        self.beside = [
            {
                index: new.overlap_offsets.get(index) if old.last_read == new.written else None
                for index, old in enumerate(buffers[:at])
                if old.size and old.last_read >= new.written
            }
            for at, new in enumerate(buffers)
        ]

    def least_size(self) -> int:
        needs = [0]
        for new, beside in zip(self.buffers, self.beside, strict=True):
            sizes = {index: self.buffers[index].size for index in beside}
            shared = [
                min(sizes[index], new.size - max(overlap_offset, 0))
                for index, overlap_offset in beside.items()
                if overlap_offset is not None
            ]
            needs.append(new.size + max(sum(sizes.values()) - max([0, *shared]), 0))
        return max(needs)

    def side_by_side(self) -> Plan:
        sizes = [each.size for each in self.buffers]
        return Plan(tuple(sum(sizes[:at]) for at in range(len(sizes))), sum(sizes))

    def fit(self, size: int) -> Plan | None:
        """Depth first. Only the buffers that are still in use tell one state from another."""
        starts: list[int] = []
        choices: list[list[int]] = []
        dead_ends: set[tuple[int, ...]] = set()
        while len(starts) < len(self.buffers):
            at = len(starts)
            state = (at, *(starts[index] for index in self.beside[at]))
            if len(choices) == at:
                choices.append([] if state in dead_ends else self._places(starts, size))
            if choices[at]:
                starts.append(choices[at].pop(0))
                continue
            dead_ends.add(state)
            if not at or len(dead_ends) > MOST_DEAD_ENDS:
                return None
            choices.pop()
            starts.pop()
        return Plan(tuple(starts), size)

    def _places(self, starts: list[int], size: int) -> list[int]:
        new = self.buffers[len(starts)]
        others = [(starts[i], self.buffers[i].size, n) for i, n in self.beside[len(starts)].items()]
        places = [0, size - new.size]
        places += [
            start - overlap_offset
            for start, _, overlap_offset in others
            if overlap_offset is not None
        ]
        places += [each for start, taken, _ in others for each in (start + taken, start - new.size)]

        def allows(place: int, start: int, taken: int, overlap_offset: int | None) -> bool:
            if place + new.size <= start or start + taken <= place:
                return True
            if overlap_offset is None:
                return False
            return (
                place + overlap_offset == start if new.is_exact else place + overlap_offset <= start
            )

        return [
            place
            for place in dict.fromkeys(places)
            if 0 <= place <= size - new.size and all(allows(place, *other) for other in others)
        ]
