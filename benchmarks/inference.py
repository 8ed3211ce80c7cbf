"""kilonet's C beside its peers', on emulated chips.

Run from the repository's root, with the `bench` extra, arm-none-eabi-gcc, avr-gcc and simavr:

    python -m benchmarks.inference [2-16-3 ...] [--tables float32 firing int8 uno large]
"""

import argparse
from importlib.metadata import version

import numpy as np

from benchmarks.chips import ROWS, print_firing, print_int8, print_large, print_uno, rows_in_range
from benchmarks.made_up import random_model
from kilonet.codegen import generate
from kilonet.codegen.plain import plain_loops
from kilonet.compiler import find_compiler
from kilonet.device.calls import Array, Function
from kilonet.device.chips import find_chip
from kilonet.device.measure import measure
from kilonet.options import Toolchain

SHAPES = ("2-16-3", "33-20-10-4", "64-32-10")
TABLES = ("float32", "firing", "int8", "uno", "large")
GCC = "arm-none-eabi-gcc"
OUR_TOOLCHAINS = (Toolchain(GCC, "-O2"), Toolchain(GCC, "-Os"), Toolchain("zig", "-O2"))


def contenders(model):
    """Each one's title, C files and toolchain."""
    from benchmarks.peers import emlearn_files, emx_files  # late: only this table needs the extra

    for optimize, title in (("speed", "kilonet"), ("size", "kilonet --optimize size")):
        files = generate(model, "net", optimize).files
        for toolchain in OUR_TOOLCHAINS:
            yield title, files, toolchain
    for cflags in ("-O2", "-Os", "-Ofast -funroll-loops"):
        yield "plain loops", plain_loops(model, "net").files, Toolchain(GCC, cflags)
    yield "plain loops", plain_loops(model, "net").files, Toolchain("zig", "-O2")
    for package, files in (("emlearn", emlearn_files), ("emx-onnx-cgen", emx_files)):
        for cflags in ("-O2", "-Ofast -funroll-loops"):
            yield f"{package} {version(package)}", files(model), Toolchain(GCC, cflags)


def with_small_libc(toolchain):
    """The full newlib would charge emlearn a kilobyte of flash and RAM for libm's errno."""
    if toolchain.cc != GCC:
        return toolchain
    return Toolchain(GCC, f"{toolchain.cflags} --specs=nano.specs")


def print_table(shape):
    model = random_model([int(width) for width in shape.split("-")])
    rows = rows_in_range(model, ROWS)
    function = Function("net_classify", Array(np.float32, rows.shape[1]))
    print(f"\n### {shape} in float32 on the M4F\n")
    print("| code | compiler | worst cycles | mean cycles | instructions | flash | RAM |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for title, files, toolchain in contenders(model):
        cost = measure(files, function, rows, find_chip("cortex-m4f"), with_small_libc(toolchain))
        if wrong := np.count_nonzero(cost.answers.returned != model.classify(rows)):
            raise SystemExit(f"{title} gives another class than the model on {wrong} rows.")
        compiler = f"{find_compiler(toolchain.cc).family} {toolchain.cflags}"
        figures = (cost.cycles.max(), round(cost.cycles.mean()), cost.instructions.max())
        cells = (title, compiler, *figures, cost.flash_bytes, cost.ram_bytes)
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shapes", nargs="*", default=SHAPES, help="widths, such as 2-16-3")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    arguments = parser.parse_args()
    compilers = " and ".join(find_compiler(cc).title for cc in (GCC, "zig"))
    print(f"Modelled cycles and sizes in bytes, over {ROWS} rows, with {compilers}.")
    if "float32" in arguments.tables:
        for shape in arguments.shapes:
            print_table(shape)
    if "firing" in arguments.tables:
        print_firing(arguments.shapes)
    if "int8" in arguments.tables:
        print_int8(arguments.shapes)
    if "uno" in arguments.tables:
        print_uno()
    if "large" in arguments.tables:
        print_large()


if __name__ == "__main__":
    main()
