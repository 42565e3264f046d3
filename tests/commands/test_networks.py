"""The inference workloads on the CPU, and the files that users bring to them."""

import math
import os
import subprocess
from pathlib import Path

import pytest

from support import PROGRAM, ROOT, measure, skip_without, truepeak, write_profile
from tensors import block_weights, read_safetensors, relative_error, write_npy, write_safetensors

ONCE = ("--rounds=1", "--warmup=0", "--iterations=1")
BLOCK = ("mlp", "size=2x3x64x5")


def block_by_hand(tensors, row):
    def dense(name, x):
        (outputs, _), weights = tensors[f"{name}.weight"]
        bias = tensors.get(f"{name}.bias", (0, [0] * outputs))[1]
        rows = (weights[i * len(x) : (i + 1) * len(x)] for i in range(outputs))
        return [b + sum(map(float.__mul__, w, x)) for b, w in zip(bias, rows, strict=True)]

    def gelu(xs):
        inner = (math.sqrt(2 / math.pi) * (x + 0.044715 * x**3) for x in xs)
        return [x / 2 * (1 + math.tanh(y)) for x, y in zip(xs, inner, strict=True)]

    branch = dense("fc3", gelu(dense("fc2", gelu(dense("fc1", row)))))
    return [a + b for a, b in zip(branch, dense("projection", row), strict=True)]


@pytest.mark.parametrize(
    ("kind", "prefix"), [("F32", ""), ("F16", "model."), ("BF16", "module._orig_mod."), ("F64", "")]
)
def test_the_block_gives_what_it_should_from_files_in_any_type(kind, prefix):
    tensors, rows = block_weights(), [[0.5, -1.0, 2.0], [1.5, 0.25, -0.75]]
    write_safetensors("w, 1.safetensors", {prefix + k: v for k, v in tensors.items()}, kind)
    write_npy("x.npy", [2, 3], rows[0] + rows[1], "F32" if kind == "BF16" else kind)
    files = ("weights=w, 1.safetensors", "input=x.npy", "--save-output=y.safetensors")
    assert measure("run", *BLOCK, *files, *ONCE).code == 0
    shape, values = read_safetensors("y.safetensors")["output"]
    assert shape == [2, 5]
    assert relative_error(values, [y for row in rows for y in block_by_hand(tensors, row)]) < 1e-6


def test_each_result_has_its_latency_arithmetic_share_and_memory():
    done = measure("run", "resnet50", "bert", "seq=16", "threads=1", "--layers", *ONCE)
    assert [(each["unit"], each["verified"]) for each in done.results] == [
        ("images/s", True),
        ("tokens/s", True),
    ]
    for each, items in zip(done.results, (1, 16), strict=True):
        metrics = each["metrics"]
        assert each["value"] == pytest.approx(items / each["seconds"])
        assert metrics["p50_seconds"] == pytest.approx(each["seconds"])
        assert metrics["p99_seconds"] is None
        assert metrics["gflops"] == pytest.approx(metrics["operations"] / each["seconds"] / 1e9)
        assert metrics["operations"] == sum(layer["operations"] for layer in metrics["layers"])
        assert all(layer["seconds"] > 0 for layer in metrics["layers"])
        assert each["peak"]["share"] == pytest.approx(each["value"] / each["peak"]["value"])
        assert metrics["peak_memory_bytes"] > metrics["weight_bytes"] * 0.95
    Path("run.json").write_text(done.out)
    table = truepeak("report", "run.json", "--beside=a100").out
    assert "p99 ms" in table
    assert "encoder.layer.11.output.dense" in table
    assert "every 3x3 convolution" in table


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(("resnet50", "batch=3"), marks=pytest.mark.slow),
        ("bert", "batch=3", "seq=1"),
        pytest.param(("bert", "seq=67", "--isa=c"), marks=pytest.mark.slow),
        ("mlp", "size=1x1x1x1,7x33x65x33,133x400x128x64"),
    ],
)
def test_odd_sizes_verify(case):
    done = measure("run", *case, *ONCE)
    assert (done.code, {each["verified"] for each in done.results}) == (0, {True})


def test_sizes_come_from_the_input_and_a_profile_finds_its_files():
    Path("there").mkdir()
    write_safetensors(
        "there/ids", {"input_ids": ([2, 3], [101, 7, 102] * 2), "mask": ([1], [1])}, "I32"
    )
    write_profile({"workload": "bert", "input": "ids"}).rename("there/profile.yaml")
    (result,) = measure("check", "--profile=there/profile.yaml", *ONCE).results
    assert (result["params"]["batch"], result["params"]["seq"], result["verified"]) == (2, 3, True)


