"""What the proof found: device writes it and report reads it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LayerCost:
    """Of one layer of a tensor model."""

    name: str
    shape: tuple[int, ...]  # of its output, as the file has it
    multiplies: int  # without those of channels that were folded away
    memory_bytes: int  # of the arena, in use while it runs
    flash_bytes: int | None = None  # its code and weights, without the routines that layers share
    instructions: int | None = None
    cycles: int | None = None


@dataclass(frozen=True)
class AdaptationCost:
    """Of learning on the device. A figure is None where it was not measured."""

    state_bytes: int
    learning_function: str
    answering_function: str
    flash_bytes: int | None = None  # of firmware that calls those two, with the model
    ram_bytes: int | None = None  # its static data, its peak stack, the state and any stream
    learning_cycles: int | None = None  # a bound on one call
    answering_cycles: int | None = None
    is_strict: bool = False  # if not, both are estimates


@dataclass(frozen=True)
class Measurement:
    """The cost of the function that users call, as linked, and the extent of the proof."""

    chip: str
    precision: str
    function: str
    compiler: str  # name and version, with no path
    cflags: str
    emulator: str  # "unicorn", "qemu", "simavr", or "none" on the host
    verified: bool  # False if the proof could not run; the rest then keeps its defaults
    remark: str = ""  # why it could not, or ran on a stand-in; and the remedy
    stand_in: str | None = None  # the core that ran the C in the chip's place; no cost is measured
    vectors: int = 0
    mismatches: int | None = None
    flash_bytes: int | None = None  # code, constants and helper routines
    ram_bytes: int | None = None  # static data, peak stack, and the stream that users declare
    stream_bytes: int | None = None  # that stream; None for a model of rows
    arena_bytes: int | None = None  # or the arena, for a tensor model
    by_layer: tuple[LayerCost, ...] = ()
    stack_bytes: int | None = None  # the deepest of every function but the self-test
    state_stack_bytes: int | None = None  # or of those that work in the stream or the arena
    self_test_stack_bytes: int | None = None
    self_test_fits: bool = True  # in the part's RAM, beside the stream
    instructions: int | None = None  # the worst case seen; None on the host and on an AVR
    cycles: int | None = None  # modelled, the worst case seen; None on a core that is not modelled
    mean_cycles: int | None = None  # over the vectors that got an answer
    cycle_bound: int | None = None  # with every neuron firing and every branch going the slow way
    bound_is_strict: bool = False  # if not, `cycle_bound` is an estimate
    busiest_cycles: int | None = None  # `cycle_bound`, under the name that older reports have
    soft_float: bool = False  # it calls the compiler's floating-point routines
    feature_cycles: int | None = None  # a windowed model's `cycles`, in its two parts
    network_cycles: int | None = None
    cycles_per_second: int | None = None  # of a stream with a rate: its slowest hop but the first
    megahertz: float | None = None  # a part's clock, or --clock
    microseconds: float | None = None  # `cycles`, or else `instructions`, at that clock
    hop_microseconds: float | None = None  # all the pushes of one hop, in the same way
    processor_share: float | None = None  # that, over the time that a hop's samples take to arrive
    adaptation: AdaptationCost | None = None  # with --adapt


@dataclass(frozen=True)
class Timing:
    function: str
    unit: str
    median: int
    most: int


@dataclass(frozen=True)
class PortProof:
    name: str
    is_device: bool  # the system lists it as a serial port; an emulator's pseudo-terminal is not
    calls: int
    timing: Timing | None


def duration(microseconds: float) -> str:
    for unit, size in (("s", 1e6), ("ms", 1e3)):
        if microseconds >= 0.9995 * size:
            return f"{microseconds / size:.3g} {unit}"
    return f"{microseconds:.3g} µs"
