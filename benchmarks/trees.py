"""A scikit-learn forest as kilonet's C and as emlearn's, on the same test rows.

    python -m benchmarks.trees FOLDER TARGET [--trees 10] [--depth 8]

FOLDER holds train and test. It needs the `bench` extra, arm-none-eabi-gcc, avr-gcc and simavr.
"""

import argparse
from importlib.metadata import version
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.inference import GCC, with_small_libc
from benchmarks.peers import emlearn_forest_files
from kilonet import from_sklearn
from kilonet.codegen import generate
from kilonet.data.examples.schema import choose_schema, select_examples
from kilonet.data.files.read import read_table
from kilonet.device.calls import Array, Function
from kilonet.device.chips import find_chip
from kilonet.device.measure import measure
from kilonet.options import Selection, Toolchain

BUILDS = {
    "cortex-m4f": (Toolchain(GCC, "-O2"), Toolchain(GCC, "-Os"), Toolchain("zig", "-O2")),
    "cortex-m0": (Toolchain(GCC, "-O2"),),
    "uno": (Toolchain("avr-gcc", "-Os"),),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("target")
    parser.add_argument("--trees", type=int, default=10)
    parser.add_argument("--depth", type=int, default=8)
    arguments = parser.parse_args()
    tables = [read_table([arguments.folder / part]) for part in ("train", "test")]
    schema = choose_schema(tables[0], Selection(targets=(arguments.target,)))
    train, test = (select_examples(table, schema)[0] for table in tables)
    forest = RandomForestClassifier(arguments.trees, max_depth=arguments.depth, random_state=0)
    model = from_sklearn(forest.fit(train.x, train.y), train.x)
    nodes = sum(each.tree_.node_count for each in forest.estimators_)
    print(f"{nodes:,} nodes, {len(test):,} test rows. Cycles are modelled, and sizes in bytes.\n")
    print("| chip | code | compiler | mean cycles | worst | flash | float routines | other class |")
    print("|---|---|---|--:|--:|--:|--:|--:|")
    function = Function("net_classify", Array(np.float32, len(schema.inputs)))
    for name, toolchains in BUILDS.items():
        chip = find_chip(name)
        contenders = {
            "kilonet": generate(model, "net", "speed", chip.kernels).files,
            "kilonet --optimize size": generate(model, "net", "size", chip.kernels).files,
            f"emlearn {version('emlearn')}": emlearn_forest_files(forest),
        }
        for title, files in contenders.items():
            for toolchain in toolchains:
                cost = measure(files, function, test.x, chip, with_small_libc(toolchain))
                other = np.count_nonzero(cost.answers.returned != forest.predict(test.x))
                figures = (round(cost.cycles.mean()), cost.cycles.max(), cost.flash_bytes)
                cells = [f"{each:,}" for each in (*figures, len(cost.float_routines), other)]
                compiler = f"{toolchain.cc.rpartition('-')[2]} {toolchain.cflags}"
                print("| " + " | ".join([name, title, compiler, *cells]) + " |", flush=True)


if __name__ == "__main__":
    main()
