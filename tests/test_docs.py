"""Every code block in the README and the manual runs, and every relative link resolves.

A page's blocks run in order in one folder, so a later one may use what an earlier one wrote.
"""

import re
import shutil
from pathlib import Path

import pytest
from commands import PUMP, kilonet
from manual import FENCED, blocks, commands, run_command, succeed
from tools import ROOT, need

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]

# How a command, or a block that is no code, begins; and why it is not run here.
NOT_RUN = {
    "pip install": "it changes the environment; test_install.py installs the wheel",
    "pytest": "it would run this test again",
    "python -m benchmarks.": "it takes minutes and needs the peers",
    "kilonet lab all": "it takes minutes; test_lab.py runs each experiment",
    "I (1200) imu": "a log with remarks beside it",
    "rig firmware 1.4": "a log with remarks beside it",
}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def with_quick_effort(command):
    """The page's options are under test here, and the length of the search is not."""
    if command.startswith("kilonet train ") and "--effort" not in command:
        return command.replace("kilonet train ", "kilonet train --effort quick ", 1)
    return command


def run_shell(code):
    for command in commands(code):
        if not command.startswith(tuple(NOT_RUN)):
            run_command(with_quick_effort(command))


def run_transcript(code):
    for session in re.split(r"(?m)^\$ ", code)[1:]:
        command, _, shown = session.partition("\n")
        assert run_command(command).split() == shown.split()


def compile_c(code, pump_folder):
    """Against what the page itself exported, or else against the pump."""
    (name,) = re.findall(r'#include "(\w+)\.h"', code)
    folder = Path("build", name)
    if not folder.exists() and name == "pump":
        whole = ("--precision", "int8", "--data", PUMP) if "_int(" in code else ()
        assert kilonet("export", pump_folder / "pump.kilonet", *whole).status == 0
    Path("block.c").write_text(code)
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-shared", "-fPIC"]
    succeed([need("cc"), *flags, f"-I{folder}", "block.c", folder / f"{name}.c", "-o", "block.so"])


def build_cmake(code):
    need("make")
    start = "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_executable(firmware main.c)\n"
    Path("CMakeLists.txt").write_text(start + code)
    Path("main.c").write_text('#include "pump.h"\nint main(void) { return pump_self_test(); }\n')
    succeed([need("cmake"), "-S", ".", "-B", "made"])
    succeed(["cmake", "--build", "made"])
    succeed(["made/firmware"])


def run_page(text, pump_folder):
    names = {"__name__": "__main__"}
    runners = {
        "python": lambda code: exec(code, names),
        "sh": run_shell,
        "c": lambda code: compile_c(code, pump_folder),
        "cmake": build_cmake,
    }
    for language, code in blocks(text):
        if code.startswith("$ "):
            run_transcript(code)
        elif language in runners:
            runners[language](code)
        else:
            assert code.startswith(tuple(NOT_RUN)), f"Give its language, or a reason:\n{code}"


@pytest.mark.parametrize(  # test_tutorial.py brings the board that the tutorial needs
    "page", [page for page in PAGES if page.name != "tutorial.md"], ids=lambda page: page.name
)
def test_the_code_runs(page, pump_folder):
    for folder in ("examples", "tests/logs"):
        shutil.copytree(ROOT / folder, folder)
    run_page(page.read_text("utf-8"), pump_folder)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "assert 1 == 2"),
        ("sh", "pip install . && kilonet train --no-such-option"),
        ("c", '#include "pump.h"\nint f(void) { return PUMP_NO_SUCH_NAME; }'),
        ("console", "$ echo one\ntwo"),
        ("rust", "fn main() {}"),
    ],
)
def test_a_wrong_block_fails(language, code, pump_folder):
    with pytest.raises(AssertionError):
        run_page(f"```{language}\n{code}\n```\n", pump_folder)


def test_every_reason_is_still_needed():
    codes = [code for page in PAGES for _, code in blocks(page.read_text("utf-8"))]
    lines = [command for code in codes for command in commands(code)]
    assert [start for start in NOT_RUN if not any(line.startswith(start) for line in lines)] == []


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_relative_links_resolve(page):
    for link in re.findall(r'(?:\]\(|src=")([^)":]+)[)"]', prose(page)):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    listed = prose(ROOT / "README.md")
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in listed] == []
