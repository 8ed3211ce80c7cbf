"""Tell kilonet's own output from files that it must never replace."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from kilonet.codegen import model_name
from kilonet.errors import InputError
from kilonet.files import may_replace
from kilonet.graph import Model
from kilonet.graph.container import SIGNATURE
from kilonet.jobs.last_run import SIGNATURE as LAST_RUN_SIGNATURE
from kilonet.jobs.last_run import file_of, last_run
from kilonet.options import PRECISIONS
from kilonet.results.model_file import BuildSettings, SavedModel, read
from kilonet.results.source import ExtraFile


def model_files(name: str) -> list[str]:
    return [f"{name}.kilonet", *(f"{name}.{precision}.kilonet" for precision in PRECISIONS)]


def _signatures(name: str) -> dict[str, str]:
    """For each output, what its first lines hold if kilonet wrote it for this name."""
    return {
        f"{name}.c": f"/* {name}.c: written by kilonet ",
        f"{name}.h": f"/* {name}.h: written by kilonet ",
        **dict.fromkeys(model_files(name), SIGNATURE),
        file_of(name): LAST_RUN_SIGNATURE,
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
                "Choose another --out or --name, or move or delete the file."
            )


def same_weights(one: Model, other: Model) -> bool:
    """Biases do not count, since they change where data moves an input's offset."""
    ours, theirs = ([layer.weights.tobytes() for layer in m.weighted] for m in (one, other))
    return ours == theirs


def same_training(one: Model, other: Model) -> bool:
    """Whether two models are one network, at whatever precision, with or without --adapt."""
    if one.has_learnt or other.has_learnt:
        return one.fingerprint == other.fingerprint
    if one.has_guessed_ranges or other.has_guessed_ranges:
        return same_weights(one, other)
    return one.plain.as_float.fingerprint == other.plain.as_float.fingerprint


def saved_in(folder: Path, name: str) -> dict[str, SavedModel]:
    """By file: the folder's model, and the same network at its other precisions."""
    found = {}
    for file in model_files(name):
        with suppress(InputError):
            found[file] = read(folder / file)
    main = next((saved.model for saved in found.values()), None)
    return {file: each for file, each in found.items() if main and same_weights(main, each.model)}


def last_build(saved: SavedModel, path: Path) -> BuildSettings:
    """How the model in this file was last built. One that was saved from Python never was."""
    build = saved.build or BuildSettings(path.stem)
    build = replace(build, name=model_name(build.name))
    if last := last_run(path.parent, build.name):
        # The folder's C may be of this network at its other precision.
        models = (each.model for each in (saved, *saved_in(path.parent, build.name).values()))
        if any(each.digest == last.digest and same_training(each, saved.model) for each in models):
            return replace(last.build, name=build.name)
    return build


def outdated_models(folder: Path, name: str) -> list[str]:
    """A note for each model file that an earlier network left at another precision."""
    current = saved_in(folder, name)
    return [
        f"{folder / file} holds an earlier network. Delete it, and export this one again."
        for file in model_files(name)
        if file not in current and (folder / file).exists()
    ]


def models_to_save(
    folder: Path, name: str, saved: SavedModel, exported: Path | None
) -> dict[str, SavedModel]:
    """By file. An export loses neither its source nor another model.

    A file of this network that has no ranges gains them, so that no export of it drops the guard.
    In the same way, the file of this precision follows --adapt.
    """
    path, model = folder / f"{name}.kilonet", saved.model
    if exported is None or not path.exists():
        return {path.name: saved}
    if not same_training(read(path).model, model):
        raise InputError(
            f"{path} is another model, so it and its files are left alone. "
            "Choose another --out or --name."
        )
    there, unquantised = saved_in(folder, name), model.as_float
    gaining = {
        file: replace(old, model=unquantised)
        for file, old in there.items()
        if old.model.has_guessed_ranges and old.model.sensors != model.sensors
    }
    if (there | gaining)[path.name].model.plain.fingerprint != model.plain.fingerprint:
        path = folder / f"{name}.{model.precision}.kilonet"
    is_source = path.exists() and path.samefile(exported) and path.name not in gaining
    if is_source and read(path).model.fingerprint == model.fingerprint:
        return gaining
    return {path.name: saved} | {file: each for file, each in gaining.items() if file != path.name}
