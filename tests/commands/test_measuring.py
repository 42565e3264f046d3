"""The real workloads, end to end. Nothing here asserts a speed."""

import os
import platform
import statistics
from pathlib import Path

import pytest

from support import (
    CPUS,
    FAULTY_CBLAS,
    STEP_CLOCK,
    TINY,
    measure,
    preloading,
    truepeak,
    write_profile,
)

BRIEF = ("--rounds=1", "--warmup=1", "--iterations=2")


def test_a_quick_check_fails_a_machine_that_is_evenly_four_times_too_slow():
    done = measure("check", "--quick", env=preloading("fast_clock"))
    assert (done.code, done.record["verdict"]) == (1, "fail")
    assert done.finding("slow-clock")["severity"] == "fail"
    assert {each["workload"] for each in done.results} == {"peak", "gemm", "memory", "sha256"}
    for each in done.results:
        assert (each["status"], each["verified"]) == ("ok", True)
        assert each["low"] <= each["value"] <= each["high"]
        assert each["value"] == pytest.approx(statistics.median(r["value"] for r in each["rounds"]))
    gemm = next(each for each in done.results if each["workload"] == "gemm")
    trials = gemm["metrics"]["libraries"]
    assert gemm["metrics"]["library"] == max(trials, key=lambda name: trials[name]["best"] or 0)
    assert gemm["floor"] == pytest.approx(0.6 * gemm["peak"]["value"])
    assert "gemm fp32 against its floor" in done.record["judged"]
    assert {"memory against its floor", "the CPU's clock"} <= set(done.record["judged"])
    assert "sha256" in done.record["measured_only"]


@pytest.mark.parametrize(
    ("factor", "code", "verdict", "alarms"),
    [(0.99, 0, "pass", []), (1.01, 1, "fail", ["below-floor"] * 3)],
)
def test_a_check_passes_just_above_its_floors_and_fails_just_below(factor, code, verdict, alarms):
    cases = [
        {"workload": "gemm", "size": 64, "library": "openblas", "threads": 1, "peak": 1},
        {"workload": "memory", "op": "read", "size": "96K", "threads": 1},
        {"workload": "sha256", "size": 64, "streams": 1, "threads": 1},
    ]
    first = measure("check", "--profile", write_profile(*cases, rounds=1), env=STEP_CLOCK)
    for case, result in zip(cases, first.results, strict=True):
        case["floor"] = factor * result["value"]
    done = measure("check", "--profile", write_profile(*cases, rounds=6), env=STEP_CLOCK)
    assert (done.code, done.record["verdict"], done.alarms) == (code, verdict, alarms)
    assert [each["verdict"] for each in done.results] == [verdict] * 3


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
    for level in truepeak("info", "--format=json").record["host"]["cpu"]["isa"][:2]:
        done = measure(
            "run", "peak", "memory", "sha256", "size=4K", "threads=1", f"--isa={level}", *BRIEF
        )
        assert done.code == 0
        assert {each["metrics"]["isa"] for each in done.results} <= {"c", level}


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


def test_an_undecided_case_gets_one_retest():
    """Every second round is at half speed, and the floor lies between the two speeds."""
    full_speed = measure("run", *TINY, "--rounds=1", env=STEP_CLOCK).results[0]["value"]
    case = {"workload": "sha256", "size": 64, "streams": 1, "threads": 1}
    profile = write_profile(case | {"floor": 0.75 * full_speed})
    env = STEP_CLOCK | {"STEP_CLOCK_UNEVEN": "workers"}
    done = measure("check", "--profile", profile, "--rounds=6", *TINY[-2:], env=env)
    assert (done.code, done.alarms, len(done.results[0]["rounds"])) == (3, ["too-close"], 36)


def test_what_cannot_run_exits_3_with_the_cause():
    Path("libempty.so").write_text("not a library")
    done = measure("run", "gemm", "size=8", "library=./libempty.so")
    assert (done.code, done.results[0]["status"]) == (3, "skipped")
    assert "libempty.so" in done.finding("could-not-run")["message"]
    done = truepeak("run", "peak", "--device=cuda:0", "--no-save", "--format=json")
    assert (done.code, done.results, done.finding("device-untested")["device"]) == (3, [], "cuda:0")
