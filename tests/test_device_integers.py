"""The proof of the `_int` functions, of unused inputs and of the busiest call can each fail."""

from dataclasses import replace

import numpy as np
import pytest
from proving import assert_same_bits, proven
from tools import need

from benchmarks.made_up import as_int8, random_model
from kilonet import CheckError
from kilonet.codegen import generate
from kilonet.device.chips import find_chip
from kilonet.device.probes import proof_vectors
from kilonet.graph.compose import with_sensors
from kilonet.graph.ops.centre import IntegerCentre

MODEL = as_int8(random_model([3, 8, 3]))
HIGH = MODEL.find(IntegerCentre)[0].highs[1]
SIGNATURES = {
    "classify": ("const float *x", "x"),
    "classify_int": ("const int32_t *x", "x"),
    "forward_int": ("const int32_t *x, int32_t *y", "x, y"),
}


def tampered(function, statements, model=MODEL):
    """The model's C, with statements that run after the function has put its result in `r`."""
    parameters, arguments = SIGNATURES[function]
    source = generate(model, "net")
    code = f"""#define net_{function} honest
{source.code}
#undef net_{function}
int net_{function}({parameters}) {{ int r = honest({arguments}); {statements}; return r; }}"""
    return replace(source, code=code)


@pytest.mark.parametrize(
    ("function", "statements"),
    [
        ("classify_int", f"if (x[1] == {HIGH}) r = -1"),
        ("classify_int", f"if (x[1] == {HIGH + 1}) r = 0"),
        ("classify_int", "if (x[2] == INT32_MAX) r = 0"),
        ("forward_int", "if (r) y[2] = 0"),
        ("forward_int", "if (!r) y[0] ^= 1"),
    ],
)
def test_a_wrong_integer_function_fails(function, statements):
    with pytest.raises(CheckError, match=f"of net_{function} is"):
        proven(MODEL, source=tampered(function, statements), most=5)


@pytest.mark.parametrize(
    ("chip", "gcc"), [("cortex-m0", False), ("cortex-m0", True), ("rv32imc", False), ("uno", True)]
)
def test_floating_point_in_an_integer_function_fails(chip, gcc):
    if chip == "uno":
        need("simavr")
    source = tampered("classify_int", "volatile float f = (float)r; (void)f")
    with pytest.raises(CheckError, match="net_classify_int must use no floating point"):
        proven(MODEL, find_chip(chip).gcc if gcc else None, chip=chip, source=source, most=5)


def test_probes_hold_ties_of_both_signs_beside_odd_and_even():
    with np.errstate(all="ignore"):
        scaled = proof_vectors(MODEL) * np.float32(MODEL.input_scales)
        ties = scaled[scaled % 1 == 0.5]
    assert len({(tie > 0, tie // 1 % 2) for tie in ties}) == 4


@pytest.mark.parametrize("function", ["classify", "classify_int"])
def test_reading_an_unused_input_fails(function):
    model = random_model([3, 8, 3])
    first, *others = model.sensors
    model = with_sensors(model, (first, replace(first, name="idle", used=False), *others))
    model = as_int8(model) if function.endswith("_int") else model
    assert np.isnan(proof_vectors(model)[:, 1]).any()
    assert_same_bits(model)
    with pytest.raises(CheckError, match=f"of net_{function} is -1 in C"):
        proven(model, source=tampered(function, "if (!(x[1] < 1e9)) r = -1", model))


def test_the_busiest_call_is_reported_apart():
    found = proven(random_model([8, 64, 64, 4]), most=50)
    assert found.busiest_cycles == found.cycle_bound > 1.05 * found.cycles
    assert proven(MODEL, chip="cortex-m7", most=5).busiest_cycles is None
