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
    emulator: str  # "unicorn", "qemu", or "none" on the host
    flash_bytes: int  # code, constants and helper routines
    ram_bytes: int  # static data and peak stack
    instructions: int | None  # the worst case seen; None on the host
    cycles: int | None  # modelled, the worst case seen; None on a core that is not modelled
    mean_cycles: int | None  # over the vectors that got an answer
    busiest_cycles: int | None  # also over rows searched out to make many ReLU neurons fire
    vectors: int
    mismatches: int
