"""`integrity`, alone and in a soak: wrong cores in the real program, and wrong mock GPUs."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from server import alarms, check, on_server
from support import CPUS, PROGRAM, measure, needs, preloading, skip_without, truepeak

UNITS = ["integer", "fp32", "fp64", "matrix", "hash", "copy", "atomic"]
ONE_PASS = ("--rounds=1", "--iterations=1")
SHORT_SOAK = ("soak", "--duration=0.3s")
CPU_SOAK = (*SHORT_SOAK, "size=64", "--memory=8M")


def wrong_core(cpu, **variables):
    """The plain fp64 kernel, whose run has 16,384 results, is wrong once in a million on `cpu`."""
    needs("nm")
    symbols = subprocess.run(["nm", PROGRAM], capture_output=True, text=True, check=True).stdout
    offset = int(re.search(r"(\w+) \w integrity_c$", symbols, re.M)[1], 16)
    setting = f"{cpu} {offset} 4 16384"
    return preloading("wrong_core", WRONG_CORE=setting, WRONG_CORE_LOG="operand", **variables)


def on_two_cpus():
    os.sched_setaffinity(0, CPUS[:2])


def numbers(ranges):
    ends = [[int(end) for end in part.split("-")] for part in ranges.split(",")]
    return [number for part in ends for number in range(part[0], part[-1] + 1)]


def on_gpus(*arguments, **options):
    return on_server("run", "integrity", *arguments, "--device=cuda", *ONE_PASS, **options)


def test_a_healthy_pass_covers_every_cpu_and_says_which_units_it_lacked():
    done = measure("run", "integrity", "sets=1", "--isa=c", *ONE_PASS)
    (result,) = done.results
    metrics = result["metrics"]
    assert (done.code, done.alarms, result["verified"]) == (0, [], True)
    assert (numbers(metrics["cpus"]), metrics["cpu_count"]) == (CPUS, len(CPUS))
    assert metrics["units"].split(",") == [unit for unit in UNITS if unit != "matrix"]
    assert metrics["units_skipped"] == "matrix"


def test_a_unit_that_the_cpu_lacks_is_skipped():
    (result,) = measure("run", "integrity", "unit=matrix", "--isa=c").results
    assert (result["status"], "matrix unit" in result["reason"]) == ("skipped", True)


@pytest.mark.parametrize("cpu", CPUS[:2])
def test_a_core_that_is_wrong_once_in_a_million_is_named_and_its_command_replays_it(cpu):
    done = measure("run", "integrity", env=wrong_core(cpu), preexec_fn=on_two_cpus)
    finding = done.finding("wrong-answer")
    details = finding["details"]
    topology = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology")
    core, socket = (int((topology / key).read_text()) for key in ("core_id", "physical_package_id"))
    assert (done.code, done.alarms, finding["part"]) == (1, ["wrong-answer"], "cpu")
    assert finding["message"].startswith(f"CPU {cpu} (core {core}, socket {socket}) computed wrong")
    placed = [details[key] for key in ("cpus", "core", "socket", "unit")]
    assert placed == [str(cpu), core, socket, "fp64"]
    assert int(details["expected"], 16) ^ int(details["found"], 16) == 1
    assert f"`{details['replay']}`" in finding["action"]

    # From here on only the data that failed is computed wrongly.
    only_then = wrong_core(cpu, WRONG_CORE_OPERAND=Path("operand").read_text())
    command = (*shlex.split(details["replay"])[1:], "--format=json")
    again = truepeak(*command, env=only_then, preexec_fn=on_two_cpus).finding("wrong-answer")
    assert (again["details"]["cpus"], again["details"]["seed"]) == (str(cpu), details["seed"])
    other = measure("run", "integrity", "unit=fp64", "sets=2", "--seed=2", *ONE_PASS, env=only_then)
    assert other.code == 0


def test_each_round_has_new_data():
    seen = set()
    for rounds in (1, 2):
        wrong = wrong_core(CPUS[0], WRONG_CORE_ONLY_LOGS=1)
        flags = ("unit=fp64", "sets=1", "threads=1", f"--rounds={rounds}", "--iterations=1")
        done = measure("run", "integrity", *flags, env=wrong, preexec_fn=on_two_cpus)
        assert len(done.results[0]["rounds"]) == rounds
        seen.add(Path("operand").read_text())
    assert len(seen) == 2


def test_healthy_gpus_pass_with_every_multiprocessor_seen():
    done = on_gpus(gpus=1)
    metrics = done.results[0]["metrics"]
    assert (done.code, alarms(done), metrics["multiprocessors"]) == (0, set(), 2)
    assert (metrics["units"].split(","), "units_skipped" in metrics) == (UNITS, False)


@pytest.mark.parametrize("unit", UNITS)
def test_a_multiprocessor_that_is_wrong_once_in_a_million_is_named(unit):
    sets = {"matrix": 32, "hash": 2, "fp32": 4}.get(unit, 8)
    done = on_gpus(f"unit={unit}", f"sets={sets}", gpus=1, faults=f"wrong-{unit}:0")
    finding = done.finding("wrong-answer")
    assert (done.code, alarms(done)) == (1, {("wrong-answer", "cuda:0")})
    assert f"multiprocessor 2 computed wrongly in the {unit} unit" in finding["message"]
    assert (finding["details"]["multiprocessors"], finding["details"]["unit"]) == ("2", unit)


def test_the_wrong_gpu_alone_fails_and_its_command_replays_it():
    server = {"gpus": 2, "faults": "wrong-fp32:1"}
    done = on_gpus("unit=fp32", "sets=4", **server)
    assert [each["status"] for each in done.results] == ["ok", "wrong"]
    details = done.finding("wrong-answer")["details"]
    again = on_server(*shlex.split(details["replay"])[1:], **server)
    assert (alarms(again), again.finding("wrong-answer")["details"]) == (alarms(done), details)


def test_a_multiprocessor_that_was_never_seen_is_not_passed():
    case = {"workload": "integrity", "unit": "fp32"}
    done = check(case, gpus=1, faults="unused-multiprocessor:0")
    assert (done.code, done.results[0]["verified"]) == (3, False)
    assert "only 1 of its 2 multiprocessors" in done.finding("could-not-run")["message"]


def test_the_kernel_agrees_with_the_reference_under_opencl():
    gpus = json.loads(truepeak("info", "--format=json").out)["host"]["gpus"]
    found = [gpu["device"] for gpu in gpus if gpu.get("is_cpu")] or skip_without("PoCL")
    flags = (f"--device={found[0]}", "--no-save", "--format=json", *ONE_PASS)
    result, matrix = truepeak("run", "integrity", "unit=all,matrix", "sets=1", *flags).results
    assert (matrix["status"], "that OpenCL can reach" in matrix["reason"]) == ("skipped", True)
    assert (result["verified"], result["metrics"]["units_skipped"]) == (True, "matrix")
    assert "multiprocessors" not in result["metrics"]


def test_a_soak_of_the_cpu_mixes_in_both_tests():
    healthy = measure(*CPU_SOAK, preexec_fn=on_two_cpus)
    by_workload = {each["workload"]: each for each in healthy.results}
    assert all(by_workload[name]["verified"] for name in ("gemm", "integrity", "memtest"))
    assert numbers(by_workload["integrity"]["metrics"]["cpus"]) == CPUS[:2]
    assert by_workload["memtest"]["metrics"]["covered_bytes"] == 1 << 20
    assert "lowest_sustained_share" not in by_workload["integrity"]["metrics"]


@pytest.mark.slow
def test_a_soak_names_a_wrong_core():
    done = measure(*CPU_SOAK, env=wrong_core(CPUS[:2][-1]), preexec_fn=on_two_cpus)
    finding = done.finding("wrong-answer")
    assert (done.code, finding["details"]["cpus"]) == (1, str(CPUS[:2][-1]))
    assert "s into the run" in finding["message"]


def test_a_soak_of_gpus_names_a_wrong_multiprocessor_and_goes_on_with_the_others():
    """The millionth operation comes in the second pass, which is amid the load."""
    done = on_server(*SHORT_SOAK, "--device=gpu", gpus=2, faults="wrong-hash:1")
    assert (done.code, alarms(done)) == (1, {("wrong-answer", "cuda:1")})
    assert done.finding("wrong-answer")["details"]["multiprocessors"] == "2"
    assert all(each["verified"] for each in done.results if each["device"] == "cuda:0")
    assert [len(each["rounds"]) for each in done.results if each["status"] == "wrong"] == [1]


def test_a_soak_of_gpus_reports_a_stuck_bit_once():
    done = on_server(*SHORT_SOAK, "--device=gpu", gpus=1, faults="stuck-bit:0,in-first-buffer:0")
    assert (done.code, alarms(done)) == (1, {("wrong-answer", "cuda:0")})
    assert [each["workload"] for each in done.results if each["status"] == "wrong"] == ["memtest"]
    assert "rewritten. It was found at 2" in done.finding("wrong-answer")["message"]


def test_a_test_that_cannot_run_does_not_end_the_load():
    done = on_server(*SHORT_SOAK, "--device=gpu", gpus=1, faults="unused-multiprocessor:0")
    unverified = [each["workload"] for each in done.results if not each["verified"]]
    assert (done.code, unverified) == (3, ["integrity"])
