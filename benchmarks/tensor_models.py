"""Cycles, flash and RAM of published .tflite networks, beside those of CMSIS-NN.

python -m benchmarks.tensor_models FOLDER

The files are not part of this repository; docs/benchmarks.md says where they come from. Each is
first held to TFLite Micro, in Python and then in the C of every build.
"""

import sys
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from benchmarks.tflite_files import micro_outputs
from kilonet.codegen import generate
from kilonet.device.chips import find_chip
from kilonet.device.probes import proof_vectors
from kilonet.device.verify import prove
from kilonet.importers.tflite.network import read_tflite
from kilonet.options import Toolchain

GCC = "arm-none-eabi-gcc"
TOOLCHAINS = (Toolchain(), Toolchain(GCC, "-O2"), Toolchain(GCC, "-Os"))
INPUTS = 200
# CMSIS-NN 7, measured separately: M4 cycles, flash, RAM, M0 instructions. Its cycles leave out the
# stalls on addresses and stores, which kilonet's include.
CMSIS_NN = {
    "imu_int8": (881_000, 19_856, 3_900, 2_219_000),
    "micro_speech_int8": (1_944_000, 29_964, 6_532, None),
    "anomaly_int8": (696_000, 276_304, 1_036, None),
    "wake_word_int8": (2_559_000, 78_012, 8_280, None),
    "keywords_int8": (8_700_000, 51_780, 16_636, 28_994_000),
    "visual_wake_words_int8": (27_485_000, 267_212, 55_932, None),
    "resnet_int8": (34_146_000, 100_756, 50_364, None),
}
FLOATS = ("magic_wand_float", "resnet_float")


def worst(model, chip_name, optimize="speed", rows=None):
    """The most of each figure over the toolchains. The first one also proves all of `rows`."""
    chip, runs = find_chip(chip_name), []
    source, probes = generate(model, "net", optimize, chip.kernels), proof_vectors(model)[:4]
    for toolchain in TOOLCHAINS:
        vectors = probes if runs or rows is None else np.concatenate([probes, rows])
        runs.append(prove(model, source, vectors, chip, toolchain))
    keys = ("cycles", "flash_bytes", "ram_bytes", "instructions")
    return [max(getattr(run, key) for run in runs) for key in keys]


def held_to_micro(model, path):
    """Some inputs in real units, on which Python has given TFLite Micro's answers."""
    low, high = model.sensors[0].low, model.sensors[0].high
    rng, shape = np.random.default_rng(1), (INPUTS, model.input.size)
    rows = (low + high) / 2 + rng.uniform(-0.5, 0.5, shape) * rng.uniform(
        0, high - low, (INPUTS, 1)
    )
    x = model.input.encoded(rows := rows.astype(np.float32))[0]
    ours, theirs = model.invoke(x).reshape(INPUTS, -1), micro_outputs(path.read_bytes(), x)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5)
    return rows


def integer_line(path):
    model, (cycles, flash, ram, m0) = read_tflite(path).model, CMSIS_NN[path.stem]
    fast = worst(model, "cortex-m4f", rows=held_to_micro(model, path))
    small = worst(model, "cortex-m4f", "size")
    cells = [
        path.stem.removesuffix("_int8"),
        f"{fast[0] / 1000:,.0f}k ({cycles // 1000:,}k)",
        f"{cycles / fast[0]:.1f}",
        f"{fast[1]:,} ({flash:,})",
        f"{fast[2]:,} ({ram:,})",
        f"{small[0] / 1000:,.0f}k, {small[1]:,}",
        f"{worst(model, 'cortex-m0')[3] / 1000:,.0f}k ({m0 // 1000:,}k)" if m0 else "",
    ]
    return f"| {' | '.join(cells)} |"


def float_line(path):
    model = read_tflite(path).model
    cycles, flash, ram, _ = worst(model, "cortex-m4f", rows=held_to_micro(model, path)[:8])
    multiplies = sum(layer.weights.size * layer.geometry.positions for layer in model.layers)
    return (
        f"| {path.stem} | {cycles / 1000:,.0f}k | {cycles / multiplies:.2f} | {flash:,} | {ram:,} |"
    )


def main(folder):
    integers, floats = (
        [path for name in names if (path := folder / f"{name}.tflite").exists()]
        for names in (CMSIS_NN, FLOATS)
    )
    run = Parallel(n_jobs=-1)
    print("Modelled, the worst of zig -O2, gcc -O2 and gcc -Os.")
    print("In brackets is CMSIS-NN 7, which was measured separately, without address stalls.\n")
    print("| int8 | M4 cycles | gain | flash | RAM | for size: cycles, flash | M0 instructions |")
    print("|---|" + "--:|" * 6)
    print("\n".join(run(map(delayed(integer_line), integers))))
    print("\n| float32 | M4F cycles | a multiply | flash | RAM |\n|---|" + "--:|" * 4)
    print("\n".join(run(map(delayed(float_line), floats))))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
