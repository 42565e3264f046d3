"""Answers as tests/gpu/pytorch_peer.py does, far slower than the mock server.

$PEER_FAULTS is such as "fp8:fast,int8:crash,tf32:refuse". In its first answer for a case, the
settings say whether truepeak was paused.
"""

import json
import os
import signal
import sys
import time

from processes import descendants

faults = dict(each.split(":") for each in os.environ.get("PEER_FAULTS", "").split(",") if each)
seen = set()


def state_of(process):
    try:
        with open(f"/proc/{process}/stat") as stat:
            return stat.read().rpartition(")")[2].split()[0]
    except OSError:
        return "Z"


def others_are_paused():
    """A signal takes a moment to arrive."""
    for _ in range(100):
        others = descendants(os.getppid(), spared=[os.getpid()])
        if set(map(state_of, others)) - {"Z"} == {"T"}:
            return True
        time.sleep(0.01)
    return False


def answer(name=None, describe=False, **request):
    if describe:
        return {"title": "A mock of PyTorch", "libraries": []}
    if faults.get(name) == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if faults.get(name) == "refuse":
        return {"problem": "the mock refuses"}
    paused = name not in seen and others_are_paused()
    seen.add(name)
    rate = 0.16 if faults.get(name) == "fast" else 0.01
    return {"rate": rate, "calls": request.get("iterations"), "settings": "paused" * paused}


for line in sys.stdin:
    print(json.dumps(answer(**json.loads(line))), flush=True)
