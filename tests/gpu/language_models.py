"""The decoder and attention: the kernels that `check` leaves out, and pairs with PyTorch.

`versus` makes the pairs, since it also checks that both sides give the same output."""

import sys

from pairs import LEAST_PAIRS

# One row, a few rows and many rows each take another method in int8.
OWN_KERNELS = "decoder model=llama-3.2-1b phase=decode dtype=int8 batch=1,4,32"
RACES = ("attention dtype=fp16", "decoder model=llama-3.2-1b dtype=fp16")


def note_refusals(trial, record):
    """The answer was right, but the library's part of it was not shown."""
    for each in record.get("results", []):
        if reason := each["metrics"].get("unit_unused"):
            trial.gaps.append(reason)


def race(trial, case):
    flags = ["--frameworks=pytorch:dynamic", f"--python={sys.executable}", "--device=cuda:0"]
    record = trial.measure("versus", *case.split(), *flags, f"--rounds={LEAST_PAIRS}")
    note_refusals(trial, record)
    for each in record.get("results", []):
        metrics = each["metrics"]
        if each["params"]["contender"] == "truepeak" and "pytorch" in metrics.get("baseline", ""):
            name = " ".join(filter(None, [each["workload"], each["params"].get("phase")]))
            low, high = (metrics.get(f"speed_ratio_{end}") or 0 for end in ("low", "high"))
            ratio = f"{metrics['speed_ratio']:.2f} ({low:.2f} to {high:.2f})"
            trial.say(f"  {name} runs at {ratio} times eager PyTorch's speed")


def race_language_models(trial):
    flags = ["--device=cuda:0", "--rounds=1", "--timeout=40"]
    note_refusals(trial, trial.measure("run", *OWN_KERNELS.split(), *flags))
    for case in RACES:
        race(trial, case)
