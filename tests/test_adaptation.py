"""The frame of learning on the device, tried with the kind for numbers."""

import pytest
from proving import assert_same_bits

from benchmarks.made_up import as_int8, random_model, random_rows, random_signal, windowed_model
from kilonet.jobs.adaptation import with_adaptation
from kilonet.passes.quantize import quantize

PLAIN = random_model((3, 8, 2), task="regress")
X = random_rows(PLAIN, 200)
SIGNAL = random_signal(20, 2)
WINDOWS = windowed_model(SIGNAL, (4, 1), 10, lambda each: each.kind == "RMS", "regress")
MODELS = {
    "rows": with_adaptation(PLAIN, X),
    "counts": with_adaptation(as_int8(PLAIN), X),
    "windows": with_adaptation(WINDOWS),
    "whole_windows": with_adaptation(quantize(WINDOWS, SIGNAL)),
}
STRICT = "-O2 -ffast-math -Wall -Wextra -Werror"


@pytest.mark.parametrize(
    ("name", "chip"),
    [
        ("rows", "cortex-m4f"),
        ("rows", "atmega328p"),
        ("counts", "cortex-m0plus"),
        ("counts", "atmega328p"),
        ("windows", "host"),
        ("whole_windows", "rv32imc"),
    ],
)
def test_the_state_in_c_is_pythons_byte_for_byte(name, chip):
    assert_same_bits(MODELS[name], cflags=STRICT, chip=chip, most=40)
