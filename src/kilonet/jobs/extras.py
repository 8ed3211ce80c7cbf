"""What --format adds to the usual files, and how an earlier run's additions stay true."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from kilonet.codegen.onnx_file import ONNX_FILE, need_onnx
from kilonet.codegen.projects import HARNESS_SKETCH, PROJECTS
from kilonet.device.harness import HARNESS_SIGNATURE, harness_source
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.jobs.output_files import was_written
from kilonet.results.source import CSource, ExtraFile

HARNESS = ExtraFile(
    "{name}_harness/{name}_harness.c",
    HARNESS_SIGNATURE,
    lambda model, source: harness_source(model, source.name).encode(),
)
FORMATS = {**PROJECTS, "onnx": (ONNX_FILE,), "harness": (HARNESS, *HARNESS_SKETCH)}


@dataclass(frozen=True)
class Extras:
    contents: dict[str, bytes] = field(default_factory=dict)
    stale: list[str] = field(default_factory=list)  # the files to remove
    notes: list[str] = field(default_factory=list)


def extra_files(names: Iterable[str]) -> tuple[ExtraFile, ...]:
    wanted = [name for name in names if name != "c"]
    for name in wanted:
        if name not in FORMATS:
            raise InputError(f"--format takes c, {', '.join(FORMATS)}, not {name!r}.")
    if "onnx" in wanted:
        need_onnx()
    return tuple(file for name in wanted for file in FORMATS[name])


def plan_extras(
    model: Model, source: CSource, folder: Path, asked: tuple[ExtraFile, ...], imported: Path | None
) -> Extras:
    """Earlier runs' files are written again or removed, so that none holds an older model."""
    plan = Extras()
    known = (file for files in FORMATS.values() for file in files)
    earlier = [each for each in known if was_written(each, folder, source.name)]
    for extra in dict.fromkeys([*asked, *earlier]):
        file = extra.file_for(source.name)
        path = folder / file
        if imported and path.exists() and path.samefile(imported):
            if extra in asked:
                plan.notes.append(f"{path} is the file being imported, so it is left alone.")
        elif extra in asked:
            plan.contents[file] = extra.content(model, source)
        elif extra.is_edited(old := path.read_bytes()):
            plan.notes.append(f"Another tool has edited {path}, so it is not brought up to date.")
        else:
            try:
                plan.contents[file] = extra.content(model, source)
            except InputError as error:
                if model.digest.encode() not in old:
                    cause = str(error).split(". ")[0]
                    plan.stale.append(file)
                    plan.notes.append(f"Removed {path}, which held an earlier model. {cause}.")
    return plan
