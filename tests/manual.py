"""Find the code blocks of a page of the manual, and run their commands."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from commands import kilonet
from tools import need

FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def blocks(text):
    """(language, code) of each fenced block."""
    found = FENCED.findall(text)
    assert 2 * len(found) == len(re.findall(r"^ *(?:```|~~~)", text, re.MULTILINE))
    return [(kind, re.sub(f"(?m)^{indent}", "", code)) for indent, kind, code in found]


def commands(code):
    parts = re.split(r"\n|&&", code.replace("\\\n", " "))
    return [part.strip() for part in parts if part.strip()]


def succeed(command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def run_command(command):
    if "examples/firmware" in command:
        need("arm-none-eabi-gcc")
        need("qemu-system-arm")
    if not command.startswith("kilonet ") or re.search(r"[|<>*$]", command):
        return succeed([need("bash"), "-o", "pipefail", "-c", command])
    result = kilonet(*shlex.split(command, comments=True)[1:])
    assert result.status == 0, f"{command}\n{result.err}"
    return result.out
