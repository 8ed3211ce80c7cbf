"""The cycle bound changes constants of the linked code, which it finds by their table's symbol."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from commands import PUMP, kilonet, train
from proving import ARM_GCC, proven
from sklearn.tree import DecisionTreeRegressor
from tools import need

from benchmarks.made_up import as_int8, random_model
from kilonet import from_sklearn
from kilonet.codegen import generate
from kilonet.device import patches
from kilonet.device.build import build
from kilonet.device.chips import find_chip
from kilonet.device.interfaces import interface_of
from kilonet.graph.ops.dense import Dense, IntegerDense
from kilonet.options import Toolchain


def with_fractions():
    """Its float readings keep a binary place, so the `_int` functions get steps of their own."""
    model = as_int8(random_model([24, 9, 3]))
    centre = model.integer_range_check
    finer = replace(centre, fraction_bits=(1,) * 24)
    return replace(model, graph=model.graph.replacing(centre, finer))


# Large enough that no compiler folds a table away.
X = np.random.default_rng(0).normal(size=(60, 24))
MODELS = {
    "float": lambda: random_model([24, 37, 21, 3]),
    "int8": lambda: as_int8(random_model([25, 37, 21, 3])),
    "fractions": with_fractions,
    "trees": lambda: from_sklearn(DecisionTreeRegressor(random_state=0).fit(X, X.sum(axis=1)), X),
}
BUILDS = [
    ("cortex-m4f", None, "-O2"),
    ("cortex-m4f", None, "-Os -flto"),
    ("cortex-m0", "clang", "-O0"),
    ("cortex-m3", ARM_GCC, "-O3"),
    ("cortex-m4f", ARM_GCC, "-O2 -flto"),
    ("cortex-m3", ARM_GCC, "-O2 -x c++"),
    ("atmega328p", "avr-gcc", "-Os -flto"),
]


@pytest.mark.parametrize(("chip", "cc", "cflags"), BUILDS)
@pytest.mark.parametrize("name", MODELS)
def test_every_table_lies_where_the_program_says(name, chip, cc, cflags):
    model, chip = MODELS[name](), find_chip(chip)
    source, interface = generate(model, "net", "size", chip.kernels), interface_of(model, "net")
    function = interface.cases(interface.vectors(None, False)[:2], chip)[0].function
    with build(source.files, chip, Toolchain(cc and need(cc), cflags)) as built:
        image = built.link(function.entries)
    layers = model.find(Dense) + model.find(IntegerDense)
    changes = [source.tables.with_biases(at, each.biases + 1) for at, each in enumerate(layers)]
    changes = changes or [source.tables.with_deepest_trees()]
    for patch in [*changes, patches.guard(model, source.tables, refuses=False)]:
        assert image.holds(patch)
        changed = image.patched([patch])
        assert changed.holds(replace(patch, old=patch.new)) and not changed.holds(patch)


@pytest.mark.parametrize(("name", "table"), [("float", "net_table"), ("trees", "forest")])
def test_without_its_table_the_bound_is_an_estimate(name, table):
    model = MODELS[name]()
    source = generate(model, "net", "size")
    hidden = replace(source, code=f"#define {table} elsewhere\n{source.code}")
    assert proven(model, source=source, most=4).bound_is_strict
    assert not proven(model, source=hidden, most=4).bound_is_strict


def test_a_table_with_other_bytes_is_left_alone():
    model, chip = random_model([3, 8, 2]), find_chip("cortex-m3")
    source = generate(model, "net", cores=())
    with build(source.files, chip, Toolchain()) as built:
        image = built.link(["net_classify"])
    patch = source.tables.with_biases(0, np.ones(8, np.float32))
    moved = replace(patch, offset=patch.offset - 4)
    assert image.holds(patch)
    assert image.patched([moved]).sections == image.sections


def test_c_that_was_written_for_another_chip_keeps_its_bound():
    train(PUMP, "--hidden", "40,40", "--epochs", 2, "--precision", "float32", "--optimize", "speed")
    again = ("verify", "build/pump/pump.kilonet", "--chip", "cortex-m3", "--json")
    assert kilonet(*again).report["device"]["bound_is_strict"]


def test_the_bound_can_be_imported_first():
    subprocess.run([sys.executable, "-c", "import kilonet.device.worst_case"], check=True)
