"""Mangled model files end in a result or a clear error, also with a checksum that fits."""

# ruff: noqa: T201  (a failing test shows what was mangled)

import copy
import hashlib
import json
import os
import random
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from commands import PUMP, QUICK, kilonet, pump_columns, train, write_log

import kilonet as api
from kilonet.codegen import generate

ROUNDS = int(os.environ.get("KILONET_FUZZ_ROUNDS", "1"))
ODD_VALUES = [
    *(None, True, 0, -1, 3, 2**31 - 1, 10**30, 10**400, 0.5, -1e-45, 1e30, 1e308),
    *(float("nan"), float("inf"), "", "x", "*/\n#error", "../up", "$\\frac$", "\ud800", "\0"),
    *([], [[]], [None], ["a", "b"], [0] * 300, {}, {"name": 1}),
]
ODD_TENSORS = [
    lambda tensor: tensor[:0],
    lambda tensor: tensor[..., None],
    lambda tensor: tensor.T.copy(),
    lambda tensor: np.zeros((), tensor.dtype),
    lambda tensor: np.zeros((0, 2**40), tensor.dtype),
    lambda tensor: np.zeros_like(tensor),
    lambda tensor: np.full_like(tensor, 2**31 - 1),
    lambda tensor: np.full(tensor.shape, np.nan, np.float32),
    lambda tensor: tensor.astype(np.float64),
    lambda tensor: tensor.astype(bool),
]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    log = write_log(folder / "log.csv", **{k: v[:150] for k, v in pump_columns().items()})
    log.write_text("# a comment\n" + log.read_text())
    train(log, "--effort", "quick", "--out", folder / "a")
    train(log, *QUICK, "--precision", "int8", "--out", folder / "b", target="pressure")
    return sorted(folder.glob("*/log.kilonet"))


def opened(path):
    with safetensors.safe_open(path, "numpy") as file:
        description = json.loads(file.metadata()["kilonet"])
    del description["checksum"]
    return description, safetensors.numpy.load_file(path)


def forge(description, tensors):
    hashed = hashlib.sha256(json.dumps(description).encode())
    for name in sorted(tensors):
        hashed.update(repr(tensors[name].shape).encode() + tensors[name].tobytes())
    text = json.dumps(description | {"checksum": hashed.hexdigest()})
    Path("forged.kilonet").write_bytes(safetensors.numpy.save(tensors, {"kilonet": text}))
    return "forged.kilonet"


def mangle(tree, key, rng):
    """Remove or replace one value at or under `key`. Returns where, and with what."""
    inner = tree[key]
    if inner and isinstance(inner, dict | list) and rng.random() < 0.9:
        keys = list(inner) if isinstance(inner, dict) else range(len(inner))
        return f"{key}.{mangle(inner, rng.choice(keys), rng)}"
    if rng.random() < 0.15:
        del tree[key]
        return f"{key} removed"
    tree[key] = rng.choice(ODD_VALUES)
    return f"{key} = {tree[key]!a:.40}"


def ends_well(*arguments):
    result = kilonet(*arguments)
    assert result.status == 0 or "error: " in result.err
    assert result.status != 1 or "fit" in result.err, "a model that loads has C that matches it"
    return result.status


def test_the_forger_makes_files_that_load(models):
    assert api.load(forge(*opened(models[0]))).digest == api.load(models[0]).digest


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_mangled_model_is_refused_or_works(models, seed):
    rng, loaded = random.Random(seed), 0
    for _ in range(40):
        description, tensors = opened(rng.choice(models))
        if rng.random() < 0.25:
            name, odd = rng.choice(sorted(tensors)), rng.choice(ODD_TENSORS)
            tensors[name] = odd(tensors[name])
            print(name, ODD_TENSORS.index(odd))
        else:
            print(mangle(description, rng.choice(["model"] * 8 + ["build", "format_version"]), rng))
        path = forge(description, tensors)
        if ends_well("predict", path, PUMP) == 0:
            loaded += 1
            ends_well(*rng.choice([("verify", path), ("export", path, "--out", f"out{loaded}")]))
    assert 0 < loaded < 20


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_mangled_record_of_training_is_refused_or_reported(models, seed):
    rng, statuses = random.Random(seed), set()
    for attempt in range(6):
        description, tensors = opened(rng.choice(models))
        print(mangle(description, "training", rng))
        path, out = forge(description, tensors), Path(f"out{attempt}")
        status = ends_well("export", path, "--out", out)
        assert out.exists() == (status == 0)
        statuses |= {status, ends_well("verify", path) if attempt % 4 == 0 else status}
    assert statuses == {0, 2} or seed  # the first round meets both ends


