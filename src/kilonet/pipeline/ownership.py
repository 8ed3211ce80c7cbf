"""Tell kilonet's own output from files that it must never replace."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kilonet.errors import InputError
from kilonet.files import may_replace
from kilonet.model import Model, load
from kilonet.model.file_format import SIGNATURE
from kilonet.model.source import ExtraFile
from kilonet.search.precision import PRECISIONS


def _signatures(name: str) -> dict[str, str]:
    """For each output, what its first lines hold if kilonet wrote it for this name."""
    return {
        f"{name}.c": f"/* {name}.c: written by kilonet ",
        f"{name}.h": f"/* {name}.h: written by kilonet ",
        f"{name}.kilonet": SIGNATURE,
        **{f"{name}.{precision}.kilonet": SIGNATURE for precision in PRECISIONS},
        "report.json": f'"kilonet_report": "{name}"',
        "report.html": f'<meta name="kilonet-report" content="{name}">',
    }


def was_written(extra: ExtraFile, folder: Path, name: str) -> bool:
    path = folder / extra.file_for(name)
    return path.is_file() and may_replace(path, extra.signature_for(name))


def refuse_foreign_files(folder: Path, name: str, extras: Iterable[ExtraFile] = ()) -> None:
    more = {extra.file_for(name): extra.signature_for(name) for extra in extras}
    for file, signature in (_signatures(name) | more).items():
        path = folder / file
        if not may_replace(path, signature):
            whose = "this model's report" if file.startswith("report.") else "kilonet's work"
            raise InputError(
                f"{path} exists and is not {whose}, so it is left alone. "
                "Choose another --out or --name, or move the file."
            )


def same_training(one: Model, other: Model) -> bool:
    """Whether two models are one network, at whatever precision."""
    if one.has_guessed_ranges or other.has_guessed_ranges:  # data changes guard and biases
        ours, theirs = ([layer.weights.tobytes() for layer in m.layers] for m in (one, other))
        return ours == theirs
    return replace(one, integer=None).digest == replace(other, integer=None).digest


def model_file_name(folder: Path, name: str, model: Model, exported: Path | None) -> str | None:
    """Where to save the model, if at all. An export loses neither its source nor another model."""
    path = folder / f"{name}.kilonet"
    if exported is None or not path.exists():
        return path.name
    there = load(path)
    if not same_training(there, model):
        raise InputError(
            f"{path} is another model, so it and its files are left alone. "
            "Choose another --out or --name."
        )
    if there.digest != model.digest:
        path = folder / f"{name}.{model.precision}.kilonet"
    return None if path.exists() and path.samefile(exported) else path.name
