"""The bytes of NAME_adaptation, which are the same on every core.

They are 32-bit words, little-endian: the model's digest, the checksum, the count of examples, and
then the kind's members, the widest first so that nothing pads between them.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from kilonet.graph.state import TYPE_BYTES

WORD_BYTES, HEADER_WORDS = 4, 3
# Each step of the checksum is one-to-one, so no change within one word can cancel out. The start
# keeps all zeros from being valid.
CHECKSUM_START, CHECKSUM_FACTOR, CHECKSUM_TURN = 0x6B696C6F, 0x9E3779B1, 13


def member(c_type: str, meaning: str = "") -> Any:
    """A field of a kind's state: an int64 array of any shape, or an int."""
    return field(metadata={"c_type": c_type, "meaning": meaning})


@dataclass(frozen=True)
class Member:
    name: str
    c_type: str
    shape: tuple[int, ...]
    meaning: str

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.c_type.removesuffix("_t")).newbyteorder("<")

    @property
    def size(self) -> int:
        return self.dtype.itemsize * int(np.prod(self.shape))


@dataclass(frozen=True, eq=False)
class Layout:
    fresh: Any  # a kind's state

    @property
    def members(self) -> list[Member]:
        """In the struct's order. An empty array is left out."""
        found = (
            Member(each.name, shape=np.shape(getattr(self.fresh, each.name)), **each.metadata)
            for each in fields(self.fresh)
        )
        return sorted((each for each in found if each.size), key=lambda m: -TYPE_BYTES[m.c_type])

    @property
    def spare_bytes(self) -> int:
        """Zeros that fill the last word."""
        return -sum(each.size for each in self.members) % WORD_BYTES

    @property
    def words(self) -> int:
        """Of the kind's members."""
        return -(-sum(each.size for each in self.members) // WORD_BYTES)

    @property
    def size(self) -> int:
        """Of the whole NAME_adaptation."""
        return WORD_BYTES * (HEADER_WORDS + self.words)

    def pack(self, examples: int, state: Any) -> bytes:
        """All that follows the checksum."""
        parts = [examples.to_bytes(WORD_BYTES, "little")]
        for each in self.members:
            values = np.asarray(getattr(state, each.name))
            narrow = values.astype(each.dtype)
            assert values.shape == each.shape and (narrow == values).all(), each.name
            parts.append(narrow.tobytes())
        return b"".join(parts) + bytes(self.spare_bytes)

    def unpack(self, content: bytes) -> tuple[int, Any]:
        found, start = dict[str, Any](), WORD_BYTES
        for each in self.members:
            values = np.frombuffer(content[start : start + each.size], each.dtype).astype(np.int64)
            found[each.name] = values.reshape(each.shape) if each.shape else int(values[0])
            start += each.size
        return int.from_bytes(content[:WORD_BYTES], "little"), replace(self.fresh, **found)


def mixed(checksum: int, words: Iterable[int]) -> int:
    for word in words:
        turned = (checksum << CHECKSUM_TURN | checksum >> 32 - CHECKSUM_TURN) & 0xFFFFFFFF
        checksum = (turned + int(word)) * CHECKSUM_FACTOR & 0xFFFFFFFF
    return checksum


def sealed(digest: str, content: bytes) -> bytes:
    """The whole struct, from what `pack` gives."""
    checksum = mixed(CHECKSUM_START, np.frombuffer(content, "<u4").tolist())
    return np.array([int(digest, 16), checksum], "<u4").tobytes() + content
