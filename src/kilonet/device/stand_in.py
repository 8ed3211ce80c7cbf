"""The proof for a chip that kilonet cannot build for. It shows the bits, and no cost."""

from kilonet.compiler import find_compiler
from kilonet.device.chips import Chip
from kilonet.errors import InputError
from kilonet.options import Toolchain


def remark(chip: Chip) -> str:
    assert chip.stand_in
    return (
        f"kilonet cannot build for {chip.stand_in.architecture}, so the portable C ran on a "
        f"{chip.stand_in.core} as a stand-in. Nothing was built or run for the {chip.name}, and "
        "its flash, RAM and time are not measured. To prove and time it on your board, run "
        "kilonet verify MODEL --port PORT."
    )


def check_compiler(chip: Chip, toolchain: Toolchain) -> None:
    """The chip's own gcc is the one that users will try."""
    if not (chip.stand_in and chip.core and toolchain.cc):
        return
    compiler = find_compiler(toolchain.cc)
    if compiler.family == "gcc" and chip.core.architecture.macro not in compiler.macros:
        raise InputError(
            f"kilonet cannot run {chip.stand_in.architecture} code, and {compiler.title} does not "
            f"build for the stand-in, a {chip.stand_in.core}. Leave out --cc. To check your own "
            "compiler, run kilonet verify MODEL --port PORT."
        )
