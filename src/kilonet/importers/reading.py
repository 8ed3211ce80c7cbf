"""Hand a file to its importer, whose library is an extra and is loaded only then."""

from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from kilonet.codegen.onnx_file import need_onnx
from kilonet.errors import InputError
from kilonet.importers.imported import Imported


def read_network(path: Path, kind: Literal["tflite", "onnx"]) -> Imported:
    if kind == "onnx":
        need_onnx()
        from kilonet.importers.onnx.network import read_onnx

        return read_onnx(path)
    if find_spec("tflite") is None:
        raise InputError(".tflite files need the extra kilonet[tflite]. Run: pip install tflite")
    from kilonet.importers.tflite.network import read_tflite

    return read_tflite(path)
