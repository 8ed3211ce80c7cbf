"""The ways to run compiled code: Unicorn, QEMU, simavr and this computer."""

from kilonet.device.chips import Chip
from kilonet.device.runners.host import Host
from kilonet.device.runners.qemu import Qemu
from kilonet.device.runners.runner import Run, Runner
from kilonet.device.runners.simavr import Simavr
from kilonet.device.runners.unicorn import Unicorn
from kilonet.errors import InputError

__all__ = ["Run", "Runner", "runners_for"]

_BY_NAME = {each.name: each for each in (Unicorn(), Qemu(), Simavr())}


def runners_for(chip: Chip, asked: str | None = None) -> list[Runner]:
    """The chip's own, which measures; then the one that the user `asked` for, if it is another."""
    if asked and asked not in chip.emulators:
        runs = f"runs in {' or '.join(chip.emulators)}" if chip.emulators else "needs no emulator"
        raise InputError(f"The chip {chip.name} {runs}. Leave out --emulator.")
    names = dict.fromkeys([*chip.emulators[:1], *filter(None, [asked])])
    return [_BY_NAME[name] for name in names] or [Host()]
