"""Faults planted in a server with eight GPUs: each gets the right finding, on the right GPU."""

import pytest

from server import BRIEFLY, PCIE_PRODUCT, PRODUCT, TYPES, alarms, check, run
from support import Marker

GEMM = {"workload": "gemm", "dtype": "bf16"}
UPLOAD = {"workload": "transfer", "direction": "h2d"}
PEERS = {"workload": "transfer", "direction": "peer-write"}


def test_the_healthy_server_passes_the_built_in_profile():
    done = check(flags=["--expect=gpus=8"])
    assert (done.code, done.record["verdict"], alarms(done)) == (0, "pass", set())
    skipped = {each["workload"] for each in done.results if each["status"] == "skipped"}
    assert skipped == {"resnet50", "bert", "decoder"}  # these GPUs are too small for them
    tests = [each for each in done.results if each["workload"] in ("memtest", "integrity")]
    assert [each["verified"] for each in tests] == [True] * 16
    results = [e for e in done.results if e["workload"] not in skipped and e not in tests]
    assert all(each["verified"] and each["low"] for each in results)
    assert "collective" in {each["workload"] for each in results}
    results = [each for each in results if each["workload"] != "collective"]
    per_gpu = [each for each in results if "to" not in each["params"]]
    assert {each["workload"] for each in per_gpu} == {
        "peak",
        "gemm",
        "memory",
        "sha256",
        "launch",
        "transfer",
    }
    assert {each["params"].get("dtype") for each in per_gpu} == {*TYPES, None}
    assert len(results) - len(per_gpu) == 8 * 7
    # Every GPU is at its power cap, and that is normal.
    series = {(each["device"], each["name"]): each["values"] for each in done.record["telemetry"]}
    assert set(series["cuda:7", "throttle_reasons"]) == {4}
    assert set(series["cuda:7", "clock"]) == {1407}
    assert {"power", "temperature", "pstate", "utilisation"} <= {name for _, name in series}


@pytest.mark.slow
def test_gpus_are_measured_at_the_same_time():
    everyone = ",".join(f"meet:{gpu}" for gpu in range(8))
    assert check(GEMM, faults=everyone, flags=["--timeout=20"]).code == 0


@pytest.mark.slow
def test_a_slow_gpu_is_named_by_index_address_and_serial():
    done = check(GEMM, faults="slow:3")
    assert (done.code, alarms(done)) == (1, {("slow-gpu", "cuda:3"), ("below-floor", "cuda:3")})
    failed = [each for each in done.record["parts"] if each["verdict"] == "fail"]
    assert [(e["name"], e["id"], e["serial"]) for e in failed] == [
        ("cuda:3", "7e57:ae:00.0", "SN1003")
    ]
    assert [each["device"] for each in done.results if each["verdict"] != "pass"] == ["cuda:3"]


@pytest.mark.slow
def test_a_gpu_above_its_floor_can_still_lag_its_siblings():
    assert alarms(check(GEMM, faults="lagging:6")) == {("slow-gpu", "cuda:6")}


@pytest.mark.slow
def test_an_evenly_slow_server_has_no_outlier_and_still_fails():
    done = check(GEMM, faults="slow:0,slow:1,slow:2", gpus=3)
    assert alarms(done) == {("below-floor", f"cuda:{gpu}") for gpu in range(3)}


def test_reordered_gpus_are_matched_to_nvml_by_address():
    done = check(GEMM, faults="hot:5", env={"CUDA_VISIBLE_DEVICES": "7,5,3,1,0,2,4,6"})
    assert {device for _, device in alarms(done)} == {"cuda:1"}
    message = done.finding("thermal-throttle")["message"]
    assert "cuda:1 (GPU 5 in nvidia-smi, PCI 7e57:b0:00.0, serial SN1005)" in message


@pytest.mark.slow
def test_a_thermal_throttle_is_given_as_the_cause():
    done = check(GEMM, faults="hot:2")
    codes = ("thermal-throttle", "slow-gpu", "below-floor")
    assert (done.code, alarms(done)) == (1, {(code, "cuda:2") for code in codes})
    assert "cause is heat" in done.finding("slow-gpu")["message"]
    assert "93 °C" in done.finding("thermal-throttle")["message"]


