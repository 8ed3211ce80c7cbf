"""The proof: the compiled C must give the model's bits."""

import shlex

import numpy as np

from kilonet.device.build import build
from kilonet.device.calls import Answers
from kilonet.device.chips import Chip
from kilonet.device.claims import Claim, claims_of
from kilonet.device.emulator import Emulator
from kilonet.device.measure import measure_built
from kilonet.device.toolchain import DEFAULT_TOOLCHAIN, Toolchain
from kilonet.errors import CheckError
from kilonet.model import Model
from kilonet.model.measurement import Measurement
from kilonet.model.routines import Floats
from kilonet.model.source import CSource
from kilonet.progress import Progress, silent


def prove(
    model: Model,
    source: CSource,
    vectors: Floats,
    chip: Chip,
    toolchain: Toolchain = DEFAULT_TOOLCHAIN,
    progress: Progress = silent,
) -> Measurement:
    """Run every exported function on the vectors, and measure the one that users call."""
    claims = claims_of(model, source.name, vectors)
    main = claims[0]
    with build(source.files, chip, toolchain, progress) as built:
        assert chip.core
        image = built.link([claim.function.name for claim in claims])
        progress("Comparing bits", None)
        _compare(claims, [Emulator(image, chip.core, c.function).run(c.rows) for c in claims])
        progress("Measuring", None)
        cost = measure_built(built, main.function, main.rows)
        _compare([main], [cost.answers])
    answered = model.accepts(vectors)
    cycles = cost.cycles
    assert cost.instructions is not None
    return Measurement(
        chip=chip.name,
        precision=model.precision,
        function=main.function.name,
        compiler=built.compiler.title,
        cflags=shlex.join(toolchain.flags),
        emulator="unicorn",
        flash_bytes=cost.flash_bytes,
        ram_bytes=cost.ram_bytes,
        instructions=int(cost.instructions.max()),
        cycles=None if cycles is None else int(cycles.max()),
        mean_cycles=None
        if cycles is None or not answered.any()
        else round(cycles[answered].mean()),
        vectors=len(vectors),
        mismatches=0,
    )


def _compare(claims: list[Claim], results: list[Answers]) -> None:
    for claim, got in zip(claims, results, strict=True):
        differences = claim.differences(got)
        if differences.any():
            raise CheckError(claim.describe(got, *np.argwhere(differences)[0]))
