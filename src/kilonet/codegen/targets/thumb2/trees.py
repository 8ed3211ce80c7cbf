"""Trees as branches. r0 points to the readings, r1 to the sums, and r2 to the constants."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from kilonet.codegen.ops.trees import compared_bits
from kilonet.codegen.targets.thumb2.constants import Constant, Line, with_table
from kilonet.graph.ops.trees import Ensemble

KEPT = ("r4", "r5", "r6", "r7", "r8", "r10", "r11", "lr")  # the sums, then what is used most
SCRATCH = ("r3", "r1", "r12")
MOST_INPUTS = 1024  # a load reaches 4 KB past its register
LARGEST_IMMEDIATE = 4095
SPLIT_CYCLES, KEEPING_CYCLES = 5, 3  # the latter to save, load and restore a register


def suits(trees: Ensemble, inputs: int) -> bool:
    return trees.added.any(axis=0).sum() <= len(KEPT) and max(inputs, trees.outputs) <= MOST_INPUTS


def walk(trees: Ensemble) -> tuple[list[str], list[int]]:
    """The code, and the table of its constants."""
    return with_table(_Walk(trees).parts())


class _Walk:
    def __init__(self, trees: Ensemble) -> None:
        self.trees, self.count = trees, len(trees.thresholds)
        self.children = trees.forest.children.tolist()
        self.readings = [f"[r0, #{4 * each}]" for each in trees.forest.features.tolist()]
        self.sums = dict(zip(np.flatnonzero(trees.added.any(axis=0)).tolist(), KEPT, strict=False))
        # By what a load would name.
        self.kept = dict(zip(self._worth_keeping(), KEPT[len(self.sums) :], strict=False))
        self.leaves = [list(self._additions(leaf)) for leaf in trees.added.tolist()]
        self.slowest = [0] * self.count + list(map(len, self.leaves))
        for node in reversed(range(self.count)):
            self.slowest[node] = SPLIT_CYCLES + max(self.slowest[at] for at in self.children[node])
        self.lines: list[Line] = []

    def parts(self) -> Iterator[list[Line]]:
        """The start, each tree, and the end."""
        starts = self.trees.starts.tolist()
        saved = ", ".join(["r1", *self.sums.values(), *self.kept.values()])
        firsts = [(f"={starts[at]}", register) for at, register in self.sums.items()]
        yield [f"push {{{saved}}}", *_loads([*firsts, *self.kept.items()])]
        for root in self.trees.forest.roots.tolist():
            self.lines = []
            self._place(root, self.kept, 1, is_last=True)
            yield [*self.lines, "0:"]
        end: list[Line] = ["ldr r1, [sp]"]
        for at, start in enumerate(starts):
            end += [] if at in self.sums else [Constant("r3", start)]
            end.append(f"str {self.sums.get(at, 'r3')}, [r1, #{4 * at}]")
        yield [*end, f"pop {{{saved}}}"]

    def _worth_keeping(self) -> list[str]:
        """The readings and the leaves' values whose loads take the most cycles of a call."""
        forest, savings = self.trees.forest, dict[str, float]()
        for source, splits in Counter(self.readings).items():
            savings[source] = splits * forest.depths.sum() / self.count
        for value, leaves in Counter(self.trees.added.ravel().tolist()).items():
            if abs(value) > LARGEST_IMMEDIATE:
                savings[f"={value}"] = 2 * leaves * len(forest.sizes) / forest.leaf_count
        ranked = sorted(savings, key=savings.__getitem__, reverse=True)
        return [source for source in ranked if savings[source] > KEEPING_CYCLES]

    def _place(self, node: int, held: dict[str, str], depth: int, is_last: bool) -> None:
        """`held` gives the register of what is loaded already. The label 0 ends the tree."""
        lines = self.lines
        if node >= self.count:
            lines += self.leaves[node - self.count]
            if not is_last:
                lines.append("b 0f")
            return
        is_unsigned = compared_bits(self.trees.thresholds[node])[1]
        (near, far), condition = self.children[node], "lo" if is_unsigned else "gt"
        if self.slowest[far] > self.slowest[near]:  # the slower side needs no jump
            near, far, condition = far, near, "hs" if is_unsigned else "le"
        own = self._operands(node)
        if not set(own) <= held.keys():
            # A load right after another takes one cycle, so the slower side's operands come along.
            is_ahead = self.slowest[near] >= self.slowest[far] + SPLIT_CYCLES and near < self.count
            both = [*own, *(self._operands(near) if is_ahead else ())]
            has_room = len(set(both) - self.kept.keys()) <= len(SCRATCH)
            held = self._load(both if has_room else own, held)
        lines += [f"cmp {held[own[0]]}, {held[own[1]]}", f"b{condition} {depth}f"]
        self._place(near, held, depth + 1, is_last=False)
        lines.append(f"{depth}:")
        self._place(far, held, depth + 1, is_last)

    def _operands(self, split: int) -> list[str]:
        return [self.readings[split], f"={compared_bits(self.trees.thresholds[split])[0]}"]

    def _load(self, wanted: list[str], held: dict[str, str]) -> dict[str, str]:
        free = (each for each in SCRATCH if each not in map(held.get, wanted))
        loaded = dict(zip(dict.fromkeys(s for s in wanted if s not in held), free, strict=False))
        self.lines += _loads(loaded.items())
        return {s: r for s, r in held.items() if r not in loaded.values()} | loaded

    def _additions(self, leaf: list[int]) -> Iterator[Line]:
        """Loads that follow each other take one cycle each."""
        loaded = []
        for at, register in self.sums.items():
            if held := self.kept.get(f"={leaf[at]}"):
                yield f"add {register}, {held}"
            elif abs(leaf[at]) > LARGEST_IMMEDIATE:
                loaded.append((register, leaf[at]))
            elif leaf[at]:
                operation = "addw" if leaf[at] > 0 else "subw"
                yield f"{operation} {register}, {register}, #{abs(leaf[at])}"
        for start in range(0, len(loaded), len(SCRATCH)):
            group = list(zip(SCRATCH, loaded[start:], strict=False))
            yield from _loads((f"={value}", scratch) for scratch, (_, value) in group)
            yield from (f"add {register}, {scratch}" for scratch, (register, _) in group)


def _loads(sources: Iterable[tuple[str, str]]) -> list[Line]:
    """Each is an address or =value, and its register. Immediates go last, so loads overlap."""
    lines: list[Line] = [
        Constant(register, int(source[1:])) if source[0] == "=" else f"ldr {register}, {source}"
        for source, register in sources
    ]
    return sorted(lines, key=lambda line: isinstance(line, Constant) and line.is_immediate)
