"""The C of trees: the same bits in each of its forms, and a bound that holds."""

from dataclasses import replace

import numpy as np
import pytest
from proving import ARM_GCC, assert_same_bits, proven
from random_trees import around_thresholds, random_ensemble, source_thresholds
from shortcuts import sweep
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeRegressor
from tools import need

from kilonet import CheckError, InputError, from_sklearn
from kilonet.codegen import generate
from kilonet.device.cases import as_integers
from kilonet.device.chips import find_chip
from kilonet.device.probes import proof_vectors
from kilonet.device.verify import prove
from kilonet.graph.forest import Forest
from kilonet.graph.stream import as_readings
from kilonet.options import Toolchain
from kilonet.passes.quantize import quantize

BUILDS = [
    ("cortex-m4f", None, None),
    ("cortex-m0", ARM_GCC, "-Os"),
    ("cortex-m4f", ARM_GCC, "-Ofast"),
    ("rv32imc", None, None),
    ("cortex-m3", ARM_GCC, "-O0"),
    ("host", "gcc", "-O3 -ffast-math -Wall -Wextra -Wconversion -Werror -std=c99 -pedantic"),
    ("cortex-m0plus", None, None),
    ("cortex-m33", "clang", "-Oz"),
    ("esp32", None, None),
]


def converted(seed, precision="float32", **options):
    fitted = random_ensemble(seed, **options)
    model = from_sklearn(fitted.estimator, fitted.x)
    return (quantize(model, fitted.rows) if precision == "int8" else model), fitted


@pytest.mark.parametrize("seed", sweep(20, sample=len(BUILDS)))
def test_a_random_ensemble_gives_the_same_bits(seed):
    optimize = ("speed", "size")[seed % 2]  # an odd number of builds, so each gets both
    model, fitted = converted(seed, "int8" if seed % 4 == 2 or seed % 8 == 5 else "float32")
    chip, cc, cflags = BUILDS[seed % len(BUILDS)]
    edges = around_thresholds(fitted.rows, *source_thresholds(fitted.estimator), 1, 1)
    vectors = np.concatenate([proof_vectors(model), edges[:: 1 + len(edges) // 300]])
    source = generate(model, "net", optimize, find_chip(chip).kernels)
    measured = prove(model, source, vectors, find_chip(chip), Toolchain(cc and need(cc), cflags))
    assert measured.verified
    if measured.cycles:  # the bound is strict only if no call took longer
        assert measured.bound_is_strict and not measured.soft_float


@pytest.mark.parametrize(("seed", "precision"), [(1, "float32"), (11, "int8"), (13, "float32")])
def test_the_uno_gives_the_same_bits(seed, precision):
    measured = proven(converted(seed, precision)[0], chip="uno", most=80)
    assert not measured.soft_float and measured.cycles < measured.cycle_bound


@pytest.mark.parametrize("chip", ["cortex-m4f", "cortex-m0"])
def test_a_threshold_that_is_one_step_out_fails_the_proof(chip):
    model = converted(0, kind="DecisionTree", scalers=())[0]
    source = generate(model, "net", cores=find_chip(chip).kernels)
    deepest = int(np.flatnonzero(model.layers[0].thresholds > 0)[-1])
    bits = str(model.layers[0].keys[deepest])
    spoilt = replace(source, code=source.code.replace(bits, str(int(bits) + 1)))
    with pytest.raises(CheckError, match="differs from Python"):
        proven(model, chip=chip, source=spoilt)


@pytest.mark.parametrize("seed", range(20))
def test_integer_readings_take_the_path_of_the_source(seed):
    model, fitted = converted(seed, "int8")
    edges = as_integers(
        model, around_thresholds(fitted.rows, *source_thresholds(fitted.estimator), 2, 0)
    )
    whole = np.concatenate([edges - 1, edges, edges + 1])
    wanted = model.as_float.forward(as_readings(model, whole))
    got = model.forward_int(whole) / model.output_scales
    assert (
        np.abs(got - wanted) <= 2e-4 * np.abs(wanted).max(axis=None if model.classes else 0)
    ).all()


@pytest.mark.parametrize("chip", ["cortex-m4f", "cortex-m0", "uno"])
def test_the_bound_holds_for_a_deep_path_that_the_proof_never_takes(chip):
    x = np.arange(60.0)[:, None]
    model = from_sklearn(DecisionTreeRegressor().fit(x, 2 ** (x[:, 0] / 1.2)), x)
    assert model.layers[0].forest.depths.max() > 20
    source, target = generate(model, "net", "size"), find_chip(chip)
    need("simavr" if chip == "uno" else "gcc")
    shallow, every = (prove(model, source, rows, target) for rows in (x[-1:], x))
    assert 1.5 * shallow.cycles < every.cycles <= shallow.cycle_bound < 1.5 * every.cycles


def test_many_inputs_and_classes_still_build():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((300, 700)) + rng.choice([-50, 0, 50], 700)
    for classes in (8, 20):
        forest = RandomForestClassifier(2, random_state=0).fit(x, rng.integers(classes, size=300))
        assert_same_bits(from_sklearn(forest, x), ARM_GCC, most=100)


@pytest.mark.parametrize("optimize", ["speed", "size"])
@pytest.mark.parametrize("chip", ["cortex-m4f", "cortex-m0"])
def test_a_forest_costs_what_it_did(chip, optimize, golden):
    rng = np.random.default_rng(0)
    x = rng.uniform(0.4, 5, (2000, 24)).round(3)
    y = (x[:, 14] < 1.5) + 2 * (x[:, 18] + x[:, 19] < 4)
    model = from_sklearn(RandomForestClassifier(10, max_depth=8, random_state=0).fit(x, y), x)
    measured = proven(model, ARM_GCC, chip=chip, optimize=optimize, most=100)
    golden.assert_cost(measured)


@pytest.mark.parametrize(
    "changes",
    [{"lefts": [3, 0, 0]}, {"features": [0, 6, 0]}, {"sizes": [2]}, {"lefts": [1, -1, 0]}],
    ids=str,
)
def test_a_forest_that_leads_outside_itself_is_no_model(changes):
    x = np.arange(24.0).reshape(4, 6)
    model = from_sklearn(DecisionTreeRegressor().fit(x, [0, 1, 10, 11]))
    trees = model.ops[-1]
    arrays = {name: getattr(trees.forest, name) for name in ("sizes", "lefts", "features")}
    with pytest.raises(InputError):
        damaged = replace(trees, forest=Forest(**arrays | changes))
        replace(model, graph=model.graph.replacing(trees, damaged))
