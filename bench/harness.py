"""What the benchmarks share: running truepeak, and the statistics of paired ratios."""

import atexit
import json
import math
import os
import signal
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TRUEPEAK = os.environ.get("TRUEPEAK", str(ROOT / "build" / "truepeak"))
MODELS_PYTHON = os.environ.get("MODELS_PYTHON", sys.executable)

Measure = Callable[[], float]
Row = tuple[object, ...]


def output_of(command: Sequence[str], environment: Mapping[str, str] | None = None) -> str:
    """Standard output of a command that must succeed."""
    merged = {**os.environ, **(environment or {})}
    return subprocess.run(command, env=merged, check=True, capture_output=True, text=True).stdout


def truepeak(*arguments: str) -> Any:
    """The JSON document that a truepeak command prints."""
    return json.loads(output_of([TRUEPEAK, *arguments, "--format", "json"]))


@dataclass(frozen=True)
class Interval:
    """A median with its exact 95% binomial interval."""

    median: float
    low: float
    high: float

    @staticmethod
    def of(values: Sequence[float]) -> "Interval":
        ordered = sorted(values)
        count = len(ordered)
        rank = 1
        while 2 * sum(math.comb(count, i) for i in range(rank + 1)) <= 0.05 * 2**count:
            rank += 1
        return Interval(statistics.median(ordered), ordered[rank - 1], ordered[-rank])

    def __str__(self) -> str:
        return f"{self.median:.2f} ({self.low:.2f} to {self.high:.2f})"


def best_of(candidates: Mapping[str, Measure], turns: int) -> str | None:
    """The candidate with the best median over alternating turns; None if none can run here."""
    rates: dict[str, list[float]] = {name: [] for name in candidates}
    for _ in range(turns):
        for name in list(rates):
            try:
                rates[name].append(candidates[name]())
            except (OSError, subprocess.CalledProcessError):
                del rates[name]
    return max(rates, key=lambda name: statistics.median(rates[name]), default=None)


class WaitingPeer:
    """A process that answers each line with a rate. It is stopped meanwhile, so it cannot spin."""

    def __init__(self, command: Sequence[str]) -> None:
        self.command = command
        self.process: subprocess.Popen[str] | None = None

    def __call__(self) -> float:
        if not self.process:
            self.process = subprocess.Popen(
                self.command,
                env={**os.environ, "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            atexit.register(self.process.kill)
        assert self.process.stdin
        assert self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        print(file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise OSError(f"{self.command} gave no answer")
        self.process.send_signal(signal.SIGSTOP)
        return float(answer)


def paired(case: str, threads: int, peer: str, rates: Sequence[tuple[float, float]]) -> Row:
    medians = [f"{statistics.median(side):.4g}" for side in zip(*rates, strict=True)]
    ratio = Interval.of([own / other for own, other in rates])
    return f"`{case}`", threads, peer, *medians, ratio, len(rates)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
