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
SEQUENTIAL = [("1M", 32), ("4M", 16), ("4M", 32)]
RANDOM = [("4k", 128), ("4k", 256), ("4k", 1024)]
MODES = {"write": "write", "read": "read", "random-read": "randread"}
# As in truepeak, no block is read twice, and requests go to the kernel in batches.
RANDOM_FLAGS = [
    "--runtime=500ms",
    "--random_generator=lfsr",
    "--iodepth_batch_submit=32",
    "--iodepth_batch_complete_max=32",
]
# truepeak's buffers are huge pages. Without them the kernel splits fio's large requests.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


def ours(folder: str, op: str, size_mib: int) -> Any:
    case = ["storage", f"op={op}", f"path={folder}", f"size={size_mib}M"]
    return truepeak("run", *case, "--rounds=1", "--iterations=1", "--no-save")["results"][0]


def fio(folder: str, op: str, engine: str, block: str, depth: int, jobs: int) -> float:
    """As in truepeak, the files are new and a read follows their write. fio checks no data."""
    command = ["fio", "--output-format=json", f"--directory={folder}", "--filename_format=$jobnum"]
    command += ["--direct=1", f"--ioengine={engine}", f"--size={SIZE_MIB // jobs}M", "--thread"]
    command += [f"--numjobs={jobs}", "--group_reporting", "--gtod_reduce=1"]
    command += ["--name=write", "--rw=write", "--end_fsync=1"]
    if op != "write":
        command += ["--bs=1M", f"--iodepth={max(1, 32 // jobs)}"]
        command += ["--name=read", "--stonewall", f"--rw={MODES[op]}"]
    command += [f"--bs={block}", f"--iodepth={max(1, depth // jobs)}", *ENGINES[engine]]
    command += RANDOM_FLAGS if op == "random-read" else []
    try:
        job = json.loads(output_of(command, HUGE_PAGES))["jobs"][-1]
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
    with tempfile.TemporaryDirectory(dir=PARENT) as folder:
        for op in MODES:
            case = f"storage op={op} size={SIZE_MIB}M"
            settings = fio_settings(folder, op, threads)
            best = best_of(settings, turns=3)
            if not best:
                yield f"`{case}`", threads, "fio does not run here", "", "", "", ""
                continue
            rates = [(ours(folder, op, SIZE_MIB)["value"], settings[best]()) for _ in range(pairs)]
            yield paired(case, threads, best, rates)


def round_cost(folder: str, op: str, size_mib: int) -> tuple[float, float]:
    """The seconds of a whole command, and the worker's memory in MiB."""
    began = time.monotonic()
    result = ours(folder, op, size_mib)
    return time.monotonic() - began, result["metrics"]["peak_memory_bytes"] / 2**20


def print_storage_growth() -> None:
    """The default size depends on the disk, from 64 MiB to 2 GiB, so this fixes one."""
    print()
    print_row("Case", "Size, MiB", "Seconds", "At 10 times", "Memory, MiB", "At 10 times")
    print_row("---", *["--:"] * 5)
    with tempfile.TemporaryDirectory(dir=PARENT) as folder:
        for op in [*MODES, "small-files"]:
            costs = [round_cost(folder, op, SIZE_MIB) for _ in range(3)]
            seconds, memory = (statistics.median(each) for each in zip(*costs, strict=True))
            large_seconds, large_memory = round_cost(folder, op, 10 * SIZE_MIB)
            times = f"{seconds:.2f}", f"{large_seconds:.2f}"
            print_row(f"`storage op={op}`", SIZE_MIB, *times, round(memory), round(large_memory))
