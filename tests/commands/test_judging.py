"""Verdicts and findings, on invented rounds."""

import pytest

from journal import IDLE, Journal


@pytest.mark.parametrize(
    ("values", "verdict", "code", "finding"),
    [
        ([61] * 10, "pass", 0, None),
        ([90] * 9 + [10], "pass", 0, None),
        ([59] * 10, "fail", 1, "below-floor"),
        ([50] * 9 + [90], "fail", 1, "below-floor"),
        ([90] * 8 + [50] * 2, "inconclusive", 3, "too-close"),
        ([90] * 5, "inconclusive", 3, "too-few-rounds"),
        ([10] * 5, "inconclusive", 3, "too-few-rounds"),
        # Fifteen rounds are where a test at 97.5% differs from the 95% interval that is shown.
        ([50] * 12 + [90] * 3, "inconclusive", 3, "too-close"),
    ],
)
def test_the_whole_interval_decides_against_a_floor(values, verdict, code, finding):
    journal = Journal()
    journal.gemm(values)
    done = journal.report()
    assert (done.code, done.record["verdict"]) == (code, verdict)
    assert [(each["verdict"], each["floor"]) for each in done.results] == [(verdict, 60)]
    assert [each["code"] for each in done.record["findings"]] == ([finding] if finding else [])


def test_gemm_is_judged_against_the_ceiling_of_its_own_pass():
    journal = Journal()
    journal.gemm([90, 45] * 5, ceilings=[100, 50] * 5)
    done = journal.report()
    assert done.code == 0
    assert done.results[0]["peak"]["share"] == pytest.approx(0.9)
    assert done.results[0]["peak"]["source"] == "measured"


def test_a_figure_has_its_interval_and_the_time_of_one_call():
    journal = Journal(judges_speed=False)
    journal.case("memory", range(1, 11), each_round=lambda n: {"samples": [1, 3]})
    done = journal.report()
    result = done.results[0]
    assert (done.code, done.record["verdict"], result["verdict"]) == (0, None, None)
    assert (result["value"], result["low"], result["high"]) == (5.5, 2, 9)
    assert result["seconds"] == pytest.approx(1 / 5.5)
    assert (result["metrics"]["cv"], result["metrics"]["p50_seconds"]) == (0.5, 2)
    assert result["peak"] is None


def test_a_slow_system_blas_warns_and_does_not_fail():
    journal = Journal()
    journal.gemm([90] * 10)
    journal.gemm([5] * 10, advisory=True, metrics={"library_path": "/lib/libblas.so.3"})
    done = journal.report()
    assert done.code == 0
    assert done.finding("slow-blas")["severity"] == "warn"
    assert "/lib/libblas.so.3" in done.finding("slow-blas")["message"]


def test_a_check_that_judged_no_speed_does_not_pass():
    journal = Journal()
    journal.case("memory", [40] * 10)
    journal.gemm([90] * 10, advisory=True)
    done = journal.report()
    assert done.code == 3
    assert done.finding("nothing-judged")
    assert done.record["measured_only"] == ["memory"]


@pytest.mark.parametrize(
    ("required", "code", "finding"), [(False, 0, "skipped"), (True, 3, "could-not-run")]
)
def test_a_skip_blocks_a_pass_only_where_the_case_is_required(required, code, finding):
    journal = Journal()
    journal.gemm([90] * 10)
    skipped = journal.case("gemm", [], required=required)
    journal.add("failure", case=skipped, status="skipped", reason="no fp16 here")
    done = journal.report()
    assert done.code == code
    assert "no fp16 here" in done.finding(finding)["message"]


def test_a_broken_ceiling_fails_the_run_and_leaves_gemm_unjudged():
    journal = Journal()
    journal.gemm([90] * 10)
    journal.add("failure", case=0, status="wrong", reason="bad sums")
    done = journal.report()
    assert (done.code, done.results[0]["verdict"]) == (1, "inconclusive")
    assert done.finding("wrong-answer")
    assert done.finding("no-ceiling")


def test_a_share_far_over_the_ceiling_is_pointed_out():
    journal = Journal()
    journal.gemm([300] * 10)
    assert "300%" in journal.report().finding("over-peak")["message"]


