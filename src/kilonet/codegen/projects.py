"""Wrap a model's C for a build system."""

import io
import zipfile

from kilonet.codegen.emitter import templates
from kilonet.model import Model
from kilonet.model.source import CSource, ExtraFile
from kilonet.model.tensor_model import TensorModel

LONGEST_LIBRARY_FOLDER = 63  # by Arduino's library specification
UNIX, PLAIN_FILE = 3, 0o100644


def _render(template: str, model: Model, source: CSource) -> str:
    page = templates().get_template(f"templates/projects/{template}.j2")
    return page.render(model=model, name=source.name, NAME=source.name.upper())


def _arduino_library(model: Model, source: CSource) -> bytes:
    """Uncompressed: no version of zlib changes the bytes, and the first lines can be read."""
    sketch = "Invoke.ino" if isinstance(model, TensorModel) else "Predict.ino"
    files = {
        "library.properties": _render("library.properties", model, source),
        **{f"src/{file}": text for file, text in source.files.items()},
        "examples/Predict/Predict.ino": _render(sketch, model, source),
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, text in files.items():
            entry = zipfile.ZipInfo(f"{source.name[:LONGEST_LIBRARY_FOLDER]}/{path}")
            entry.create_system, entry.external_attr = UNIX, PLAIN_FILE << 16
            archive.writestr(entry, text)
    return packed.getvalue()


def _cmake_lists(model: Model, source: CSource) -> bytes:
    return _render("CMakeLists.txt", model, source).encode()


PROJECTS = {
    "arduino": ExtraFile("{name}.zip", "# {name}: written by kilonet", _arduino_library),
    "cmake": ExtraFile("CMakeLists.txt", "# {name}: written by kilonet", _cmake_lists),
}
