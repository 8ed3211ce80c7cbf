"""A model file's record of its training is untrusted, and only the reports read all of it."""

from collections.abc import Iterator
from contextlib import contextmanager

import jinja2

from kilonet.errors import InputError
from kilonet.report.summary import summary
from kilonet.report.wording import Report

_SIGNS_OF_DAMAGE = (
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    ArithmeticError,
    jinja2.TemplateRuntimeError,
)


@contextmanager
def distrusting(report: Report) -> Iterator[None]:
    """Refuse a record that the summary, or a view made in the block, cannot show."""
    try:
        summary(report)
        yield
    except _SIGNS_OF_DAMAGE as error:
        raise InputError(
            "The model file's record of its training is damaged, so no report can be made. "
            "Give the NAME.kilonet that train wrote, or train again."
        ) from error
