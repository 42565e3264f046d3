"""`soak`: planted faults in real loads, and sags in invented rounds."""

from pathlib import Path

import pytest

from journal import IDLE, Journal
from ranks import needs_mpi
from server import alarms, on_server
from support import FAULTY_CBLAS, STEP_CLOCK, measure, preloading, truepeak

SMALL = ("size=64", "threads=1", "--memory=1M")


def soak_with(fault):
    return measure(
        "soak", *SMALL, f"library={FAULTY_CBLAS}", "--duration=4s", env={"CBLAS_FAULT": fault}
    )


def invented(values, **reading):
    journal = Journal()
    journal.events[0]["manifest"]["soak_seconds"] = len(values)
    journal.case(
        "gemm",
        values,
        each_round=lambda n: {"telemetry": IDLE | (reading if values[n] < 90 else {})},
    )
    return journal.report()


def test_a_soak_checks_every_product_of_every_set():
    (result,) = measure("soak", *SMALL, "library=onednn", "--duration=0.5s").results
    assert result["verified"]
    assert result["metrics"]["operand_sets"] == (1 << 20) // (3 * 64 * 64 * 4)
    assert result["metrics"]["checked_calls"] == sum(each["calls"] for each in result["rounds"])


def test_the_threads_that_check_a_cblas_do_not_spin_on_its_cores():
    log = Path("waits.log").resolve()
    measure(
        "soak", *SMALL, f"library={FAULTY_CBLAS}", "--duration=0.5s", env={"CBLAS_WAIT_LOG": log}
    )
    *tuners, soaker = log.read_text().split()
    assert (set(tuners), soaker) == ({"default"}, "passive")


def test_one_wrong_product_in_the_middle_is_found_with_its_device_and_moment():
    done = soak_with("late-wrong")
    (result,) = done.results
    assert (done.code, result["status"]) == (1, "wrong")
    assert result["metrics"]["failed_at_seconds"] >= result["rounds"][-1]["at"] - 0.1
    assert all(
        part in done.finding("wrong-answer")["message"]
        for part in ("on cpu at 20", "product 399, of set")
    )


@pytest.mark.slow
def test_a_planted_sag_is_found():
    assert "cpu sagged by" in soak_with("late-sag").finding("sag")["message"]


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ([100] * 600, 0),
        ([100] * 300 + [20] * 20 + [100] * 280, 0),
        ([130] * 20 + [100, 85] * 290, 0),
        ([100] * 250 + [70] * 100 + [100] * 250, 1),
        ([100] * 60 + [70] * 540, 1),
        ([100 - n / 12 for n in range(600)], 1),
        ([100] * 8, 3),
        ([100] * 25 + [60] * 575, 1),
        (([100] * 40 + [50] * 20) * 10, 1),
        ([50] * 120 + [100] * 480, 1),
        ([100] * 25 + [90] * 575, 0),
    ],
    ids=[
        "even",
        "a blip",
        "turbo, then noise",
        "a sag",
        "an early sag",
        "a decline",
        "too short",
        "in the first minute",
        "now and then",
        "a slow start",
        "settling",
    ],
)
def test_only_a_sustained_sag_fails(values, code):
    assert invented(values).code == code


@pytest.mark.parametrize(("seconds", "code"), [(6, 3), (12, 1)])
def test_a_dip_of_a_few_seconds_does_not_fail_a_short_soak(seconds, code):
    done = invented([100] * 30 + [50] * seconds + [100] * 10)
    assert (done.code, "too brief" in done.finding("sag")["message"]) == (code, code == 3)


def test_a_sag_is_placed_in_time_and_steal_or_heat_is_named():
    values = [100] * 250 + [70] * 100 + [100] * 250
    assert (
        "by 30%, from 100.0 to 70.00 GFLOP/s, between 250 and 349 s"
        in invented(values).finding("sag")["message"]
    )
    assert invented(values, steal=0.3).code == 3
    assert invented(values, run_queue_wait=0.5).code == 3
    assert (
        invented([89] * 60, thermal_throttle=0.2).finding("thermal-throttle")["severity"] == "fail"
    )


