"""Promises about flash, RAM, cycles and keeping up, checked on compiled code."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from kilonet.codegen import generate
from kilonet.device.chips import Chip, find_chip
from kilonet.device.fit import PartTooSmallError
from kilonet.device.probes import proof_vectors
from kilonet.device.verify import prove
from kilonet.errors import CheckError, DoesNotFitError, InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.extractor import FeatureExtractor
from kilonet.graph.inputs import Readings, StreamInput, WindowInput
from kilonet.graph.ops.features import Features
from kilonet.options import DEFAULT_CHIP, OPTIMIZE_GOALS, Budget
from kilonet.passes.quantize import with_integer_features
from kilonet.results.measurement import Measurement

# Each budget's figure in a Measurement, and its unit.
FIGURES = {
    "flash_bytes": ("flash_bytes", "B of flash"),
    "ram_bytes": ("ram_bytes", "B of RAM"),
    "cycles": ("cycle_bound", "cycles in its slowest call"),
}


@dataclass(frozen=True)
class Excess:
    words: str  # what the model needs
    ratio: float  # to the budget that it passes most
    slowness: float = 0  # the same, of time alone
    refusal: str = ""  # the whole message, if it is the part and not a budget that is too small


def excess_over(budget: Budget, measured: Measurement) -> Excess | None:
    words, ratios = [], {}
    for name, limit in vars(budget).items():
        if limit is None:
            continue
        figure, unit = FIGURES[name]
        if (needed := getattr(measured, figure)) is None:
            cause = measured.remark or "A call takes too long to time it in the emulator."
            raise CheckError(f"The budget could not be checked. {cause}")
        if learning := _with_learning(measured, name):
            needed, unit = max(needed, learning), f"{unit} with --adapt"
        if needed > limit:
            if name == "ram_bytes" and measured.stream_bytes:
                unit += f", {measured.stream_bytes:,} B of it for the stream"
            words.append(f"{needed:,} {unit} (the budget is {limit:,})")
            ratios[name] = needed / max(limit, 1)
    if not words:
        return None
    return Excess(" and ".join(words), max(ratios.values()), ratios.get("cycles", 0))


def _with_learning(measured: Measurement, budget: str) -> int | None:
    """What firmware needs that also learns on the device."""
    if not (cost := measured.adaptation):
        return None
    slowest = max(cost.learning_cycles or 0, cost.answering_cycles or 0)
    return slowest if budget == "cycles" else getattr(cost, budget)


def enforce(budget: Budget, measured: Measurement, model: Model) -> None:
    if excess := excess_over(budget, measured):
        remedy = _remedy(measured, model)
        raise DoesNotFitError(
            f"The model does not fit: it needs {excess.words}. Raise the budget, or {remedy}."
        )


def _remedy(measured: Measurement, model: Model) -> str:
    is_int8 = measured.precision == "int8"
    if model.task == "detect":
        return f"train with that budget{'' if is_int8 else ', or use --precision int8'}"
    if measured.arena_bytes and is_int8:
        return "try the other --optimize or a smaller network"
    if measured.stream_bytes:
        return "train with a shorter --window or fewer --features"
    return "try --precision int8 or --optimize size"


def rules_out(budget: Budget, parameters: int) -> bool:
    """No kernel takes less than a byte, or a quarter of a cycle, for each."""
    flash, cycles = budget.flash_bytes, budget.cycles
    return (flash is not None and parameters > flash) or (
        cycles is not None and parameters > 4 * cycles
    )


@dataclass(frozen=True)
class BuildVariant:
    """One way to turn a model into C."""

    precision: str
    optimize: str


@dataclass(frozen=True)
class Goal:
    """The chip, and what the model may cost there. None leaves a choice to kilonet."""

    chip: str = DEFAULT_CHIP
    precision: str | None = None
    optimize: str | None = None
    budget: Budget = field(default_factory=Budget)
    portable: bool = False
    clock: float | None = None  # in MHz
    extractor: FeatureExtractor | None = None  # what comes before the network
    readings: Readings | None = None  # those that the proof will run the whole model on
    complete: Callable[[Model], Model] | None = None  # adds what ships beside the network
    with_learning: Callable[[Model], Model] | None = None  # adds what --adapt does
    windows: tuple[Readings, NDArray[Any]] | None = None  # of training, with their answers
    kept_precision: str | None = None  # that an earlier model's interface depends on

    def __post_init__(self) -> None:
        chip = self.target
        if self.budget and chip.stand_in:
            raise InputError(
                f"kilonet cannot build for the {chip.name}, so it cannot check a budget there. "
                "Leave the budget out, or keep it on a chip that is measured, such as "
                f"--chip {DEFAULT_CHIP} --portable."
            )
        if self.budget.cycles is not None and not chip.counts_cycles:
            raise InputError(f"Cycles are not modelled for {chip.name}. Leave --max-cycles out.")

    @property
    def target(self) -> Chip:
        return find_chip(self.chip, self.clock)

    @property
    def features(self) -> Features | None:
        op = self.extractor and self.extractor.op
        return op if isinstance(op, Features) else None

    @property
    def cores(self) -> tuple[str, ...] | None:
        """Those whose kernels the C holds. None is for C with no assembly at all."""
        return None if self.portable else self.target.kernels

    def limits(self, model: Model | None = None) -> bool:
        """By a budget, or by having to keep up with samples at a known rate on a known clock.

        The samples go to the extractor, or else to a `model` that reads them itself.
        """
        chip, reader = self.target, self.extractor or model
        rate = reader and isinstance(reader.input, WindowInput | StreamInput) and reader.input.rate
        return bool(self.budget or (rate and chip.is_timed and chip.part and chip.part.megahertz))

    @property
    def variants(self) -> list[BuildVariant]:
        """Those in which to measure a draft. A trained model's are in `precision_choice`."""
        floats = ["float32"] if self.precision is None and self.target.has_fpu else []
        precisions = [self.precision] if self.precision else [*floats, "int8"]
        variants = [BuildVariant(each, goal) for goal in self.optimizations for each in precisions]
        return variants if self.budget else variants[:1]

    @property
    def optimizations(self) -> tuple[str, ...]:
        """The default first, then any other that a budget may call for."""
        goals = (self.optimize,) if self.optimize else OPTIMIZE_GOALS
        return goals if self.budget else goals[:1]

    def whole(self, network: Model) -> Model:
        """From the readings on."""
        return self.extractor.feeding(network) if self.extractor else network

    def measure(
        self, network: Model, optimize: str, rows: Floats, takes_floats: bool = False
    ) -> Measurement:
        """The costs of all that ships. Raises PartTooSmallError."""
        model = self.whole(network)
        model = with_integer_features(self.complete(model) if self.complete else model)
        if self.with_learning and self.limits(network):
            with suppress(InputError):  # a draft may be too poor for it. Shipping checks again.
                model = self.with_learning(model)
        source = generate(model, "model", optimize, self.cores)
        vectors = proof_vectors(model, self.readings or rows)
        return prove(
            model, source, vectors, self.target, only_costs=True, takes_floats=takes_floats
        )

    def excess(
        self, model: Model, variant: BuildVariant, rows: Floats, takes_floats: bool = False
    ) -> Excess | None:
        """By how much the compiled model misses the goal, or None if it meets it."""
        if not self.limits(model):
            return None
        try:
            measured = self.measure(model, variant.optimize, rows, takes_floats)
        except PartTooSmallError as error:
            ratio = error.share or float("inf")
            return Excess("more than the part has", ratio, error.share or 0, str(error))
        return excess_over(self.budget, measured)
