"""Every command of the tutorial runs, with a stand-in for its board."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
from boards import in_qemu, printing
from commands import kilonet, tone
from manual import blocks, commands, run_command
from tools import ROOT, need


def motion(label, seed):
    x = {"still": 0.02 * tone(2.5, 700, seed, 1), "shake": tone(0.6, 700, seed)}[label]
    return "".join(
        f"x:{a:.3f} y:{b:.3f} z:{1 + a / 9:.3f}\n" for a, b in zip(x, np.roll(x, 2), strict=True)
    )


def test_from_a_board_on_the_desk_to_a_verified_firmware():
    need("arm-none-eabi-gcc")
    shutil.copytree(ROOT / "examples", "examples")
    page, printed = (ROOT / "docs/tutorial.md").read_text("utf-8"), {}
    lines = [line for kind, code in blocks(page) if kind == "sh" for line in commands(code)]
    for seed, line in enumerate(lines):
        job = line.split()[1]
        if "$PORT" not in line:
            printed[job] = run_command(line)
            continue
        label = next(iter(re.findall(r"--label (\w+)", line)), "shake")
        board = (
            in_qemu("build/shake/verify.elf") if job == "verify" else printing(motion(label, seed))
        )
        with board as port:
            words = shlex.split(
                re.sub(r"--seconds \d+", "--seconds 0.6", line).replace("$PORT", port)
            )
            result = kilonet(*words[1:])
        assert result.status == 0, f"{line}\n{result.err}"
        printed[job] = result.out
    assert printed["predict"].splitlines()[1].startswith("shake,")
    assert "100.0 %" in printed["evaluate"]
    assert "calls through" in printed["verify"]
    assert Path("shake.toml").exists()
