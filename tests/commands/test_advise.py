"""advise: its arithmetic on invented speeds, its flags, and real exchanges among ranks."""

import csv
import io

import pytest

from journal import Journal
from ranks import AS_JSON, ONE_ROUND, needs_mpi, on_ranks
from support import preloading, truepeak
from tensors import write_npy

SIZE = 10**8
CODECS = {
    # params, encode seconds, payload bytes, accumulated error
    "dense fp32": ({"method": "none"}, 0, SIZE, 0),
    "dense bf16": ({"method": "bf16"}, 0.01, SIZE // 2, 1e-4),
    "sign": ({"method": "sign"}, 0.02, SIZE // 32, 0.02),
    "topk ratio=0.01": ({"method": "topk", "ratio": 0.01}, 0.03, SIZE // 100, 0.04),
    "topk ratio=0.001": ({"method": "topk", "ratio": 0.001}, 0.03, SIZE // 1000, 0.4),
}


def invent(**changes):
    question = {"bytes_per_second": 1e8, "latency_seconds": 0, "workers": 2, "max_error": 0.05}
    question |= {"gradient_bytes": SIZE, "bucket_bytes": SIZE, "overlap": 0, "input": "normal"}
    journal = Journal(judges_speed=False)
    journal.events[0]["manifest"]["question"] = question | changes
    for params, seconds, payload, error in CODECS.values():
        times = {"encode_seconds": seconds, "decode_seconds": 0, "add_seconds": 0}
        metrics = {"payload_bytes": payload, "accumulated_error": error}
        journal.case("codec", [1] * 6, params | {"shape": "9"}, metrics, lambda _, t=times: t)
    return journal


def advice_on(**changes):
    advice = invent(**changes).report().record["advice"]
    return advice, {each["name"]: each for each in advice["options"]}


def test_a_slow_link_gets_the_quickest_codec_within_the_error():
    advice, options = advice_on()
    assert (advice["winner"], advice["baseline"]) == ("topk ratio=0.01", "dense bf16")
    assert (advice["basis"], advice["compress"]) == ("prediction", True)
    assert options["topk ratio=0.01"]["seconds"] == pytest.approx(0.04)
    assert options["topk ratio=0.01"]["speed_up"] == pytest.approx(0.51 / 0.04)
    assert "0.4, is over the limit of 0.05" in options["topk ratio=0.001"]["rejected"]
    assert [name for name in options if not options[name]["rejected"]] == [advice["winner"]]
    assert advice_on(max_error=0.03)[0]["winner"] == "sign"


def test_at_its_break_even_bandwidth_a_codec_is_level_with_dense():
    even = advice_on()[1]["topk ratio=0.01"]["break_even_bytes_per_second"]
    assert even == pytest.approx(0.49 * SIZE / 0.02)
    assert advice_on(bytes_per_second=even)[1]["topk ratio=0.01"]["speed_up"] == pytest.approx(1)


def test_it_says_not_to_compress_and_what_it_does_not_predict():
    page = " ".join(invent(bytes_per_second=1e11).report("--format=table").out.split())
    assert "Advice (a prediction): do not compress" in page
    assert "does not predict convergence" in page


def test_a_gather_stops_paying_with_many_workers():
    options = advice_on(workers=64)[1]
    assert "from 64 workers moves more bytes" in options["sign"]["rejected"]
    assert options["sign"]["break_even_bytes_per_second"] == 0


def test_a_step_hides_the_wire_but_not_a_codec_on_its_cores():
    advice, options = advice_on(step_seconds=1, overlap=0.25)
    assert options["dense bf16"]["step_seconds"] == pytest.approx(1.26)
    assert options["sign"]["step_seconds"] == pytest.approx(1.02)
    assert options["sign"]["step_speed_up"] == pytest.approx(1.26 / 1.02)
    assert advice["winner"] == "sign"
    assert not advice_on(step_seconds=1, overlap=1)[0]["compress"]


def test_only_codecs_pay_for_the_copy_off_a_gpu():
    options = advice_on(gradients_on="gpu", copy_bytes_per_second=1e9, gradient_bytes=2 * SIZE)[1]
    assert options["dense bf16"]["seconds"] == pytest.approx(1)
    assert options["topk ratio=0.01"]["seconds"] == pytest.approx(0.08 + 0.4)


def test_csv_has_a_row_for_each_option():
    rows = list(csv.DictReader(io.StringIO(invent().report("--format=csv").out)))
    assert [row["name"] for row in rows] == list(CODECS)
    assert {row["winner"] for row in rows} == {"topk ratio=0.01"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--link 1Gbit"),
        ("--link 1Gbit", "--workers 64"),
        ("--link 1Gbit --ranks 2", "the real link is measured"),
        ("--link 1000 --workers 2", "is not a rate"),
        ("--link 1Gbit --workers 2 --latency 50", "needs a unit"),
        ("--link 1Gbit --workers 2 --overlap 0.5", "--step-time"),
        ("--link 1Gbit --workers 2 --overlap 50 --step-time 1s", "60%"),
        ("--link 1Gbit --workers 2 --input none.npy", "cannot read"),
        ("--link 1Gbit --workers 2 --gradients-on tpu", "gpu"),
    ],
)
def test_bad_flags_are_named(flags, message):
    done = truepeak("advise", *flags.split())
    assert (done.code, done.out) == (2, "")
    assert message in done.err


@pytest.mark.slow
def test_a_prediction_from_a_file_is_saved_and_shown_again():
    write_npy("g.npy", [40, 50], [(i % 50 - 20) * (1 + i // 50) / 1e4 for i in range(2000)])
    flags = ("--link=10kB/s", "--workers=8", "--input=g.npy", "--gradient-size=1GB", *ONE_ROUND)
    done = truepeak("advise", *flags, "--out=run", "--format=json")
    question = done.record["manifest"]["question"]
    assert (done.code, question["bytes_per_second"], question["bucket_bytes"]) == (0, 1e4, 8000)
    assert done.record["advice"]["compress"]
    assert "counts as 1.25e+05" in " ".join(truepeak("report", "run").out.split())


@needs_mpi
@pytest.mark.slow
def test_ranks_measure_the_link_and_every_exchange():
    done = truepeak("advise", "--ranks=2", "--gradient-size=20001", *ONE_ROUND, *AS_JSON)
    advice = done.record["advice"]
    assert (done.code, advice["basis"], advice["workers"]) == (0, "measured", 2)
    assert all(each["verified"] for each in done.results)
    *fixed, adaptive = advice["options"]
    assert all(each["measured_seconds"] > 0 and each["predicted_seconds"] > 0 for each in fixed)
    assert adaptive["choice"]


@needs_mpi
def test_a_spoiled_sum_is_found_on_its_rank():
    faulty = preloading("faulty_mpi", FAULTY_MPI_RANK=2)
    faulty["ASAN_OPTIONS"] += ":detect_leaks=0"
    done = on_ranks(3, "gradient", "method=none,sign", "shape=1001", env=faulty)
    assert (done.code, [each["status"] for each in done.results]) == (1, ["wrong", "ok"])
    assert done.results[0]["reason"].startswith("rank 2 ")
