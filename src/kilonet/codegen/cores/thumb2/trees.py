"""Trees as branches. r0 points to the readings, and r1 to the sums."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from kilonet.codegen.stages.trees import compared_bits
from kilonet.model.stages.trees import Ensemble

KEPT = ("r4", "r5", "r6", "r7", "r8", "r10", "r11", "lr")  # the sums, then what is used most
SCRATCH = ("r3", "r2", "r1", "r12")
MOST_INPUTS = 1024  # a load reaches 4 KB past its register
LARGEST_IMMEDIATE = 4095
POOL_LINES = 120  # then the constants are set down, within reach of a short load
SPLIT_CYCLES, KEEPING_CYCLES = 5, 3  # the latter to save, load and restore a register


def suits(trees: Ensemble, inputs: int) -> bool:
    return trees.added.any(axis=0).sum() <= len(KEPT) and max(inputs, trees.outputs) <= MOST_INPUTS


def walk(trees: Ensemble) -> list[str]:
    return _Walk(trees).assemble()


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
        self.lines: list[str] = []
        self.pooled = 0

    def assemble(self) -> list[str]:
        starts = self.trees.starts.tolist()
        saved = ", ".join(["r1", *self.sums.values(), *self.kept.values()])
        self.lines += [f"push {{{saved}}}"]
        self.lines += [f"ldr {register}, ={starts[at]}" for at, register in self.sums.items()]
        self.lines += [f"ldr {register}, {source}" for source, register in self.kept.items()]
        for root in self.trees.forest.roots.tolist():
            self._place(root, self.kept, 1, is_last=True)
            self.lines.append("0:")
        self.lines.append("ldr r1, [sp]")
        for at, start in enumerate(starts):
            self.lines += [] if at in self.sums else [f"ldr r3, ={start}"]
            self.lines.append(f"str {self.sums.get(at, 'r3')}, [r1, #{4 * at}]")
        return [*self.lines, f"pop {{{saved}}}", "b 0f", ".ltorg", "0:"]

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
            if len(lines) > self.pooled + POOL_LINES:
                lines += ["b 0f", ".ltorg"]
                self.pooled = len(lines)
            elif not is_last:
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
            held = self._load([*own, *(self._operands(near) if is_ahead else ())], held)
        lines += [f"cmp {held[own[0]]}, {held[own[1]]}", f"b{condition} {depth}f"]
        self._place(near, held, depth + 1, is_last=False)
        lines.append(f"{depth}:")
        self._place(far, held, depth + 1, is_last)

    def _operands(self, split: int) -> tuple[str, str]:
        return self.readings[split], f"={compared_bits(self.trees.thresholds[split])[0]}"

    def _load(self, wanted: list[str], held: dict[str, str]) -> dict[str, str]:
        free = (each for each in SCRATCH if each not in map(held.get, wanted))
        loaded = dict(zip(dict.fromkeys(s for s in wanted if s not in held), free, strict=False))
        self.lines += [f"ldr {register}, {source}" for source, register in loaded.items()]
        return {s: r for s, r in held.items() if r not in loaded.values()} | loaded

    def _additions(self, leaf: list[int]) -> Iterator[str]:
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
            yield from (f"ldr {scratch}, ={value}" for scratch, (_, value) in group)
            yield from (f"add {register}, {scratch}" for scratch, (register, _) in group)
