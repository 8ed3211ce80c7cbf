"""NumPy and MATLAB files: which variables become which columns."""

from pathlib import Path

import numpy as np
import pytest
from commands import kilonet
from scipy import sparse
from scipy.io import savemat

from kilonet.data.files.read import read_table
from kilonet.data.table import ReadOptions
from kilonet.errors import InputError

X = np.random.default_rng(0).normal(size=(120, 3))
TAKES = X.reshape(6, 20, 3)
WRITERS = {
    "npz": lambda path, variables: np.savez(path, **variables),
    "packed.npz": lambda path, variables: np.savez_compressed(path, **variables),
    "mat": savemat,
    "packed.mat": lambda path, variables: savemat(path, variables, do_compression=True),
}


@pytest.fixture(params=WRITERS)
def save(request):
    def write(stem="log", **variables):
        WRITERS[request.param](path := Path(f"{stem}.{request.param}"), variables)
        return path

    return write


def npy(array):
    np.save("log.npy", array)
    return Path("log.npy")


def mat(**variables):
    savemat("log.mat", variables)
    return Path("log.mat")


def read(*paths, **options):
    return read_table(paths, ReadOptions(**options))


def numbers(table, count=None):
    return np.stack([column.numbers for column in table.columns[:count]], axis=1)


def cells(*items):
    array = np.empty(len(items), object)
    for index, item in enumerate(items):
        array[index] = item
    return array


@pytest.mark.parametrize(
    ("array", "takes", "note"),
    [
        (X, 1, "no header"),
        (np.asfortranarray(X.astype(">f8")), 1, "no header"),
        (X.T, 1, "channels:samples"),
        (TAKES, 6, "takes:samples:channels"),
        (TAKES.transpose(0, 2, 1), 6, "takes:channels:samples"),
    ],
)
def test_the_axes_of_one_array(array, takes, note):
    table = read(npy(array))
    assert np.array_equal(numbers(table), X)
    assert np.bincount(table.take).tolist() == [120 // takes] * takes
    assert note in table.notes[0]
    assert read(npy(array), columns=("x", "y", "z")).names == ("x", "y", "z")


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "f2", "f4", "g"])
def test_a_vector(dtype):
    values = np.abs(10 * X[:, 0]).astype(dtype)
    assert np.array_equal(read(npy(values)).columns[0].numbers, values)


def test_a_wide_matrix_needs_its_axes_named():
    wide = X.reshape(-1).repeat(10).reshape(30, 120)
    with pytest.raises(InputError, match=r"30 x 120.*--sheet"):
        read(npy(wide))
    assert np.array_equal(numbers(read(npy(wide), sheet="samples:channels")), wide)
    assert np.array_equal(numbers(read(npy(wide), sheet="channels:samples")), wide.T)
    takes = read(npy(wide), sheet="takes:samples")
    assert (takes.rows, len(takes.columns), takes.take[-1]) == (3600, 1, 29)


def test_records():
    fields = [("at", "M8[ms]"), ("acc", "f8", 3), ("env", [("rh", "i2")]), ("state", "S4")]
    records = np.zeros(120, fields)
    records["at"], records["acc"], records["state"] = 20 * np.arange(120), X, ["ok", "worn"] * 60
    found = kilonet("inspect", npy(records), "--json").report
    names = [column["name"] for column in found["columns"]]
    assert (names, found["rate"]) == (["at", "acc_1", "acc_2", "acc_3", "env.rh", "state"], 50)
    assert found["columns"][-1]["classes"] == {"ok": 60, "worn": 60}


