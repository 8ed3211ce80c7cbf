"""Wrap a model's C for a build system."""

import io
import zipfile
from functools import partial

from kilonet.codegen.emitter import templates
from kilonet.graph import Model
from kilonet.results.source import CSource, ExtraFile

LONGEST_LIBRARY_NAME = 63  # by Arduino's library specification
UNIX, PLAIN_FILE = 3, 0o100644
SIGNATURE = "# {name}: written by kilonet"


def _render(template: str, model: Model, source: CSource) -> str:
    page = templates().get_template(f"templates/projects/{template}.j2")
    name = source.name
    return page.render(
        model=model, name=name, NAME=name.upper(), library=name[:LONGEST_LIBRARY_NAME]
    )


def _arduino_library(model: Model, source: CSource) -> bytes:
    """Uncompressed: no version of zlib changes the bytes, and the first lines can be read."""
    sketch = "Invoke.ino" if model.in_arena else "Predict.ino"
    files = {
        "library.properties": _render("library.properties", model, source),
        **{f"src/{file}": text for file, text in source.files.items()},
        "examples/Predict/Predict.ino": _render(sketch, model, source),
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, text in files.items():
            entry = zipfile.ZipInfo(f"{source.name[:LONGEST_LIBRARY_NAME]}/{path}")
            entry.create_system, entry.external_attr = UNIX, PLAIN_FILE << 16
            archive.writestr(entry, text)
    return packed.getvalue()


def _encoded(template: str, model: Model, source: CSource) -> bytes:
    return _render(template, model, source).encode()


def _text_file(file: str, signature: str = SIGNATURE) -> ExtraFile:
    """From the template of the same name."""
    return ExtraFile(file, signature, partial(_encoded, file))


ARDUINO_LIBRARY = ExtraFile("{name}.zip", SIGNATURE, _arduino_library)
# A folder has one such file, so it serves both CMake and ESP-IDF.
CMAKE_LISTS = _text_file("CMakeLists.txt")

HARNESS_SKETCH = (  # a folder that the Arduino IDE opens as it is; the harness itself joins them
    ExtraFile("{name}_harness/{name}_harness.ino", SIGNATURE[2:], partial(_encoded, "harness.ino")),
    ExtraFile("{name}_harness/{name}.c", "/* {name}.c: written", lambda _, c: c.code.encode()),
    ExtraFile("{name}_harness/{name}.h", "/* {name}.h: written", lambda _, c: c.header.encode()),
)

PROJECTS = {
    "arduino": (ARDUINO_LIBRARY,),
    "cmake": (CMAKE_LISTS,),
    "platformio": (_text_file("library.json", '"{name}: written by kilonet'),),
    "esp-idf": (CMAKE_LISTS,),
    "zephyr": tuple(
        _text_file(f"zephyr/{file}") for file in ("module.yml", "Kconfig", "CMakeLists.txt")
    ),
}
