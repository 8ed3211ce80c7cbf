"""The one memory planner: where in an array each tensor lies, by when it is written and read."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Buffer:
    size: int  # in the array's elements
    written: int  # the number of the step that fills it
    last_read: int
    # How many of its first elements that step writes while it still reads its inputs. The rest
    # may land on an input that no later step needs. None stands for all.
    early: int | None = None


@dataclass(frozen=True)
class Plan:
    starts: tuple[int, ...]
    size: int


@dataclass(frozen=True)
class _Placed:
    buffer: Buffer
    at_top: bool
    depth: int  # its distance from that end of the array
    needs: int  # the size of the array

    @property
    def extent(self) -> int:
        return self.depth + self.buffer.size


def plan_memory(buffers: Sequence[Buffer]) -> Plan:
    """Buffers come in the order of writing, and take turns at the array's two ends.

    A chain then needs no more than its largest two neighbours. The first buffer starts at 0, unless
    the other end saves memory.
    """
    plans = (_plan(buffers, first_at_top) for first_at_top in (False, True))
    return min(plans, key=lambda plan: plan.size)


def _plan(buffers: Sequence[Buffer], first_at_top: bool) -> Plan:
    placed: list[_Placed] = []
    for buffer in buffers:
        ends = (False, True) if placed else (first_at_top,)
        choices = (_place(buffer, at_top, placed) for at_top in ends)
        placed.append(min(choices, key=lambda choice: (choice.depth, choice.needs)))
    size = max((each.needs for each in placed), default=0)
    return Plan(tuple(size - each.extent if each.at_top else each.depth for each in placed), size)


def _place(buffer: Buffer, at_top: bool, placed: list[_Placed]) -> _Placed:
    def is_spent(other: _Placed) -> bool:
        return other.buffer.last_read == buffer.written

    live = [each for each in placed if each.buffer.size and each.buffer.last_read >= buffer.written]
    live = [each for each in live if not (is_spent(each) and buffer.early == 0)]
    depth = 0
    for other in sorted((each for each in live if each.at_top == at_top), key=lambda p: p.depth):
        if other.depth < depth + buffer.size:
            depth = max(depth, other.extent)
    needs = depth + buffer.size
    for other in (each for each in live if each.at_top != at_top):
        may_overlap = is_spent(other) and buffer.early is not None and not at_top
        needs = max(needs, other.extent + depth + ((may_overlap and buffer.early) or buffer.size))
    return _Placed(buffer, at_top, depth, needs)
