"""Users' words and the model's numbers, made safe as C identifiers, strings and comments."""

import re
import zlib
from collections.abc import Iterable

import numpy as np

from kilonet.graph.arrays import Floats
from kilonet.graph.c_names import identifier_part
from kilonet.graph.routines import ordered

# NAME.h would hide these from every file that has the model's folder on its include path.
_SYSTEM_HEADERS = """
    assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal
    stdalign stdarg stdatomic stdbit stdbool stdckdint stddef stdint stdio stdlib stdnoreturn
    string tgmath threads time uchar wchar wctype
    alloca arduino dirent endian fcntl features malloc memory newlib poll pthread regex sched
    search strings syslog termios unistd
"""


def model_name(text: str) -> str:
    """A C identifier that is also safe as a file's name."""
    name = identifier_part(text)[:64] or "model"
    if any(c.isalpha() and not identifier_part(c) for c in text):  # another script's letters
        name += f"_{zlib.crc32(text.encode(errors='replace')) & 0xFFFF:04x}"
    if name[0].isdigit():
        return f"model_{name}"
    return f"{name}_model" if name.lower() in _SYSTEM_HEADERS.split() else name


def string_literal(text: str) -> str:
    """UTF-8 in octal escapes. `?` is escaped too, since it can start a trigraph."""
    plain = set(range(32, 127)) - set(b'"\\?')
    return '"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in text.encode()) + '"'


def comment(text: str) -> str:
    """One line that cannot end a comment, start one, or splice lines."""
    text = "".join(c if c.isprintable() and c != "\\" else " " for c in text)
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text)


def float_literal(value: float) -> str:
    """Nine digits, which name any float32 exactly."""
    return f"{float(value):.8e}f"


def decimal_literal(value: float) -> str:
    """A float as people write it."""
    return f"{np.format_float_positional(np.float32(value), trim='0')}f"


def scale_literal(value: float) -> str:
    """An integer where it is one, so that firmware can use it without floating point."""
    return f"{value:.0f}L" if value == round(value) and value < 2**31 else float_literal(value)


def integer_literal(value: int) -> str:
    """C has no literal for the least int32."""
    return "(-2147483647L - 1L)" if value == -(2**31) else str(value)


def index_expression(terms: Iterable[tuple[str, int]]) -> str:
    """The sum of each variable times its step. "1" gives a constant, and "0" nothing."""
    parts = [
        str(step) if variable == "1" else variable if step == 1 else f"({variable} * {step})"
        for variable, step in terms
        if step and variable != "0"
    ]
    return " + ".join(parts).replace("+ -", "- ") or "0"


def bits_literal(value: float, shift: int = 0) -> str:
    return f"0x{int(np.float32(value).view(np.uint32)) << shift:08X}u"


def ordered_bits(value: float) -> int:
    """An integer that orders as the float does: the twin of the C's NAME_ordered."""
    return int(ordered(np.array(value, np.float32)))


def binary_exponents(values: Floats) -> list[int] | None:
    """None unless each value is a power of two."""
    fractions, exponents = np.frexp(values)
    return (exponents - 1).tolist() if (fractions == 0.5).all() else None


def signed_bits(values: Iterable[int]) -> int:
    """The width of the narrowest signed type that holds them all."""
    largest = max(map(abs, values))
    return next(bits for bits in (8, 16, 32) if largest < 2 ** (bits - 1))


def wrapped(items: Iterable[str], indent: int = 4, width: int = 100) -> str:
    """Items side by side, in as few indented lines as the width allows."""
    lines = [""]
    for item in items:
        if lines[-1] and indent + len(lines[-1]) + 1 + len(item) > width:
            lines.append("")
        lines[-1] += f" {item}" if lines[-1] else item
    return "\n".join(" " * indent + line for line in lines)
