"""`soak` on mock GPUs: its units, its floors, its full queue and its pulses."""

import json
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from server import LIBRARIES, TYPES, alarms, on_server
from support import PROGRAM, assert_refused, environment, preloading, truepeak, wait_until

BRIEF = ("soak", "--duration=0.3s", "--device=gpu")
TESTS = ("integrity", "memtest")


def load_of(done):
    return [each for each in done.results if each["workload"] not in TESTS]


def units(done):
    return sorted(each["params"].get("dtype", each["workload"]) for each in done.results)


def mock_server(gpus):
    return {"MOCK_STATE": tempfile.mkdtemp(dir=Path.cwd()), "MOCK_GPUS": gpus}


def stopped_soak(*flags, faults, when, number=signal.SIGTERM):
    """Sends the signal once `when` holds for the journal's events, and reports the run."""
    journal = Path("run/journal.jsonl")

    def events():
        lines = journal.read_text().split("\n")[:-1] if journal.exists() else []
        return [json.loads(line) for line in lines]

    command = [PROGRAM, *BRIEF, "dtype=bf16", "--out=run", f"--cuda-libs={LIBRARIES}", *flags]
    variables = environment(**mock_server(1), MOCK_FAULTS=faults)
    with subprocess.Popen(command, env=variables) as running:
        try:
            wait_until(lambda: when(events()))
        finally:
            running.send_signal(number)
    return truepeak("report", "run", "--format=json")


def test_each_unit_has_its_turns_and_the_queue_outlasts_a_host_that_wakes_late():
    done = on_server(*BRIEF, gpus=1, wake_microseconds=1000)
    assert (done.code, alarms(done), units(done)) == (0, set(), sorted([*TYPES, "memory", *TESTS]))
    assert all(each["verified"] and len(each["rounds"]) > 1 for each in done.results)
    for each in load_of(done):
        metrics = each["metrics"]
        assert len(each["rounds"]) >= 6
        assert metrics["checked_calls"] == sum(one["calls"] for one in each["rounds"])
        assert metrics["lowest_sustained_share"] > 0.99
        assert metrics["busy_share"] == 1
    filled = sum(each["metrics"]["filled_bytes"] for each in load_of(done))
    filled += done.results[-1]["metrics"]["covered_bytes"]
    assert 0.75 < filled / (768 << 10) <= 0.8


def test_the_shortest_soak_ends_once_it_has_enough_rounds():
    done = on_server(*BRIEF, "dtype=bf16", "--duration=1ms", gpus=1)
    assert (done.code, len(done.results[0]["rounds"]) >= 10) == (0, True)


def test_a_queue_that_drains_is_reported():
    done = on_server(*BRIEF, "dtype=bf16", gpus=1, wake_microseconds=100_000)
    assert units(done) == ["bf16"]
    assert done.results[0]["metrics"]["busy_share"] < 0.5
    assert done.finding("low-utilisation")["severity"] == "warn"


def test_a_gpu_that_is_slow_from_the_start_fails_by_the_floors_of_check():
    done = on_server(*BRIEF, "--as=l40s", gpus=1, capability=89)
    assert (done.code, ("below-floor", "cuda:0") in alarms(done)) == (1, True)
    assert "fp64" not in units(done)
    assert all(each["floor"] > each["value"] for each in load_of(done))


def test_most_gpus_may_be_the_slow_ones():
    done = on_server(*BRIEF, "dtype=bf16", gpus=5, faults="slow:0,slow:2,slow:3")
    assert alarms(done) == {("slow-gpu", f"cuda:{index}") for index in (0, 2, 3)}


def test_one_wrong_product_in_a_full_queue_is_found_with_its_type():
    done = on_server(*BRIEF, gpus=2, faults="flip-late:1,early:1")
    assert (done.code, alarms(done)) == (1, {("wrong-answer", "cuda:1")})
    (wrong,) = (each for each in done.results if each["status"] == "wrong")
    assert wrong["params"]["dtype"] == "fp16"
    assert "its bits differ" in wrong["reason"]
    assert all(each["verified"] for each in done.results if each["device"] == "cuda:0")


