"""Tell what kind of file a network is in, hand it to its importer, and distrust it."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np

from kilonet.codegen.onnx_file import need_onnx
from kilonet.errors import InputError, KilonetError
from kilonet.graph.op import MisfitError
from kilonet.importers.imported import Imported
from kilonet.importers.runtimes.worker import NotComparedError
from kilonet.results.model_file import MOST_BYTES

TFLITE_MARK = slice(4, 8), b"TFL3"
FROM_KERAS = """Convert it with these lines, and import the .tflite file:

    import keras, tensorflow as tf
    model = keras.models.load_model({path!r})
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    open({stem!r} + ".tflite", "wb").write(converter.convert())"""
FROM_TORCH = """Export it with these lines, and import the .onnx file:

    import torch
    model = torch.load({path!r}, weights_only=False)  # or build it, and call load_state_dict
    example = torch.zeros(1, 3, 128)  # one input, in your network's shape
    torch.onnx.export(model.eval(), (example,), {stem!r} + ".onnx")"""
FOREIGN = {
    **dict.fromkeys((".h5", ".hdf5", ".keras"), ("Keras", FROM_KERAS)),
    **dict.fromkeys((".pt", ".pth"), ("PyTorch", FROM_TORCH)),
}


def kind_of(path: Path) -> Literal["tflite", "onnx"]:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give a .tflite or an .onnx file.")
    with path.open("rb") as file:
        is_tflite = file.read(8)[TFLITE_MARK[0]] == TFLITE_MARK[1]
    if not is_tflite and (foreign := FOREIGN.get(path.suffix.lower())):
        advice = foreign[1].format(path=str(path), stem=path.stem)
        raise InputError(f"{path} is a file that only {foreign[0]} can read. {advice}")
    check_bytes(path, path.stat().st_size)
    if not is_tflite and path.suffix.lower() == ".tflite":
        raise InputError(f"{path} is not a TFLite model: it lacks the mark TFL3. Convert it again.")
    return "tflite" if is_tflite else "onnx"


def check_bytes(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{path} is over {MOST_BYTES >> 20} MiB. Train a smaller network.")


def read_network(path: Path, kind: Literal["tflite", "onnx"]) -> Imported:
    """An importer's library is an extra, and is loaded only here."""
    if kind == "onnx":
        need_onnx()
        from kilonet.importers.onnx.network import read_onnx

        return read_onnx(path)
    if find_spec("tflite") is None:
        raise InputError(".tflite files need the extra kilonet[tflite]. Run: pip install tflite")
    from kilonet.importers.tflite.network import read_tflite

    return read_tflite(path)


@contextmanager
def distrusting(path: Path, kind: str = "an ONNX network") -> Iterator[None]:
    """Each library, and each op, has its own ways to fail on a bad file."""
    try:
        with np.errstate(all="ignore"):
            yield
    except Exception as error:
        if isinstance(error, KilonetError | OSError | NotComparedError) and not isinstance(
            error, MisfitError
        ):
            raise
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise InputError(
            f"{path} is not {kind}, or it is cut short or damaged ({cause}). Export it again."
        ) from error