@pytest.mark.parametrize(("fault", "cause"), [("x4", "5.0 x4"), ("gen4", "4.0 x16")])
def test_a_narrow_or_old_link(fault, cause):
    done = check(GEMM, UPLOAD, faults=f"{fault}:5")
    codes = ("pcie-degraded", "slow-link", "below-floor")
    assert (done.code, alarms(done)) == (1, {(code, "cuda:5") for code in codes})
    assert cause in done.finding("slow-link")["message"]
    assert ("newer slot" in done.finding("pcie-degraded")["action"]) == (fault == "gen4")


@pytest.mark.slow
def test_a_profile_can_accept_an_older_slot():
    assert check(UPLOAD, faults="gen4:0", gpus=1, products=[PRODUCT | {"pcie": 4}]).code == 0


@pytest.mark.parametrize("pairs", [pytest.param("all", marks=pytest.mark.slow), "ring"])
def test_dead_nvlinks_are_put_down_to_their_gpu_and_not_its_partners(pairs):
    done = check(PEERS | {"pairs": pairs}, faults="nvlink:6")
    codes = ("nvlink-down", "slow-link", "below-floor")
    assert (done.code, alarms(done)) == (1, {(code, "cuda:6") for code in codes})
    assert "12 NVLinks up, and should have 18" in done.finding("nvlink-down")["message"]
    assert len(done.results) == {"all": 56, "ring": 8}[pairs]


def test_of_two_gpus_the_one_with_dead_nvlinks_has_the_slow_copies_both_ways():
    done = check(PEERS, flags=BRIEFLY, faults="nvlink:0", gpus=2)
    assert (done.code, {device for _, device in alarms(done)}) == (1, {"cuda:0"})


@pytest.mark.parametrize(
    ("fault", "code", "exit_code"),
    [
        ("ecc", "ecc-error", 1),
        ("xid", "xid", 1),
        ("nvlink-drops", "nvlink-down", 1),
        ("no-spare", "remap-failed", 1),
        ("shared", "gpu-shared", 0),
        ("corrected", "ecc-corrected", 0),
        ("old-ecc", "ecc-history", 1),
        ("remap", "remap-pending", 1),
        ("needs-reset", "reset-required", 1),
        ("nvlink-silent", "health-unknown", 0),
        ("warm", "thermal-throttle", 0),
        ("capped", "power-limited", 0),
    ],
)
def test_what_only_nvml_sees(fault, code, exit_code):
    done = check(GEMM, faults=f"{fault}:1", gpus=8 if fault in ("ecc", "xid") else 2)
    assert (done.code, alarms(done)) == (exit_code, {(code, "cuda:1")})


def test_a_power_brake_is_not_taken_for_heat():
    done = check(GEMM, faults="brake:1", gpus=3)
    assert ("hardware-slowdown", "cuda:1") in alarms(done)
    assert "power supply" in done.finding("below-floor")["message"]


def test_readings_that_nvml_does_not_support_are_unknown_and_not_faults():
    done = check(GEMM, faults="mute:0", gpus=1)
    assert (done.code, alarms(done), done.record["telemetry"]) == (0, set(), [])
    assert "ECC errors" not in done.record["judged"]


@pytest.mark.parametrize("fault", [pytest.param("flip", marks=pytest.mark.slow), "flip-hot"])
def test_the_lowest_bit_of_one_element_is_caught_in_every_type(fault):
    """`flip` is there every time; `flip-hot` only in products that are being timed."""
    done = run("gemm", "dtype=" + ",".join(TYPES), gpus=8, faults=f"{fault}:2")
    wrong = [(e["device"], e["params"]["dtype"]) for e in done.results if e["status"] != "ok"]
    assert wrong == [("cuda:2", name) for name in TYPES]
    assert (done.code, alarms(done)) == (1, {("wrong-answer", "cuda:2")})


def test_a_flipped_bit_is_caught_in_every_other_workload():
    cases = ("peak", "memory", "sha256", "op=read,write,copy,triad", "dtype=fp32,fp64")
    done = run(*cases, faults="flip-kernel:0")
    assert [each["status"] for each in done.results] == ["wrong"] * 7


@pytest.mark.parametrize(("engine", "fault"), [("copy", "flip-copy"), ("kernel", "flip-kernel")])
def test_a_flipped_bit_is_caught_in_every_direction(engine, fault):
    done = run("transfer", f"engine={engine}", gpus=2, faults=f"{fault}:1")
    for each in done.results:
        involved = each["device"] == "cuda:1" or each["params"]["direction"] == "peer-both"
        assert each["status"] == ("wrong" if involved else "ok"), each


