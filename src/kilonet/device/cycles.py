"""Modelled cycles: Arm's Cortex-M timings with no wait states. See docs/reference/chips.md."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import capstone

Instruction = Any  # capstone's CsInsn, with its details


@dataclass(frozen=True)
class Timing:
    # The cycles of an instruction, given the one that ran just before it, if any.
    cost: Callable[[Instruction, Instruction | None], int]
    # What leaving a block adds, given its last instruction and whether it went elsewhere.
    branch_cost: Callable[[Instruction, bool], int]


LOADS = {"ldr", "ldrb", "ldrh", "ldrsb", "ldrsh"}
DIRECT_BRANCHES = {"b", "bl", "cbz", "cbnz"}
TRANSFERS_OF_MANY = ("ldm", "stm", "push", "pop", "vldm", "vstm", "vpush", "vpop")
CHAINED = {"vfma", "vfms", "vfnma", "vfnms", "vmla", "vmls", "vnmla", "vnmls"}
ARITHMETIC = {
    "vadd",
    "vsub",
    "vmul",
    "vnmul",
    "vdiv",
    "vsqrt",
    "vcvt",
    "vcvtr",
    "vabs",
    "vneg",
    *CHAINED,
}
FIXED_CYCLES = {
    **dict.fromkeys(CHAINED, 3),
    **dict.fromkeys(("ldrd", "strd"), 3),
    **dict.fromkeys(("sdiv", "udiv"), 7),
    **dict.fromkeys(("vdiv", "vsqrt"), 14),
}
M0_TWO_CYCLES = {*LOADS, "str", "strb", "strh", "bl"}
# The long ones end early on small operands: these are the middles of Arm's ranges.
M3_MULTIPLIES = {"mla": 2, "mls": 2, "smull": 4, "umull": 4, "smlal": 5, "umlal": 5}
_REGISTERS: dict[tuple[str, str], list[str]] = {}  # by text, since capstone is slow to list them


def _cortex_m4_cost(instruction: Instruction, previous: Instruction | None) -> int:
    if instruction.insn_name() in LOADS:
        return 1 if previous and previous.insn_name() in LOADS else 2
    stalls = previous is not None and _uses_float_result(instruction, previous)
    return _cycles_alone(instruction) + stalls


def _cortex_m3_cost(instruction: Instruction, previous: Instruction | None) -> int:
    return M3_MULTIPLIES.get(instruction.insn_name()) or _cortex_m4_cost(instruction, previous)


def _cortex_m0_cost(instruction: Instruction, previous: Instruction | None) -> int:
    """With the one-cycle multiplier."""
    return 2 if instruction.insn_name() in M0_TWO_CYCLES else _cycles_alone(instruction)


def _refill(direct: int, indirect: int) -> Callable[[Instruction, bool], int]:
    """A branch that is taken empties the pipeline, even if it leads to the next instruction.

    An indirect one takes its target from a register or from memory, so the core learns it later.
    """

    def cost(last: Instruction, jumped: bool) -> int:
        if not jumped and last.mnemonic not in ("b", "b.w", "bl"):
            return 0
        return direct if last.insn_name() in DIRECT_BRANCHES else indirect

    return cost


def _cycles_alone(instruction: Instruction) -> int:
    name, registers = instruction.insn_name(), _registers(instruction)
    if name.startswith(TRANSFERS_OF_MANY):
        listed = registers if name.endswith(("push", "pop")) else registers[1:]
        return 1 + sum(map(_words, listed))
    if name in ("vldr", "vstr"):
        return 1 + _words(registers[0])
    if name == "vmov" and len(registers) > 2:
        return 2
    return FIXED_CYCLES.get(name, 1)


def _uses_float_result(instruction: Instruction, previous: Instruction) -> bool:
    if previous.insn_name() not in ARITHMETIC:
        return False
    result = _singles(_registers(previous)[0])
    return any(result & _singles(register) for register in _sources(instruction))


def _sources(instruction: Instruction) -> list[str]:
    name, registers = instruction.insn_name(), _registers(instruction)
    if name.startswith(("vst", "vpush", "vcmp")) or name in CHAINED:
        return registers
    if name.startswith(("vld", "vpop")):
        return []
    if name == "vmov" and len(registers) == 4:
        return registers[2:]
    return registers[1:]


def _registers(instruction: Instruction) -> list[str]:
    if (text := (instruction.mnemonic, instruction.op_str)) not in _REGISTERS:
        operands = (each for each in instruction.operands if each.type == capstone.CS_OP_REG)
        _REGISTERS[text] = [instruction.reg_name(each.reg) for each in operands]
    return _REGISTERS[text]


def _singles(register: str) -> set[int]:
    """The numbers of the single-precision registers that this one covers."""
    kind, number = register[0], register[1:]
    if kind not in "sd" or not number.isdigit():
        return set()
    return {int(number)} if kind == "s" else {2 * int(number), 2 * int(number) + 1}


def _words(register: str) -> int:
    return len(_singles(register)) or 1


CORTEX_M0 = Timing(_cortex_m0_cost, _refill(2, 2))
CORTEX_M0_PLUS = Timing(_cortex_m0_cost, _refill(1, 1))
CORTEX_M3 = Timing(_cortex_m3_cost, _refill(1, 2))
CORTEX_M4 = Timing(_cortex_m4_cost, _refill(1, 2))
