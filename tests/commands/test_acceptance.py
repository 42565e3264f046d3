"""Profiles that include another, cases with a duration, and the report of what was covered."""

import re
from pathlib import Path

import pytest

import server
from journal import Journal
from support import CPUS, assert_refused, measure, on_terminal, truepeak, write_profile

HASH = {"workload": "sha256", "size": 64, "streams": 1, "threads": 1}
MEMTEST = {"workload": "memtest", "size": "1M", "pattern": "address"}


def covered_rows(done):
    lines = [" ".join(line.split()) for line in done.out.splitlines()]
    return [
        line for line in lines if re.search(r" (memtest|integrity) .*(memory,|CPU|multi)", line)
    ]


def test_a_case_with_a_duration_runs_last_and_until_its_time_is_used():
    profile = write_profile(MEMTEST | {"duration": "500ms"}, HASH, rounds=2)
    done = measure("check", "--profile", profile)
    timed, plain = ([each["pass"] for each in result["rounds"]] for result in done.results)
    assert max(plain) < min(timed)
    assert [each["stopped"] for each in done.results] == ["budget", "rounds"]


def test_without_a_duration_a_test_of_answers_has_one_round():
    done = measure("check", "--profile", write_profile(MEMTEST))
    assert [(len(each["rounds"]), each["stopped"]) for each in done.results] == [(1, "rounds")]


def test_a_budget_prolongs_a_test_of_answers():
    done = measure("run", "memtest", "size=1M", "pattern=address", "--budget=2s")
    assert done.results[0]["stopped"] == "budget"


@pytest.mark.parametrize(("flag", "stopped"), [("--budget=2s", "budget"), ("--rounds=1", "rounds")])
def test_a_flag_cuts_a_duration_short(flag, stopped):
    profile = write_profile(MEMTEST | {"duration": "10h"})
    done = measure("check", "--profile", profile, flag, "--iterations=1")
    assert done.results[0]["stopped"] == stopped


def test_gpus_have_their_time_before_the_host():
    case = MEMTEST | {"size": "64K", "duration": "10h"}
    done = server.check(case, device="all", gpus=1, flags=("--rounds=1", "--iterations=1"))
    passes = {each["device"]: each["rounds"][0]["pass"] for each in done.results}
    assert passes["cuda:0"] < passes["cpu"]


def test_a_terminal_shows_the_time_that_is_left():
    profile = write_profile(MEMTEST | {"duration": "10m"})
    brief = ("--device=cpu", "--no-save", "--rounds=1", "--iterations=1")
    shown = on_terminal("check", "--profile", profile, *brief)
    assert re.search(r"\[ {20}\] +\d+% +(10:00|9:\d\d) left  running memtest", shown)
    assert " left " not in on_terminal("check", "--profile", profile, *brief, "--quiet")


@pytest.mark.slow
def test_acceptance_adds_its_long_tests_to_the_plain_check():
    # Planning is the same with a budget that lets no case start.
    done = measure("check", "--profile=acceptance", "--budget=1us")
    cases = [(each["workload"], each["params"].get("size")) for each in done.results]
    assert {"gemm", "memory", "integrity"} <= {name for name, _ in cases}
    assert ("memtest", "95%") in cases
    assert "storage" not in {name for name, _ in cases}
    assert done.code == 3
    assert "out-of-time" in done.alarms


def test_an_included_profile_keeps_its_cases_beside_the_new_ones():
    profile = write_profile(MEMTEST, include="quick")
    done = measure("check", "--profile", profile, "--budget=1us")
    assert {"gemm", "memtest"} <= {each["workload"] for each in done.results}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("include: other.yaml", "line 1: unknown profile to include 'other.yaml'"),
        ("cases:\n  - {workload: memtest, duration: soon}", "line 2: 'soon'"),
        ("cases:\n  - {workload: memtest, duration: 0s}", "line 2: 0s is zero"),
    ],
)
def test_a_bad_include_or_duration_is_refused(text, words):
    Path("profile.yaml").write_text(text)
    assert_refused(truepeak("check", "--profile=profile.yaml"), words)


def test_the_report_names_the_cpus_and_the_share_of_memory():
    profile = write_profile(MEMTEST, {"workload": "integrity", "unit": "integer", "sets": 1})
    rows = covered_rows(truepeak("check", "--profile", profile, "--device=cpu", "--no-save"))
    assert rows[0] == "memory memtest under 1% of the memory, 1 MiB"
    assert re.fullmatch(rf"cpu integrity CPUs? [-,\d]+ \({len(CPUS)} of \d+\); integer", rows[1])


def test_coverage_is_a_parts_widest_test_and_the_least_of_several_parts():
    journal = Journal()
    for device, share in (("cpu", 0.04), ("cpu", 0.899), ("cuda:0", 0.93), ("cuda:1", 0.41)):
        metrics = {"covered_share": share, "covered_bytes": round(share * 1000) * 2**30}
        journal.case("memtest", [50], params={"size": metrics["covered_bytes"]}, metrics=metrics)
        next(each for each in reversed(journal.events) if each["event"] == "case")["device"] = (
            device
        )
    assert covered_rows(journal.report("--quiet")) == [
        "memory memtest 89% of the memory, 899 GiB",
        "2 GPUs memtest at worst 41% of the memory, 410 GiB",
    ]


def acceptance_of(covered_share, rounds=(50,), required=True):
    """The memory's verdict, and the findings, after a healthy gemm and a healthy short test."""
    journal = Journal()
    journal.gemm([90] * 6)
    journal.case("memtest", [50], params={"size": 4096})
    covered = round(covered_share * 100) << 30
    metrics = {"covered_bytes": covered, "wanted_bytes": covered, "possible_bytes": 100 << 30}
    journal.case("memtest", rounds, params={"size": "95%"}, metrics=metrics, required=required)
    done = journal.report()
    return next(each["verdict"] for each in done.record["parts"] if each["name"] == "memory"), done


def test_a_required_test_of_a_busy_hosts_memory_earns_no_pass():
    verdict, done = acceptance_of(0.49)
    assert (verdict, done.code, done.alarms) == ("inconclusive", 3, ["could-not-run"])
    assert "covered only 49 GiB of 100 GiB" in done.finding("could-not-run")["message"]


@pytest.mark.parametrize(("share", "required"), [(0.5, True), (0.05, False)])
def test_half_of_the_memory_passes_and_so_does_any_share_that_is_not_required(share, required):
    verdict, done = acceptance_of(share, required=required)
    assert (verdict, done.code, done.alarms) == ("pass", 0, [])


def test_a_short_test_does_not_pass_a_memory_whose_long_test_never_began():
    verdict, done = acceptance_of(0.9, rounds=())
    assert (verdict, done.code, done.alarms) == ("inconclusive", 3, ["out-of-time"])


def test_a_test_that_found_a_fault_or_had_no_round_covers_nothing():
    journal = Journal()
    metrics = {"covered_share": 0.9, "covered_bytes": 2**30}
    wrong = journal.case("memtest", [50], params={"size": 1}, metrics=metrics)
    journal.add("failure", case=wrong, status="wrong", reason="a word was wrong")
    journal.case("memtest", [], params={"size": 2}, metrics=metrics)
    done = journal.report("--quiet")
    assert done.code == 1
    assert "Coverage" not in done.out
