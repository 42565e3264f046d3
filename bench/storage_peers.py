"""The rows of bench/peers that set `storage` beside fio, and its growth with the size.

They test the folder that TRUEPEAK_BENCH_FOLDER names, or else the build folder."""

import json
import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from harness import TRUEPEAK, Measure, Row, best_of, output_of, paired, print_row, truepeak

PARENT = os.environ.get("TRUEPEAK_BENCH_FOLDER", str(Path(TRUEPEAK).parent))
SIZE_MIB = 1024
ENGINES = {"io_uring": ["--fixedbufs", "--registerfiles"], "libaio": []}
# A block, and the requests in flight over all jobs.
SEQUENTIAL = [("128k", 64), ("1M", 32), ("4M", 16)]
RANDOM = [("4k", 128), ("4k", 256), ("4k", 1024)]
MODES = {"write": "write", "read": "read", "random-read": "randread"}


def ours(folder: str, op: str, *axes: str) -> Any:
    flags = ["--rounds=1", "--iterations=1", "--no-save"]
    return truepeak("run", "storage", f"op={op}", f"path={folder}", *axes, *flags)["results"][0]


def fio(folder: str, op: str, engine: str, block: str, depth: int, jobs: int) -> float:
    """As in truepeak, the files are new and a read follows their write. fio checks no data."""
    command = ["fio", "--output-format=json", f"--directory={folder}", "--filename_format=$jobnum"]
    command += ["--direct=1", f"--ioengine={engine}", f"--size={SIZE_MIB // jobs}M", "--thread"]
    command += [f"--numjobs={jobs}", "--group_reporting", "--gtod_reduce=1"]
    tested = [f"--bs={block}", f"--iodepth={max(1, depth // jobs)}", *ENGINES[engine]]
    command += ["--name=write", "--rw=write", "--end_fsync=1"]
    if op != "write":
        command += ["--bs=1M", "--iodepth=16", "--name=read", "--stonewall", f"--rw={MODES[op]}"]
    if op == "random-read":
        tested += [
            "--runtime=500ms",
            "--iodepth_batch_submit=32",
            "--iodepth_batch_complete_max=32",
        ]
    try:
        job = json.loads(output_of([*command, *tested]))["jobs"][-1]
    finally:
        for path in Path(folder).iterdir():
            path.unlink()
    side = job["write" if op == "write" else "read"]
    return float(side["iops"] if op == "random-read" else side["bw_bytes"] / 1e9)


def fio_settings(folder: str, op: str, threads: int) -> dict[str, Measure]:
    return {
        f"fio, {engine}, {block}, depth {depth}, numjobs {jobs}": partial(
            fio, folder, op, engine, block, depth, jobs
        )
        for engine in ENGINES
        for block, depth in (RANDOM if op == "random-read" else SEQUENTIAL)
        for jobs in sorted({1, min(4, threads), min(16, threads)})
    }


def storage_rows(pairs: int) -> Iterator[Row]:
    """truepeak runs with its defaults, and fio with the best of its settings."""
    threads = truepeak("info")["host"]["cpu"]["threads"]
    size = f"size={SIZE_MIB}M"
    with tempfile.TemporaryDirectory(dir=PARENT) as folder:
        for op in MODES:
            case = f"storage op={op} {size}"
            settings = fio_settings(folder, op, threads)
            best = best_of(settings, turns=3)
            if not best:
                yield f"`{case}`", threads, "fio does not run here", "", "", "", ""
                continue
            rates = [(ours(folder, op, size)["value"], settings[best]()) for _ in range(pairs)]
            yield paired(case, threads, best, rates)


def round_cost(folder: str, op: str, *axes: str) -> tuple[float, float, int]:
    """The seconds of a whole command, the worker's memory, and the bytes of the pass."""
    began = time.monotonic()
    result = ours(folder, op, *axes)
    seconds = time.monotonic() - began
    return seconds, result["metrics"]["peak_memory_bytes"], result["metrics"]["size_bytes"]


def print_storage_growth() -> None:
    """At the largest default size this writes files of 20 GiB."""
    print()
    print_row("Case", "Default size, MiB", "Seconds", "At 10 times", "Memory, MiB", "At 10 times")
    print_row("---", *["--:"] * 5)
    with tempfile.TemporaryDirectory(dir=PARENT) as folder:
        for op in [*MODES, "small-files"]:
            costs = [round_cost(folder, op) for _ in range(3)]
            seconds, memory, size = (statistics.median(each) for each in zip(*costs, strict=True))
            large_seconds, large_memory, _ = round_cost(folder, op, f"size={10 * int(size)}")
            times = f"{seconds:.2f}", f"{large_seconds:.2f}"
            memories = round(memory / 2**20), round(large_memory / 2**20)
            print_row(f"`storage op={op}`", round(size / 2**20), *times, *memories)
