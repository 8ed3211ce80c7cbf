"""The frame of learning on the device, tried with the kind for numbers."""

import pytest
from proving import assert_same_bits

from benchmarks.made_up import (
    as_int8,
    convolutional_model,
    random_model,
    random_rows,
    random_signal,
    windowed_model,
)
from kilonet.graph.extractor import FeatureExtractor
from kilonet.graph.inputs import HistoryInput
from kilonet.graph.ops.averages import Averages
from kilonet.jobs.adaptation import with_adaptation
from kilonet.passes.quantize import quantize

PLAIN = random_model((3, 8, 2), task="regress")
X = random_rows(PLAIN, 200)
SIGNAL = random_signal(20, 2)
WINDOWS = windowed_model(SIGNAL, (4, 1), 10, lambda each: each.kind == "RMS", "regress")
FIRST, SOUND = PLAIN.sensors[:1], random_signal(600, 1)
MODELS = {
    "rows": with_adaptation(PLAIN, X),
    "counts": with_adaptation(as_int8(PLAIN), X),
    "windows": with_adaptation(WINDOWS),
    "whole_windows": with_adaptation(quantize(WINDOWS, SIGNAL)),
    "history": with_adaptation(
        FeatureExtractor.of(HistoryInput(FIRST), Averages.of(FIRST, [2, 8])).feeding(PLAIN)
    ),
    "sound": with_adaptation(quantize(convolutional_model(SOUND, 200, 8000, "regress"), SOUND)),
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
        ("history", "cortex-m4f"),
        ("sound", "cortex-m4f"),
    ],
)
def test_the_state_in_c_is_pythons_byte_for_byte(name, chip):
    assert_same_bits(MODELS[name], cflags=STRICT, chip=chip, most=40)
