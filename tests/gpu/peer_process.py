"""Talking to pytorch_peer.py, which has its own process, since it may crash or hang."""

import contextlib
import json
import os
import select
import subprocess
import sys
import time
from pathlib import Path

import processes
from trial import POLL_SECONDS, OutOfTime, environment

# The first answer includes importing PyTorch, perhaps from a cold disk.
FIRST_ANSWER_SECONDS = 60
ANSWER_SECONDS = 25
MOST_STARTS = 2
# These would make one number format run as another. truepeak withholds NVIDIA's too.
WITHHELD = ("NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_", "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE")


class PeerLost(Exception):
    pass


class PeerProcess:
    def __init__(self, trial):
        self.trial = trial
        self.starts = 0
        self.start()

    def start(self):
        script = Path(__file__).with_name("pytorch_peer.py")
        self.command = self.trial.start(
            "pytorch",
            [sys.executable, "-B", "-X", "faulthandler", script],
            {key: value for key, value in environment().items() if not key.startswith(WITHHELD)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.starts += 1
        self.timeout_seconds = FIRST_ANSWER_SECONDS

    def read_line(self):
        """Empty if the peer has died."""
        deadline = time.monotonic() + self.timeout_seconds
        stream, line = self.command.process.stdout, b""
        while not line.endswith(b"\n"):
            try:
                self.trial.check_time()
            except OutOfTime:
                raise OutOfTime("PyTorch") from None
            if time.monotonic() > deadline:
                raise PeerLost(f"PyTorch gave no answer within {self.timeout_seconds} s")
            if select.select([stream], [], [], POLL_SECONDS)[0]:
                if not (part := os.read(stream.fileno(), 1 << 16)):
                    return b""
                line += part
        return line

    def exchange(self, request):
        try:
            self.command.process.stdin.write(json.dumps(request).encode() + b"\n")
            line = self.read_line()
        except BrokenPipeError:
            line = b""
        if not line:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.command.process.wait(processes.GRACE_SECONDS)
            last_words = self.command.text("stderr").strip().rpartition("\n")[2][:200]
            code = self.command.process.returncode
            raise PeerLost(f"PyTorch ended with status {code}, and last printed: {last_words}")
        self.timeout_seconds = ANSWER_SECONDS
        return json.loads(line)

    def ask(self, **request):
        """The reply, which has "problem" if there is no answer. A lost peer is started again."""
        if not self.command and self.starts == MOST_STARTS:
            return {"problem": "PyTorch was given up"}
        if not self.command:
            self.start()
        try:
            return self.exchange(request)
        except PeerLost as error:
            processes.end(self.command.process)
            self.command = None
            return {"problem": str(error)}