def test_fp32_that_is_silently_tf32_is_wrong():
    done = run("gemm", "dtype=fp32,tf32", faults="tf32:0")
    assert [each["status"] for each in done.results] == ["wrong", "ok"]


def test_a_gpu_that_hangs_costs_two_deadlines_and_the_others_finish():
    marker = Marker()
    cases = (GEMM | {"dtype": ["fp32", "bf16", "fp16", "int8"]}, PEERS | {"pairs": "ring"})
    done = check(*cases, faults="hang:3", flags=["--timeout=4"], env=marker.env)
    assert (done.code, alarms(done)) == (1, {("timed-out", "cuda:3")})
    assert [each["status"] for each in done.results].count("timeout") == 2
    for each in done.results:
        involved = "cuda:3" in (each["device"], each["params"].get("to"))
        assert (each["verdict"] == "pass") != involved, each
    marker.assert_none_left()


@pytest.mark.parametrize("gpus", [4, pytest.param(8, marks=pytest.mark.slow)])
def test_a_gpu_lost_mid_run_does_not_take_the_later_numbers_with_it(gpus):
    done = check(GEMM, PEERS, faults="lost:1", gpus=gpus)
    assert (done.code, alarms(done)) == (1, {("gpu-lost", "cuda:1")})
    assert "Xid 79" in done.finding("gpu-lost")["message"]
    for each in done.results:
        involved = "cuda:1" in (each["device"], each["params"].get("to"))
        assert (each["verdict"] == "pass") != involved, each
    verdicts = [each["verdict"] for each in done.record["parts"] if each["kind"] == "gpu"]
    assert verdicts == ["pass", "fail", *["pass"] * (gpus - 2)]


def test_a_lost_gpu_that_stops_the_driver_is_the_only_one_to_fail():
    done = check(GEMM, faults="lost:1,stops-driver:1", gpus=3)
    failed = [each for each in done.record["findings"] if each["severity"] == "fail"]
    assert [(each["code"], each["device"]) for each in failed] == [("gpu-lost", "cuda:1")]


@pytest.mark.slow
def test_expect_fails_a_server_that_shows_seven():
    done = check(GEMM, gpus=7, flags=["--expect", "gpus=8"])
    assert (done.code, alarms(done)) == (1, {("too-few-devices", "all")})


def test_a_gpu_that_others_have_filled_gives_no_verdict():
    done = check(GEMM | {"required": True}, faults="full:0", gpus=1)
    assert (done.code, alarms(done)) == (3, {("could-not-run", "cuda:0")})


@pytest.mark.slow
def test_gpus_wired_together_must_reach_each_other():
    server = {"faults": "no-peers:0,no-peers:1", "gpus": 2}
    assert check(GEMM, PEERS, **server).code == 3
    assert check(GEMM, PEERS, **server, no_nvlink=1, products=[PCIE_PRODUCT]).code == 0


def test_a_board_for_which_nvml_lists_no_nvlink_fails():
    done = check(UPLOAD, flags=BRIEFLY, no_nvlink=1)
    assert (done.code, alarms(done)) == (1, {("nvlink-down", f"cuda:{gpu}") for gpu in range(8)})


@pytest.mark.parametrize(("faults", "found"), [("", set()), ("remap:0", {"remap-pending"})])
def test_a_gpu_before_ampere_has_retired_pages_in_place_of_rows(faults, found):
    done = check(UPLOAD, flags=BRIEFLY, gpus=1, faults=faults, capability=75)
    assert (done.code, {code for code, _ in alarms(done)}) == (len(found), found)
    assert done.record["health"][0]["after"]["remap_pending"] == len(found)


@pytest.mark.slow
def test_the_table_has_a_matrix_that_marks_the_slow_links():
    done = check(PEERS, gpus=5, faults="nvlink:4", output="table")
    rows = [line.split() for line in done.out.splitlines() if line.startswith("cuda:")]
    rows = [row for row in rows if not {"pass", "fail"} & set(row)]
    assert [[cell[0] == "!" for cell in row[1:]] for row in rows] == [
        *[[False, False, False, True]] * 4,
        [True] * 4,
    ]
