"""Whether a model fits a part's memory, and keeps up with its samples there."""

from math import ceil

from kilonet.device.calls import Function
from kilonet.device.chips import Chip, find_chip
from kilonet.errors import DoesNotFitError
from kilonet.graph import Model
from kilonet.graph.inputs import LONGEST_HOP
from kilonet.graph.ops.features import Features
from kilonet.graph.ops.trees import Trees
from kilonet.results.measurement import AdaptationCost, Measurement, duration

HOP_MARGIN = 1.25  # on the hop that is advised
NEAR_THE_LIMIT = 1.5  # a share of the processor that faster routines could bring down to 1


class PartTooSmallError(DoesNotFitError):
    def __init__(self, message: str, share: float | None = None) -> None:
        super().__init__(message)
        self.share = share  # of the processor, if it is time that lacks


def check_weights_fit(model: Model, chip: Chip) -> None:
    """Needs no compiler, and comes before one can complain in its own words."""
    if chip.part and (needed := model.cost.least_flash_bytes) > chip.part.flash_bytes:
        what = "trees" if model.as_float.find(Trees) else "weights"
        raise too_much_flash(model, chip, f"its {what} alone need {needed:,}")


def check_flash(model: Model, chip: Chip, function: Function, flash_bytes: int) -> None:
    if chip.part and flash_bytes > chip.part.flash_bytes:
        raise too_much_flash(model, chip, f"{function.name} needs {flash_bytes:,}")


def check_ram(model: Model, chip: Chip, function: Function, ram_bytes: int | None) -> None:
    """The caller's arrays count too. Before `ram_bytes` is measured, they and the stream do."""
    needed = ram_bytes or function.state_bytes
    needed += 0 if function.arena else function.x.size + function.y.size
    if chip.part and needed > chip.part.ram_bytes:
        what = (
            "the arguments of {} alone need" if ram_bytes is None else "{} and its arguments need"
        )
        need = f"{what.format(function.name)} {needed:,} bytes of RAM"
        raise _misfit(model, chip, need, chip.part.ram_bytes)


def check_learning(model: Model, chip: Chip, cost: AdaptationCost) -> None:
    """Before `cost` is measured, the state alone counts."""
    if chip.part and (flash := cost.flash_bytes or 0) > chip.part.flash_bytes:
        raise too_much_flash(model, chip, f"with --adapt it needs {flash:,}")
    if chip.part and (ram := cost.ram_bytes or cost.state_bytes) > chip.part.ram_bytes:
        need = f"with --adapt it needs at least {ram:,} bytes of RAM"
        raise _misfit(model, chip, need, chip.part.ram_bytes)


def check_speed(model: Model, chip: Chip, measured: Measurement, wait_microseconds: float) -> None:
    """`wait_microseconds` is the time of a push that only stores its sample."""
    window, work, share = model.stream_input, measured.hop_microseconds, measured.processor_share
    if not (window and window.rate and work and share and share > 1):
        return
    every = duration(1e6 * window.hop / window.rate)
    basis = "modelled" if chip.counts_cycles else "estimated from one instruction a cycle"
    remedies = _remedies(model, work, wait_microseconds, chip.has_fpu)
    sentences = [
        f"The model cannot keep up on the {measured.chip}, so it does not fit: it needs "
        f"{duration(work)} of work every {every}, which is {window.hop:,} samples at "
        f"{window.rate:,g} Hz. The time is {basis} at {measured.megahertz} MHz.",
        f"Train with {remedies}; or for a faster --chip.",
    ]
    if measured.soft_float and share < NEAR_THE_LIMIT:
        is_usual = chip == find_chip(chip.name)
        clock = "" if is_usual else f" --clock {measured.megahertz}MHz"
        sentences.append(
            f"The time includes the floating-point routines of {measured.compiler}, and another "
            "compiler's can be a third faster. To judge by yours, build for the core with no clock "
            f"and run kilonet verify --chip {measured.chip}{clock} --cc PROGRAM."
        )
    raise PartTooSmallError(" ".join(sentences), share)


def _remedies(model: Model, work: float, wait: float, has_fpu: bool) -> str:
    """`work` is a hop's and `wait` a waiting push's, in microseconds."""
    window, remedies = model.window, []
    if not window:
        lighter = ["--precision int8, which export takes too"] * (model.precision == "float32")
        return "; ".join([*lighter, "a longer --hop", "--max-cycles, for a smaller network"])
    assert window.rate
    if (spare := 1e6 / window.rate - HOP_MARGIN * wait) > 0:
        hop = ceil(HOP_MARGIN * (work - window.hop * wait) / spare)
        if hop <= LONGEST_HOP:
            remedies.append(f"--hop {hop}{', which skips samples' if hop > window.length else ''}")
    if model.precision == "float32" and not has_fpu:
        remedies.append("--precision int8, which export takes too")
    if not isinstance(model.feature_op, Features):
        remedies.append("--model dense")
    elif len(model.network_inputs) > len(model.sensors):
        remedies.append("fewer --features, such as rms")
        if model.task != "anomaly" and len(model.network_inputs) == model.feature_op.tried:
            remedies.append("no --hidden, so that the search chooses the features")
    if len(model.sensors) > 1:
        remedies.append("fewer --inputs, since each one is guarded")
    return "; ".join([*remedies, "a shorter --window"])


def too_much_flash(model: Model, chip: Chip, need: str) -> DoesNotFitError:
    assert chip.part
    return _misfit(model, chip, f"{need} bytes of flash", chip.part.flash_bytes)


def _misfit(model: Model, chip: Chip, need: str, has: int) -> DoesNotFitError:
    remedies = ["--precision int8"] if model.precision == "float32" else []
    smaller_network = "a smaller --hidden, fewer --inputs"
    if model.in_arena:
        remedies, smaller_network = [*remedies, "--optimize size"], "a smaller network"
    if model.dataset.has_pictures:
        smaller_network = "a smaller --size"
    if model.as_float.find(Trees):
        remedies, smaller_network = [], "fewer or shallower trees,"
        if not chip.is_avr and model.cost.least_flash_bytes < has:
            remedies.append("--optimize size")
    if model.task == "detect":
        smaller_network = "--max-flash or --max-ram for a smaller network,"
    if model.window:
        remedies.append("a shorter --window")
    smaller = "".join(f"{remedy}, " for remedy in remedies)
    return PartTooSmallError(
        f"The model does not fit the {chip.name}: {need}, and the part has {has:,} for a program. "
        f"Use {smaller}{smaller_network} or a larger --chip."
    )
