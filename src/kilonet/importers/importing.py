"""The import command's job: find out what a file holds, and hand it to its importer."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path

from kilonet.codegen.onnx_file import need_onnx
from kilonet.errors import InputError
from kilonet.importers.files import kind_of
from kilonet.importers.tensors.importing import import_tensors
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
    if kind == "onnx":
        need_onnx()
        from kilonet.importers.onnx.importing import import_onnx

        return import_onnx(path, options, export_options, progress)
    if find_spec("tflite") is None:
        raise InputError(".tflite files need the extra kilonet[tflite]. Run: pip install tflite")
    from kilonet.importers.tflite.network import read_tflite
    from kilonet.importers.tflite.source import compare_tflite

    network = read_tflite(path)
    compare = partial(compare_tflite, path, network)
    return import_tensors(path, network, options, export_options, progress, compare)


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
