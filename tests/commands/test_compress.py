"""The compress workload, its input files, and its profile."""

import math
import random
from pathlib import Path

import pytest

from journal import Journal
from support import measure, truepeak, write_profile
from tensors import write_npy, write_safetensors

ONCE = ("--rounds=1", "--warmup=0", "--iterations=1", "threads=1")
METHODS = "none,bf16,topk,randomk,threshold,quantize,sign,ternary,powersgd"
VALUES = [random.Random(i).randrange(-64, 65) / 8 for i in range(600)]


def compress(*axes):
    done = measure("run", "compress", *axes, *ONCE)
    assert done.code == 0, done.out + done.err
    return done


def test_every_method_gives_the_size_and_error_that_theory_says():
    done = compress(f"method={METHODS}", "shape=256x256", "ratio=10%", "threshold=1")
    found = {each["params"]["method"]: each["metrics"] for each in done.results}
    errors = {"none": 0, "bf16": 0.0017, "topk": 0.749, "randomk": 0.949, "threshold": 0.446}
    errors |= {"quantize": 0.0074, "sign": math.sqrt(1 - 2 / math.pi), "ternary": 0.436}
    assert {name: found[name]["relative_error"] for name in errors} == pytest.approx(
        errors, rel=0.03
    )
    assert found["sign"]["payload_bytes"] == 32 + 4 + 8192
    assert found["powersgd"]["payload_bytes"] == 32 + 4 * 4 * 512
    assert found["sign"]["saved_bytes"] == found["sign"]["input_bytes"] - 8228 == 253916
    assert found["sign"]["memory_saved"] == pytest.approx(253916 / 262144)
    for each in done.results:
        assert each["verified"]
        assert each["metrics"]["encode_seconds"] == pytest.approx(each["seconds"])
        assert each["metrics"]["decode_seconds"] > 0
        assert "plain read" in each["peak"]["reference"]


def test_axes_that_a_method_does_not_use_make_no_cases():
    done = compress(
        "method=sign,quantize", "ratio=0.1,0.2", "bits=2,4", "shape=100", "feedback=yes"
    )
    assert [each["params"].get("bits") for each in done.results] == [None, 2, 4]
    assert all(each["params"]["feedback"] == "on" for each in done.results)
    assert all(0 < each["metrics"]["accumulated_error"] < 0.05 for each in done.results)


def test_heavy_tails_suit_top_k():
    normal, heavy = compress("input=normal,heavy-tailed", "shape=100000").results
    assert heavy["metrics"]["relative_error"] < 0.85 < 0.95 < normal["metrics"]["relative_error"]


@pytest.mark.slow
def test_adaptive_suits_the_link_and_the_budget():
    axes = ("method=adaptive", "shape=200000", "workers=2", "latency=0", "max_error=0.001")
    slow, fast = compress(*axes, "link=1Mbit,100Tbit").results
    assert (slow["metrics"]["choice"], fast["metrics"]["choice"]) == ("quantize bits=4", "none")


def test_every_type_of_file_reads_the_same():
    files = [write_npy(f"{kind}.npy", [20, 30], VALUES, kind) for kind in ("F32", "F16", "F64")]
    parts = {"a": ([200], VALUES[:200]), "b": ([20, 20], VALUES[200:])}
    files.append(write_safetensors("a, b.safetensors", parts, "BF16"))
    results = compress("ratio=0.5", *(f"input={name}" for name in files)).results
    lost = sorted(value**2 for value in VALUES)[:300]
    expected = math.sqrt(sum(lost)) / math.hypot(*VALUES)
    assert [each["metrics"]["relative_error"] for each in results] == pytest.approx([expected] * 4)
    assert [each["params"]["shape"] for each in results] == ["20x30"] * 3 + ["600"]


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        (["ratio=10"], "write 0.1 or 10%"),
        (["ratio=0"], "over 0"),
        (["bits=9"], "the most is 8"),
        (["shape=100000x100000"], "4,294,967,295"),
        (["shape=10x"], "not a whole number"),
        (["feedback=maybe"], "on or off"),
        (["link=10G"], "10Gbit"),
        (["latency=50"], "needs a unit"),
        (["method=threshold", "threshold=1e99"], "positive and finite"),
        (["input=gaussian"], "normal, heavy-tailed or a file"),
        (["input=nan.safetensors"], "element 1 of 'w' is NaN"),
        (["input=huge.npy"], "too large for fp32"),
        (["input=counts.npy"], "no values in fp32"),
        (["input=cut.npy"], "cut short"),
        (["input=good.npy", "shape=601"], "only 600 values"),
    ],
)
def test_bad_input_is_named(axes, message):
    write_safetensors("nan.safetensors", {"w": ([2], [1, math.nan])})
    write_npy("huge.npy", [1], [1e300], "F64")
    write_npy("counts.npy", [2], [1, 2], "I32")
    write_npy("good.npy", [600], VALUES)
    Path("cut.npy").write_bytes(Path("good.npy").read_bytes()[:-1])
    done = measure("run", "compress", *axes)
    assert (done.code, done.out) == (2, "")
    assert message in done.err


def cases_of_the_profile(*flags):
    done = measure("check", "--profile=compression", "--budget=1ns", *flags)
    return [each["params"] for each in done.results]


def test_the_profile_has_its_parts_and_quick_leaves_out_the_largest_shape():
    whole, quick = cases_of_the_profile(), cases_of_the_profile("--quick")
    assert [each for each in whole if each["shape"] != "128x128x128x128"] == quick
    assert sum(each["impl"] == "reference" for each in whole) == 20
    assert sum(each["method"] == "adaptive" for each in whole) == 4
    assert {each["method"] for each in quick} == {*METHODS.split(","), "adaptive"}
    assert len({each["shape"] for each in whole}) == 9


def test_a_case_may_have_fewer_rounds_and_a_seeded_input_is_no_path():
    Path("folder").mkdir()
    case = {"workload": "compress", "shape": 100, "input": "heavy-tailed", "threads": 1}
    path = write_profile(case | {"impl": "reference", "rounds": 1}, case).rename("folder/p.yaml")
    done = measure("check", f"--profile={path}", "--rounds=2", "--warmup=0", "--iterations=1")
    assert [len(each["rounds"]) for each in done.results] == [1, 2]


def test_the_summary_names_each_best_beside_its_error():
    journal = Journal(judges_speed=False)
    for method, impl, rate, ratio, error in [
        ("topk", "reference", 1, 60, 0.9),
        ("topk", "fast", 20, 60, 0.9),
        ("sign", "fast", 40, 32, 0.6),
        ("none", "fast", 50, 1, 0),
    ]:
        metrics = {"compression_ratio": ratio, "relative_error": error, "input_bytes": 10**9}
        metrics["saved_bytes"] = 10**9 - 10**9 // ratio
        times = {"encode_seconds": 1 / rate, "decode_seconds": 0.5}
        params = {"method": method, "shape": "5x5", "impl": impl}
        journal.case("compress", [rate] * 6, params, metrics, lambda _, times=times: times)
    summary = journal.report().record["compression"]
    assert summary["best_ratio"]["params"] == {"method": "topk", "shape": "5x5", "impl": "fast"}
    assert summary["best_throughput"]["relative_error"] == 0.6
    assert [(each["gain"], each["low"]) for each in summary["gains"]] == [(20, 20)]
    assert summary["by_method"][0]["encode_seconds_per_gb"] == pytest.approx(0.05)
    assert summary["by_shape"][0]["encode_seconds"] == pytest.approx((20 * 40 * 50) ** (-1 / 3))
    assert "memory saving" in truepeak("report", "run").out
