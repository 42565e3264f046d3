"""`memtest` beside `memory op=copy`, stressapptest and memtester, and its growth with size."""

import re
import statistics
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from harness import Row, best_of, output_of, paired, print_row, truepeak

SIZE_MIB = 512
CASE = f"memtest size={SIZE_MIB}M"
# memtester takes a good part of a second for each MiB. At this size the caches help it.
MEMTESTER_MIB = 1
# stressapptest runs for five seconds at the least.
SLOW_PAIRS = 20


def result_of(case: str, *flags: str) -> Any:
    return truepeak("run", *case.split(), "--device=cpu", "--no-save", *flags)["results"][0]


def moved(threads: int) -> float:
    """GB/s read and written. Every sweep reads each byte once and writes it once."""
    flags = ("--rounds=1", "--iterations=3")
    return float(result_of(f"{CASE} hold=0.001 threads={threads}", *flags)["value"])


def copied(threads: int) -> float:
    case = f"memory op=copy size={SIZE_MIB}M threads={threads}"
    return float(result_of(case, "--rounds=3")["value"])


def stressapptest(threads: int, *flags: str) -> float:
    """GB/s checked. It counts a copied byte twice, and checks it once; `-c` threads only check."""
    counts = ["-m", "0", "-c", str(threads)] if "-c" in flags else ["-m", str(threads), *flags]
    text = output_of(["stressapptest", "-M", str(SIZE_MIB), "-s", "5", *counts])
    name, passes = ("Data Check", 1) if "-c" in flags else ("Memory Copy", 2)
    found = re.search(rf"{name}: [\d.]+M at ([\d.]+)MB/s", text)
    if not found:
        raise OSError(f"no rate in: {text[-300:]}")
    return float(found.group(1)) * 2**20 / 1e9 / passes


def memtester() -> float:
    """GB/s checked. Each "testing" step that it prints, and each of its other ten tests, reads all
    of its memory once."""
    began = time.perf_counter()
    text = output_of(["memtester", f"{MEMTESTER_MIB}M", "1"])
    seconds = time.perf_counter() - began
    return (text.count("testing") + 10) * MEMTESTER_MIB * 2**20 / 1e9 / seconds


def memtest_rows(pairs: int) -> Iterator[Row]:
    for threads in sorted({1, truepeak("info")["host"]["cpu"]["threads"]}):
        rates = [(moved(threads), copied(threads)) for _ in range(pairs)]
        yield paired(CASE, threads, "`memory op=copy`, bytes moved", rates)
        ways = {
            " ".join(["stressapptest", *flags]): partial(stressapptest, threads, *flags)
            for flags in ([], ["-W"], ["-c"])
        }
        name = best_of(ways, turns=1)
        if name:
            rates = [(moved(threads) / 2, ways[name]()) for _ in range(min(pairs, SLOW_PAIRS))]
            yield paired(CASE, threads, f"{name}, bytes checked", rates)
    if best_of({"memtester": memtester}, turns=1):
        rates = [(moved(1) / 2, memtester()) for _ in range(pairs)]
        yield paired(CASE, 1, "memtester, bytes checked", rates)


def cost_of(case: str) -> tuple[float, float, float]:
    """The seconds of the whole command, its worker's peak memory, and the size."""
    began = time.perf_counter()
    metrics = result_of(case)["metrics"]
    return time.perf_counter() - began, metrics["peak_memory_bytes"], metrics["covered_bytes"]


def median_cost(case: str) -> list[float]:
    costs = [cost_of(case) for _ in range(5)]
    return [statistics.median(each) for each in zip(*costs, strict=True)]


def print_memtest_growth() -> None:
    """The hold is fixed, since the usual one is longer from 16 GiB up."""
    seconds, memory, size = median_cost("memtest hold=0.1")
    large_seconds, large_memory, _ = median_cost(f"memtest hold=0.1 size={10 * int(size)}")
    times = f"{seconds:.2f}", f"{large_seconds:.2f}"
    memories = round(memory / 2**20), round(large_memory / 2**20)
    print()
    print_row("Case", "Default size, MiB", "Seconds", "At 10 times", "Memory, MiB", "At 10 times")
    print_row("---", *["--:"] * 5)
    print_row("`memtest`", round(size / 2**20), *times, *memories)
