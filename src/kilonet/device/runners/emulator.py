"""Call a linked function in Unicorn, row by row, and watch what else it does."""

from collections.abc import Callable
from typing import Any

import numpy as np
import unicorn
from numpy.typing import NDArray

from kilonet.device.calls import POISON, Answers, Function, answers_in, check_state, poison
from kilonet.device.chips import EMULATED_MEMORY, RETURN_ADDRESS, Core
from kilonet.device.image import Image
from kilonet.errors import InputError

# Each region lies alone, so that a stray access meets unmapped memory.
PAGE_BYTES = 4096
FRAME_START = 0x28000000
STACK_TOP, SPARE_STACK_BYTES = 0x30000000, 1 << 20
# Reading the registers takes longer than a small call. One that is spoilt stays so until then.
CALLS_PER_CHECK = 32

READ_WRITE = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE
READ_RUN = unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC
FAULTS = {
    unicorn.UC_ERR_WRITE_PROT: "wrote to flash",
    unicorn.UC_ERR_WRITE_UNMAPPED: "wrote outside its memory",
    unicorn.UC_ERR_READ_UNMAPPED: "read outside its memory",
    unicorn.UC_ERR_FETCH_UNMAPPED: "jumped outside its code",
    unicorn.UC_ERR_FETCH_PROT: "jumped outside its code",
    unicorn.UC_ERR_INSN_INVALID: "ran an instruction that the chip does not have",
    unicorn.UC_ERR_EXCEPTION: "faulted, on an unaligned access or an unknown instruction",
}


class Emulator:
    """A core with an image loaded, ready to call one function."""

    def __init__(self, image: Image, core: Core, function: Function) -> None:
        for name in function.entries:
            if name not in image.symbols:
                raise InputError(f"The build has no function {name}. Check --cflags.")
        self.function = function
        self.architecture = core.architecture
        self.entry = image.symbols[function.name] | self.architecture.code_bit
        self.stack_room = _pages(function.stack_limit + SPARE_STACK_BYTES)
        self.stack_bytes = 0  # the deepest write so far
        self.cpu: Any = unicorn.Uc(*self.architecture.unicorn)
        self.cpu.ctl_set_cpu_model(core.unicorn_model)
        self._load(image)
        assert self.cpu.ctl_get_cpu_model() == core.unicorn_model
        self._prepare_registers()
        if function.state:
            self._call(0, image.symbols[function.state.init] | self.architecture.code_bit)

    def run(self, rows: NDArray[Any], after_row: Callable[[], None] | None = None) -> Answers:
        function = self.function
        before = function.frames(rows)
        after = np.empty_like(before)
        returned = np.empty(len(rows), np.uint32)
        for row, frame in enumerate(before):
            self.cpu.mem_write(FRAME_START, frame.tobytes())
            self.cpu.mem_write(STACK_TOP - self.stack_bytes, poison(self.stack_bytes))
            self._pass_arguments()
            returned[row] = self._call_for_text(row) if function.gives_text else self._call(row)
            after[row] = np.frombuffer(self.cpu.mem_read(FRAME_START, len(frame)), np.uint8)
            if self.cpu.mem_read(self._frames_end, len(self._rest)) != self._rest:
                raise function.failure(row, "wrote outside its output")
            if row < CALLS_PER_CHECK or (len(rows) - 1 - row) % CALLS_PER_CHECK == 0:
                self._check_registers(row)
            if row in (0, len(rows) - 1):
                self._find_stack_depth()
            if after_row:
                after_row()
        state_start = FRAME_START + function.frame_size
        check_state(function, bytes(self.cpu.mem_read(state_start, self._frames_end - state_start)))
        return answers_in(function, before, after, returned)

    def _call(self, row: int, entry: int | None = None) -> int:
        cpu, architecture, function = self.cpu, self.architecture, self.function
        try:
            cpu.emu_start(entry or self.entry, RETURN_ADDRESS, count=function.instruction_limit)
        except unicorn.UcError as error:
            raise function.failure(row, FAULTS.get(error.errno, f"faulted: {error}")) from None
        if cpu.reg_read(architecture.program_counter) != RETURN_ADDRESS:
            raise function.failure(
                row, f"did not return within {function.instruction_limit:,} instructions"
            )
        return int(cpu.reg_read(architecture.arguments[0]))

    def _pass_arguments(self) -> None:
        for register, value in self._arguments:
            self.cpu.reg_write(register, value)

    def _check_registers(self, row: int) -> None:
        for name, register, value in self._preserved:
            if self.cpu.reg_read(register) != value:
                when = "" if row < CALLS_PER_CHECK else " in this call or one just before"
                raise self.function.failure(row, f"did not restore the register {name}{when}")

    def _call_for_text(self, row: int) -> int:
        cpu, function = self.cpu, self.function
        x = cpu.mem_read(FRAME_START + function.x_bytes.start, function.x.size)
        cpu.reg_write(self.architecture.arguments[0], int.from_bytes(x, "little"))
        address, text = self._call(row), bytearray()
        try:
            while len(text) < function.y.size and not text.endswith(b"\0"):
                text += cpu.mem_read(address + len(text), 1)
        except unicorn.UcError:
            raise function.failure(row, FAULTS[unicorn.UC_ERR_READ_UNMAPPED]) from None
        cpu.mem_write(
            FRAME_START + function.y_bytes.start, bytes(text.ljust(function.y.size, b"\0"))
        )
        return 0

    def _load(self, image: Image) -> None:
        for start, writable, rights in (
            (EMULATED_MEMORY.flash_start, False, READ_RUN),
            (EMULATED_MEMORY.ram_start, True, READ_WRITE),
        ):
            ends = [s.address + len(s.content) for s in image.sections if s.writable == writable]
            if ends:
                self.cpu.mem_map(start, _pages(max(ends) - start), rights)
        for section in image.sections:
            self.cpu.mem_write(section.address, section.content)
        self.cpu.mem_map(RETURN_ADDRESS, PAGE_BYTES, READ_RUN)
        used = self.function.frame_size + len(self.function.fresh_state)
        stack = (STACK_TOP - self.stack_room, self.stack_room)
        for start, size in ((FRAME_START, _pages(used)), stack):
            self.cpu.mem_map(start, size, READ_WRITE)
            self.cpu.mem_write(start, poison(size))
        self._frames_end, self._rest = FRAME_START + used, poison(_pages(used) - used)

    def _prepare_registers(self) -> None:
        cpu, architecture, function = self.cpu, self.architecture, self.function
        addresses = (FRAME_START + start for start in function.starts)
        self._arguments = [
            *zip(architecture.arguments, addresses, strict=False),
            (architecture.return_address, RETURN_ADDRESS | architecture.code_bit),
        ]
        self._pass_arguments()
        for number, register in enumerate(architecture.preserved.values()):
            cpu.reg_write(register, (POISON + number) << 32 | POISON - number)
        cpu.reg_write(architecture.stack_pointer, STACK_TOP)
        registers = {**architecture.preserved, "sp": architecture.stack_pointer}
        self._preserved = [(name, r, cpu.reg_read(r)) for name, r in registers.items()]

    def _find_stack_depth(self) -> None:
        room = self.stack_room
        stack = np.frombuffer(self.cpu.mem_read(STACK_TOP - room, room), "<u4")
        written = np.flatnonzero(stack != POISON)
        if written.size:
            self.stack_bytes = max(self.stack_bytes, room - 4 * int(written[0]))


def _pages(size: int) -> int:
    return size + -size % PAGE_BYTES
