"""The proof, called as the commands call it."""

from tools import need

from kilonet.codegen import generate
from kilonet.device.chips import find_chip
from kilonet.device.probes import proof_vectors
from kilonet.device.verify import prove
from kilonet.options import Toolchain

ARM_GCC = "arm-none-eabi-gcc"


def proven(
    model, cc=None, cflags=None, chip="cortex-m4f", optimize="speed", source=None, most=None
):
    """The Measurement. One differing bit raises CheckError."""
    vectors = proof_vectors(model)
    vectors = vectors[:: max(1, len(vectors) // most)] if most else vectors
    source = source or generate(model, "net", optimize, find_chip(chip).kernels)
    measured = prove(model, source, vectors, find_chip(chip), Toolchain(cc and need(cc), cflags))
    if not measured.verified:
        need("avr-gcc"), need("simavr")
    assert measured.verified, measured.remark
    return measured


def assert_same_bits(*arguments, **options):
    """For the tests that need no figure. test_device_proof.py shows that it can fail."""
    proven(*arguments, **options)
