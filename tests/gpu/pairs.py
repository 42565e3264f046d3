"""Paired ratios to PyTorch. truepeak is paused after each pass, while PyTorch does that pass."""

import contextlib
import json
import math
import statistics
import time

import processes
from harness import Interval
from peer_process import PeerProcess

LEVEL = 0.95
LEVEL_PAIRS = 20
LEAST_PAIRS = 6  # for an interval
# The types of a group share a run and its number of calls, so they must be of like speed.
GROUPS = [("tf32", "fp16", "bf16", "fp8", "int8"), ("fp64", "fp32")]
# With truepeak's own rounds of 0.5 s and their warm-up, 20 pairs would take over 4 minutes.
WARM_UP_SECONDS = 0.1
ROUND_SECONDS = 0.2


def events_of(trial, command):
    """The events of truepeak's journal, as they are written."""
    line, journal = "", None
    with contextlib.ExitStack() as files:
        while True:
            ended = command.process.poll() is not None
            with contextlib.suppress(FileNotFoundError):
                journal = journal or files.enter_context((command.stem / "journal.jsonl").open())
            line += journal.readline() if journal else ""
            if line.endswith("\n"):
                yield json.loads(line)
                line = ""
            elif ended:
                return
            else:
                trial.check_time()
                time.sleep(0.001)


def name_of(case):
    axis = {"gemm": "dtype", "transfer": "direction"}.get(case["workload"])
    return case["params"].get(axis, case["workload"])


class Comparison:
    def __init__(self, trial):
        self.trial = trial
        self.peer = PeerProcess(trial)
        self.pairs = {}
        self.problems = {}

    def handshake(self):
        """Returns whether PyTorch can use the GPU."""
        reply = self.peer.ask(describe=True)
        if "problem" in reply:
            self.trial.gaps.append(reply["problem"])
            return False
        self.trial.say("\n    ".join([f"  {reply['title']}", *reply["libraries"]]))
        return True

    def add_pair(self, case, event, counts):
        name = name_of(case)
        if name in self.problems:
            return
        reply = self.peer.ask(name=name, size=case["params"].get("size"), **counts)
        if "problem" in reply:
            self.problems[name] = reply["problem"]
            return
        pair = {"case": name, "pass": event["pass"], "truepeak": event["value"]} | reply
        self.pairs[name].append(pair)
        with (self.trial.folder / "pairs.jsonl").open("a") as saved:
            print(json.dumps(pair), file=saved)

    def take_pairs(self, arguments, count, **counts):
        """`counts` are `warmup` and `iterations`, for both sides."""
        trial = self.trial
        flags = ["--device=cuda:0", f"--rounds={count}"]
        flags += [f"--{name}={calls}" for name, calls in counts.items()]
        # A worker's time limit runs on while it is paused.
        flags += [f"--timeout={math.ceil(max(0, trial.seconds_left())) + 10}"]
        command = trial.start_truepeak("run", *arguments, *flags)
        cases, failed, rounds = [], set(), []
        for event in events_of(trial, command):
            if event["event"] == "case":
                cases.append(event)
                self.pairs.setdefault(name_of(event), [])
            elif event["event"] == "round":
                rounds.append(event)
            elif event["event"] == "failure":
                failed.add(event["case"])
                self.problems[name_of(cases[event["case"]])] = "truepeak could not go on"
            # The next pass's worker takes far longer to open the GPU than we take to pause it.
            if rounds and len(failed | {each["case"] for each in rounds}) == len(cases):
                with processes.paused(command.process):
                    for each in rounds:
                        self.add_pair(cases[each["case"]], each, counts)
                    trial.output.save_if_due()
                rounds = []
        trial.judge(trial.document_of(command))

    def report(self, wanted_pairs, must_be_level):
        say = self.trial.say
        say("\n| Case | truepeak | PyTorch | Ratio (95% interval) | Pairs | PyTorch's settings |")
        say("|---|--:|--:|---|--:|---|")
        for name, pairs in self.pairs.items():
            if len(pairs) < wanted_pairs:
                reason = self.problems.get(name, f"it takes {wanted_pairs}")
                self.trial.gaps.append(f"{name} has {len(pairs)} pairs: {reason}")
            if len(pairs) < LEAST_PAIRS:
                continue
            ours, theirs = ([each[side] for each in pairs] for side in ("truepeak", "rate"))
            ratio = Interval.of([own / other for own, other in zip(ours, theirs, strict=True)])
            medians = " | ".join(f"{statistics.median(side):.6g}" for side in (ours, theirs))
            say(f"| {name} | {medians} | {ratio} | {len(pairs)} | {pairs[-1]['settings']} |")
            # Fewer pairs give a wider interval, which fails only if all of it is too low.
            if must_be_level and (ratio.low if len(pairs) >= LEVEL_PAIRS else ratio.high) < LEVEL:
                self.trial.failures.append(f"{name} is not level with PyTorch: {ratio}")


def time_products(trial):
    """The seconds of a call, for each type that truepeak can multiply."""
    types = ",".join(name for group in GROUPS for name in group)
    flags = ["--device=cuda:0", "--rounds=1", "--warmup=2", "--iterations=10", "--timeout=25"]
    results = trial.measure("run", "gemm", f"dtype={types}", *flags).get("results", [])
    return {name_of(each): each["seconds"] for each in results if each["value"]}


def compare_products(trial):
    comparison = Comparison(trial)
    call_seconds = time_products(trial)
    if not comparison.handshake() or not call_seconds:
        return
    comparison.pairs = {name: [] for name in call_seconds}
    try:
        for group in GROUPS:
            if types := [name for name in group if name in call_seconds]:
                mean_seconds = statistics.mean(call_seconds[name] for name in types)
                comparison.take_pairs(
                    ["gemm", f"dtype={','.join(types)}"],
                    trial.options.pairs,
                    warmup=math.ceil(WARM_UP_SECONDS / mean_seconds),
                    iterations=math.ceil(ROUND_SECONDS / mean_seconds),
                )
    finally:
        comparison.report(LEVEL_PAIRS, must_be_level=True)


def compare_the_rest(trial):
    comparison = Comparison(trial)
    if comparison.handshake():
        try:
            comparison.take_pairs(["transfer", "direction=h2d,d2h,d2d"], LEAST_PAIRS)
            comparison.take_pairs(["resnet50", "bert", "dtype=fp16"], LEAST_PAIRS)
        finally:
            comparison.report(LEAST_PAIRS, must_be_level=False)
