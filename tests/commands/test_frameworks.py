"""The adapters, on the real frameworks that MODELS_PYTHON has."""

import os
import re
import shlex
from pathlib import Path

import pytest

from support import ROOT, skip_without, truepeak

PYTHON = os.environ.get("MODELS_PYTHON")
pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _with_frameworks():
    if not PYTHON:
        skip_without("MODELS_PYTHON")


def finishers(*arguments):
    brief = ("--rounds=1", "--warmup=0", "--iterations=1", "--no-save", "--format=json")
    done = truepeak("versus", *arguments, f"--python={PYTHON}", *brief)
    assert done.code == 0, done.record["findings"]
    return [each["params"]["contender"] for each in done.results if each["verified"]]


@pytest.mark.parametrize(
    ("case", "count"),
    [("matmul size=33x20x17 dtype=fp32,fp64", 2), ("mlp size=3x8x64x8,5x8x64x9", 2)],
)
def test_numpy_onnx_runtime_and_pytorch_give_our_answer(case, count):
    found = finishers(*case.split())
    assert all(found.count(name) >= count for name in ("numpy", "onnxruntime", "pytorch"))


@pytest.mark.parametrize("case", ["resnet50", "bert batch=2 seq=9"])
def test_the_networks_give_our_answer(case):
    assert set(finishers(*case.split())) == {"truepeak", "pytorch", "onnxruntime"}


def test_the_manuals_contender_is_verified_and_a_lower_precision_is_not():
    source = re.search(r"```python\n(.*?)```", (ROOT / "docs/versus.md").read_text(), re.S).group(1)
    Path("mine.py").write_text(source)
    case = (
        "matmul",
        "size=40",
        "--frameworks=none",
        f"--adapter=mine={shlex.quote(PYTHON)} mine.py",
    )
    assert finishers(*case) == ["truepeak", "mine"]
    Path("mine.py").write_text(
        source.replace('tensor("a"),', 'tensor("a").astype("e").astype("f"),')
    )
    assert "WRONG" in truepeak("versus", *case, "--rounds=1", "--no-save").out
