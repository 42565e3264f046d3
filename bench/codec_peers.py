"""The rows and tables of bench/peers for gradient compression."""

import itertools
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from harness import (
    MODELS_PYTHON,
    ROOT,
    TRUEPEAK,
    Row,
    WaitingPeer,
    output_of,
    paired,
    print_row,
    truepeak,
)

PEER = [MODELS_PYTHON, str(Path(__file__).with_name("codec_peer.py"))]
# Otherwise each call would map its result anew.
KEEP_MEMORY = ["MALLOC_MMAP_MAX_=0", f"MALLOC_TRIM_THRESHOLD_={2**32}", "PYTHONWARNINGS=ignore"]
RACES = {
    "topk ratio=0.01": ("argpartition-0.01", "`numpy.argpartition`"),
    "topk ratio=0.1": ("argpartition-0.1", "`numpy.argpartition`"),
    "sign": ("packbits", "`numpy.packbits`"),
    "threshold threshold=2.576": ("flatnonzero", "`numpy.flatnonzero`"),
    "quantize bits=8": ("quantize", "`aminmax`, `quantize_per_tensor`"),
}


def measure(case: str, rounds: int, *more: str) -> Any:
    arguments = [*f"method={case}".split(), *more, f"--rounds={rounds}", "--no-save"]
    return truepeak("run", "compress", *arguments)["results"]


def values_of(result: Any, key: str = "value") -> list[float]:
    return [each[key] for each in result["rounds"]]


def gains(one: Any, two: Any, key: str) -> list[float]:
    return [b / a for a, b in zip(values_of(one, key), values_of(two, key), strict=True)]


def codec_rows(pairs: int) -> Iterator[Row]:
    for case, (peer_name, title) in RACES.items():
        one, two = measure(case, pairs, "threads=1,2")
        reads = list(zip(values_of(one), values_of(one, "ceiling"), strict=True))
        yield paired(case, 1, "plain read", reads)
        both = list(zip(gains(one, two, "value"), gains(one, two, "ceiling"), strict=True))
        yield paired(case, 2, "plain read's gain from 2 threads", both)
        peer = WaitingPeer(["env", *KEEP_MEMORY, *PEER, peer_name])
        rates = [(measure(case, 1, "threads=1")[0]["value"], peer()) for _ in range(pairs)]
        yield paired(case, 1, title, rates)


def hard_input_rows(pairs: int) -> Iterator[Row]:
    """Times, so a ratio over 1 is against the hard input."""
    with tempfile.TemporaryDirectory() as folder:
        output_of([*PEER, "inputs", folder])
        files = sorted(Path(folder).iterdir(), key=lambda path: path.stem != "normal")
        for case in ("topk ratio=0.01", "topk ratio=0.1"):
            usual, *hard = measure(case, pairs, "threads=1", *(f"input={path}" for path in files))
            for path, result in zip(files[1:], hard, strict=True):
                rates = zip(values_of(result), values_of(usual), strict=True)
                times = [(2**26 / 1e6 / own, 2**26 / 1e6 / other) for own, other in rates]
                yield paired(f"{case} input={path.stem}", 1, "normal input, ms", times)


def print_growth() -> None:
    print("\n| Values | Top-k 1%, ns a value | Worker's memory, bytes a value |\n|--:|--:|--:|")
    for result in measure("topk", 6, "threads=1", f"shape={2**24}..{2**28}"):
        count = int(result["params"]["shape"])
        memory = result["metrics"]["peak_memory_bytes"] / count
        print_row(f"{count:,}", f"{1e9 * result['seconds'] / count:.3f}", f"{memory:.2f}")


def advise_on(rate: str | None) -> Any:
    """On two test hosts, or with no rate, through shared memory."""
    hosts = [str(ROOT / "tests/hosts/run"), f"{rate},{rate}"] if rate else []
    where = "--hosts=node1,node2" if rate else "--ranks=2"
    command = [*hosts, TRUEPEAK, "advise", where, "--rounds=10", "--no-save", "--format=json"]
    return json.loads(output_of(command))["advice"]


def misses(predicted: Sequence[Any], measured: Sequence[Any]) -> str:
    pairs = zip(predicted, measured, strict=True)
    ratios = [own["predicted_seconds"] / other["measured_seconds"] for own, other in pairs]
    return f"{min(ratios):.2f} to {max(ratios):.2f}"


def print_links() -> None:
    print(
        "\n| Link | Predicted over measured | The same, from `--link` | Winner | Adaptive | "
        "Its time over the best |\n|---|---|---|---|---|--:|"
    )
    for rate in ("200mbit", "1gbit", None):
        advice = advise_on(rate)
        *fixed, adaptive = advice["options"]
        link = rate or f"{advice['bytes_per_second']:.0f}B/s"
        latency = f"--latency={advice['latency_seconds']}s"
        apart = truepeak("advise", f"--link={link}", latency, "--workers=2", "--no-save")["advice"]
        best = min(each["seconds"] for each in fixed if each["accumulated_error"] <= 0.05)
        cells = [misses(fixed, fixed), misses(apart["options"], fixed), advice["winner"]]
        print_row(
            rate or "shared memory", *cells, adaptive["choice"], f"{adaptive['seconds'] / best:.2f}"
        )


def print_following() -> None:
    """The limit of both hosts is lifted for the middle third of the run."""
    change = "for n in 1 2; do nsenter --net=/run/node$n tc qdisc {}; done"
    lift = change.format("del dev eth0 root")
    limit = change.format("add dev eth0 root tbf rate 200mbit burst 64kb latency 50ms")
    script = f'(sleep 20; {lift}; sleep 10; {limit}) & exec "$@"'
    case = [
        "run",
        "gradient",
        "method=adaptive",
        "shape=1000000",
        "max_error=0.01",
        "--rounds=1000",
    ]
    command = [
        str(ROOT / "tests/hosts/run"),
        "200mbit,200mbit",
        "bash",
        "-c",
        script,
        "-",
        TRUEPEAK,
    ]
    flags = ["--hosts=node1,node2", "--budget=40s", "--no-save", "--format=json"]
    rounds = json.loads(output_of([*command, *case, *flags]))["results"][0]["rounds"]
    print("\n| From second | Choice | Rounds |\n|--:|---|--:|")
    for choice, group in itertools.groupby(rounds, lambda each: each["choice"]):
        alike = list(group)
        print_row(f"{alike[0]['at']:.1f}", choice, len(alike))
