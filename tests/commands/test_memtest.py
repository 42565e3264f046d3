"""`memtest` on the host, on the mock GPUs and on PoCL: each planted fault, and its healthy twin."""

import json
import os
import signal
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

import server
from machine import put
from support import assert_refused, measure, preloading, skip_without, truepeak, write_profile

BRIEF = ("memtest", "size=8MiB", "hold=0.001")
BIT = "0x0000000000020000"
EDAC = "sys/devices/system/edac/mc/mc0"


def on_host(fault, *arguments, command="run", **variables):
    env = preloading("bad_memory", BAD_MEMORY=fault, **variables)
    return measure(command, *(arguments or BRIEF), env=env)


def only_failure(done, code, part):
    failures = [each for each in done.record["findings"] if each["severity"] == "fail"]
    assert (done.code, [(each["code"], each["part"]) for each in failures]) == (1, [(code, part)])
    failed = {each["name"]: each["failed"] for each in done.record["parts"] if "failed" in each}
    assert [name for name in failed if failed[name]] == [part]
    assert "answers" in failed[part]
    return failures[0]


def assert_wrong_bit(found, offset, repeats):
    details = found["details"]
    assert (details["offset"], details["wrong_bits"], details["wrong_words"]) == (offset, BIT, 1)
    assert int(details["expected"], 16) ^ int(details["found"], 16) == int(BIT, 16)
    assert (details["repeats"], details["second_read"]) == (repeats, "wrong")
    assert f"1 word of memory was wrong, at offset {offset:#x}" in found["message"]
    assert f"expected {details['expected']}, found {details['found']} (bit 17" in found["message"]
    assert ("It repeats" if repeats else "It did not repeat") in found["message"]


@contextmanager
def during_a_pass(act):
    """Calls `act` with the worker's pid and its memory's address, between two sweeps."""
    os.mkfifo("ask")
    os.mkfifo("answer")

    def serve():
        pid, address = map(int, Path("ask").read_text().split())
        with Path("answer").open("w"):
            act(pid, address)

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    yield {"BAD_MEMORY_PIPES": Path.cwd()}
    thread.join(10)
    assert not thread.is_alive()


def test_healthy_memory_passes_every_pattern_and_says_what_it_covered():
    done = on_host("none", *BRIEF, "pattern=all,address,inversions,walking,random,hold")
    assert (done.code, done.alarms, len(done.results)) == (0, [], 6)
    total = int(Path("/proc/meminfo").read_text().split()[1]) * 1024
    for each in done.results:
        metrics = each["metrics"]
        assert (each["verified"], len(each["rounds"])) == (True, 1)
        assert metrics["covered_bytes"] == 8 << 20
        assert metrics["covered_share"] == pytest.approx((8 << 20) / total, rel=0.01)
        assert (metrics["ecc_corrected"], metrics["ecc_uncorrected"]) == (None, None)


@pytest.mark.parametrize("pattern", ["all", "address", "inversions", "walking", "random", "hold"])
def test_every_pattern_places_a_stuck_bit(pattern):
    found = only_failure(on_host("stuck", *BRIEF, f"pattern={pattern}"), "wrong-answer", "memory")
    assert_wrong_bit(found, 0x123458, repeats=True)
    physical = found["details"].get("physical_address")
    assert not physical or (physical.endswith("458") and physical in found["message"])


@pytest.mark.parametrize("flip", [1 << 17, 0])
def test_a_bit_that_another_process_flips_once_fails_and_is_not_retried(flip):
    def change(pid, address):
        assert Path(f"/proc/{pid}/oom_score_adj").read_text() == "1000\n"
        with Path(f"/proc/{pid}/mem").open("r+b", buffering=0) as memory:
            word = int.from_bytes(os.pread(memory.fileno(), 8, address + 0x654320), "little")
            os.pwrite(memory.fileno(), (word ^ flip).to_bytes(8, "little"), address + 0x654320)

    with during_a_pass(change) as variables:
        done = on_host("paused", *BRIEF, f"--rounds={3 if flip else 1}", **variables)
    if flip:
        assert_wrong_bit(only_failure(done, "wrong-answer", "memory"), 0x654320, repeats=False)
        assert done.results[0]["rounds"] == []
    else:
        assert (done.code, done.results[0]["verified"]) == (0, True)


