"""Parts: their names, their clocks, their limits, and the stand-in for those with an Xtensa."""

import json
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from commands import kilonet
from proving import ARM_GCC, proven
from tools import ROOT, need

import kilonet as library
from benchmarks.made_up import as_int8, random_model, random_signal, windowed_model
from kilonet import CheckError, InputError
from kilonet.codegen import generate
from kilonet.device.chips import CHIPS, KIB, MIB, PARTS, find_chip
from kilonet.device.probes import proof_vectors
from kilonet.device.verify import prove
from kilonet.importers.tflite.network import read_tflite
from kilonet.options.clock import megahertz
from kilonet.report.document import report_document
from kilonet.report.page import report_page
from kilonet.report.plot_data import NO_PLOTS
from kilonet.results.model_file import BuildSettings, SavedModel
from kilonet.search.budget import Goal

MODEL = "pump/pump.kilonet"
SPELLINGS = {
    "cortex-m0plus": ["Cortex-M0+", "m0plus", "cm0+"],
    "cortex-m4": ["M4", "cortex_m4"],
    "cortex-m4f": ["Arm Cortex-M4F"],
    "stm32f103": ["STM32F103C8T6", "Blue Pill"],
    "stm32g071": ["STM32 G0", "NUCLEO-G071RB"],
    "stm32l476": ["stm32l4", "STM32L476RGTx"],
    "stm32h743": ["STM32H7", "nucleo_h743zi"],
    "stm32u575": ["STM32U5", "STM32U575ZIT6Q", "NUCLEO-U575ZI-Q"],
    "rp2040": ["Raspberry Pi Pico", "pico_w"],
    "rp2350": ["Pico 2", "rpipico2", "RP2350A"],
    "nrf5340": ["nRF5340-DK"],
    "samd21": ["ATSAMD21G18A", "SAM D21", "Arduino Zero"],
    "teensy41": ["Teensy 4.1"],
    "esp32": ["ESP32-WROOM-32E", "esp32dev"],
    "esp32s3": ["ESP32-S3", "esp32-s3-devkitc-1"],
    "esp32c3": ["ESP32-C3"],
    "uno": ["Arduino Uno R3"],
}


@pytest.fixture
def pump(pump_folder):
    return shutil.copytree(pump_folder, "pump")


def tensor_model():
    return read_tflite(ROOT / "tests/fixtures/keras_conv1d_int8_inside.tflite").model


def stream_model(rate):
    model = windowed_model(random_signal(16, 1), (4, 2), 4)
    return replace(model, input=replace(model.input, rate=rate))


def test_chips_answer_to_the_names_that_people_type():
    assert [find_chip(chip.name.upper()) for chip in CHIPS] == list(CHIPS)
    for name, spellings in SPELLINGS.items():
        assert [find_chip(each).name for each in spellings] == [name] * len(spellings)


@pytest.mark.parametrize(
    "name",
    ["", "STM32F103RB", "stm32g031", "esp32-s2", "esp32c6", "uno r4", "teensy40", "samd21e15"],
)
def test_a_part_with_another_core_or_memory_is_told_how_to_describe_itself(name):
    with pytest.raises(
        InputError, match=r"--chip cortex-m4f --clock 80MHz --max-flash .* --max-ram"
    ):
        find_chip(name)


def test_the_manual_gives_each_parts_figures():
    def size(text):
        number, unit = text.split()
        return int(number.replace(",", "")) * {"B": 1, "KiB": KIB, "MiB": MIB}[unit]

    row = r"^\| `([\w-]+)` \|[^|]+\| `([\w-]+)` \| (\d+) \| ([^|]+) \| ([^|]+) \|"
    rows = re.findall(row, (ROOT / "docs/reference/chips.md").read_text("utf-8"), re.MULTILINE)
    assert [name for name, *_ in rows] == [part.name for part in PARTS]
    for name, core, clock, flash, ram in rows:
        chip, core = find_chip(name), find_chip(core)
        assert replace(chip, name=core.name, part=core.part, spellings=core.spellings) == core
        assert vars(chip.part) == {
            "flash_bytes": size(flash),
            "ram_bytes": size(ram),
            "megahertz": int(clock),
        }


@pytest.mark.parametrize("chip", ["esp32c3", "esp32"])
def test_an_esp32_holds_only_what_its_partition_does(chip):
    model = random_model([600, 600, 2])
    with pytest.raises(
        CheckError, match=r"weights alone need 1,44\d,\d+ .* 1,310,720 for a program"
    ):
        prove(model, None, [[0] * 600], find_chip(chip))


def test_an_m4_without_an_fpu_has_the_m4fs_integer_kernel():
    model = as_int8(random_model([8, 12, 3]))
    m3, m4, m4f = (proven(model, chip=f"cortex-{m}", most=4).cycles for m in ("m3", "m4", "m4f"))
    assert m4 == m4f < m3


# The clock


def test_a_clock_is_read_in_any_unit():
    for text in ("80MHz", "80 mhz", "80M", "80", 80, "80000000", "80e6", 80e6, "0.08GHz"):
        assert megahertz(text) == 80
    assert (megahertz("14.7456MHz"), megahertz("32768Hz")) == (14.7456, 0.032768)
    for text in ("", "fast", "0", "-80", "80Hz", "80GHz", "nan", "80MB"):
        with pytest.raises(InputError, match="such as 80MHz"):
            megahertz(text)


