"""The import command's job: find out what a file holds, and hand it to its importer."""

from importlib.util import find_spec
from pathlib import Path

from kilonet.codegen.onnx_file import need_onnx
from kilonet.errors import InputError
from kilonet.importers.files import kind_of
from kilonet.importers.imported import Imported
from kilonet.importers.job.arena import import_tensors
from kilonet.importers.job.rows import import_rows
from kilonet.jobs import ExportOptions, ExportResult
from kilonet.options import ImportOptions
from kilonet.progress import Progress, silent
from kilonet.results.model_file import read


def import_network(
    path: Path, options: ImportOptions, export_options: ExportOptions, progress: Progress = silent
) -> ExportResult:
    kind = kind_of(path)
    _check(options, export_options)
    progress("Reading", None)
    imported = _read(path, kind)
    finish = import_tensors if imported.model.in_arena else import_rows
    return finish(path, imported, options, export_options, progress)


def _read(path: Path, kind: str) -> Imported:
    if kind == "onnx":
        need_onnx()
        from kilonet.importers.onnx.network import read_onnx

        return read_onnx(path)
    if find_spec("tflite") is None:
        raise InputError(".tflite files need the extra kilonet[tflite]. Run: pip install tflite")
    from kilonet.importers.tflite.network import read_tflite

    return read_tflite(path)


def _check(options: ImportOptions, export_options: ExportOptions) -> None:
    if options.task not in (None, "classify", "regress"):
        raise InputError(f"--task takes classify or regress, not {options.task!r}.")
    if options.classes and options.task == "regress":
        raise InputError("--classes names a classifier's outputs. Leave it or --task out.")
    export_options.check()
    there = export_options.folder / f"{export_options.name}.kilonet"
    if there.exists() and read(there).training.data:
        raise InputError(
            f"{there} was trained here, so it and its files are left alone. "
            "Choose another --out or --name."
        )
