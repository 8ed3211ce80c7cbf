"""Count a function's instructions and cycles from the blocks of code that it runs.

Unicorn's hook on single instructions misses those whose IT condition fails, though the core spends
a cycle on them. Its hook on basic blocks misses nothing, and is called far less often.
"""

from contextlib import ExitStack
from functools import cache
from typing import Any

import capstone
import numpy as np
import unicorn
from numpy.typing import NDArray

from kilonet.device.calls import Function
from kilonet.device.chips import RETURN_ADDRESS, Core
from kilonet.device.cycles import Instruction
from kilonet.device.image import Image
from kilonet.device.longest_path import LongestPaths, Waypoint
from kilonet.device.runners.emulator import STACK_TOP, Emulator
from kilonet.device.runners.runner import Run
from kilonet.files import uninterrupted

Block = tuple[int, int]  # address and size
# Instructions; cycles, and what they may take beyond that; and what a bound must know.
Price = tuple[int, int, int, list[Waypoint]]

CALLER: Block = (RETURN_ADDRESS, 0)


def trace(
    image: Image, core: Core, function: Function, rows: NDArray[Any], bounded: bool = False
) -> Run:
    # A KeyboardInterrupt is lost in a hook, or where the collector frees an earlier emulator.
    # So hold it back all the time, and deliver it between rows.
    with ExitStack() as held:
        arrived = held.enter_context(uninterrupted())
        emulator = Emulator(image, core, function)
        paths = LongestPaths(image, core, function.name) if bounded and core.timing else None
        # A compiler may give a function a suffix, such as .constprop.0
        starts = {
            at & ~1 for name, at in image.symbols.items() if name.split(".")[0] in function.parts
        }
        counter = _Counter(emulator.cpu, core, paths, starts)
        emulator.cpu.hook_add(unicorn.UC_HOOK_BLOCK, counter.enter)

        def after_row() -> None:
            nonlocal arrived
            counter.end_row()
            if arrived:
                held.close()
                arrived = held.enter_context(uninterrupted())

        answers = emulator.run(rows, after_row)
    instructions, cycles = np.array(counter.rows, np.int64).reshape(-1, 2).T
    stack_bytes = max(emulator.stack_bytes, STACK_TOP - counter.lowest_stack)
    bound = paths.bound if paths else None
    marks = counter.marks[int(np.argmax(cycles + instructions))] if function.parts else []
    spans = np.diff(marks, axis=0).tolist() if len(marks) == len(function.parts) + 1 else []
    parts = tuple((count, ticks if core.timing else None) for count, ticks in spans)
    if not core.timing:
        return Run(answers, stack_bytes, instructions, parts=parts)
    return Run(answers, stack_bytes, instructions, cycles, bound, parts, cycles + counter.margins)


class _Counter:
    """Adds up the steps from block to block. Each distinct step is priced once."""

    def __init__(self, cpu: Any, core: Core, paths: LongestPaths | None, starts: set[int]) -> None:
        """The counts so far are marked down wherever a block lies at one of `starts`."""
        self.starts = starts
        self.marks: list[list[tuple[int, int]]] = [[]]  # for each row
        self.cpu = cpu
        self.paths = paths
        self.core = core
        self.disassembler = capstone.Cs(*core.architecture.capstone)
        self.disassembler.detail = True
        self.decode = cache(self._decode)
        self.prices: dict[tuple[Block, Block], Price] = {}
        self.rows: list[tuple[int, int]] = []
        self.margins: list[int] = []  # for each row
        self.block = CALLER
        self.instructions = self.cycles = self.margin = 0
        self.lowest_stack = STACK_TOP  # counts stack that is set aside but never written

    def enter(self, cpu: Any, address: int, size: int, _: Any = None) -> None:
        step = (self.block, (address, size))
        self.block = step[1]
        if address in self.starts:
            self.marks[-1].append((self.instructions, self.cycles))
        instructions, cycles, margin, waypoints = self.prices.get(step) or self._price(step)
        self.instructions += instructions
        self.cycles += cycles
        self.margin += margin
        if waypoints and self.paths:
            self.paths.reach(waypoints)

    def end_row(self) -> None:
        self.enter(self.cpu, *CALLER)
        if self.paths:
            self.paths.end_call()
        self.rows.append((self.instructions, self.cycles))
        self.marks[-1].append(self.rows[-1])
        self.marks.append([])
        self.margins.append(self.margin)
        self.instructions = self.cycles = self.margin = 0

    def _price(self, step: tuple[Block, Block]) -> Price:
        """The instructions and cycles of the second block, with the branch that led to it."""
        stack = self.cpu.reg_read(self.core.architecture.stack_pointer)
        self.lowest_stack = min(self.lowest_stack, stack)
        left, entered = step
        instructions, cycles, margin = self.decode(entered), 0, 0
        if timing := self.core.timing:
            previous = None if left == CALLER else self.decode(left)[-1]
            refill = timing.branch_cost(previous, sum(left) != entered[0]) if previous else 0
            cycles, is_target = refill, refill > 0
            for instruction in instructions:
                cycles += timing.cost(instruction, previous)
                margin += timing.margin(instruction, is_target)
                previous, is_target = instruction, False
        waypoints = []
        if self.paths:
            path = [each.address for each in self.decode(left)[-1:] + instructions]
            waypoints = self.paths.waypoints(path if instructions else [*path, RETURN_ADDRESS])
        self.prices[step] = len(instructions), cycles, margin, waypoints
        return self.prices[step]

    def _decode(self, block: Block) -> list[Instruction]:
        code = bytes(self.cpu.mem_read(*block))
        instructions = list(self.disassembler.disasm(code, block[0]))
        if sum(instruction.size for instruction in instructions) != len(code):
            raise unicorn.UcError(unicorn.UC_ERR_INSN_INVALID)
        return instructions
