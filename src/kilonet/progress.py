"""How long-running work tells its caller where it is."""

from collections.abc import Callable

# Called with what is being done and, where known, the share of it that is finished (0 to 1).
Progress = Callable[[str, float | None], None]


def silent(activity: str, share: float | None) -> None:
    """The Progress that shows nothing."""
