"""The rows of bench/peers for the decoder: SmolLM2-135M's shape against its bound and its peers.

Each row comes from one run of `truepeak versus`, which keeps the peers' processes alive, takes
turns in shuffled order, and checks every peer's logits. To run some of the rows:

    MODELS_PYTHON=build/peers/bin/python python3 bench/decoder_peers.py decode --dtypes int8
"""

import argparse
import shlex
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from harness import MODELS_PYTHON, ROOT, Row, paired, print_row, truepeak

PHASES = ("decode", "prefill")
DTYPES = ("fp32", "bf16", "int8")
THREADS = (1, 2)
# What "level" takes. More would add many minutes.
PAIRS = 20
TRANSFORMERS = [
    *("env", f"PYTHONPATH={ROOT / 'contenders'}", MODELS_PYTHON, "-B"),
    str(Path(__file__).with_name("transformers_peer.py")),
]


def race(case: str, threads: int, pairs: int, *contenders: str) -> dict[str, Any]:
    """Each contender's result. One that is skipped or fails stops the benchmark."""
    flags = [f"--python={MODELS_PYTHON}", f"--rounds={pairs}", "--no-save", *contenders]
    results = truepeak("versus", *case.split(), f"threads={threads}", *flags)["results"]
    return {each["params"]["contender"]: each for each in results if "contender" in each["params"]}


def pairs_of(own: Any, peer: Any) -> list[tuple[float, float]]:
    rates = {each["pass"]: each["value"] for each in peer["rounds"]}
    return [(each["value"], rates[each["pass"]]) for each in own["rounds"]]


def case_rows(phase: str, dtype: str, threads: int, pairs: int) -> Iterator[Row]:
    case = f"decoder model=smollm2-135m phase={phase} batch=1 seq=512 dtype={dtype}"
    contenders = ["--frameworks=llama.cpp"]
    titles = {"llama.cpp": "llama.cpp"}
    if phase == "decode":
        contenders.append(f"--adapter=transformers={shlex.join(TRANSFORMERS)}")
        titles["transformers"] = "transformers, eager" + (", bf16" if dtype == "int8" else "")
    elif dtype != "int8":
        contenders = ["--frameworks=llama.cpp,pytorch:dynamic"]
        titles["pytorch"] = "PyTorch, eager"
    results = race(case, threads, pairs, *contenders)
    own = results["truepeak"]
    label = f"decoder phase={phase} dtype={dtype}"
    rates = {title: pairs_of(own, results[name]) for name, title in titles.items()}
    if phase == "decode":
        bounds = [(each["value"], each["ceiling"]) for each in own["rounds"]]
        rates = {"the memory's bound": bounds, **rates}
    else:
        fastest = max(rates, key=lambda name: statistics.median(peer for _, peer in rates[name]))
        rates = {fastest: rates[fastest]}
    for title, each in rates.items():
        yield paired(label, threads, title, each)


def decoder_rows(
    pairs: int,
    phases: Sequence[str] = PHASES,
    dtypes: Sequence[str] = DTYPES,
    thread_counts: Sequence[int] = THREADS,
) -> Iterator[Row]:
    for phase in phases:
        for dtype in dtypes:
            for threads in thread_counts:
                yield from case_rows(phase, dtype, threads, min(pairs, PAIRS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("phase", nargs="?", choices=PHASES, help="default: both")
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=DTYPES)
    parser.add_argument("--threads", nargs="+", type=int, default=THREADS)
    parser.add_argument("--pairs", type=int, default=PAIRS, help=f"at most {PAIRS}")
    options = parser.parse_args()
    phases = [options.phase] if options.phase else PHASES
    for row in decoder_rows(options.pairs, phases, options.dtypes, options.threads):
        print_row(*row)


if __name__ == "__main__":
    main()
