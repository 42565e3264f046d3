"""The value of a variable whose name marks it as a secret is neither saved nor printed."""

import json
import shutil
from pathlib import Path

import pytest

from journal import Journal
from support import ROOT, SAMPLES, TINY, truepeak

SECRET = "hunter2"
PERF = ROOT / "tests/mocks/all_reduce_perf"
NCCL = (SAMPLES / "logs/nccl.log").read_text()


def assert_kept_secret(done, folder="out"):
    saved = [path.read_text() for path in Path(folder).rglob("*") if path.is_file()]
    assert not [text for text in (done.out, done.err, *saved) if SECRET in text]


def test_the_manifest_keeps_a_secrets_name_and_every_other_value():
    names = ["NCCL_AUTH_TOKEN", "NCCL_SECRET", "UCX_API_KEY", "NCCL_db_Password_2"]
    env = dict.fromkeys(names, f"{SECRET} {SECRET}") | {"NCCL_ALGO": "Ring"}
    env["NCCL_PLUGIN_OPTIONS"] = f"port=7 token={SECRET} depth=2"
    done = truepeak("run", *TINY, "--rounds=1", "--out=out", "--format=json", env=env)
    assert_kept_secret(done)
    wanted = dict.fromkeys(names, "REDACTED") | {"NCCL_ALGO": "Ring"}
    wanted["NCCL_PLUGIN_OPTIONS"] = "port=7 token=REDACTED depth=2"
    assert done.record["manifest"]["environment"].items() >= wanted.items()


def test_a_contender_gets_its_secret_and_the_run_does_not():
    Path("own.sh").write_text('echo "$HF_TOKEN" >got; echo "HF_TOKEN=\'$HF_TOKEN\' MODE=x" >&2')
    adapter = f"--adapter=own=env MODE=x HF_TOKEN='a {SECRET}' sh own.sh"
    case = ("matmul", "size=4", "library=onednn", "--frameworks=none", "--rounds=1")
    done = truepeak("versus", *case, adapter, "--out=out", "--format=json")
    assert_kept_secret(done)
    assert Path("got").read_text() == f"a {SECRET}\n"
    assert "env MODE=x HF_TOKEN=REDACTED sh own.sh" in done.record["manifest"]["command"]
    assert done.results[1]["reason"].endswith("HF_TOKEN=REDACTED MODE=x")


def test_an_error_that_quotes_a_command_hides_its_secret():
    done = truepeak("study", f"--nccl-tests=missing -x NCCL_TOKEN={SECRET} -x NCCL_ALGO=Ring")
    assert done.code == 2
    assert "'missing -x NCCL_TOKEN=REDACTED -x NCCL_ALGO=Ring'" in done.err


def study_of_keys():
    """The program prints its key as NCCL does, and is twice as fast with the second one."""
    Path("perf").write_text(
        '#!/bin/sh\necho "$NCCL_KEY $NCCL_TOKEN" >>got\n'
        'echo "node0:1:1 [0] NCCL INFO NCCL_KEY set by environment to $NCCL_KEY"\n'
        f'case $NCCL_KEY in *b) export EFFECTS=-w5=0.5;; esac\nexec "{PERF}" "$@"\n'
    )
    variants = {
        name: {"env": {"NCCL_KEY": f"{SECRET}{name}", "NCCL_ALGO": "Ring"}} for name in "ab"
    }
    factor = {"name": "key", "replicates": 3, "variants": variants}
    Path("plan.yaml").write_text(json.dumps({"cycles": 2, "factors": [factor]}))
    program = f"--nccl-tests=env NCCL_TOKEN={SECRET} sh perf"
    return ("study", "plan.yaml", program, "--format=json")


def test_a_study_uses_its_secrets_and_saves_none():
    command = study_of_keys()
    listed = truepeak(*command, "--dry-run")
    assert_kept_secret(listed)
    assert "NCCL_KEY=REDACTED NCCL_ALGO=Ring" in listed.record["runs"][0]["line"]
    done = truepeak(*command, "--out=out")
    assert_kept_secret(done)
    assert {each["effect"] for each in done.record["study"]["groups"]} == {"reference", "faster"}
    Path("out/raw/06_key_b_r3.log").unlink()
    assert truepeak(*command, "--out=out").code == 0
    got = Path("got").read_text().splitlines()
    assert got == [f"{SECRET}{name} {SECRET}" for name in "abbaabb"]


def test_a_study_that_was_saved_with_its_secrets_resumes():
    command = (*study_of_keys(), "--out=out")
    truepeak(*command)
    manifest = Path("out/manifest.json")
    text = manifest.read_text().replace("REDACTED-2", f"{SECRET}b")
    manifest.write_text(text.replace("REDACTED", SECRET))
    done = truepeak(*command)
    assert done.code == 0
    assert_kept_secret(done)


@pytest.mark.parametrize(
    ("log", "code"),
    [
        (f"+ mpirun -x NCCL_ALGO=Ring -x NCCL_TOKEN={SECRET} all_reduce_perf\n", 2),
        (f"{NCCL}Test NCCL failure common.cu:1 NCCL_ALGO=Ring NCCL_TOKEN={SECRET}\n", 1),
    ],
    ids=["quoted", "kept"],
)
def test_a_line_of_a_log_hides_its_secret(log, code):
    Path("n.log").write_text(log)
    done = truepeak("import", "n.log", "--out=out", "--format=json")
    assert_kept_secret(done)
    assert (done.code, "NCCL_ALGO=Ring" in done.out + done.err) == (code, True)


def test_runs_that_were_saved_with_secrets_are_shown_without():
    record = json.loads((SAMPLES / "format-1/run.json").read_text())
    record["manifest"]["environment"] = {"NCCL_TOKEN": SECRET, "NCCL_ALGO": "Ring"}
    record["manifest"]["command"] += f" '--adapter=own=env HF_TOKEN={SECRET} own'"
    Path("old.json").write_text(json.dumps(record))
    journal = Journal()
    journal.events[0]["manifest"]["environment"] = record["manifest"]["environment"]
    compared = json.loads((SAMPLES / "format-1/kinds/compare.json").read_text())
    compared["comparison"]["differences"] = [
        {"key": f"environment.{name}", "before": None, "after": value}
        for name, value in record["manifest"]["environment"].items()
    ]
    Path("compared.json").write_text(json.dumps(compared))
    shutil.copyfile(SAMPLES / "format-1/run.json", "plain.json")
    for command in (
        ("report", "old.json"),
        ("report", journal.save()),
        ("report", "compared.json"),
        ("compare", "plain.json", "old.json"),
    ):
        done = truepeak(*command, "--format=json")
        assert_kept_secret(done)
        assert all(word in done.out for word in ("NCCL_TOKEN", "REDACTED", "Ring"))
