"""The name of a model whose user gave none."""

import os
import re
from pathlib import Path

from kilonet.codegen import model_name
from kilonet.pipeline.output_files import model_files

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


def _is_built(name: str, out: Path | None) -> bool:
    folder = out or Path("build", name)
    return any(os.access(folder / file, os.F_OK) for file in (*model_files(name), f"{name}.h"))
