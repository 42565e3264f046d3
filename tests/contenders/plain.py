"""A contender in truepeak's protocol that needs no framework, with a fault by name if asked.

Usage: plain.py [FAULT]
"""

import array
import json
import os
import subprocess
import sys
import time
from pathlib import Path

fault = sys.argv[1] if len(sys.argv) > 1 else ""
job = json.loads(input())
code = "f" if job["storage"] == "float32" else "d"


def rows_of(name):
    (rows, columns), offset = job["tensors"][name]["shape"], job["tensors"][name]["offset"]
    values = array.array(code, Path(job["data"]).read_bytes()[offset:])
    return [values[row * columns : (row + 1) * columns] for row in range(rows)]


def multiply():
    return [sum(map(float.__mul__, row, column)) for row in a for column in zip(*b, strict=True)]


def record_state_of_spy():
    """A signal takes a moment to arrive, so this waits for the state T, which means stopped."""
    stat = Path("/proc", Path("spy.pid").read_text(), "stat")
    deadline = time.monotonic() + 5
    while (state := stat.read_text().split()[2]) != "T" and time.monotonic() < deadline:
        time.sleep(0.001)
    with open("states", "a") as file:
        print(state, file=file)


def misbehave():
    print("the last words", file=sys.stderr, flush=True)
    if fault == "crash":
        os.abort()
    if fault == "hang":
        time.sleep(600)
    while fault == "flood":
        sys.stdout.write("x" * 65536)
    if fault == "nonsense":
        print("\x1b[31mbanana", flush=True)


a, b = rows_of("a"), rows_of("b")
saves = 0
ballast = b"x" * (200 << 20 if fault == "heavy" else 0)
if fault == "spy":
    helper = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
    Path("spy.pid").write_text(str(helper.pid))
print("ready 1.0", flush=True)
for line in sys.stdin:
    if line.startswith("run "):
        if fault in ("crash", "hang", "flood", "nonsense"):
            misbehave()
        for _ in range(int(line[4:])):
            c = multiply()
        if fault == "watcher":
            record_state_of_spy()
        print("done", flush=True)
        continue
    saves += 1
    if fault == "wrong" or (fault == "late" and saves == 3):
        c[5] += 0.01
    c = {"nan": [float("nan"), *c[1:]], "short": c[1:]}.get(fault, c)
    if fault != "stale" or saves == 1:
        Path(job["output"]).write_bytes(array.array(code, c).tobytes())
    print("saved", "cpu" if fault == "fallback" else job["device"], flush=True)
if fault == "spy":
    seen = {"job": job, "cpus": sorted(os.sched_getaffinity(0))}
    Path("spy.json").write_text(json.dumps(seen | {"environment": dict(os.environ)}))
