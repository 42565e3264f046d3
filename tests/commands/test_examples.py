"""The examples of docs/architecture.md: each is one file and one row, and needs nothing else."""

import json
import subprocess
from pathlib import Path

from journal import Journal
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


def test_a_new_importer_gives_a_run():
    line = "3000000000 bytes (3.0 GB, 2.8 GiB) copied, 2 s, 1.5 GB/s"
    Path("dd.log").write_text(f"3+0 records in\n3+0 records out\n[1,0]<stdout>:{line}\n{line}\n")
    done = with_examples("import", "dd.log", "--no-save", "--format=json")
    [result] = json.loads(done.stdout)["results"]
    assert (result["workload"], result["value"], len(result["rounds"])) == ("dd", 1.5, 2)


def test_a_new_format_is_chosen_by_its_name_or_its_ending():
    journal = Journal()
    journal.gemm([30] * 6)
    assert with_examples("report", journal.save(), "--format=codes").stdout == "fail below-floor\n"
    assert with_examples("report", "run", "--output=a.codes").returncode == 1
    assert Path("a.codes").read_text() == "fail below-floor\n"
