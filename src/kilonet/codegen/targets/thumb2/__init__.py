"""Trees and their guard in Thumb-2, which every Cortex-M from the M3 on runs.

Each is one asm statement that saves what it uses. None touches r9, which a platform may reserve.
"""

from kilonet.codegen.targets.thumb2.guard import guard
from kilonet.codegen.targets.thumb2.trees import suits, walk

__all__ = ["guard", "stack_bytes", "suits", "walk"]


def stack_bytes(lines: list[str]) -> int:
    """Each statement pushes once, and names every register."""
    return 4 * sum(len(line.split(",")) for line in lines if line.startswith("push"))