def test_a_clock_stays_with_its_chip(pump):
    def device(job, *options):
        return kilonet(job, MODEL, "--json", *options).report["device"]

    found = device("export", "--chip", "M4F", "--clock", "12.5MHz", "--out", pump)
    assert 0 <= found["cycles"] / 12.5 - found["microseconds"] < 0.01
    assert device("verify", "--chip", "Cortex-M4F")["megahertz"] == 12.5
    assert device("verify", "--chip", "stm32l476")["megahertz"] == 80
    assert library.verify(MODEL, chip="stm32l476", clock="4MHz").report["device"]["megahertz"] == 4
    assert kilonet("export", MODEL, "--chip", "host", "--clock", 80).refused("Leave --clock out")


@pytest.mark.parametrize(
    ("core", "basis"),
    [("cortex-m4f", "modelled"), ("cortex-m33", "estimated from one instruction")],
)
def test_a_core_with_a_clock_must_keep_up(core, basis):
    model = stream_model(rate=8000)
    arguments = (model, generate(model, "net"), proof_vectors(model)[:3])
    share = prove(*arguments, find_chip(core, 100)).processor_share
    with pytest.raises(CheckError, match=f"cannot keep up on the {core}.* is {basis}"):
        prove(*arguments, find_chip(core, 99 * share))


def test_a_core_without_a_cycle_model_is_never_called_modelled(pump):
    result = kilonet("export", MODEL, "--chip", "teensy41", "--out", pump)
    for view in (result.out, Path(pump, "report.html").read_text()):
        assert "estimated at 600 MHz from one instruction a cycle" in view
        assert "modelled" not in view.lower()


# The stand-in


def test_every_report_says_that_a_stand_in_ran(pump):
    result = kilonet("export", MODEL, "--chip", "ESP32-S3", "--out", pump)
    device = json.loads(Path(pump, "report.json").read_text())["device"]
    assert (device["chip"], device["stand_in"]) == ("esp32s3", "cortex-m7")
    assert (device["verified"], device["precision"]) == (True, "float32")
    figures = {name for name, value in device.items() if type(value) in (int, float)}
    assert figures == {"vectors", "mismatches"}
    for view in (result.out, Path(pump, "report.html").read_text(), device["remark"]):
        assert "portable C ran on a cortex-m7 as a stand-in" in view
        assert "kilonet verify MODEL --port PORT" in view
        assert not re.search(r"\d B\b|instructions|modelled|µs", view)
    assert kilonet("export", MODEL, "--max-ram", "2k").refused("cannot check a budget")
    assert kilonet("verify", MODEL, "--cc", need("gcc")).refused("--port PORT")


def test_a_stand_in_gives_only_the_memory_that_the_caller_declares():
    stream = stream_model(rate=1e9)
    found = proven(stream, chip="esp32", most=3)
    assert found.stream_bytes > 16 * 4
    assert (found.ram_bytes, found.processor_share) == (None, None)
    model = tensor_model()
    found = proven(model, chip="esp32", most=2)
    report = report_document(SavedModel(model, BuildSettings("net")), found)
    page = report_page(report, NO_PLOTS)
    assert f"the arena takes {found.arena_bytes:,} B of RAM" in page
    assert {(layer.flash_bytes, layer.instructions) for layer in found.by_layer} == {(None, None)}


def test_the_stand_in_notices_wrong_c():
    model = random_model([2, 3])
    source = generate(model, "net", cores=Goal("esp32").cores)
    code = source.code.replace("(a * b)", "(a * b * 1.0001f)")
    with pytest.raises(CheckError, match="differs from Python"):
        proven(model, chip="esp32", source=replace(source, code=code), most=5)


@pytest.fixture(scope="module")
def sources():
    """With every kernel for Arm, as `verify --chip` may find them beside a model."""
    rows, stream = random_model([8, 12, 3]), stream_model(None)
    models = (rows, as_int8(rows), stream, tensor_model())
    return [generate(model, "net") for model in models]


def arm_gcc(source, *flags):
    for name, text in source.files.items():
        Path(name).write_text(text)
    return subprocess.check_output([need(ARM_GCC), *flags, "net.c"], text=True)


def test_the_stand_in_builds_nothing_that_is_only_for_arm(sources):
    for source in sources:
        for chip, is_tuned in (("cortex-m7", True), ("esp32", False)):
            code = arm_gcc(source, "-E", *find_chip(chip).gcc_flags)
            assert bool(re.search("__asm__|__builtin_clz", code)) == is_tuned


def test_on_a_teensy_4_the_tables_go_where_its_linker_keeps_them_in_flash(sources):
    """Its linker script copies .rodata to RAM, and leaves .progmem in flash."""

    def sections_of_tables(source, *flags):
        arm_gcc(source, "-c", "-Wall", "-Werror", *find_chip("teensy41").gcc_flags, *flags)
        symbols = subprocess.check_output([need("arm-none-eabi-objdump"), "-t", "net.o"], text=True)
        return set(re.findall(r" O (\S+)", symbols))

    for source in sources:
        assert sections_of_tables(source, "-D__IMXRT1062__") == {".progmem"}
    in_ram = ("-D__IMXRT1062__", "-DKILONET_TABLES_IN_RAM")
    assert sections_of_tables(sources[0], *in_ram) == {".rodata"}
