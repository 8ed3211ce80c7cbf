"""The cost of window features beside plain C with libm, in integers, and on the host.

python -m benchmarks.features
"""

import time
from pathlib import Path

import numpy as np

from benchmarks.made_up import random_signal, windowed_model
from kilonet.codegen import generate
from kilonet.data.examples.windows import Windows
from kilonet.device.calls import Array, Function
from kilonet.device.chips import find_chip
from kilonet.device.measure import measure
from kilonet.graph.extractor import split
from kilonet.options import Toolchain
from kilonet.passes.quantize import quantize

EXTRAS = ("log variance", "skewness", "autocorrelation", "correlation", "lead")
GCC, M4F = Toolchain("arm-none-eabi-gcc"), find_chip("cortex-m4f")
SHAPES = ((64, 6), (100, 3), (128, 3), (256, 1), (1024, 1))  # samples, channels
FEW = ("mean", "deviation", "RMS", "zero crossings")
COMPILERS = {"gcc": GCC, "zig": Toolchain()}


def classify_cost(model, rows, toolchain, chip=M4F):
    """Of the integer function, where a model of windows has one."""
    function = Function("net_classify", Array(np.float32, rows.shape[1]))
    if model.window and model.has_int_functions:
        function = Function("net_classify_int", Array(np.int16, rows.shape[1]))
        rows = np.rint(rows * np.resize(model.input_scales, rows.shape[1]))
    files = generate(model, "net", cores=chip.kernels).files
    return measure(files, function, rows, chip, toolchain)


def ours(signal, kinds, toolchain):
    """The cost with a one-neuron network, whose own cycles and flash are taken off."""
    model = windowed_model(signal, (1,), kinds=kinds)
    whole = classify_cost(model, signal.reshape(len(signal), -1), toolchain)
    network = classify_cost(split(model)[1], model.network_rows(signal), toolchain)
    flash = whole.flash_bytes - network.flash_bytes
    return (whole.cycles - network.cycles).max(), flash, whole.ram_bytes


def slowest(model, signal, toolchain, chip=M4F):
    return classify_cost(model, signal[:4].reshape(4, -1), toolchain, chip).cycles.max()


def print_integer_features():
    """Whole models, with 16 hidden neurons."""
    print("\n| samples x channels | kinds | float32, gcc | int8, gcc | float32, zig | int8, zig |")
    print("|---|---|--:|--:|--:|--:|")
    cases = [(shape, "every", None) for shape in SHAPES]
    for shape, label, kinds in [*cases, ((128, 3), "four", lambda f: f.kind in FEW)]:
        signal = random_signal(*shape)
        model = windowed_model(signal, (16, 3), kinds=kinds)
        forms = (model, quantize(model, signal))
        cycles = (f"{slowest(each, signal, cc):,}" for cc in COMPILERS.values() for each in forms)
        print(f"| {shape[0]:,} x {shape[1]} | {label} | {' | '.join(cycles)} |")

    print("\n| 1,024 x 1, every kind, int8 | gcc | zig |\n|---|--:|--:|")
    signal = random_signal(1024, 1)
    model = quantize(windowed_model(signal, (16, 3)), signal)
    for chip in map(find_chip, ("cortex-m0", "cortex-m0plus", "cortex-m3")):
        cycles = (f"{slowest(model, signal, cc, chip):,}" for cc in COMPILERS.values())
        print(f"| {chip.name} | {' | '.join(cycles)} |")


def plain(signal):
    angles = np.pi * np.arange(64) / 64
    tables = {"HANN": np.hanning(128), "COSINE": np.cos(angles), "SINE": np.sin(angles)}
    code = Path(__file__).with_name("plain_features.c").read_text()
    for name, values in tables.items():
        code = code.replace(f"{{{name}}}", "{" + ", ".join(f"{v:.8f}f" for v in values) + "}")
    function = Function("plain_features", Array(np.float32, 384), Array(np.float32, 51))
    cost = measure({"plain.c": code}, function, signal.reshape(len(signal), -1), M4F, GCC)
    spectrum = np.fft.rfft((signal - signal.mean(1, keepdims=True))[:, :, 0] * tables["HANN"])
    assert np.array_equal(cost.answers.y[:, 16] * 128, abs(spectrum[:, 1:]).argmax(axis=1) + 1)
    return cost.cycles.max(), cost.flash_bytes, cost.ram_bytes


def main():
    signal = random_signal(128, 3)
    rows = {"plain C with libm, ten kinds, gcc": plain(signal)}
    for label, kinds in (("ten kinds", lambda f: f.kind not in EXTRAS), ("every kind", None)):
        for name, toolchain in COMPILERS.items():
            rows[f"kilonet, {label}, {name}"] = ours(signal, kinds, toolchain)
    print("| 128 samples of 3 channels | modelled cycles | flash | RAM |\n|---|---|---|---|")
    for label, figures in rows.items():
        print(f"| {label} | " + " | ".join(f"{figure:,}" for figure in figures) + " |")

    print_integer_features()

    print("\n| network, from float features | float32 | int8 |\n|---|--:|--:|")
    for widths in ((3,), (8, 3), (32, 16, 3)):
        model = windowed_model(signal, widths)
        rows = model.network_rows(signal)
        forms = (split(each)[1] for each in (model, quantize(model, signal)))
        cycles = (f"{classify_cost(each, rows, Toolchain()).cycles.max():,}" for each in forms)
        print(f"| {'-'.join(map(str, model.widths))} | {' | '.join(cycles)} |")

    samples = np.resize(signal.reshape(-1, 3), (1_000_000, 3))
    op = windowed_model(signal).ops[0]
    for hop in (64, 16):
        start = time.perf_counter()
        op.run(Windows(samples, np.arange(0, len(samples) - 127, hop), 128))
        print(f"\nA million samples on the host, hop {hop}: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
