"""The lab's files: a page and the figures of each experiment, and an index."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kilonet.errors import InputError
from kilonet.files import replace_files
from kilonet.lab.bench import Experiment
from kilonet.lab.experiments import EXPERIMENTS
from kilonet.lab.outcome import REFERENCE_NOTE, Outcome
from kilonet.report.markup import templates

INDEX = "index.html"
_SIGNATURES = {".html": b'<meta name="kilonet-lab"', ".json": b'{\n  "kilonet_lab":'}
_HEAD_BYTES = 200
_LINKS = re.compile(r'<nav class="links">.*?</nav>', re.DOTALL)


@dataclass(frozen=True)
class Lesson:
    experiment: Experiment
    outcome: Outcome
    seeds: int
    logs: tuple[str, ...]  # the user's files, if any

    def document(self) -> dict[str, Any]:
        return {
            "kilonet_lab": self.experiment.name,
            "seeds": self.seeds,
            "data": list(self.logs),
            "tables": {
                table.name: {
                    "title": table.title,
                    "rows": {row.label: row.document() for row in table.rows},
                }
                for table in self.outcome.tables
            },
        }


def refuse_foreign_files(folder: Path, experiments: Sequence[Experiment], index: bool) -> None:
    names = [each.name + suffix for each in experiments for suffix in _SIGNATURES]
    for name in [*names, INDEX] if index else names:
        _refuse_if_foreign(folder / name)


def write_result(folder: Path, result: Lesson) -> None:
    name = result.experiment.name
    figures = json.dumps(result.document(), indent=2) + "\n"
    page = _render("experiment", name=name, result=result, reference_note=REFERENCE_NOTE)
    _write(folder, {f"{name}.html": page, f"{name}.json": figures})
    _link_pages(folder)


def _link_pages(folder: Path) -> None:
    """Link the lab's pages that are in the folder now, from any run, and write their index."""
    present = [name for name in EXPERIMENTS if _is_ours(folder / f"{name}.html")]
    has_index = not _is_foreign(folder / INDEX)
    texts = {}
    if has_index:
        texts[INDEX] = _render(
            "index", name="all", experiments=EXPERIMENTS.values(), present=present
        )
    order = ["", *EXPERIMENTS, ""]
    for previous, name, following in zip(order, order[1:], order[2:], strict=False):
        if name in present:
            links = _render(
                "links", previous=previous, next=following, present=present, has_index=has_index
            )
            page = (folder / f"{name}.html").read_text("utf-8", "replace")
            if (linked := _LINKS.sub(links.strip(), page)) != page:
                texts[f"{name}.html"] = linked
    _write(folder, texts)


def _render(template: str, **context: object) -> str:
    return templates("kilonet.lab").get_template(f"{template}.html.j2").render(context)


def _write(folder: Path, texts: dict[str, str]) -> None:
    for name in texts:
        _refuse_if_foreign(folder / name)  # again: the work took a while
    replace_files(folder, {name: text.encode() for name, text in texts.items()})


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _SIGNATURES[path.suffix] in file.read(_HEAD_BYTES)


def _is_foreign(path: Path) -> bool:
    return (path.exists() or path.is_symlink()) and not _is_ours(path)


def _refuse_if_foreign(path: Path) -> None:
    if _is_foreign(path):
        raise InputError(
            f"{path} exists and is not the lab's work, so it is left alone. "
            "Choose another --out, or move the file."
        )
