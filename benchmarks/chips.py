"""The tables that need no peer installed: int8, the Uno, the largest network, skipped zeros."""

import numpy as np

from benchmarks.made_up import as_int8, random_model
from kilonet.codegen import generate
from kilonet.device.calls import NOTHING, Array, Function
from kilonet.device.cases import as_integers
from kilonet.device.chips import find_chip
from kilonet.device.measure import measure
from kilonet.device.verify import prove
from kilonet.options import Toolchain

ROWS, ROWS_OF_LARGE = 200, 5
PUMP = (2, 16, 3)
LARGE = (640, 128, 128, 128, 128, 8, 128, 128, 128, 128, 640)
COMPILERS = {"gcc -O2": Toolchain("arm-none-eabi-gcc", "-O2"), "zig -O2": Toolchain("zig", "-O2")}
# Measured separately, with its fastest flags, without input scaling and without the stalls on
# addresses and stores: M4 cycles and flash, then M0 instructions and flash.
CMSIS_NN = {
    "2-16-3": (1693, 4220, 2792, 2440),
    "33-20-10-4": (4731, 5272, 9550, 4272),
    "64-32-10": (8137, 6600, 18217, 5772),
}
CMSIS_NN_LARGE_INSTRUCTIONS = "570k"
QUOTED = "CMSIS-NN, measured separately"


def rows_in_range(model, count):
    low, high = np.array([(sensor.low, sensor.high) for sensor in model.sensors]).T
    return np.random.default_rng(0).uniform(low, high, (count, len(low))).astype(np.float32)


def cost_of(model, chip, toolchain, rows=None):
    """Of the function that users call, which must give the model's answers."""
    rows = rows_in_range(model, ROWS) if rows is None else rows
    method = "classify" if model.classes else "forward"
    if model.has_int_functions:
        rows, method = as_integers(model, rows), f"{method}_int"
    y = NOTHING if model.classes else Array(rows.dtype.type, model.outputs)
    function = Function(f"net_{method}", Array(rows.dtype.type, rows.shape[1]), y)
    files = generate(model, "net", cores=find_chip(chip).kernels).files
    cost = measure(files, function, rows, find_chip(chip), toolchain)
    answers = cost.answers.returned if model.classes else cost.answers.y
    if not np.array_equal(answers, getattr(model, method)(rows)):
        raise SystemExit(f"{function.name} differs from the model on the {chip}.")
    return cost


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(title, words, figures):
    print(f"\n### {title}\n")
    print_row(*words, *figures)
    print("|" + "---|" * len(words) + "--:|" * len(figures))


def print_int8(shapes):
    figures = ("M4 cycles", "M4 flash", "M0 instructions", "M0 flash")
    print_heading("int8", ("network", "code"), figures)
    for shape in shapes:
        model = as_int8(random_model([int(width) for width in shape.split("-")]))
        for title, toolchain in COMPILERS.items():
            m4, m0 = (cost_of(model, chip, toolchain) for chip in ("cortex-m4f", "cortex-m0"))
            found = (m4.cycles.max(), m4.flash_bytes, m0.instructions.max(), m0.flash_bytes)
            print_row(shape, f"kilonet, {title}", *found)
        if shape in CMSIS_NN:
            print_row(shape, QUOTED, *CMSIS_NN[shape])


def print_firing(shapes):
    figures = ("random rows", "bound, with every neuron firing")
    print_heading("float32 cycles and firing neurons", ("network",), figures)
    for shape in shapes:
        model = random_model([int(width) for width in shape.split("-")])
        rows, chip = rows_in_range(model, ROWS), find_chip("cortex-m4f")
        source = generate(model, "net", cores=chip.kernels)
        found = prove(model, source, rows, chip, COMPILERS["zig -O2"])
        print_row(shape, found.cycles, found.cycle_bound)


def print_uno():
    print_heading("2-16-3 on the Uno", ("precision", "compiler"), ("cycles", "flash", "RAM"))
    pump = random_model(PUMP)
    for model in (as_int8(pump), pump):
        for cflags in ("-O2", "-Os"):
            cost = cost_of(model, "uno", Toolchain(cflags=cflags))
            found = (cost.cycles.max(), cost.flash_bytes, cost.ram_bytes)
            print_row(model.precision, f"avr-gcc {cflags}", *found)


def print_large():
    figures = ("cycles", "instructions", "flash", "RAM")
    print_heading("640-128x4-8-128x4-640 on the M4F", ("precision", "code"), figures)
    large = random_model(LARGE, task="regress")
    for model in (large, as_int8(large)):
        for title, toolchain in COMPILERS.items():
            cost = cost_of(model, "cortex-m4f", toolchain, rows_in_range(model, ROWS_OF_LARGE))
            found = (cost.cycles.max(), cost.instructions.max(), cost.flash_bytes, cost.ram_bytes)
            print_row(model.precision, f"kilonet, {title}", *found)
    print_row("int8", QUOTED, "", CMSIS_NN_LARGE_INSTRUCTIONS, "", "")
