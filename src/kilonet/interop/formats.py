"""The extra files that --format asks for."""

from collections.abc import Iterable

from kilonet.codegen.onnx_file import need_onnx
from kilonet.errors import InputError
from kilonet.model.source import ExtraFile
from kilonet.pipeline.extras import FORMATS


def extra_files(names: Iterable[str]) -> tuple[ExtraFile, ...]:
    wanted = [name for name in names if name != "c"]
    for name in wanted:
        if name not in FORMATS:
            raise InputError(f"--format takes c, {', '.join(FORMATS)}, not {name!r}.")
    if "onnx" in wanted:
        need_onnx()
    return tuple(FORMATS[name] for name in wanted)
