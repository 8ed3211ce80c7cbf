"""A bound on a call's cycles: loops turn as in a trace, and every other branch goes the slow way.

A trace is cut at its waypoints: each turn of a loop, and each call and return of a routine that
holds one. Between two waypoints the code has no cycle, so the longest path there is found exactly,
whether or not any input takes it. A routine without loops counts as its own longest path.
"""

from dataclasses import dataclass, field
from itertools import pairwise

from kilonet.device.chips import RETURN_ADDRESS, Core
from kilonet.device.flow_graph import FlowGraph
from kilonet.device.image import Image

# How a stretch ends: ("loop", its head), ("leave", a call or indirect jump) or ("return", 0).
End = tuple[str, int]
Waypoint = tuple[End, int, int]  # then where the next stretch starts, and cycles to enter it

RETURN: End = ("return", 0)


@dataclass(frozen=True)
class Bound:
    cycles: int
    strict: bool  # False where a library routine has loops that turn as its operands say
    by_call: tuple[int, ...] = ()  # `cycles` is the most of these


@dataclass
class _Exits:
    """Of one instruction, with the cycles of each."""

    onward: list[tuple[int, int]] = field(default_factory=list)  # to an address
    ends: list[tuple[End, int]] = field(default_factory=list)
    loops: bool = False  # whether a waypoint other than a return lies ahead


class LongestPaths:
    def __init__(self, image: Image, core: Core, function: str) -> None:
        assert core.timing
        self.graph = FlowGraph(image, core.timing)
        self.entry = image.symbols[function] & ~1
        self._float_routines = {image.symbols[name] & ~1 for name in image.float_routines}
        self._exits: dict[int, _Exits] = {}
        self._longest: dict[int, dict[End, int]] = {}
        self._open: set[int] = set()  # on the search's current path
        self._resumes = {RETURN_ADDRESS}  # where routines with loops return to
        self._explore(self.entry)
        self._at, self._cycles = self.entry, self.graph.first_cycles(self.entry)
        self._by_call, self._complete = list[int](), True

    @property
    def bound(self) -> Bound:
        reached = (self._exits[start] for start in self._float_routines & set(self._exits))
        is_strict = self._complete and not any(each.loops for each in reached)
        return Bound(max(self._by_call, default=0), is_strict, tuple(self._by_call))

    def waypoints(self, path: list[int]) -> list[Waypoint]:
        """Those among some instructions that ran one after another."""
        found: list[Waypoint] = []
        for address, to in pairwise(path):
            self._explore(address)
            node, ends = self.graph[address], dict(self._exits[address].ends)
            jumped = to != node.following or not (node.conditional or node.kind == "plain")
            if ("loop", to) in ends:
                found.append((("loop", to), to, 0))
            elif jumped and (
                ("leave", address) in ends or (RETURN in ends and to in self._resumes)
            ):
                entering = 0 if to == RETURN_ADDRESS else self.graph.first_cycles(to)
                found.append((RETURN if RETURN in ends else ("leave", address), to, entering))
        return found

    def reach(self, waypoints: list[Waypoint]) -> None:
        for end, start, entering in waypoints:
            longest = self._longest.get(self._at) or self._longest_from(self._at)
            self._complete &= end in longest
            self._cycles += longest.get(end, 0) + entering
            self._at = start

    def end_call(self) -> None:
        self._complete &= self._at == RETURN_ADDRESS
        self._by_call.append(self._cycles)
        self._at, self._cycles = self.entry, self.graph.first_cycles(self.entry)

    def _longest_from(self, start: int) -> dict[End, int]:
        self._explore(start)
        return self._longest[start]

    def _explore(self, start: int) -> None:
        """Depth first. A step to an instruction on the current path closes a loop."""
        if start in self._exits:
            return
        stack = [(start, self._enter(start))]
        while stack:
            address, steps = stack[-1]
            exits = self._exits[address]
            if not steps:
                self._leave(address, exits)
                stack.pop()
                continue
            to, cycles = steps.pop()
            if to in self._open:
                exits.ends.append((("loop", to), cycles))
                continue
            exits.onward.append((to, cycles))
            if to not in self._exits:
                stack.append((to, self._enter(to)))

    def _enter(self, address: int) -> list[tuple[int, int]]:
        """The steps that stay within the routine."""
        graph, node = self.graph, self.graph[address]
        exits = self._exits[address] = _Exits()
        self._open.add(address)
        steps = []
        if node.kind == "jump":
            steps.append((node.target, graph.step(address, node.target, True)))
        elif node.kind == "return":
            exits.ends.append((RETURN, graph.step(address, None, True)))
        elif node.kind == "call" and (inside := self._cycles_without_loops(node.target)):
            call = graph.step(address, node.target, True)
            steps.append((node.following, call + inside + graph.first_cycles(node.following)))
        elif node.kind != "plain":
            exits.ends.append((("leave", address), graph.step(address, None, True)))
            self._resumes.add(node.following)
        if node.kind == "plain" or node.conditional:
            steps.append((node.following, graph.step(address, node.following, False)))
        return steps

    def _leave(self, address: int, exits: _Exits) -> None:
        longest: dict[End, int] = {}
        ahead = [
            (end, cycles + further)
            for to, cycles in exits.onward
            for end, further in self._longest[to].items()
        ]
        for end, cycles in exits.ends + ahead:
            longest[end] = max(cycles, longest.get(end, 0))
        exits.loops = set(longest) != {RETURN}
        self._longest[address] = longest
        self._open.remove(address)

    def _cycles_without_loops(self, routine: int) -> int | None:
        self._explore(routine)
        if routine in self._open or self._exits[routine].loops:
            return None
        return self._longest[routine][RETURN]
