"""The command line: arguments, printing and the exit status."""

import atexit
import gc
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from kilonet.cli import commands, lab, record
from kilonet.cli.arguments import with_options
from kilonet.cli.console import complain
from kilonet.cli.output import whole_output
from kilonet.errors import KilonetError
from kilonet.version import __version__

app = typer.Typer(
    help="From a sensor log to a small, proven neural network in C.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS: dict[str, Callable[..., None]] = {
    "train": commands.train,
    "inspect": commands.inspect,
    "predict": commands.predict,
    "evaluate": commands.evaluate,
    "export": commands.export,
    "adapt": commands.adapt,
    "verify": commands.verify,
    "import": commands.import_network,
}
for name, command in COMMANDS.items():
    app.command(name, no_args_is_help=True)(with_options(command, has_config=name == "train"))
app.command()(with_options(record.record))
app.command()(with_options(lab.lab))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"kilonet {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    gc.set_threshold(50_000)  # a run mostly loads modules, which are no garbage
    atexit.register(gc.freeze)
    try:
        with whole_output():
            app(arguments, prog_name="kilonet")
    except KilonetError as error:
        complain("error", str(error))
        sys.exit(error.exit_status)
    except OSError as error:
        complain("error", f"{error.filename or 'A file'}: {error.strerror or error}.")
        sys.exit(2)
