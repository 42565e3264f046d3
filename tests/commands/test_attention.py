"""The attention workload on the CPU."""

import pytest

from support import assert_refused, measure

ONCE = ("--rounds=1", "--warmup=0", "--iterations=1")


def attention(*arguments):
    done = measure("run", "attention", *arguments, *ONCE)
    assert done.code == 0, done.err
    return [each for each in done.results if each["workload"] == "attention"]


def test_every_type_is_verified_and_placed():
    results = attention(
        "heads=6", "kv_heads=2", "head_size=48", "seq=101", "batch=2", "dtype=fp32,bf16,fp16"
    )
    assert [each["status"] for each in results] == ["ok"] * 3
    assert all(each["unit"] == "GFLOP/s" and each["peak"]["value"] > 0 for each in results)


def test_only_the_unmasked_half_is_counted():
    [result] = attention("heads=3", "head_size=16", "seq=10", "batch=2", "--isa=c")
    assert result["params"]["kv_heads"] == 3
    assert result["metrics"]["kernel"] == "c"
    assert result["metrics"]["operations"] == 4 * 3 * 16 * 55 * 2


def test_memory_does_not_grow_with_the_square():
    short, long = attention("heads=1", "head_size=16", "seq=1,3000", "threads=1")
    scores_bytes = 3000 * 3000 * 4
    grown = long["metrics"]["peak_memory_bytes"] - short["metrics"]["peak_memory_bytes"]
    assert grown < scores_bytes / 3


@pytest.mark.parametrize(
    ("axes", "words"),
    [
        (("heads=9", "kv_heads=2"), "heads=9 is not a multiple of kv_heads=2"),
        (("head_size=40",), "head_size=40 is not a multiple of 16"),
        (("head_size=272",), "256"),
        (("heads=1024", "seq=1048576", "batch=4096"), "needs"),
    ],
)
def test_a_shape_that_cannot_run_is_refused(axes, words):
    assert_refused(measure("run", "attention", *axes), words)
