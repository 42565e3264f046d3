"""The networks on the mock GPU, whose libraries compute what they are told to."""

from pathlib import Path

import pytest

from server import check, libraries_without, run
from support import measure
from tensors import read_safetensors, relative_error

LARGE = 8 << 30


@pytest.mark.parametrize(
    ("case", "kind", "allowed"),
    [
        pytest.param(("resnet50",), "fp32", 1e-5, marks=pytest.mark.slow),
        pytest.param(("resnet50",), "bf16", 2e-2, marks=pytest.mark.slow),
        pytest.param(("bert", "batch=2", "seq=3"), "fp32", 1e-5, marks=pytest.mark.slow),
        # More sequences than heads.
        pytest.param(("bert", "batch=13", "seq=2"), "fp16", 1e-2, marks=pytest.mark.slow),
        (("mlp", "size=3x24x40x24"), "fp32", 1e-5),
        (("mlp", "size=5x16x32x8"), "bf16", 2e-2),
    ],
)
def test_the_gpu_gives_the_cpus_outputs_from_a_graph(case, kind, allowed):
    done = run(
        *case, f"dtype={kind}", "--iterations=1", "--save-output=gpu.safetensors", memory=LARGE
    )
    assert (done.code, done.results[0]["reason"]) == (0, None)
    assert (
        done.results[0]["metrics"]["device_memory_bytes"]
        > done.results[0]["metrics"]["weight_bytes"]
    )
    assert list(Path().glob("*/graph-0"))
    measure(
        "run", *case, "--rounds=1", "--warmup=0", "--iterations=1", "--save-output=cpu.safetensors"
    )
    on_gpu = read_safetensors("gpu.safetensors")
    for name, (shape, expected) in read_safetensors("cpu.safetensors").items():
        assert on_gpu[name][0] == shape
        assert relative_error(on_gpu[name][1], expected) < allowed


def test_a_library_that_will_not_fuse_the_bias():
    done = run("mlp", "size=3x8x16x8", "dtype=fp32,fp16", faults="no-epilogue:0")
    assert [each["verified"] for each in done.results] == [True, True]


def test_a_bit_that_flips_only_while_timed_is_caught():
    done = run("mlp", "size=3x8x16x8", faults="flip-hot:0")
    assert (done.code, done.results[0]["status"]) == (1, "wrong")


def test_the_share_is_of_the_products_peak_for_the_type():
    (result,) = check({"workload": "mlp", "size": "8x32x32x32", "dtype": "bf16"}, gpus=1).results
    assert (result["peak"]["value"], result["floor"]) == (0.1, None)


@pytest.mark.parametrize(
    ("missing", "words"),
    [("libcudnn", "pip install nvidia-cudnn"), ("libcudnn_ops", "libcudnn_ops")],
)
def test_without_all_of_cudnn_only_resnet_is_skipped(missing, words):
    cases = ({"workload": "gemm"}, {"workload": "resnet50"})
    done = check(*cases, gpus=1, libraries=libraries_without(missing))
    assert (done.code, [each["status"] for each in done.results]) == (0, ["ok", "skipped"])
    assert words in done.results[1]["reason"]