@pytest.mark.parametrize("labels", [[0, 1, 2], ["ok", "worn", "usé"]])
def test_a_label_for_each_row_or_take(save, labels):
    for x, repeats in [(X, 1), (X.T, 1), (TAKES, 20)]:
        y = np.array(labels * (40 // repeats))
        table = read(save(X=x, y=y, fs=250))
        assert table.names == ("X_1", "X_2", "X_3", "y")
        assert np.array_equal(numbers(table, 3), X)
        assert table.columns[3].text.to_list() == y.repeat(repeats).astype(str).tolist()
        assert list(table.rates.values()) == [250]


def test_takes_on_the_last_axis(save):
    x = X.reshape(9, 2, 20)
    table = read(save(data=x, labels=np.arange(20) % 2))
    assert np.array_equal(numbers(table, 2), x.transpose(2, 0, 1).reshape(-1, 2))
    with pytest.raises(InputError, match="samples:channels:takes"):
        read(mat(data=x))


def test_names_that_carry_a_recording_number(save):
    paths = [
        save(f"run{n}", **{f"X{n}_DE_time": x[:, :1], f"X{n}_FE_time": x[:, 1:2], f"X{n}RPM": n})
        for n, x in [(105, X[:70]), (118, X[70:])]
    ]
    table = read(*paths)
    assert table.names == ("DE_time", "FE_time")
    assert [column.kind for column in table.columns] == ["number", "number"]
    assert np.array_equal(numbers(table), X[:, :2])
    (note,) = table.notes
    assert "2 files" in note and "'RPM'" in note
    assert numbers(read(*paths, sheet="FE_time,RPM"))[[0, -1], 1].tolist() == [105, 118]


@pytest.mark.parametrize(
    ("variables", "sheet", "names"),
    [
        ({"imu": X, "gps": X[:40, 0]}, "imu", ("imu_1", "imu_2", "imu_3")),
        ({"X": X, "y": np.arange(119)}, "y", ("y",)),
        ({"x_train": X[:, 0], "x_test": X[:, 1]}, "*_train", ("x_train",)),
        ({"X098_DE": X[:, 0], "X099_DE": X[:, 1]}, "X099*,X100*", ("DE",)),
    ],
)
def test_several_tables_need_a_choice(save, variables, sheet, names):
    path = save(**variables)
    with pytest.raises(InputError, match=r"more than one table.*--sheet"):
        read(path)
    table = read(path, sheet=sheet)
    assert table.names == names
    assert "not read" in table.notes[0]
    with pytest.raises(InputError, match="no variable 'other'"):
        read(path, sheet="other")


def test_small_variables_are_listed_and_names_are_used(save):
    table = read(save(data=X, columns=np.array(["ax", "ay", "az"]), gain=[1, 2, 3], site="hall"))
    assert table.names == ("ax", "ay", "az")
    assert "'gain', 'site'" in table.notes[0]


def test_complex_numbers_keep_both_parts(save):
    table = read(save(iq=X[:, 0] + 1j * X[:, 1]))
    assert table.names == ("iq_real", "iq_imag")
    assert np.array_equal(numbers(table), X[:, :2])


def test_labels_in_another_encoding():
    np.savez("log.npz", x=X[:, 0], y=np.array([b"ok", b"us\xe9"] * 60))
    assert kilonet("inspect", "log.npz").refused("--encoding")
    assert read(Path("log.npz"), encoding="latin1").columns[1].text[1] == "usé"


def test_bad_cells_are_listed():
    found = kilonet("inspect", npy(np.array([1.5, np.inf, 2, np.nan])), "--json").report
    assert [row["line"] for row in found["bad_rows"]] == [2, 4]


def test_structs():
    for name in ("calm", "rough"):
        savemat(f"{name}.mat", {name: {"x": X[:, 0], "y": X[:, 1], "info": {"Fs": 97656.0}}})
    table = read(Path("calm.mat"), Path("rough.mat"))
    assert (table.names, table.notes, table.rates["calm.mat"]) == (("x", "y"), (), 97656)
    records = np.array([(x, "ab"[x > 0]) for x in X[:, 0].tolist()], [("v", "O"), ("state", "O")])
    table = read(mat(rows=records))
    assert (table.names, table.columns[0].numbers.tolist()) == (("v", "state"), X[:, 0].tolist())


def test_cells():
    table = read(mat(X=cells(*TAKES), labels=cells(*["ok", "loose"] * 3)))
    assert np.array_equal(numbers(table, 3), X)
    assert table.columns[3].text[19:21].to_list() == ["ok", "loose"]
    with pytest.raises(InputError, match="which axis is time"):
        read(mat(signals=cells(*X.T)))
    assert np.array_equal(numbers(read(Path("log.mat"), sheet="channels:samples")), X)


def test_takes_of_different_lengths():
    path = mat(X=cells(X[:50], X[50:80], X[80:]), labels=cells("ok", "loose", "ok"))
    table = read(path)
    assert np.array_equal(numbers(table, 3), X)
    assert np.bincount(table.take).tolist() == [50, 30, 40]
    assert table.columns[3].text[49:51].to_list() == ["ok", "loose"]
    with pytest.raises(InputError, match="--sheet"):
        read(mat(X=cells(X[:50, 0], X[50:, 1])))
    assert read(Path("log.mat"), sheet="takes:samples").take.tolist() == [0] * 50 + [1] * 70


def test_version_4_sparse_and_hdf5():
    savemat("old.mat", {"a": X[:, 0], "b": X[:, 1]}, format="4")
    assert np.array_equal(numbers(read(Path("old.mat"))), X[:, :2])
    assert "'links' (sparse" in read(mat(x=X, links=sparse.eye(5))).notes[0]
    Path("new.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(900))
    assert kilonet("inspect", "new.mat").refused("HDF5", "'-v7'")


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("opened"),)


def test_pickles_are_never_opened():
    assert kilonet("inspect", npy(cells(Trap(), Trap()))).refused("pickle", "astype")
    np.savez("log.npz", x=X, y=cells(*[Trap()] * 120))
    assert kilonet("inspect", "log.npz").refused("'y'", "pickle", "--sheet")
    assert "'y' (a pickle)" in read(Path("log.npz"), sheet="x").notes[0]
    assert not Path("opened").exists()


def test_arrays_saved_one_after_another_are_refused():
    with Path("log.npy").open("wb") as file:
        np.save(file, X)
        np.save(file, X)
    assert kilonet("inspect", "log.npy").refused("np.concatenate")
