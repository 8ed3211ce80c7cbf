"""Tell kilonet's own output from files that it must never replace."""

from pathlib import Path

from kilonet.errors import InputError

HEAD_BYTES = 400


def _signatures(name: str) -> dict[str, str]:
    """For each output, what its first lines hold if kilonet wrote it for this name."""
    return {
        f"{name}.c": f"/* {name}.c: written by kilonet ",
        f"{name}.h": f"/* {name}.h: written by kilonet ",
        f"{name}.kilonet": '{"__metadata__":{"kilonet":',
        "report.json": f'"kilonet_report": "{name}"',
        "report.html": f'<meta name="kilonet-report" content="{name}">',
    }


def refuse_foreign_files(folder: Path, name: str) -> None:
    for file, signature in _signatures(name).items():
        path = folder / file
        if (path.is_symlink() or path.exists()) and not _starts_with(path, signature):
            whose = "this model's report" if file.startswith("report.") else "kilonet's work"
            raise InputError(
                f"{path} exists and is not {whose}, so it is left alone. "
                "Choose another --out or --name, or move the file."
            )


def _starts_with(path: Path, signature: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return signature.encode() in file.read(HEAD_BYTES)
