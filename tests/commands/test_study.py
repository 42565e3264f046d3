"""`study`: its design, its runs, and what it claims."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from ranks import needs_mpi
from server import LIBRARIES
from support import CPUS, PROGRAM, ROOT, SAMPLES, SHARED, Marker, environment, truepeak, wait_until

PERF = f"--nccl-tests={ROOT / 'tests/mocks/all_reduce_perf'}"
TWO_CORES = pytest.mark.skipif(len(CPUS) < 2, reason="it needs two cores")


def study(*arguments, **options):
    return truepeak("study", *arguments, "--format=json", **options)


def plan(*factors, **rest):
    Path("plan.yaml").write_text(json.dumps({"cycles": 4, "factors": factors, **rest}))
    return "plan.yaml"


def factor(setting, *values, **rest):
    variants = {f"v{n}": {setting: value} for n, value in enumerate(values)}
    return {"name": setting.replace("_", "-"), "variants": variants, **rest}


def table(path):
    with Path(path).open() as file:
        return list(csv.DictReader(file))


def effects(done):
    groups = done.record["study"]["groups"]
    return {
        (g["variant"], g["effect"], g["exact"])
        for g in groups
        if g["effect"] in ("slower", "faster")
    }


@TWO_CORES
def test_the_built_in_plan_has_46_runs_in_balanced_orders():
    design = study("--dry-run", "--device=cpu").record
    variants = [each["variant"] for each in design["runs"]]
    square = [variants[row : row + 4] for row in range(0, 16, 4)]
    assert len(variants) == 46
    assert all(len(set(line)) == 4 for line in (*square, *zip(*square, strict=True)))
    assert variants[16:24] == ["n20", "n1", "n5", "n100", "n100", "n5", "n1", "n20"]
    assert design["runs"][32]["name"] == "33_instrumentation_I0_r1"
    assert not list(Path().iterdir())


def test_a_factor_that_does_not_apply_is_left_out_with_the_reason():
    done = study(SAMPLES / "format-1/plan.yaml", "--out=out")
    assert done.record["study"]["notes"] == [
        "blocking is left out: only a collective has blocking modes."
    ]
    assert [
        (row["variant"], row["size_bytes"], row["samples"]) for row in table("out/summary.csv")
    ] == [(variant, size, "2") for variant in ("usual", "none") for size in ("64", "128")]
    log = json.loads(Path("out/raw/02_warmup_none_r1.log").read_text())
    assert log["manifest"]["environment"]["MALLOC_ARENA_MAX"] == "1"


@TWO_CORES
def test_nccl_tests_is_driven_through_its_flags_and_real_effects_are_named():
    env = {"EFFECTS": "-w0=1.5,-z1=1.01,-I1=1.1", "JITTER": 0.01}
    done = study(PERF, "--out=out", "--device=cpu", env=env)
    assert effects(done) == {
        ("w0", "slower", True),
        ("n1", "slower", False),
        ("I1", "slower", True),
    }
    calls = [json.loads(line) for line in Path("calls.jsonl").read_text().splitlines()]
    usual = {
        "-b": "1048576",
        "-e": "67108864",
        "-f": "64",
        "-w": "5",
        "-n": "20",
        "-N": "10",
        "-z": "0",
        "-I": "1",
    }
    assert calls[0] == {"flags": usual, "cpus": CPUS[:1]}
    assert Counter(call["cpus"] == CPUS[:1] for call in calls) == {True: 44, False: 2}
    assert len(table("out/raw_measurements.csv")) == 46 * 20
    manifest = json.loads(Path("out/manifest.json").read_text())
    assert [each["versions"]["nccl-tests"] for each in manifest["runs"]] == ["0.1"] * 46
    assert "-w 0 -n 20" in manifest["runs"][1]["command"]
    summary = Path("out/summary.md").read_text()
    assert "slower, no exact figure" in summary
    assert "noise" in summary.splitlines()[-1]
    assert study("--from=out", "--out=again").code == 0
    assert Path("again/summary.csv").read_text() == Path("out/summary.csv").read_text()


@pytest.mark.parametrize("values", [(5, 5, 5, 5), (5, 6, 7, 8)])
def test_variants_that_change_nothing_show_no_effect(values):
    done = study(
        plan(factor("warmup", *values, replicates=3)), PERF, "--out=out", env={"JITTER": 0.2}
    )
    assert (done.code, effects(done)) == (0, set())


def test_a_slow_variant_is_not_recommended_for_being_steady():
    study(plan(factor("warmup", 5, 0, replicates=1)), PERF, "--out=out", env={"EFFECTS": "-w0=4"})
    log = Path("out/raw/01_warmup_v0_r1.log")
    time = re.search(r"^ *1048576 +\S+ +\S+ +\S+ +\S+ +(\S+)", log.read_text(), re.M)[1]
    log.write_text(log.read_text().replace(time, f"{1.3 * float(time):.2f}", 1))
    done = study("--from=out", "--out=again").record["study"]
    assert done["groups"][0]["cycle_cv_percent"] > 5
    assert done["recommendations"][0]["variant"] == "v0"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("wrong", "a wrong answer"),
        ("short", "rows are missing"),
        ("exit", "it broke"),
        ("hang", "cut off"),
    ],
)
def test_a_bad_run_fails_the_study_and_is_made_again_on_resuming(fault, message):
    arguments = (plan(factor("warmup", 5, 0)), PERF, "--out=out", "--timeout=3s")
    done = study(*arguments, env={"FAULT": fault, "BREAK_AT": 3})
    assert done.code == 1
    assert "out/raw/03_warmup_v1_r2.log" in done.finding("bad-run")["message"]
    assert message in done.finding("bad-run")["message"]
    assert not Path("out/summary.csv").exists()
    assert study("--from=out", "--out=other").code == 1
    assert study(*arguments).code == 0
    assert len(Path("calls.jsonl").read_text().splitlines()) == 5
    assert study(plan(factor("warmup", 5, 1)), *arguments[1:]).code == 2


@pytest.mark.parametrize(
    "place", [[], ["runs", 0], ["runs", 0, "settings"], ["runs", 0, "command"]], ids=str
)
def test_unknown_keys_in_a_design_are_kept_and_make_it_another_study(place):
    arguments = (plan(factor("warmup", 5, 0, replicates=1)), PERF, "--out=out")
    assert study(*arguments).code == 0
    path = Path("out/manifest.json")
    manifest = {**json.loads(path.read_text()), "owner": {"team": None}}
    holder = manifest["design"]
    for key in place:
        holder = holder[key]
    holder["ticket"] = [7, {"open": True}]
    path.write_text(json.dumps(manifest))
    refused = study(*arguments)
    assert refused.code == 2
    assert "holds another study" in refused.err
    Path("out/summary.csv").unlink()
    Path("out/run.json").unlink()
    assert study("--from=out", "--out=out").code == 0
    assert path.read_text() != json.dumps(manifest)
    assert json.loads(path.read_text()) == manifest


def test_a_study_resumes_whatever_the_order_of_its_stored_keys():
    variables = factor("env", {"B": "1", "A": "1"}, {"B": "2", "A": "2"}, replicates=1)
    arguments = (plan(variables), PERF, "--out=out")
    assert study(*arguments).code == 0
    path = Path("out/manifest.json")
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True))
    assert study(*arguments).code == 0
    assert len(Path("calls.jsonl").read_text().splitlines()) == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_study_leaves_no_busy_loop_and_resumes(number):
    marker = Marker()
    arguments = [plan(factor("noise", "idle", "same-core")), PERF, "--out=out", "--device=cpu"]
    env = environment(**marker.env, FAULT="hang", BREAK_AT=2)
    with subprocess.Popen(
        [PROGRAM, "study", *arguments], env=env, stdout=subprocess.DEVNULL
    ) as process:
        wait_until(
            lambda: (
                Path("calls.jsonl").exists() and Path("calls.jsonl").read_text().count("\n") == 2
            )
        )
        others = [each for each in marker.processes() if each != process.pid]
        assert [sorted(os.sched_getaffinity(each)) for each in others] == [CPUS[:1]] * 2
        process.send_signal(number)
    marker.assert_none_left()
    assert process.returncode == (3 if number == signal.SIGINT else -number)
    assert study(*arguments).code == 0
    assert len(Path("calls.jsonl").read_text().splitlines()) == 5


def test_telemetry_is_sampled_from_the_cpu_and_from_nvml():
    env = {"LINGER": 0.5, "MOCK_STATE": Path.cwd(), "MOCK_GPUS": 2}
    study(
        plan(factor("warmup", 5, 0, replicates=1)),
        PERF,
        "--out=out",
        f"--cuda-libs={LIBRARIES}",
        env=env,
    )
    assert json.loads(Path("calls.jsonl").read_text().splitlines()[0])["flags"]["-g"] == "2"
    assert [row["device"] for row in table("out/telemetry_summary.csv")] == [
        "cpu",
        "cuda:0",
        "cuda:1",
    ] * 2
    assert {
        row["temperature_celsius"]
        for row in table("out/telemetry_raw.csv")
        if row["device"] != "cpu"
    } == {"60"}


def test_telemetry_is_summarised_over_the_busy_samples():
    study(plan(factor("warmup", 5, 0, replicates=1)), PERF, "--out=out")
    keys = ("utilisation", "pstate", "clock", "temperature", "power")
    samples = [
        (0, 8, 200, 99, 999),
        (90, 0, 1500, 70, 300),
        (90, 2, 1200, 75, 250),
        (50, 0, 1400, 60, 280),
    ]
    rows = [dict(zip(keys, each, strict=True), device="cuda:0", at=1) for each in samples]
    Path("out/telemetry/01_warmup_v0_r1.json").write_text(json.dumps(rows))
    study("--from=out", "--out=again")
    assert list(table("again/telemetry_summary.csv")[0].values())[2:10] == [
        "4",
        "3",
        "2",
        "1200",
        "1400",
        "1500",
        "75",
        "300",
    ]


@needs_mpi
@TWO_CORES
@pytest.mark.slow
def test_our_own_all_reduce_is_the_default_subject():
    done = study(
        plan(factor("cpu", "local", "remote", replicates=1), sizes=["1K"]),
        "--out=out",
        "--device=cpu",
    )
    assert all(group["median_in_place_time_us"] > 0 for group in done.record["study"]["groups"])
    logs = [json.loads(path.read_text()) for path in sorted(Path("out/raw").iterdir())]
    local, remote = (log["manifest"]["cluster"]["placement"][0]["cpus"] for log in logs)
    assert local != remote


@pytest.mark.skipif(not (SHARED / "study").exists(), reason="the published study is not here")
def test_the_published_summary_is_reproduced():
    assert study(f"--from={SHARED / 'study'}", "--out=out").code == 0
    for ours, theirs in zip(
        table("out/summary.csv"), table(SHARED / "study/published-summary.csv"), strict=True
    ):
        assert list(ours.items())[:4] == list(theirs.items())[:4]
        assert list(ours)[: len(theirs)] == list(theirs)
        assert all(abs(float(ours[key]) - float(theirs[key])) < 1e-9 for key in list(theirs)[4:])
    shutil.copytree(SHARED / "study/raw", "raw", copy_function=shutil.copyfile)
    log = Path("raw/35_instrumentation_I1_r2.log")
    lines = log.read_text().splitlines(keepends=True)
    log.write_text("".join(lines[:17] + lines[19:]))
    assert log.name in study("--from=.", "--out=short").finding("bad-run")["message"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format: 2", "newer than this truepeak"),
        ("cycles: 3\nfactor: []", "line 2: unknown key 'factor'"),
        ("default: {blocking: 7}", "blocking"),
        ("sizes: [2M, 1M]", "larger than the one before"),
        ("subject: gemm size=wide", "the subject"),
        ("factors:\n- name: a_b\n  variants: {x: , y: }", "goes into a file's name"),
        ("factors:\n- name: a\n  variants: {../x: , y: }", "goes into a file's name"),
        ("factors:\n- name: a\n  variants: {x: }", "two variants or more"),
        ("nccl_tests: sh\nsizes: [1M, 2M, 8M]", "one whole factor"),
    ],
)
def test_a_bad_plan_names_the_cause(text, message):
    Path("plan.yaml").write_text(text)
    done = study("plan.yaml", "--dry-run")
    assert (done.code, done.out) == (2, "")
    assert message in done.err
