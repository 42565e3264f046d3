"""The rows of bench/peers for the decoder: SmolLM2-135M's shape against its bound and its peers.

Each row comes from one run of `truepeak versus`, which keeps the peers' processes alive, takes
turns in shuffled order, and checks every peer's logits. To run some of the rows:

    MODELS_PYTHON=build/peers/bin/python python3 bench/decoder_peers.py decode --dtypes int8
"""

import argparse
import itertools
import json
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from harness import MODELS_PYTHON, ROOT, Row, paired, print_row, truepeak

DTYPES = ("fp32", "bf16", "int8")
THREADS = (1, 2)
# llama.cpp rounds the positions that it attends to up to a multiple of 256, so a step after 512
# tokens would be its worst case.
SEQ = {"prefill": 512, "decode": 511}
# What "level" takes. More would add many minutes.
PAIRS = 20
TRANSFORMERS = [
    *("env", f"PYTHONPATH={ROOT / 'contenders'}", MODELS_PYTHON, "-B"),
    str(Path(__file__).with_name("transformers_peer.py")),
]


Rates = list[tuple[float, float]]


def race(phase: str, dtype: str, threads: int, pairs: int, *flags: str) -> dict[str, Any]:
    """Each contender's result. One that is skipped or fails stops the benchmark."""
    case = f"decoder model=smollm2-135m phase={phase} seq={SEQ[phase]} dtype={dtype}"
    usual = [f"--python={MODELS_PYTHON}", f"--rounds={min(pairs, PAIRS)}", "--no-save"]
    try:
        results = truepeak("versus", *case.split(), f"threads={threads}", *usual, *flags)["results"]
    except subprocess.CalledProcessError as failure:
        results = json.loads(failure.stdout)["results"] if failure.stdout else []
        reasons = [each["reason"] for each in results if each["status"] != "ok"]
        raise SystemExit(f"{case}: {'; '.join(reasons) or failure.stderr}") from None
    return {each["params"]["contender"]: each for each in results if "contender" in each["params"]}


def rates_of(results: dict[str, Any], peer: str) -> Rates:
    theirs = {each["pass"]: each["value"] for each in results[peer]["rounds"]}
    return [(each["value"], theirs[each["pass"]]) for each in results["truepeak"]["rounds"]]


def decode_rows(
    pairs: int, dtypes: Sequence[str] = DTYPES, thread_counts: Sequence[int] = THREADS
) -> Iterator[Row]:
    flags = ["--frameworks=llama.cpp", f"--adapter=transformers={shlex.join(TRANSFORMERS)}"]
    for dtype, threads in itertools.product(dtypes, thread_counts):
        results = race("decode", dtype, threads, pairs, *flags)
        label = f"decoder phase=decode dtype={dtype}"
        bounds = [(each["value"], each["ceiling"]) for each in results["truepeak"]["rounds"]]
        eager = "transformers, eager" + (", in bf16" if dtype == "int8" else "")
        yield paired(label, threads, "the memory's bound", bounds)
        yield paired(label, threads, "llama.cpp", rates_of(results, "llama.cpp"))
        yield paired(label, threads, eager, rates_of(results, "transformers"))


def prefill_rows(
    pairs: int, dtypes: Sequence[str] = DTYPES, thread_counts: Sequence[int] = THREADS
) -> Iterator[Row]:
    """Against the faster peer. PyTorch has no int8 weights."""
    for dtype, threads in itertools.product(dtypes, thread_counts):
        peers = {"llama.cpp": "static"} | ({} if dtype == "int8" else {"pytorch": "dynamic"})
        frameworks = ",".join(f"{name}:{mode}" for name, mode in peers.items())
        # The peers stay warm between rounds, so only truepeak goes without its warm-up.
        flags = [f"--frameworks={frameworks}", "--warmup=0", "--iterations=1"]
        results = race("prefill", dtype, threads, pairs, *flags)
        _, best = max((results[name]["value"], name) for name in peers)
        yield paired(f"decoder phase=prefill dtype={dtype}", threads, best, rates_of(results, best))


ROWS = {"decode": decode_rows, "prefill": prefill_rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("phase", nargs="?", choices=ROWS, help="default: both")
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=DTYPES)
    parser.add_argument("--threads", nargs="+", type=int, default=THREADS)
    parser.add_argument("--pairs", type=int, default=PAIRS, help=f"at most {PAIRS}")
    options = parser.parse_args()
    for phase in [options.phase] if options.phase else ROWS:
        for row in ROWS[phase](options.pairs, options.dtypes, options.threads):
            print_row(*row)


if __name__ == "__main__":
    main()
