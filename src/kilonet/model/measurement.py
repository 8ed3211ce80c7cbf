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
    emulator: str
    flash_bytes: int  # code, constants and helper routines
    ram_bytes: int  # static data and peak stack
    instructions: int  # the worst case seen
    cycles: int | None  # modelled, the worst case seen; None on a core that is not modelled
    mean_cycles: int | None  # over the vectors that got an answer
    vectors: int
    mismatches: int
