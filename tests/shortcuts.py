"""What an everyday run leaves out. KILONET_THOROUGH=1 leaves out nothing."""

import os

import pytest

THOROUGH = bool(os.environ.get("KILONET_THOROUGH"))

# For a test of what is read, split, learnt or scored. The commands do all else as they always do.
without_proof = pytest.mark.usefixtures("skipped_proof")
NOT_COMPILED = "no compiler: the test skipped the proof"
TOO_MANY_BYTES = 10**9  # so that no budget passes unmeasured


def sweep(every, sample):
    """The first seeds of a long sweep, or all of them."""
    return range(every if THOROUGH else sample)


def skip_proof(monkeypatch):
    """Only for a float model on a core with an FPU and no clock, where no warning needs a cost."""
    from kilonet.jobs import shipping
    from kilonet.results.measurement import Measurement

    real_proof = shipping.prove

    def prove(model, source, vectors, chip, *others):
        if model.precision != "float32" or chip.part or not chip.has_fpu:
            return real_proof(model, source, vectors, chip, *others)
        return Measurement(
            chip=chip.name,
            precision=model.precision,
            function="none",
            compiler=NOT_COMPILED,
            cflags="",
            emulator="none",
            verified=True,
            flash_bytes=TOO_MANY_BYTES,
            ram_bytes=TOO_MANY_BYTES,
            stream_bytes=model.window and TOO_MANY_BYTES,
        )

    monkeypatch.setattr(shipping, "prove", prove)