@pytest.mark.parametrize(
    "name", ["convolutions-int8", "boosted-int8", "recall-int8", "spare-input"]
)
@pytest.mark.parametrize("change", ["unread", "left out"])
def test_a_graph_with_a_stray_or_missing_node_is_refused_or_gives_c(name, change):
    api.load(Path(__file__).parent / f"released/format2-{name}.kilonet").save("whole.kilonet")
    whole, tensors = opened("whole.kilonet")
    for at, node in enumerate(whole["model"]["graph"]["nodes"]):
        description = copy.deepcopy(whole)
        graph = description["model"]["graph"]
        if change == "unread":
            graph["nodes"].insert(at + 1, node | {"outputs": [f"{n}'" for n in node["outputs"]]})
        else:
            del graph["nodes"][at]
            for names in [graph["outputs"], *(each["inputs"] for each in graph["nodes"])]:
                names[:] = [node["inputs"][0] if n == node["outputs"][0] else n for n in names]
        try:
            model = api.load(forge(description, tensors))
        except api.InputError:
            continue
        assert change == "left out"
        assert not {"weights", "forest"} & node["op"].keys()
        assert generate(model, "m").code


@pytest.mark.parametrize("name", ["samples", "sound"])
def test_a_mangled_detector_is_refused_or_detects_and_gives_c(name):
    whole, tensors = opened(Path(__file__).parent / f"fixtures/detector_{name}.kilonet")
    rng, loaded = random.Random(0), 0
    for _ in range(150 * ROUNDS):
        description = copy.deepcopy(whole)
        print(mangle(description, "model", rng))
        try:
            model = api.load(forge(description, tensors))
        except api.InputError:
            continue
        loaded += 1
        model.detect(np.zeros((20 * model.input.hop, len(model.inputs))))
        assert generate(model, "m").code
    assert 0 < loaded < 50 * ROUNDS


def test_an_operation_that_does_not_exist_is_refused():
    description, tensors = opened(Path(__file__).parent / "fixtures/detector_samples.kilonet")
    ops = (node["op"] for node in description["model"]["graph"]["nodes"])
    next(op for op in ops if "operation" in op)["operation"] = "divide"
    with pytest.raises(api.InputError, match=r"forged\.kilonet"):
        api.load(forge(description, tensors))


def test_damaged_bytes_never_give_another_model(models):
    rng, content = random.Random(0), models[1].read_bytes()
    for _ in range(300):
        at = rng.choice([rng.randrange(8), rng.randrange(len(content))])
        rest = content[at + rng.choice([1, 1, 9, len(content)]) :]
        Path("bad.kilonet").write_bytes(content[:at] + rng.randbytes(1) + rest)
        try:
            assert api.load("bad.kilonet").digest == api.load(models[1]).digest
        except api.InputError as error:
            assert "bad.kilonet" in str(error)


def test_the_record_cannot_speak_for_the_model(models):
    description, tensors = opened(models[0])
    description["training"] |= {"classes": ["a", "b", "c"], "kilonet_report": "other"}
    report = kilonet("verify", forge(description, tensors), "--json").report
    assert (report["kilonet_report"], report["classes"][0]) == ("log", "normal")


def test_a_huge_file_is_refused_unread():
    with Path("huge.kilonet").open("wb") as file:
        file.truncate(1 << 32)
    assert kilonet("predict", "huge.kilonet", PUMP).refused("64 MiB")
