"""Whether a model fits a part's memory, and keeps up with its samples there."""

from math import ceil

import numpy as np

from kilonet.device.calls import Function
from kilonet.device.chips import Chip
from kilonet.errors import DoesNotFitError
from kilonet.model import Model
from kilonet.model.measurement import Measurement, duration
from kilonet.model.signal.front import LONGEST_HOP

HOP_MARGIN = 1.25  # on the hop that is advised


class PartTooSmallError(DoesNotFitError):
    def __init__(self, message: str, share: float | None = None) -> None:
        super().__init__(message)
        self.share = share  # of the processor, if it is time that lacks


def check_weights_fit(model: Model, chip: Chip) -> None:
    """Needs no compiler, and comes before one can complain in its own words."""
    if model.integer:
        sizes = [np.count_nonzero(each.weights) * each.bits // 8 for each in model.integer.layers]
    else:
        sizes = [np.count_nonzero(layer.weights) * 4 for layer in model.layers]
    if chip.part and sum(sizes) > chip.part.flash_bytes:
        raise too_much_flash(model, chip, f"its weights alone need {sum(sizes):,}")


def check_flash(model: Model, chip: Chip, function: Function, flash_bytes: int) -> None:
    if chip.part and flash_bytes > chip.part.flash_bytes:
        raise too_much_flash(model, chip, f"{function.name} needs {flash_bytes:,}")


def check_ram(model: Model, chip: Chip, function: Function, ram_bytes: int | None) -> None:
    """The caller's arrays count too. Before `ram_bytes` is measured, they and the stream do."""
    needed = (ram_bytes or function.state_bytes) + function.x.size + function.y.size
    if chip.part and needed > chip.part.ram_bytes:
        what = (
            "the arguments of {} alone need" if ram_bytes is None else "{} and its arguments need"
        )
        need = f"{what.format(function.name)} {needed:,} bytes of RAM"
        raise _misfit(model, chip, need, chip.part.ram_bytes)


def check_speed(model: Model, measured: Measurement, wait_microseconds: float) -> None:
    """`wait_microseconds` is the time of a push that only stores its sample."""
    front, work, share = model.front, measured.hop_microseconds, measured.processor_share
    if not (front and front.rate and work and share and share > 1):
        return
    period = 1e6 / front.rate
    need = f"{duration(work)} of work every {duration(front.hop * period)}"
    remedies = []
    if period > (wait := HOP_MARGIN * wait_microseconds):
        hop = ceil(HOP_MARGIN * (work - front.hop * wait_microseconds) / (period - wait))
        skips = ", which skips samples" if hop > front.length else ""
        remedies += [f"--hop {hop}{skips}"] if hop <= LONGEST_HOP else []
    if len(model.network_inputs) > len(model.channels):
        remedies.append("fewer --features, such as rms")
    remedies.append("a shorter --window")
    routines = (
        f" That is with the floating-point routines of {measured.compiler}. Others can be a third "
        "faster, so a chip with an FPU is the safe choice."
        if measured.soft_float and share < 1.5
        else ""
    )
    raise PartTooSmallError(
        f"The model cannot keep up on the {measured.chip}, so it does not fit: it needs {need}, "
        f"which is {front.hop:,} samples at {front.rate:g} Hz. The time is modelled at "
        f"{measured.megahertz} MHz.{routines} Train with {'; '.join(remedies)}; "
        "or for a faster --chip.",
        share,
    )


def too_much_flash(model: Model, chip: Chip, need: str) -> DoesNotFitError:
    assert chip.part
    return _misfit(model, chip, f"{need} bytes of flash", chip.part.flash_bytes)


def _misfit(model: Model, chip: Chip, need: str, has: int) -> DoesNotFitError:
    smaller = "" if model.integer else "--precision int8, "
    smaller += "a shorter --window, " * bool(model.front)
    return PartTooSmallError(
        f"The model does not fit the {chip.name}: {need}, and the part has {has:,}. "
        f"Use {smaller}a smaller --hidden, fewer --inputs or a larger --chip."
    )
