"""Whether a model fits a part's memory."""

import numpy as np

from kilonet.device.calls import Function
from kilonet.device.chips import Chip
from kilonet.errors import DoesNotFitError
from kilonet.model import Model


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
    """The caller's arrays count too. Before `ram_bytes` is measured, they alone do."""
    needed = (ram_bytes or 0) + function.x.size + function.y.size
    if chip.part and needed > chip.part.ram_bytes:
        what = (
            "the arguments of {} alone need" if ram_bytes is None else "{} and its arguments need"
        )
        need = f"{what.format(function.name)} {needed:,} bytes of RAM"
        raise _misfit(model, chip, need, chip.part.ram_bytes)


def too_much_flash(model: Model, chip: Chip, need: str) -> DoesNotFitError:
    assert chip.part
    return _misfit(model, chip, f"{need} bytes of flash", chip.part.flash_bytes)


def _misfit(model: Model, chip: Chip, need: str, has: int) -> DoesNotFitError:
    smaller = "" if model.integer else "--precision int8, "
    smaller += "a shorter --window, " * bool(model.front)
    return DoesNotFitError(
        f"The model does not fit the {chip.name}: {need}, and the part has {has:,}. "
        f"Use {smaller}a smaller --hidden, fewer --inputs or a larger --chip."
    )
