"""WAV files: every depth, wrong lengths, and sound that is not read."""

import struct
from pathlib import Path

import numpy as np
import pytest
from commands import kilonet
from scipy.io import wavfile
from tools import ROOT

from kilonet.data.files.read import read_table
from kilonet.data.table import ReadOptions
from kilonet.errors import InputError

COUNTS = np.random.default_rng(0).integers(-128, 128, (101, 2)) * 256
SAMPLES = COUNTS.astype("<i2").tobytes()


def chunk(kind, body, size=None, order="<"):
    size = len(body) if size is None else size
    return kind + struct.pack(f"{order}I", size) + body + b"\0" * (len(body) % 2)


def wav(samples=SAMPLES, bits=16, codec=1, size=None, before=b"", after=b"", extensible=False):
    form = struct.pack("<HHIIHH", 0xFFFE if extensible else codec, 2, 11025, 0, bits // 4, bits)
    if extensible:
        form += struct.pack("<HHII", 22, bits, 3, codec) + bytes.fromhex("00001000800000aa00389b71")
    body = b"WAVE" + before + chunk(b"fmt ", form) + chunk(b"data", samples, size) + after
    return chunk(b"RIFF", body, size)[: 8 + len(body)]


def read(data, **options):
    Path("take").write_bytes(data)
    return read_table([Path("take")], ReadOptions(**options))


def numbers(table):
    return np.stack([column.numbers for column in table.columns], axis=1)


def three_bytes(values):
    return values.astype("<i4").view("u1").reshape(-1, 4)[:, :3].tobytes()


def test_the_tone():
    tone = ROOT / "tests/forms/tone.wav"
    found = kilonet("inspect", tone, "--json").report
    assert (found["rows"], found["rate"], found["columns"][0]["max"]) == (800, 8000, 8999)
    assert "800 rows and 1 column at 8,000 Hz" in kilonet("inspect", tone).out


LIST = chunk(b"LIST", b"INFO" + chunk(b"ISFT", b"a recorder\0"))
BIG_ENDIAN = chunk(b"fmt ", struct.pack(">HHIIHH", 1, 2, 11025, 44100, 4, 16), order=">") + chunk(
    b"data", COUNTS.astype(">i2").tobytes(), order=">"
)
DS64 = chunk(b"ds64", struct.pack("<QQQI", 0, len(SAMPLES), 101, 0))
FORMS = {
    "8 bits": wav((COUNTS // 256 + 128).astype("u1").tobytes(), 8),
    "16 bits": wav(),
    "24 bits": wav(three_bytes(COUNTS * 256), 24),
    "32 bits": wav((COUNTS << 16).astype("<i4").tobytes(), 32),
    "float": wav((COUNTS / 32768).astype("<f4").tobytes(), 32, codec=3),
    "double": wav((COUNTS / 32768).tobytes(), 64, codec=3, extensible=True),
    "extensible": wav(three_bytes(COUNTS * 256), 24, extensible=True),
    "big-endian": chunk(b"RIFX", b"WAVE" + BIG_ENDIAN, order=">"),
    "RF64": b"RF64" + wav(size=0xFFFFFFFF, before=DS64, after=chunk(b"note", b"abcd"))[4:],
    "metadata": wav(before=chunk(b"bext", bytes(603)) + LIST, after=LIST + chunk(b"abcd", b"x")),
    "cut in the metadata": wav(after=LIST[:-5]),
    "streamed": wav(size=0xFFFFFFFF),
    "streamed, then metadata": wav(size=0x7FFF0000, after=LIST),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_counts(form):
    table = read(FORMS[form])
    assert np.array_equal(numbers(table), COUNTS)
    assert (table.names, table.rates) == (("channel1", "channel2"), {"take": 11025})
    assert table.notes == ()
    assert table.columns[0].text[0] == str(COUNTS[0, 0])


@pytest.mark.parametrize(
    ("data", "rows", "note"),
    [
        (wav(size=0), 101, "all were read"),
        (wav(size=40, after=LIST), 101, "all were read"),
        (wav()[:-7], 99, "cut short"),
        (wav(after=bytes(512)), 101, "padding"),
    ],
    ids=["no length", "stale length", "cut", "padded"],
)
def test_wrong_lengths(data, rows, note):
    table = read(data)
    assert np.array_equal(numbers(table), COUNTS[:rows])
    assert note in table.notes[0]


def test_nothing_is_rounded_or_clipped():
    fine = read(wav(three_bytes(np.array([1, -8388608, 8388607, 384])), 24))
    assert numbers(fine).ravel().tolist() == [1 / 256, -32768, 32768 - 1 / 256, 1.5]
    loud = read(wav(np.array([2.5, 0, np.nan, 0.5], "<f4").tobytes(), 32, codec=3))
    assert np.array_equal(numbers(loud).ravel(), [81920, 0, np.nan, 16384], equal_nan=True)
    assert "full scale" in loud.notes[0]


def test_a_ramp_is_no_counter_and_columns_can_be_named():
    table = read(wav(np.arange(400, dtype="<i2").repeat(2).tobytes()), columns=("x", "y"))
    assert [(each.name, each.kind) for each in table.columns] == [("x", "number"), ("y", "number")]
    with pytest.raises(InputError, match="has 2 columns"):
        read(wav(), columns=("x",))


def test_notes_on_many_files_give_a_total():
    paths = [Path(f"{index}.wav") for index in range(30)]
    for path in paths:
        path.write_bytes(wav()[:-8])
    (note,) = read_table(paths).notes
    assert "30 files" in note


REFUSED = {
    "mu-law.*ffmpeg": wav(bits=8, codec=7),
    "ADPCM.*ffmpeg": wav(bits=4, codec=0x11),
    "MP3.*ffmpeg": b"ID3\x04\0" + bytes(200),
    "MP3": b"\xff\xfb\x90\0" + bytes(200),
    "FLAC.*ffmpeg": b"fLaC\0" + bytes(200),
    "Ogg.*ffmpeg": b"OggS\0" + bytes(200),
    "M4A.*ffmpeg": b"\0\0\0\x20ftypM4A " + bytes(200),
    "no samples": wav(b"", after=LIST),
    "several recordings": wav() + wav(),
    "damaged": wav()[:30],
}


@pytest.mark.parametrize("words", REFUSED)
def test_refusals(words):
    with pytest.raises(InputError, match=words):
        read(REFUSED[words])


def test_line_noise_before_a_text_log_is_no_mp3():
    assert read(b"\xff\xfb\x01\nx,y\n" + b"1.5,2\n2.5,7\n" * 20).names == ("x", "y")


def test_a_model_of_sound_knows_its_rate():
    rng = np.random.default_rng(0)
    for name, step, rate in [("hum", 0.2, 44100), ("whine", 2, 44100), ("other", 2, 48000)]:
        signal = 9000 * np.sin(step * np.arange(2000)) + rng.normal(0, 300, 2000)
        wavfile.write(f"{name}.wav", rate, signal.astype(np.int16))
    options = (
        "--target-from-filename",
        "--window",
        32,
        "--hidden",
        8,
        "--epochs",
        5,
        "--name",
        "m",
    )
    mixed = kilonet("train", "hum.wav", "other.wav", *options)
    assert mixed.refused("hum.wav", "44100 Hz", "other.wav", "48000 Hz")
    report = kilonet("train", "hum.wav", "whine.wav", *options, "--json").report
    assert report["window"]["rate"] == 44100
    assert kilonet("predict", "build/m/m.kilonet", "whine.wav").status == 0
    assert kilonet("predict", "build/m/m.kilonet", "other.wav").refused("48000 Hz", "44100 Hz")