@pytest.mark.parametrize(("processes", "code"), [(1, 1), (2, 3)])
def test_a_gpus_sag_beside_another_process_has_no_verdict(processes, code):
    journal = Journal()
    manifest = journal.events[0]["manifest"]
    manifest["soak_seconds"] = 600
    manifest["hosts"][0]["gpus"] = [{"device": "cuda:0", "name": "Mock GPU"}]
    journal.add("case", workload="gemm", device="cuda:0", params={}, unit="GFLOP/s", work=1e9)
    for at in range(600):
        slow = 200 <= at < 300
        sample = {"at": at, "processes": processes if slow else 1}
        journal.add("round", case=0, at=at, value=50 if slow else 100, **{"pass": at})
        journal.add("readings", device="cuda:0", health={"processes": 0}, samples=[sample])
    done = journal.report()
    assert done.code == code
    assert ("Another process was on the GPU" in done.finding("sag")["message"]) == (code == 3)


@pytest.mark.parametrize(("values", "code"), [([80] * 60, 0), ([55] * 12 + [45] * 48, 1)])
def test_all_of_a_cpus_rounds_are_held_to_the_peak_that_was_measured_before(values, code):
    journal = Journal()
    journal.events[0]["manifest"]["soak_seconds"] = 60
    ceiling = journal.case("peak", [100] * 12, helper=True)
    journal.case("gemm", values, ceiling=ceiling, floor_share=0.48)
    done = journal.report()
    assert (done.code, done.alarms) == (code, ["below-floor"] * code)


def test_a_cpu_that_is_slow_from_the_start_fails():
    flags = ("library=onednn", "--duration=0.5s")
    done = measure("soak", *SMALL, *flags, env=preloading("fast_clock"))
    assert (done.code, done.finding("slow-clock")["severity"]) == (1, "fail")


def test_a_slow_peak_is_measured_for_longer_before_it_fails():
    workers = Path("workers").resolve()
    env = STEP_CLOCK | {"STEP_CLOCK_UNEVEN": workers}
    done = measure("soak", *SMALL, "library=onednn", "--duration=1ms", env=env)
    assert (done.code, done.finding("below-floor")["message"][:4]) == (1, "peak")
    assert workers.stat().st_size > 60


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ("slow:1", {("slow-gpu", "cuda:1")}),
        ("", set()),
        ("warm:0,xid:2,early:2", {("thermal-throttle", "cuda:0"), ("xid", "cuda:2")}),
    ],
)
def test_gpus_are_soaked_together_and_watched(faults, expected):
    done = on_server(
        "soak", "size=32", "--memory=64K", "--duration=2s", "--device=gpu", gpus=3, faults=faults
    )
    assert alarms(done) == expected
    assert done.code == (1 if expected else 0)
    load = [each for each in done.results if each["workload"] not in ("integrity", "memtest")]
    starts, ends = ([each["rounds"][end]["at"] for each in load] for end in (0, -1))
    assert max(starts) < min(ends)


@needs_mpi
def test_ranks_make_an_all_reduce_between_their_products():
    done = measure("soak", *SMALL, "library=onednn", "--duration=2s", "--ranks=2")
    assert sorted((each["workload"], each["verified"]) for each in done.results) == [
        ("collective", True),
        ("gemm", True),
    ]
    assert done.record["complete"]


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("10m", "--duration 10m"),
        ("--memory=99%", "up to 95%"),
        ("--memory=lots", "such as 80%"),
        ("size=8,16", "one value"),
    ],
)
def test_bad_usage_names_the_cause(argument, message):
    done = truepeak("soak", argument)
    assert (done.code, message in done.err) == (2, True)
