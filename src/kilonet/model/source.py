"""A model restated in C: what codegen writes and device proves."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CSource:
    name: str  # a C identifier: the files are NAME.c and NAME.h, the functions NAME_*
    code: str
    header: str

    @property
    def files(self) -> dict[str, str]:
        return {f"{self.name}.c": self.code, f"{self.name}.h": self.header}
