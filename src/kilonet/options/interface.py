"""What firmware relies on in a model's C."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Interface:
    task: str
    inputs: tuple[str, ...]
    answers: tuple[str, ...]  # the classes, or else the targets
    units: tuple[str, ...] = ()  # of the inputs, and then of any targets; "" where not known
    fills: tuple[str, ...] = ()  # of the inputs; "" where there is none
    rate: float = 0  # in hertz
    clock_step: float = 0  # in its place, where the logs' clock has no unit
    window: tuple[int, ...] = ()  # its length and its hop
    image: tuple[int, ...] = ()  # its width, its height and its channels
    arena: bool = False  # firmware fills and reads one
    output_type: str = ""  # of the arena's output, which the precision sets
    history: bool = False
    ahead: int = 0
    background: tuple[str, ...] = ()  # the classes that never fire an event
    strangeness: bool = False  # it has the functions that tell of unfamiliar input
    adapts: bool = False  # it has those that learn on the device
    input_scales: tuple[float, ...] = ()  # of the `_int` functions; 0 where one is never read
    output_scales: tuple[float, ...] = ()  # logits share one
