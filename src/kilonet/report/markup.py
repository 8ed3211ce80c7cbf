"""The templates that the report and the lab share. Whatever they are given stays text."""

from functools import cache

import jinja2
from markupsafe import Markup

from kilonet.report import costs, tensors, wording
from kilonet.report.usage import usage
from kilonet.version import __version__


@cache
def templates(*packages: str) -> jinja2.Environment:
    """The report's templates, and those in these packages."""
    loaders = [jinja2.PackageLoader(package) for package in (*packages, "kilonet.report")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_visible,
    )
    environment.globals |= {
        "wording": wording,
        "costs": costs,
        "tensors": tensors,
        "usage": usage,
        "version": __version__,
    }
    environment.filters |= {
        "percent": wording.percent,
        "amount": wording.amount,
        "counted": wording.counted,
        "between": _between,
        "thousands": "{:,}".format,
    }
    return environment


def _between(ends: list[float]) -> str:
    """A range, with more digits where it is narrow beside its size."""
    low, high = ends
    narrow = 0 < high - low < 0.01 * abs(high) < 1e3
    return " to ".join(f"{end:.7g}" if narrow else wording.amount(end) for end in ends)


def _visible(value: object) -> object:
    plain = isinstance(value, str) and not isinstance(value, Markup)
    return wording.printable(str(value)) if plain else value
