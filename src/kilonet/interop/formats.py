"""What --format can add to the usual files."""

from collections.abc import Iterable

from kilonet.codegen.projects import PROJECTS
from kilonet.errors import InputError
from kilonet.interop.onnx import need_onnx
from kilonet.interop.onnx.writer import ONNX_FILE
from kilonet.model.source import ExtraFile

FORMATS = {**PROJECTS, "onnx": ONNX_FILE}


def extra_files(names: Iterable[str]) -> tuple[ExtraFile, ...]:
    wanted = [name for name in names if name != "c"]
    for name in wanted:
        if name not in FORMATS:
            raise InputError(f"--format takes c, {', '.join(FORMATS)}, not {name!r}.")
    if "onnx" in wanted:
        need_onnx()
    return tuple(FORMATS[name] for name in wanted)