def test_one_page_at_two_addresses_names_both():
    found = only_failure(on_host("aliased", *BRIEF, "threads=1"), "wrong-answer", "memory")
    details = found["details"]
    assert (details["offset"], details["alias_offset"]) == (0x10000, 0x510000)
    assert (details["wrong_words"], details["repeats"]) == (os.sysconf("SC_PAGESIZE") // 8, True)
    assert "written to offset 0x510000. It repeats: the two addresses share" in found["message"]


def test_aliasing_is_found_whichever_thread_comes_first():
    details = only_failure(on_host("aliased"), "wrong-answer", "memory")["details"]
    assert abs(details["offset"] - details["alias_offset"]) == 0x500000


def test_a_bus_error_is_the_memorys_and_no_crash():
    found = only_failure(on_host("poisoned"), "memory-error", "memory")
    assert found["details"]["offset"] // 4096 == 0x310
    assert found["message"].startswith("The memory had an uncorrectable error (SIGBUS) at offset")


def after_signal(number, kills):
    def kill(pid, _):
        put("proc/vmstat", f"oom_kill {5 + kills}\n")
        os.kill(pid, number)

    put("proc/vmstat", "oom_kill 5\n")
    Path("root/sys").mkdir()
    with during_a_pass(kill) as variables:
        return on_host("paused", TRUEPEAK_SYSFS=Path("root/sys").resolve(), **variables)


@pytest.mark.parametrize(
    ("number", "kills", "words"),
    [
        (signal.SIGKILL, 1, "by the out-of-memory killer"),
        (signal.SIGKILL, 0, "by a signal"),
        (signal.SIGTERM, 0, "by a signal"),
    ],
)
def test_an_out_of_memory_killer_is_no_fault_of_the_memory(number, kills, words):
    done = after_signal(number, kills)
    found = done.finding("could-not-run")
    assert (done.code, found["part"]) == (3, "memory")
    assert words in found["message"]
    assert "earlyoom" in found["action"]


def test_a_crash_fails_even_while_the_out_of_memory_killer_is_at_work():
    done = after_signal(signal.SIGABRT, kills=1)
    assert (done.code, done.alarms) == (1, ["crashed"])


def edac(*modules):
    """Each module is its corrected and its uncorrectable errors."""
    for kind, name in enumerate(("ce_count", "ue_count")):
        put(f"{EDAC}/{name}", f"{sum(each[kind] for each in modules)}\n")
        for number, counts in enumerate(modules):
            put(f"{EDAC}/dimm{number}/dimm_{name}", f"{counts[kind]}\n")
            put(f"{EDAC}/dimm{number}/dimm_label", f"DIMM_A{number}\n")


def check_with_ecc(*later):
    edac((90, 0), (0, 0))
    profile = write_profile({"workload": "memtest", "size": "8MiB", "hold": 0.001})
    with during_a_pass(lambda *_: edac(*later)) as variables:
        sysfs = Path("root/sys").resolve()
        return on_host(
            "paused", "--profile", profile, command="check", TRUEPEAK_SYSFS=sysfs, **variables
        )


def memory_verdict(done):
    return next(each["verdict"] for each in done.record["parts"] if each["name"] == "memory")


def test_old_corrected_errors_are_not_the_tests():
    done = check_with_ecc((90, 0), (0, 0))
    assert (done.findings("memory-corrected"), memory_verdict(done)) == ([], "pass")
    assert (done.results[0]["metrics"]["ecc_corrected"], done.results[0]["verdict"]) == (0, "pass")
    assert [each["judged"] for each in done.record["parts"] if each["name"] == "memory"] == [
        ["answers"]
    ]


@pytest.mark.parametrize("count", [2, 50])
def test_errors_that_ecc_hid_warn_once_and_name_their_module(count):
    done = check_with_ecc((90, 0), (count, 0))
    (found,) = done.findings("memory-corrected")
    assert (found["severity"], found["part"], memory_verdict(done)) == ("warn", "memory", "pass")
    assert f"{count} corrected errors during its test, most of them on DIMM_A1" in found["message"]
    assert done.results[0]["metrics"]["ecc_corrected"] == count


def test_an_uncorrectable_error_in_the_counters_fails_once():
    found = only_failure(check_with_ecc((90, 0), (0, 1)), "memory-error", "memory")
    assert found["action"] == "Replace the module DIMM_A1."
    assert (found["details"]["ecc_uncorrected"], found["details"]["ecc_corrected"]) == (1, 0)


def test_a_share_stays_a_share_in_the_case():
    (result,) = measure("run", "memtest", "size=0.05%", "pattern=random", "--rounds=2").results
    assert (result["params"]["size"], len(result["rounds"])) == ("0.05%", 2)
    assert "hold" not in result["params"]
    assert 0 < result["metrics"]["covered_share"] <= 0.0005


@pytest.mark.parametrize(
    ("size", "words"),
    [
        ("80", "for a share, write size=80%"),
        ("0%", "over 0% and up to 100%"),
        ("101%", "over 0% and up to 100%"),
        ("900TiB", "can be spared; try size=90%"),
    ],
)
def test_a_size_that_cannot_be_is_refused(size, words):
    assert_refused(truepeak("run", "memtest", f"size={size}", "--device=cpu"), words)


def on_gpus(faults="", size="80%", rounds=1, **settings):
    case = ("memtest", f"size={size}", "hold=0.001", "--device=cuda", f"--rounds={rounds}")
    return server.on_server("run", *case, gpus=2, faults=faults, **settings)


# The mock's buffers are 64 KiB, and its faults are in the second.
PIECE = 64 << 10


def test_healthy_gpus_are_covered_in_several_buffers():
    done = on_gpus()
    assert (done.code, done.alarms) == (0, [])
    for each in done.results:
        metrics = each["metrics"]
        assert (each["verified"], metrics["buffers"], metrics["ecc_corrected"]) == (True, 10, 0)
        assert metrics["covered_share"] == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize(("fault", "repeats"), [("stuck-bit", True), ("flipped-bit", False)])
def test_a_wrong_bit_is_placed_on_its_gpu(fault, repeats):
    done = on_gpus(f"{fault}:1")
    assert_wrong_bit(only_failure(done, "wrong-answer", "cuda:1"), PIECE + 8200, repeats)
    assert [each["status"] for each in done.results] == ["ok", "wrong"]


def test_two_addresses_of_one_page_are_placed_on_their_gpu():
    details = only_failure(on_gpus("aliased-page:0"), "wrong-answer", "cuda:0")["details"]
    assert (details["offset"], details["alias_offset"]) == (PIECE + 4096, PIECE + 20480)
    assert (details["wrong_words"], details["repeats"]) == (512, True)


def test_a_gpu_that_others_have_half_filled_says_what_it_left_out():
    done = on_gpus(size="512KiB", free_memory=300 << 10)
    assert (done.code, server.alarms(done)) == (0, {("skipped", "cuda:0"), ("skipped", "cuda:1")})
    assert "covered only 292 KiB of 512 KiB" in done.finding("skipped")["message"]


@pytest.mark.parametrize(("free_kib", "verdict"), [(300, "inconclusive"), (500, "pass")])
def test_a_required_share_of_a_busy_gpu_earns_no_pass(free_kib, verdict):
    case = {"workload": "memtest", "size": "95%", "hold": 0.001, "required": True}
    done = server.check(case, gpus=1, free_memory=free_kib << 10)
    assert done.results[0]["verdict"] == verdict
    assert len(done.findings("could-not-run")) == (verdict != "pass")


def test_a_gpus_corrected_errors_are_counted():
    done = on_gpus("early:1,corrected:1", rounds=2)
    assert server.alarms(done) == {("ecc-corrected", "cuda:1")}
    assert [each["metrics"]["ecc_corrected"] for each in done.results] == [0, 1]


@pytest.mark.slow
def test_the_kernel_is_right_on_pocl():
    gpus = json.loads(truepeak("info", "--format=json").out)["host"]["gpus"]
    devices = [each["device"] for each in gpus if each.get("is_cpu")] or skip_without("PoCL")
    flags = (f"--device={devices[0]}", "--no-save", "--format=json")
    done = truepeak("run", "memtest", "size=1028KiB", "hold=0.001", *flags)
    assert (done.code, done.results[0]["verified"]) == (0, True)
    assert done.results[0]["metrics"]["covered_bytes"] == 1028 << 10