def test_first_outputs_are_compared_among_like_gpus():
    done = on_server(*BRIEF, "dtype=bf16", gpus=3, faults="low-bit:2")
    assert (done.code, {device for _, device in alarms(done)}) == (1, {"cuda:2"})


def test_throttling_is_counted_before_the_samples_are_thinned():
    """The mock's brake shows in 30 samples."""

    def is_over(events):
        readings = [each for each in events if "throttling" in each]
        return sum(each["throttling"]["samples"] for each in readings) > 40

    done = stopped_soak("--duration=120s", faults="brief-brake:0", when=is_over)
    (kept,) = (each for each in done.record["telemetry"] if each["name"] == "throttle_reasons")
    assert done.record["health"][0]["throttling"]["hardware_power"] == 30
    assert sum(int(value) & 0x80 > 0 for value in kept["values"]) < 30
    assert (done.code, done.finding("hardware-slowdown")["severity"]) == (1, "fail")


def test_a_gpu_without_room_for_its_cases_does_not_pass():
    assert on_server(*BRIEF, gpus=2, faults="full:1").code == 3


def test_pulses_are_checked_and_are_neither_a_sag_nor_idle_time():
    flags = ("--pulse", "dtype=bf16", "--format=json", f"--cuda-libs={LIBRARIES}")
    done = truepeak(*BRIEF, *flags, env=mock_server(2) | {"MOCK_WAKE_MICROSECONDS": 1000})
    assert (done.code, done.alarms) == (0, [])
    for each in done.results[:2]:
        assert each["metrics"]["pulses"] > 0
        assert each["metrics"]["busy_share"] == 1
    assert "pulses" not in on_server(*BRIEF, "dtype=bf16", gpus=1).results[0]["metrics"]


@pytest.mark.parametrize(("number", "lost"), [(signal.SIGKILL, True), (signal.SIGTERM, False)])
def test_a_journal_that_ends_in_pulses_says_that_power_may_have_been_lost(number, lost):
    """The GPU stops in its first pulse, so the run cannot end by itself."""
    done = stopped_soak(
        "--pulse",
        faults="hang-in-pulse:0,early:0",
        when=lambda events: any("pulses" in each.get("metrics", {}) for each in events),
        number=number,
    )
    assert (done.code, "power-loss" in done.alarms) == (3, lost)
    assert all("may have lost power" in each["message"] for each in done.findings("power-loss"))


def test_nothing_is_pulsed_where_the_journal_cannot_be_written():
    Path("file").touch()
    flags = ("--pulse", "dtype=bf16", "--out=file/run", "--format=json", f"--cuda-libs={LIBRARIES}")
    done = truepeak(*BRIEF, *flags, env=mock_server(1))
    assert done.code != 0
    assert done.results[0]["metrics"]["pulses"] == 0
    assert "were not pulsed" in done.finding("device-untested")["message"]


def test_the_first_pulse_waits_until_its_note_is_on_the_disk():
    Path("synced").mkdir()
    failing = preloading("failing_sync", SYNCED_COPY=Path("synced/journal.jsonl").resolve())
    flags = ("--pulse", "dtype=bf16", "--out=run", "--format=json", f"--cuda-libs={LIBRARIES}")
    done = truepeak(*BRIEF, *flags, env=mock_server(1) | failing)
    assert (done.code, done.results[0]["metrics"]["pulses"]) == (3, 0)
    assert "cannot sync the journal" in done.finding("device-untested")["message"]
    left = truepeak("report", "synced", "--format=json")
    assert "after 0 earlier pulses" in left.finding("power-loss")["message"]


def test_pulses_need_a_gpu_and_a_saved_run():
    assert_refused(on_server(*BRIEF, "--pulse"), "leave out --no-save")
    assert_refused(truepeak("soak", "--pulse", "--device=cpu"), "this soak has none")
