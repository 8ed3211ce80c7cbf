"""Trees and their guard in Thumb-2, which every Cortex-M from the M3 on runs.

Each is one asm statement that saves what it uses. None touches r9, which a platform may reserve.
"""

from kilonet.codegen.cores.thumb2.guard import guard
from kilonet.codegen.cores.thumb2.trees import suits, walk

__all__ = ["guard", "suits", "walk"]
