"""What a check returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NotChecked:
    reason: str

    def __bool__(self) -> bool:
        """Like a pass, it is no failure."""
        return False


Outcome = str | NotChecked  # a message if the check fails, and "" if it passes
