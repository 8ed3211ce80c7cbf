"""The C of a few released models, kept so that a change to it shows as a diff.

After a change that is meant, run this file with KILONET_UPDATE_GOLDEN=1 and read the diff.
"""

import os

import pytest
from tools import ROOT

import kilonet
from kilonet.codegen import generate

GOLDEN = ROOT / "tests" / "golden"
# The released file, and the families that get a kernel.
MODELS = {
    "rows": ("classifier", ("vfp", "dsp")),
    "values": ("limited-regression", ("vfp", "dsp")),
    "counts": ("searched-int8", ("thumb1",)),
    "windows": ("windows-int8", ("vfp", "dsp")),
    "small": ("int8", ("avr",)),
    "alarms": ("anomaly", None),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_c_is_as_it_was(name):
    file, cores = MODELS[name]
    model = kilonet.load(ROOT / "tests" / "released" / f"format1-{file}.kilonet")
    for file, text in generate(model, name, cores=cores).files.items():
        if os.environ.get("KILONET_UPDATE_GOLDEN"):
            (GOLDEN / file).write_text(text, "utf-8")
        assert text == (GOLDEN / file).read_text("utf-8")
