"""The failures that users see. A message gives the cause, then the remedy."""


class KilonetError(Exception):
    """A failure that is reported as a message, never as a traceback."""

    exit_status = 2


class InputError(KilonetError, ValueError):
    """A file, option or tool that kilonet cannot work with."""


class CheckError(KilonetError):
    """The proof or a budget failed."""

    exit_status = 1


class DoesNotFitError(CheckError):
    """The model is too large or too slow for the part or the budget."""


class UnsupportedError(Exception):
    """Its text says what an operator of an imported model does that kilonet cannot."""
