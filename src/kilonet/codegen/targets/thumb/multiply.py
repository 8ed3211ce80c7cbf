"""What differs between the integer kernels: how each core multiplies a tile's weights."""

from abc import ABC, abstractmethod

from kilonet.codegen.ops.dense import IntegerLayer
from kilonet.codegen.targets.assembly import TAKEN_BRANCH, Assembly

IN, TABLE, SCRATCH = 0, 1, 2
SUMS = (8, 10, 11, 14)  # r9 may be reserved, and an interrupt may read it at any time
END = 16  # a stack slot, where no register is free to end a loop


def bump(code: Assembly, register: int, amount: int) -> None:
    if amount > 255:
        code.add("BUMP_FAR", register, amount >> 8, amount & 255, cycles=4, size=8)
    elif amount:
        code.add("BUMP", register, amount, size=2)


class Multiplier(ABC):
    title: str
    condition: str  # under which the compiler builds for it
    kernel_file: str
    stack_bytes: int  # what its KN_ENTER takes
    readings_end: int  # the register that ends the loop over the readings
    inputs_end: int | None  # the one that ends a loop over a layer's inputs, if any is free
    most_pairs: int  # of inputs, to one turn of that loop
    longest_loop: int  # in bytes
    thrift: float  # what a byte is worth here, beside the FPU kernel's price

    @abstractmethod
    def scale_readings(self, code: Assembly, count: int) -> None: ...

    @abstractmethod
    def multiply(self, code: Assembly, layer: IntegerLayer, neurons: int, inputs: int) -> None:
        """Add the products of these many inputs, and move on in the table but not the inputs."""

    @abstractmethod
    def until(self, code: Assembly, end: int, label: int, body_bytes: int) -> None: ...

    def after_readings(self, code: Assembly) -> None:  # noqa: B027
        pass

    def before_layer(self, code: Assembly, layer: IntegerLayer) -> None:  # noqa: B027
        pass


class Smlad(Multiplier):
    title = "cores with SMLAD"
    condition = "defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)"
    kernel_file, most_pairs, longest_loop = "thumb/smlad.h", 32, 100_000
    readings_end, inputs_end, stack_bytes = 14, None, 52
    thrift = 0.45  # the weights are small, so there is room for code

    def scale_readings(self, code: Assembly, count: int) -> None:
        for _ in range(count // 2):
            code.add("READINGS", cycles=20, size=40)
        if count % 2:
            code.add("READING", cycles=13, size=20)

    def multiply(self, code: Assembly, layer: IntegerLayer, neurons: int, inputs: int) -> None:
        wide = layer.layer.bits == 16
        step = 1 if wide else 2
        words = [SUMS[first : min(first + step, neurons)] for first in range(0, neurons, step)]
        pairs, together = (inputs + 1) // 2, 2 if len(words) <= 2 else 1
        # A cycle more than six loads, but a third of the code, which a large layer fetches from
        # flash again and again.
        blocks = not wide and len(words) == 2 and layer.layer.weights.size > 4096
        passed = 0  # pairs that the table pointer has already moved over
        for first in range(0, pairs, together):
            # Loads that follow each other take one cycle instead of two.
            group = range(first, min(first + together, pairs))
            uses = [(pair, index) for pair in group for index in range(len(words))]
            if blocks and len(group) == 2:
                passed += 2
                code.add("FETCH_BLOCK", 4 * first, cycles=8, size=6)
            else:
                # The weights come first: the inputs' pointer may just have moved, and would stall.
                for register, (pair, index) in enumerate(uses, 4):
                    offset = (pair - passed) * layer.pair_bytes + 4 * index
                    self._fetch(code, register, TABLE, offset, cycles=1 + (register == 4))
                for pair in group:
                    self._fetch(code, SCRATCH + pair - first, IN, 4 * pair)
            for register, (pair, index) in enumerate(uses, 4):
                macro = "MAC2_WIDE" if wide else f"MAC{2 * len(words[index])}"
                count = step * len(words[index])
                operands = (*words[index], register, SCRATCH + pair - first)
                code.add(macro, *operands, cycles=count, size=4 * count)
        bump(code, TABLE, (pairs - passed) * layer.pair_bytes)

    @staticmethod
    def _fetch(code: Assembly, register: int, base: int, offset: int, cycles: int = 1) -> None:
        code.add("FETCH", register, base, offset, cycles=cycles, size=2 if offset < 128 else 4)

    def until(self, code: Assembly, end: int, label: int, body_bytes: int) -> None:
        code.add("UNTIL", end, label, cycles=1 + TAKEN_BRANCH, size=6)


class Thumb1(Multiplier):
    title, condition = "the Cortex-M0", "defined(__thumb__) && !defined(__thumb2__)"
    kernel_file, most_pairs, longest_loop = "thumb/thumb1.h", 16, 2000
    readings_end, inputs_end, stack_bytes = 12, 12, 48
    thrift = 4.0  # these chips have the least flash

    def scale_readings(self, code: Assembly, count: int) -> None:
        for _ in range(count):
            code.add("READING", cycles=14, size=18)

    def after_readings(self, code: Assembly) -> None:
        code.add("GUARD_EXIT", size=6)

    def before_layer(self, code: Assembly, layer: IntegerLayer) -> None:
        code.add("OFFSETS", *((1, 4, 5) if layer.layer.bits == 8 else (4, 8, 12)), size=8)

    def multiply(self, code: Assembly, layer: IntegerLayer, neurons: int, inputs: int) -> None:
        macro = "MAC" if layer.layer.bits == 8 else "MAC_WIDE"
        for index in range(inputs):
            code.add("INPUT", 2 * index, cycles=2, size=2)
            for neuron in range(neurons):
                code.add(macro, SUMS[neuron], 4 + neuron, cycles=4, size=6)
            to_next_pair = layer.pair_bytes - 2 * (index % 2)
            bump(code, TABLE, to_next_pair if index % 2 or index == inputs - 1 else 2)

    def until(self, code: Assembly, end: int, label: int, body_bytes: int) -> None:
        far = body_bytes > 240
        code.add("UNTIL_FAR" if far else "UNTIL", end, label, cycles=4 + far, size=4 + 2 * far)
