"""Users' words as parts of C identifiers. The C and the lines that call it must agree on them."""

import re
import unicodedata
from collections.abc import Iterable


def identifier_part(text: str) -> str:
    unaccented = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9]+", "_", unaccented).strip("_")


def constant_names(texts: Iterable[str]) -> list[str]:
    """A distinct upper-case suffix for each text, as in PUMP_CLASS_<suffix>."""
    names: list[str] = []
    for index, text in enumerate(texts):
        name = identifier_part(re.sub(r"^-(?=\d)", "minus ", text))[:48].upper() or str(index)
        while name in names:
            name += f"_{index}"
        names.append(name)
    return names
