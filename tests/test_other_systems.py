"""The trainer and the host driver build for Windows and macOS, with the flags used there.

zig links for those systems on any other, but nothing that it links here is run.
"""

import os
import sys
from contextlib import contextmanager
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks.made_up import random_model
from kilonet.codegen import generate
from kilonet.compiler import Compiler, find_compiler
from kilonet.device.build import build
from kilonet.device.chips import find_chip
from kilonet.device.interfaces import interface_of
from kilonet.device.probes import proof_vectors
from kilonet.device.runners.process import compile_driver
from kilonet.learn.library import compile_trainer
from kilonet.options import DEFAULT_TOOLCHAIN, Toolchain

HOST = find_chip("host")
MODEL = random_model([3, 8, 3])
# How each system's programs name their processor: in a PE header, or in a Mach-O one.
SIGNATURES = {
    "x86_64-windows": b"PE\0\0\x64\x86",
    "aarch64-windows": b"PE\0\0\x64\xaa",
    "x86_64-macos": b"\xcf\xfa\xed\xfe\x07\0\0\x01",
    "aarch64-macos": b"\xcf\xfa\xed\xfe\x0c\0\0\x01",
}
TRAINER_CALLS = "memory_needed start advance conv_train conv_run"
SLOW = pytest.mark.skipif(
    not os.environ.get("KILONET_LINK_WINDOWS"),
    reason="zig takes minutes to build MinGW's library; set KILONET_LINK_WINDOWS=1",
)


def is_for(target, program):
    return SIGNATURES[target] in program.read_bytes()[:512]


@contextmanager
def driver_for(target):
    """A build for the host of that system, and the object file of its driver."""
    chip = replace(HOST, zig_flags=("-target", target))
    cases = interface_of(MODEL, "net").cases(proof_vectors(MODEL), chip)
    with build(generate(MODEL, "net").files, chip, DEFAULT_TOOLCHAIN) as built:
        yield built, compile_driver(built, cases, "port_host.c.j2")


@pytest.mark.parametrize(
    ("target", "cpu"),
    [
        *((target, "baseline") for target in SIGNATURES),
        ("x86_64-windows", "x86_64_v3"),
        ("x86_64-windows", "x86_64_v4-prefer_256_bit"),
        ("x86_64-macos", "x86_64_v3"),
    ],
)
def test_the_trainer_links(target, cpu, tmp_path):
    zig = find_compiler()
    library = compile_trainer(
        replace(zig, command=(*zig.command, "-target", target)), cpu, tmp_path
    )
    assert is_for(target, library)
    if "windows" in target:  # only the table of exports keeps names there
        for name in TRAINER_CALLS.split():
            assert f"\0{name}\0".encode() in library.read_bytes()


@pytest.mark.parametrize(
    "target", [pytest.param("x86_64-windows", marks=SLOW), "x86_64-macos", "aarch64-macos"]
)
def test_the_host_driver_links(target):
    with driver_for(target) as (built, driver):
        assert is_for(target, built.link_program(driver))


@pytest.mark.parametrize("target", ["x86_64-windows", "aarch64-windows"])
def test_mingws_start_up_code_compiles_with_the_flags_of_the_link(target, monkeypatch):
    """The quick part of a link for Windows: zig builds this file with the link's own flags."""
    mingw = Path(files("ziglang"), "lib", "libc", "mingw")
    start_up = ["-D_CRTBLD", "-I", mingw / "include", "-c", mingw / "crt" / "crtexe.c"]
    run = Compiler.run

    def compile_instead(compiler, arguments, scratch):
        *flags, _, program = arguments  # the last two are -o and its file
        flags = [flag for flag in flags if not str(flag).endswith(".o")]
        run(compiler, [*flags, *start_up, "-o", program], scratch)

    with driver_for(target) as (built, driver):
        monkeypatch.setattr(Compiler, "run", compile_instead)
        assert b"mainCRTStartup" in built.link_program(driver).read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="compares with the sizes on Linux")
@pytest.mark.parametrize(("system", "cflags"), [("win32", "-O0"), ("darwin", "-O2")])
def test_the_hosts_sizes_follow_the_flags_on_any_system(system, cflags, monkeypatch):
    def flash_bytes():
        with build(generate(MODEL, "net").files, HOST, Toolchain(cflags=cflags)) as built:
            return built.link(["net_classify"]).flash_bytes

    on_linux = flash_bytes()
    monkeypatch.setattr("kilonet.device.build.sys", SimpleNamespace(platform=system))
    assert flash_bytes() == pytest.approx(on_linux, rel=0.1)  # zig's defaults differ by target
