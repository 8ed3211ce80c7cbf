"""What the emulator must know of an instruction set and its calling convention."""

from collections.abc import Mapping
from dataclasses import dataclass

import capstone
import unicorn
from unicorn import arm_const as arm
from unicorn import riscv_const as riscv


@dataclass(frozen=True, eq=False)
class Architecture:
    macro: str  # what a compiler for it predefines
    unicorn: tuple[int, int]  # architecture and mode
    capstone: tuple[int, int]
    code_bit: int  # set in every address that is jumped to
    program_counter: int
    stack_pointer: int
    return_address: int
    arguments: tuple[int, int, int]  # the first also holds the result
    preserved: Mapping[str, int]  # the registers that a function must leave as it found them


THUMB = Architecture(
    macro="__arm__",
    # With UC_MODE_MCLASS, Unicorn would run a Cortex-M33 whatever core was asked for.
    unicorn=(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB),
    capstone=(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS),
    code_bit=1,
    program_counter=arm.UC_ARM_REG_PC,
    stack_pointer=arm.UC_ARM_REG_SP,
    return_address=arm.UC_ARM_REG_LR,
    arguments=(arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1, arm.UC_ARM_REG_R2),
    preserved={
        **{f"r{n}": arm.UC_ARM_REG_R0 + n for n in range(4, 12)},
        **{f"d{n}": arm.UC_ARM_REG_D0 + n for n in range(8, 16)},
    },
)

RV32 = Architecture(
    macro="__riscv",
    unicorn=(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32),
    capstone=(capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | capstone.CS_MODE_RISCVC),
    code_bit=0,
    program_counter=riscv.UC_RISCV_REG_PC,
    stack_pointer=riscv.UC_RISCV_REG_SP,
    return_address=riscv.UC_RISCV_REG_RA,
    arguments=(riscv.UC_RISCV_REG_A0, riscv.UC_RISCV_REG_A1, riscv.UC_RISCV_REG_A2),
    preserved={f"s{n}": getattr(riscv, f"UC_RISCV_REG_S{n}") for n in range(12)},
)
