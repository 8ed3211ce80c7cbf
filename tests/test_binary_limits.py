"""Binary files that are huge, nested or damaged get a message, quickly and in little memory."""

import io
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat, wavfile

MAT_HEADER = b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM"
# In a process of its own, which a crash would end. Prints each refusal, then the peak growth in MB.
READ_ALL = """
import sys, warnings
from pathlib import Path
import scipy.io
from kilonet.data.files.read import read_table
from kilonet.errors import InputError

def peak():
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) >> 10

warnings.simplefilter("error")
before = peak()
for path in sorted(Path("files").iterdir()):
    print(path.name, end=" ", flush=True)
    try:
        print(read_table([path]).rows)
    except InputError as error:
        print(ascii(str(error)))
print("peak", peak() - before)
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def read_all(files):
    Path("files").mkdir()
    for name, data in files.items():
        Path("files", name).write_bytes(data)
    done = subprocess.run([sys.executable, "-c", READ_ALL], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-200:] + done.stderr
    return dict(line.split(" ", 1) for line in done.stdout.splitlines())


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def npy_header(shape, descr="|u1"):
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    return written(lambda file: np.lib.format.write_array_header_1_0(file, header))


def npz(members):
    """Of zeros, from each member's header and its millions of bytes."""
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out:
        for index, (header, millions) in enumerate(members):
            with out.open(f"v{index}.npy", "w") as member:
                member.writelines([header, *[bytes(10**6)] * millions])
    return file.getvalue()


def element(kind, body, size=None):
    return struct.pack("<II", kind, size or len(body)) + body + bytes(-len(body) % 8)


def matrix(kind, shape, body=b"", size=None):
    head = element(6, struct.pack("<II", kind, 0)) + element(5, struct.pack("<2i", *shape))
    return element(14, head + element(1, b"v") + body, size)


def packed(variable):
    body = zlib.compress(variable)
    return MAT_HEADER + struct.pack("<II", 15, len(body)) + body


def test_limits():
    nested, record = matrix(6, (1, 1), element(9, bytes(8))), "|u1"
    for _ in range(2000):
        nested = matrix(1, (1, 1), nested)
    for _ in range(40):
        record = [("a", record)]
    lying = bytearray(npz([(npy_header((10,)), 0)]))
    struct.pack_into("<I", lying, lying.rindex(b"PK\1\2") + 24, 2 << 30)
    wide = written(lambda file: wavfile.write(file, 8000, np.zeros((2, 5000), np.int16)))
    cases = {
        "shape.npy": (npy_header((10**10, 3)), "cells, the limit"),
        "short.npy": (npy_header((10**8,), "<f8"), "damaged"),
        "hollow.npy": (npy_header((10**12,), "<U0"), "cells, the limit"),
        "nested.npy": (npy_header((1,), record) + b"\0", "nested"),
        "cells.npz": (npz([(npy_header((70 * 10**6,)), 70)] * 3), "cells, the limit"),
        "wide.npz": (npz([(npy_header((20000, 5000)), 100)]), "limit is 4096"),
        "many.npz": (npz([(npy_header((0,)), 0)] * 5000), "variables, the limit"),
        "bytes.npz": (lying, "MiB"),
        "shape.mat": (packed(matrix(6, (10**5, 10**5))), "cells, the limit"),
        "bytes.mat": (packed(matrix(6, (10, 10), size=2 << 30)), "MiB"),
        "short.mat": (packed(matrix(6, (10**8, 1), element(9, b"", 8 * 10**8))), "damaged"),
        "text.mat": (packed(matrix(4, (10**4, 10**4), element(16, b""))), "damaged"),
        "cells.mat": (packed(matrix(1, (10**4, 10**4))), "arrays in its cells"),
        "nested.mat": (packed(nested), "nested"),
        "type.mat": (packed(matrix(6, (1, 1), element(8, bytes(8)))), "unknown type"),
        "old.mat": (struct.pack("<5i", 0, 10**5, 10**4, 0, 2) + b"v\0", "damaged"),
        "wide.wav": (wide, "limit is 4096"),
    }
    found = read_all({name: data for name, (data, _) in cases.items()})
    assert {name: found[name] for name in cases if cases[name][1] not in found[name]} == {}
    assert int(found["peak"]) < 60


def test_damaged_files_are_read_or_refused(rounds=150):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(6, 2)), np.array(["ok", "worn"] * 3)
    variables = {"s": {"x": x, "z": 1j * x}, "y": y.astype(object), "c": y, "e": sparse.eye(2)}
    plain = written(lambda file: savemat(file, variables))
    one = written(lambda file: savemat(file, {"all": variables}))
    sound = {
        "wav": written(lambda file: wavfile.write(file, 8000, x.astype(np.float32))),
        "16.wav": written(lambda file: wavfile.write(file, 8000, (99 * x).astype(np.int16))),
        "npy": written(lambda file: np.save(file, np.rec.fromarrays([x[:, 0], y]))),
        "npz": written(lambda file: np.savez_compressed(file, x=x, y=y)),
        "mat": plain,
        "4.mat": written(lambda file: savemat(file, {"x": x, "y": y}, format="4")),
        "packed.mat": one[128:],
    }
    files = {}
    for suffix, data in sound.items():
        for index in range(rounds):
            damaged = bytearray(data)
            for at in rng.integers(4, len(data), rng.integers(1, 4)):
                damaged[at] = rng.choice([0, 1, 8, 14, 255, rng.integers(256)])
            damaged = damaged[: rng.integers(12, len(data))] if index % 5 == 0 else damaged
            files[f"{index}.{suffix}"] = packed(damaged) if suffix == "packed.mat" else damaged
    found = read_all(files)
    assert len(found) == len(files) + 1
    assert int(found["peak"]) < 150
