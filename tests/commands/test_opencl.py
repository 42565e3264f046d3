"""The OpenCL back end and the kernels, for real: on PoCL, and under Oclgrind."""

import ctypes.util
import json
import os
import subprocess

import pytest

from support import PROGRAM, environment, needs, skip_without, truepeak, write_profile

BRIEFLY = ("--rounds=1", "--warmup=0", "--iterations=2", "--no-save", "--format=json")


@pytest.fixture(scope="module")
def device():
    for gpu in json.loads(truepeak("info", "--format=json").out)["host"]["gpus"]:
        if gpu.get("is_cpu") and ctypes.util.find_library("clblast"):
            return f"--device={gpu['device']}"
    return skip_without("PoCL and CLBlast")


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        (("peak", "dtype=fp32,fp64"), 2),
        (("gemm", "dtype=fp32,fp64", "size=33x65x1017"), 2),
        (("memory", "op=read,write,copy,triad", "size=100001,4M"), 8),
        # Around the lengths at which the padding needs another block.
        (("sha256", "size=1,55,56,63,64,119,120,1021"), 8),
        (("launch",), 2),
        (("transfer", "size=1M", "memory=pinned,pageable"), 5),
        (("transfer", "size=1M", "direction=d2d", "engine=kernel"), 1),
    ],
)
def test_every_workload_runs_and_verifies(device, arguments, count):
    done = truepeak("run", *arguments, device, *BRIEFLY)
    assert [(each["verified"], each["reason"]) for each in done.results] == [(True, None)] * count
    assert done.code == 0


def test_clblast_is_labelled_and_not_judged(device):
    profile = write_profile({"workload": "gemm", "size": 512, "dtype": ["fp32", "bf16"]})
    done = truepeak("check", "--profile", profile, "--as=t4", device, *BRIEFLY)
    measured, skipped = done.results
    assert (measured["metrics"]["matrix_cores"], measured["floor"]) == (False, None)
    assert (done.code, skipped["status"]) == (3, "skipped")


@pytest.mark.slow
def test_the_kernels_are_clean_under_oclgrind():
    needs("oclgrind")
    cases = [
        {"workload": "peak", "dtype": ["fp32", "fp64"]},
        {"workload": "gemm", "size": "5x7x9"},
        {"workload": "memory", "op": ["read", "write", "copy", "triad"], "size": 70000},
        {"workload": "memtest", "size": 4096, "pattern": "address"},
        {"workload": "sha256", "size": 57},
        {"workload": "launch", "wait": "once"},
    ]
    # Each worker would empty a plain file.
    os.mkfifo("oclgrind.log")
    log = os.open("oclgrind.log", os.O_RDWR)
    checks = ["--data-races", "--uniform-writes", "--check-api", "--log", "oclgrind.log"]
    command = ["oclgrind", *checks, "--global-mem-size", "400000", PROGRAM, "check"]
    done = subprocess.run(
        [*command, "--profile", write_profile(*cases), "--device=opencl:0", *BRIEFLY],
        # Oclgrind has to be loaded before all else.
        env=environment(ASAN_OPTIONS="verify_asan_link_order=0:detect_leaks=0"),
        capture_output=True,
        text=True,
        check=False,
    )
    record = json.loads(done.stdout)
    assert "Oclgrind" in record["manifest"]["hosts"][0]["gpus"][0]["name"]
    assert [(each["verified"], each["reason"]) for each in record["results"]] == [(True, None)] * 10
    os.write(log, b"nothing")
    assert os.read(log, 1 << 16) == b"nothing"