def test_repeats_that_differ_in_their_bits_are_wrong():
    journal = Journal()
    journal.gemm([90] * 10, each_round=lambda n: {"fingerprint": "b" if n == 7 else "a"})
    done = journal.report()
    assert (done.code, done.results[0]["status"], done.results[0]["value"]) == (1, "wrong", None)


def test_an_untested_gpu_is_never_a_pass():
    journal = Journal(untested=[{"device": "pci:0000:17:00.0", "reason": "Not tested."}])
    journal.gemm([90] * 10)
    done = journal.report()
    assert (done.code, done.finding("device-untested")["device"]) == (3, "pci:0000:17:00.0")


@pytest.mark.parametrize(
    ("readings", "finding", "words"),
    [
        ({"run_queue_wait": 0.5, "run_queue_wait_cpu": 3}, "contention", "on cpu 3"),
        ({"sibling_busy": 1, "sibling_busy_cpu": 67}, "contention", "on cpu 67"),
        ({"steal": 0.3}, "steal-time", "30%"),
        ({"throttled": 0.4, "run_queue_wait": 0.45}, "cpu-throttled", "quota"),
    ],
)
@pytest.mark.parametrize(("value", "code", "verdict"), [(90, 0, "pass"), (40, 3, "inconclusive")])
def test_contention_can_keep_a_case_from_failing_but_not_from_passing(
    readings, finding, words, value, code, verdict
):
    journal = Journal()
    journal.gemm([value] * 10, each_round=lambda n: {"telemetry": IDLE | readings})
    done = journal.report()
    assert (done.code, done.results[0]["verdict"]) == (code, verdict)
    assert [each["code"] for each in done.record["findings"]] == [finding]
    assert words in done.finding(finding)["message"]


def test_a_few_disturbed_rounds_are_not_contention():
    journal = Journal()
    journal.gemm([90] * 10, each_round=lambda n: {"telemetry": {"run_queue_wait": 0.5 * (n < 3)}})
    assert journal.report().code == 0


def test_a_kernel_that_hides_waiting_is_not_said_to_be_idle():
    journal = Journal()
    journal.case("memory", [40] * 10, floor=30, each_round=lambda n: {"telemetry": {}})
    done = journal.report()
    assert done.finding("contention-unknown")
    assert "contention" not in done.record["judged"]


def with_cores(rates, groups=None, telemetry=IDLE):
    journal = Journal()
    journal.gemm([90] * 10)
    groups = groups or [0] * len(rates)
    parts = [{"name": f"cpu {i}", "group": g, "lanes": [i]} for i, g in enumerate(groups)]
    journal.case(
        "peak",
        [sum(rates)] * 10,
        part_kind="core",
        parts=parts,
        each_round=lambda n: {"lanes": [r + n / 10 for r in rates], "telemetry": telemetry},
    )
    return journal.report()


def test_one_slow_core_is_named():
    done = with_cores([100, 101, 100, 99, 100, 80, 100, 101])
    assert (done.code, done.results[1]["verdict"]) == (1, "fail")
    assert [each["message"][:6] for each in done.findings("slow-core")] == ["cpu 5 "]


def test_efficiency_cores_are_compared_among_themselves():
    done = with_cores([100] * 8 + [40] * 3, groups=[0] * 8 + [1] * 3)
    assert (done.code, done.results[1]["verdict"]) == (0, "pass")
    assert "each core against its siblings" in done.record["judged"]


def test_the_slower_of_two_cores_fails_if_the_gap_is_gross():
    done = with_cores([100, 50])
    assert (done.code, done.finding("slow-core")["message"][:6]) == (1, "cpu 1 ")
    assert with_cores([100, 97]).code == 0


def test_a_core_that_another_process_slowed_is_not_accused():
    done = with_cores([100, 100, 100, 50], telemetry={"run_queue_wait": 0.5})
    assert (done.code, done.findings("slow-core")) == (3, [])


def test_one_slow_numa_node_is_named():
    journal = Journal()
    parts = [{"name": f"NUMA node {i}", "group": 2, "lanes": [2 * i, 2 * i + 1]} for i in range(4)]
    rates = {"lanes": [20, 20, 20, 20, 10, 11, 20, 20]}
    journal.case("memory", [80] * 10, part_kind="numa", parts=parts, each_round=lambda n: rates)
    done = journal.report()
    assert done.code == 1
    assert done.finding("slow-numa-node")["message"].startswith("NUMA node 2 gives 21.00 GB/s")
