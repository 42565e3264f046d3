"""The real workloads, end to end. Nothing here asserts a speed."""

import os
import platform
import statistics
from pathlib import Path

import pytest

from support import CPUS, FAULTY_CBLAS, TINY, measure, truepeak, write_profile

BRIEF = ("--rounds=1", "--warmup=1", "--iterations=2")


def test_a_quick_check_measures_and_judges_the_machine():
    done = measure("check", "--quick")
    assert done.code == {"pass": 0, "fail": 1, "inconclusive": 3}[done.record["verdict"]]
    assert {each["workload"] for each in done.results} == {"peak", "gemm", "memory", "sha256"}
    for each in done.results:
        assert (each["status"], each["verified"]) == ("ok", True)
        assert each["low"] <= each["value"] <= each["high"]
        assert each["value"] == pytest.approx(statistics.median(r["value"] for r in each["rounds"]))
    gemm = next(each for each in done.results if each["workload"] == "gemm")
    racers = gemm["metrics"]["libraries"]
    assert gemm["metrics"]["library"] == max(racers, key=lambda name: racers[name]["best"] or 0)
    assert gemm["floor"] == pytest.approx(0.6 * gemm["peak"]["value"])
    assert "gemm fp32 against its floor" in done.record["judged"]
    assert {"memory against its floor", "the CPU's clock"} <= set(done.record["judged"])
    assert not done.findings("slow-clock")
    assert "sha256" in done.record["measured_only"]


def test_every_type_is_verified_or_skipped_with_a_reason():
    done = measure("run", "gemm", "dtype=fp64,fp32,bf16,fp16,int8", "size=65x130x257", *BRIEF)
    by_type = {each["params"]["dtype"]: each for each in done.results}
    assert by_type["fp64"]["verified"]
    assert by_type["fp32"]["verified"]
    assert by_type["int8"]["unit"] == "GOP/s"
    skipped = [each for each in done.results if not each["verified"]]
    for each in skipped:
        assert each["status"] == "skipped"
        assert each["params"]["dtype"] in each["reason"]
    assert done.code == (3 if skipped else 0)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="x86 instruction sets")
def test_int8_is_exact_without_vnni_and_bf16_is_widened():
    done = measure("run", "gemm", "dtype=int8,bf16", "size=64x64x2048", "--isa=avx2", *BRIEF)
    assert [each["status"] for each in done.results] == ["ok", "ok"]
    assert done.results[1]["metrics"]["algorithm"] == "avx2, widened to fp32"
    done = measure("run", "gemm", "dtype=bf16", "size=64", "--isa=c", *BRIEF)
    assert (done.code, done.results[0]["status"]) == (3, "skipped")


@pytest.mark.parametrize(
    ("case", "work"),
    [
        (("gemm", "size=10x20x30", "library=onednn"), 2 * 10 * 20 * 30),
        (("memory", "op=read", "size=96K"), 96 * 1024),
        (("memory", "op=triad", "size=96K"), 96 * 1024),
        (("sha256", "size=1000", "streams=3"), 3000),
    ],
)
def test_seconds_and_value_agree_on_the_work_of_a_call(case, work):
    (result,) = measure("run", *case, "threads=1", *BRIEF).results
    assert result["value"] * 1e9 * result["seconds"] == pytest.approx(work)
    assert len(result["rounds"]) == 1
    assert (result["low"], result["high"]) == (None, None)


def test_a_sweep_names_the_cache_levels():
    done = measure("run", "memory", "op=read", "size=8K..24K,auto", "threads=1", *BRIEF)
    assert [each["params"]["size"] for each in done.results[:3]] == [8192, 16384, 24576]
    assert done.results[3]["metrics"]["level"] == "memory"
    if done.record["manifest"]["hosts"][0]["cpu"]["l1_bytes"]:
        assert done.results[0]["metrics"]["level"] == "L1"


def test_isa_caps_the_kernels():
    for rung in truepeak("info", "--format=json").record["host"]["cpu"]["isa"][:2]:
        done = measure(
            "run", "peak", "memory", "sha256", "size=4K", "threads=1", f"--isa={rung}", *BRIEF
        )
        assert done.code == 0
        assert {each["metrics"]["isa"] for each in done.results} <= {"c", rung}


def test_warmup_and_iterations_are_exact_and_each_round_is_a_fresh_process():
    case = ("gemm", "size=64", f"library={FAULTY_CBLAS}")
    counts = ("--rounds=3", "--warmup=4", "--iterations=7")
    done = measure("run", *case, *counts, env={"CBLAS_LOG": "calls"})
    assert [each["calls"] for each in done.results[0]["rounds"]] == [7, 7, 7]
    assert Path("calls").read_text().split()[-3:] == ["11", "11", "11"]


def test_passes_are_shuffled_by_the_seed():
    def order(seed):
        done = measure("run", *TINY, "size=1,2,3,4", "--rounds=3", f"--seed={seed}")
        rounds = [
            (r["at"], r["pass"], each["params"]["size"])
            for each in done.results
            for r in each["rounds"]
        ]
        return [entry[1:] for entry in sorted(rounds)]

    first = order(1)
    assert [number for number, _ in first] == [0] * 5 + [1] * 5 + [2] * 5
    assert [size for _, size in first[:5]] != [size for _, size in first[5:10]]
    assert order(1) == first
    assert order(2) != first


def test_the_affinity_mask_sets_the_threads():
    done = measure("run", "peak", *BRIEF, preexec_fn=lambda: os.sched_setaffinity(0, {CPUS[-1]}))
    assert done.results[0]["params"]["threads"] == 1
    assert done.record["manifest"]["hosts"][0]["cpu"]["allowed_cpus"] == str(CPUS[-1])


def test_openmp_settings_do_not_shrink_the_machine():
    env = {"OMP_PROC_BIND": "true", "OMP_NUM_THREADS": 1, "OMP_THREAD_LIMIT": 1, "SECRET": "x"}
    usual = measure("run", "peak", *BRIEF)
    done = measure("run", "peak", *BRIEF, env=env)
    assert (done.code, done.results[0]["params"]) == (0, usual.results[0]["params"])
    recorded = done.record["manifest"]["environment"]
    assert recorded["OMP_PROC_BIND"] == "true"
    assert "SECRET" not in recorded


def test_a_spent_budget_is_no_pass():
    done = measure("run", *TINY, "size=1..1M", "--budget=1ms")
    assert (done.code, done.record["complete"]) == (3, True)
    assert done.finding("out-of-time")
    assert done.results[-1]["stopped"] == "budget"


def test_an_undecided_case_gets_one_second_look():
    # A floor at the case's own median leaves it undecided, unless the machine drifts meanwhile.
    case = {"workload": "sha256", "size": 64, "streams": 1, "threads": 1}
    for _ in range(20):
        floor = measure("run", *TINY, "--rounds=7").results[0]["value"]
        profile = write_profile(case | {"floor": floor})
        done = measure("check", "--profile", profile, "--rounds=6", *TINY[-2:])
        if len(done.results[0]["rounds"]) != 6:
            break
    assert len(done.results[0]["rounds"]) == 36


def test_what_cannot_run_exits_3_with_the_cause():
    Path("libempty.so").write_text("not a library")
    done = measure("run", "gemm", "size=8", "library=./libempty.so")
    assert (done.code, done.results[0]["status"]) == (3, "skipped")
    assert "libempty.so" in done.finding("could-not-run")["message"]
    done = truepeak("run", "peak", "--device=cuda:0", "--no-save", "--format=json")
    assert (done.code, done.results, done.finding("device-untested")["device"]) == (3, [], "cuda:0")
