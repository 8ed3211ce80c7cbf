"""ONNX in and out. The onnx package is an extra, so nothing here loads it until it is needed."""

from importlib.util import find_spec

from kilonet.errors import InputError


def need_onnx() -> None:
    if find_spec("onnx") is None:
        raise InputError("ONNX files need the extra kilonet[onnx]. Run: pip install onnx")
