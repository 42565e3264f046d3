"""The examples of docs/architecture.md: each is one file and one row, and needs nothing else."""

import json
import subprocess
from pathlib import Path

from support import BUILD


def with_examples(*arguments):
    program = BUILD / "tests/examples/truepeak-examples"
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=False)


def test_a_new_workload_is_listed_measured_and_verified():
    assert "adding up an array" in with_examples("list").stdout
    done = with_examples("run", "sum", "size=4KiB", "--rounds=2", "--no-save", "--format=json")
    [result] = json.loads(done.stdout)["results"]
    assert (done.returncode, result["verified"], len(result["rounds"])) == (0, True, 2)
    assert result["metrics"]["numbers"] == 512
