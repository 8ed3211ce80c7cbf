"""The templates that the report and the lab share. Whatever they are given stays text."""

from functools import cache, partial

import jinja2
from markupsafe import Markup

from kilonet.report import wording
from kilonet.template_cache import TemplateCache
from kilonet.version import __version__


@cache
def templates(*packages: str) -> jinja2.Environment:
    """The report's templates, and those in these packages."""
    loaders = [jinja2.PackageLoader(package) for package in (*packages, "kilonet.report")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        bytecode_cache=TemplateCache(),
        optimized=False,  # folding constants takes longer than it saves
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_visible,
    )
    environment.globals |= {"wording": wording, "version": __version__}
    environment.filters |= {
        "percent": wording.percent,
        "amount": wording.amount,
        "counted": wording.counted,
        "natural": partial(sorted, key=wording.natural_key),
        "between": wording.range_of,
        "thousands": "{:,}".format,
    }
    return environment


def _visible(value: object) -> object:
    plain = isinstance(value, str) and not isinstance(value, Markup)
    return wording.printable(str(value)) if plain else value
