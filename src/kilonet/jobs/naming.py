"""The name of a model whose user gave none."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from kilonet.codegen import model_name
from kilonet.codegen.taken_names import ESP_IDF, PLATFORMS, SUFFIX, taken_by
from kilonet.jobs.output_files import model_files

# Folders whose names say nothing of what was logged.
_GENERIC = re.compile(
    r"(train(ing)?|test(ing)?|val(id|idation)?|raw)([ _-]?(data|set))?|data([ _-]?sets?)?",
    re.IGNORECASE,
)


def default_name(log: Path, out: Path | None) -> str:
    """That of the first log. A folder such as wall_robot/train gives its parent's.

    A model that already goes by the folder's own name keeps it, since firmware calls it so.
    """
    own = Path(log.absolute().name.removesuffix(".gz")).stem
    if not (log.is_dir() and _GENERIC.fullmatch(own)) or _is_built(model_name(own), out):
        return own
    for parent in log.resolve().parents:
        if not parent.name or parent == Path.home():
            break
        if not _GENERIC.fullmatch(parent.name):
            return parent.name
    return own


def free_name(name: str, out: Path | None, formats: Sequence[str]) -> str:
    """A default name that clashes with nothing, unless firmware already calls the model by it."""
    other = name + SUFFIX
    if not taken_by(name, PLATFORMS) or _is_built(name, out):
        return name
    return other if taken_by(name, formats) or _is_built(other, out) else name


def component_name(name: str) -> str:
    """For a model whose default folder becomes a component, and would replace one of ESP-IDF's."""
    return name + SUFFIX if taken_by(name, ["esp-idf"]) == ESP_IDF else name


def clash_notes(name: str, formats: Sequence[str]) -> list[str]:
    """For a name that was given, or that an earlier run left."""
    if not (owner := taken_by(name, formats)):
        return []
    return [
        f"The name {name} clashes with {owner}. If your firmware has that, give "
        f"--name {name}{SUFFIX} and a folder of that name."
    ]


def _is_built(name: str, out: Path | None) -> bool:
    folder = out or Path("build", name)
    return any(os.access(folder / file, os.F_OK) for file in (*model_files(name), f"{name}.h"))