def refused(*arguments):
    done = measure("run", *arguments, *ONCE)
    assert (done.code, done.out) == (2, "")
    return done.err


def shift(header, by):
    header["fc2.weight"]["data_offsets"] = [at + by for at in header["fc2.weight"]["data_offsets"]]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda header: header.pop("fc2.weight"), "'fc2.weight' is missing"),
        (lambda header: header["fc2.weight"].update(shape=[32, 128]), "should have [64, 64]"),
        (lambda header: header["fc2.weight"].update(shape=[64, 63]), "does not fit its shape"),
        (lambda header: header["fc2.weight"].update(shape=[2**62, 8]), "does not fit its shape"),
        (lambda header: header["fc2.weight"].update(dtype="I32"), "is in I32"),
        (lambda header: header["fc2.weight"].update(data_offsets=[-4, 8]), "no valid shape"),
        (lambda header: shift(header, 4), "overlap"),
        (lambda header: shift(header, 2**40), "its header is wrong"),
    ],
)
def test_bad_weights_are_refused_by_the_tensors_name(edit, words):
    write_safetensors("w", block_weights(), edit=edit)
    message = refused(*BLOCK, "weights=w")
    assert "'fc2.weight'" in message
    assert words in message


def test_a_file_cut_anywhere_is_refused():
    whole = Path(write_safetensors("w", block_weights())).read_bytes()
    for length in (0, 3, 9, 100, len(whole) // 2, len(whole) - 1):
        Path("w").write_bytes(whole[:length])
        message = refused(*BLOCK, "weights=w")
    assert "tensor 'fc3.bias' ends at byte" in message


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"PK\x03\x04" + bytes(100), "PyTorch or NumPy archive"),
    ],
)
def test_other_kinds_of_file_are_named(content, words):
    Path("model.safetensors").write_bytes(content)
    assert words in refused("bert", "weights=.")


def test_the_wrong_networks_weights():
    write_safetensors("w", block_weights())
    assert "'embedder.embedder.convolution.weight' is missing" in refused("resnet50", "weights=w")


@pytest.mark.parametrize(
    ("case", "array", "words"),
    [
        (BLOCK, ([3, 2], [0] * 6), "shape [3, 2], and this case takes [2, 3]"),
        (BLOCK, ([2, 3], [math.nan] * 6), "not a finite number"),
        (BLOCK, ([2, 3], [0] * 6, "F32", "True"), "Fortran order"),
        (BLOCK, ([2, 3], [0] * 5), "cut short"),
        (["bert"], ([1, 2], [5, 30522], "I64"), "token 1 is 30522"),
        (["bert"], ([1, 2], [5, 6]), "takes token numbers"),
        (["bert"], ([1, 513], [5] * 513, "I64"), "shape [1, 513]"),
    ],
)
def test_a_bad_input_is_refused(case, array, words):
    assert words in refused(*case, "input=" + write_npy("x.npy", *array))


def test_weights_that_are_no_numbers_do_not_fail_the_machine():
    tensors = block_weights()
    tensors["fc2.weight"][1][100] = math.inf
    done = measure("run", *BLOCK, "weights=" + write_safetensors("w", tensors), *ONCE)
    assert (done.code, done.results[0]["status"]) == (3, "skipped")


def test_an_output_is_saved_for_one_case_and_never_over_its_input():
    write_npy("x.npy", [2, 3], [0] * 6)
    assert "one case" in refused("mlp", "--save-output=y.npy")
    assert "overwrite" in refused(*BLOCK, "input=x.npy", "--save-output=./x.npy")
    done = measure("run", *BLOCK, "--save-output=nowhere/y.npy", *ONCE)
    assert (done.code, done.results[0]["verified"]) == (3, True)
    assert "nowhere/y.npy" in done.finding("output-unsaved")["message"]


@pytest.mark.slow
@pytest.mark.parametrize("network", ["resnet50", "bert"])
def test_the_real_weights_give_what_transformers_gives(network):
    python = os.environ.get("MODELS_PYTHON")
    if not python:
        skip_without("MODELS_PYTHON to name a Python with PyTorch and transformers")
    script = ROOT / "tests" / "commands" / "real_weights.py"
    done = subprocess.run(
        [python, script, PROGRAM, network], capture_output=True, text=True, check=False
    )
    if done.returncode == 77:
        pytest.skip(f"the model cannot be downloaded: {done.stdout}")
    assert done.returncode == 0, done.stderr
    errors = [float(line.split()[-1]) for line in done.stdout.splitlines()]
    assert len(errors) == {"resnet50": 3, "bert": 8}[network]
    assert max(errors) < 1e-4, done.stdout
