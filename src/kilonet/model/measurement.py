"""What the proof found: device writes it and report reads it."""

from dataclasses import dataclass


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
    remark: str = ""  # why it could not, and the remedy
    vectors: int = 0
    mismatches: int | None = None
    flash_bytes: int | None = None  # code, constants and helper routines
    ram_bytes: int | None = None  # static data and peak stack
    instructions: int | None = None  # the worst case seen; None on the host and on an AVR
    cycles: int | None = None  # modelled, the worst case seen; None on a core that is not modelled
    mean_cycles: int | None = None  # over the vectors that got an answer
    busiest_cycles: int | None = None  # also over rows searched out to make ReLU neurons fire
    feature_cycles: int | None = None  # a windowed model's `cycles`, in its two parts
    network_cycles: int | None = None
    megahertz: int | None = None  # the clock of a part
    microseconds: float | None = None  # a lower bound on the worst call, at that clock
