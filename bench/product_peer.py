"""A matrix product in PyTorch. For each line of input it prints its rate.

Usage: product_peer.py fp32|bf16|fp16|int8 MxNxK mm|linear THREADS

`mm` has B as truepeak does, and `linear` has it transposed, as a layer keeps its weights.
"""

import itertools
import math
import sys
import time
import timeit
from collections.abc import Callable

import torch

TIMED_SECONDS = 0.3
THIN_ROWS = 16
ROTATED_BYTES = 96 * 2**20
TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16, "int8": torch.int8}


def product(dtype: str, m: int, n: int, k: int, layout: str) -> Callable[[], object]:
    """A thin product is all reading, so its B must not stay in the cache, as in truepeak."""
    torch.manual_seed(1)
    kind = TYPES[dtype]

    def matrix(rows: int, columns: int) -> torch.Tensor:
        if dtype == "int8":
            return torch.randint(-63, 64, (rows, columns), dtype=kind)
        return torch.randn(rows, columns).to(kind)

    sets = math.ceil(ROTATED_BYTES / (k * n * kind.itemsize)) if m <= THIN_ROWS else 1
    each_b = itertools.cycle(
        [matrix(k, n) if layout == "mm" else matrix(n, k).t() for _ in range(sets)]
    )
    a = matrix(m, k)
    c = torch.empty(m, n, dtype=torch.int32 if dtype == "int8" else kind)
    multiply = torch._int_mm if dtype == "int8" else torch.mm
    return lambda: multiply(a, next(each_b), out=c)


def is_hopeless(dtype: str, layout: str) -> bool:
    """With no instructions for a type, one layout can take minutes a call."""
    seconds = {
        each: min(timeit.repeat(product(dtype, 256, 256, 256, each), number=1, repeat=3))
        for each in ("mm", "linear")
    }
    return seconds[layout] > 2 * min(seconds.values()) and seconds[layout] > 0.01


def main() -> None:
    dtype, size, layout, threads = sys.argv[1:]
    m, n, k = map(int, size.split("x"))
    torch.set_num_threads(int(threads))
    if m > THIN_ROWS and is_hopeless(dtype, layout):
        return
    call = product(dtype, m, n, k, layout)
    for _ in sys.stdin:
        began, calls = time.perf_counter(), 1
        call()
        # A call that takes seconds is its own warm-up.
        if time.perf_counter() - began < 1:
            began, calls = time.perf_counter(), 0
        while (seconds := time.perf_counter() - began) < TIMED_SECONDS:
            call()
            calls += 1
        print(calls * 2 * m * n * k / seconds / 1e9, flush=True)


if __name__ == "__main__":
    main()
