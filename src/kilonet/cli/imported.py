"""The import command."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from kilonet.cli import options as shared
from kilonet.cli.console import complain, progress_display, show_shipment
from kilonet.cli.options import option


def import_network(
    network: Annotated[Path, Argument(metavar="FILE.onnx", help="A dense network.")],
    data: Annotated[
        list[Path] | None, option("A log, for the guard's ranges and int8. Repeatable.", "FILE")
    ] = None,
    inputs: Annotated[list[str] | None, option("The inputs' names, in order.", "COL,...")] = None,
    classes: Annotated[list[str] | None, option("The classes' names, in order.", "A,B,...")] = None,
    target: Annotated[
        list[str] | None, option("What it predicts. With --data, it is scored.", "COL")
    ] = None,
    ignore: Annotated[list[str] | None, option("Columns that are no inputs.", "COL,...")] = None,
    task: Annotated[str | None, option("[default: by the last node]", "classify|regress")] = None,
    limit: Annotated[
        list[str] | None, option("A sensor's physical range. Repeatable.", "COL=LOW:HIGH")
    ] = None,
    chip: shared.Chip = None,
    precision: Annotated[str | None, option("[default: float32]", "float32|int8")] = None,
    optimize: shared.Optimize = None,
    max_flash: shared.MaxFlash = None,
    max_ram: shared.MaxRam = None,
    max_cycles: shared.MaxCycles = None,
    cc: shared.Compiler = None,
    cflags: shared.CompilerFlags = None,
    emulator: shared.Emulator = None,
    name: shared.Name = None,
    out: shared.Out = None,
    formats: shared.Format = None,
    as_json: shared.Json = False,
    columns: shared.Columns = None,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
) -> None:
    """Turn a network trained elsewhere into C, prove it and measure it."""
    from kilonet.codegen import model_name
    from kilonet.device.toolchain import Toolchain
    from kilonet.interop.onnx.importing import import_onnx
    from kilonet.interop.onnx.options import ImportOptions
    from kilonet.pipeline import Delivery
    from kilonet.search.budget import Goal

    options = ImportOptions(
        inputs=tuple(inputs or ()),
        classes=tuple(classes or ()),
        targets=tuple(target or ()),
        ignore=tuple(ignore or ()),
        task=task,
        data=tuple(data or ()),
        limits=shared.parse_limits(limit),
        reading=shared.read_options(columns, separator, decimal, encoding, sheet),
    )
    name = model_name(name or network.stem)
    budget = shared.parse_budget(max_flash, max_ram, max_cycles)
    delivery = Delivery(
        name,
        out or Path("build", name),
        Goal(chip or "cortex-m4f", precision, optimize, budget),
        Toolchain(cc, cflags, emulator),
        extras=shared.parse_formats(formats),
    )
    with progress_display() as progress:
        shipment = import_onnx(network, options, delivery, progress)
    for note in shipment.report["imported"]["notes"]:
        complain("note", note)
    show_shipment(shipment, as_json)
