"""An output replaces the file that was named and no other, and never an input."""

import json
import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from journal import Journal
from ranks import needs_mpi
from support import FAULTY_CBLAS, PROGRAM, ROOT, SAMPLES, TINY, truepeak, write_profile
from tensors import block_weights, write_npy, write_safetensors

SAMPLE = SAMPLES / "format-1"
BLOCK = ("mlp", "size=2x3x4x5", "threads=1", "--rounds=1", "--warmup=0", "--iterations=1")
PERF = ROOT / "tests/mocks/all_reduce_perf"
PLAN = {
    "cycles": 2,
    "factors": [{"name": "warmup", "replicates": 1, "variants": {"a": {}, "b": {"warmup": 0}}}],
}


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("linked", [True, False])
@pytest.mark.parametrize(
    ("command", "output"),
    [
        (("report", SAMPLE, "--output=out/a.html"), "out/a.html"),
        (("run", *BLOCK, "--no-save", "--save-output=out/a.npy"), "out/a.npy"),
        (("run", *TINY, "--rounds=1", "--out=out"), "out/run.json"),
    ],
)
def test_a_draft_harms_no_other_file(command, output, linked):
    Path("out").mkdir()
    Path("other").write_text("mine")
    partial = Path(f"{output}.part")
    (partial.symlink_to if linked else partial.hardlink_to)(Path("other").resolve())
    assert truepeak(*command, umask=0o027).code == 0
    assert (Path("other").read_text(), partial.read_text()) == ("mine", "mine")
    assert sorted(Path("out").iterdir()) == [Path(output), partial]
    assert Path(output).lstat().st_mode == stat.S_IFREG | 0o640


def test_an_output_may_have_the_longest_name():
    assert truepeak("list", "--format=json", "--output", "a" * 255).code == 0
    assert "workloads" in json.loads(Path("a" * 255).read_text())


def test_a_link_is_followed_only_where_the_user_named_it():
    Path("out").mkdir()
    for link, target in (("y.npy", "real.npy"), ("out/summary.md", "other")):
        Path(target).write_text("old")
        Path(link).symlink_to(Path(target).resolve())
    assert truepeak("run", *BLOCK, "--no-save", "--save-output=y.npy").code == 0
    assert Path("real.npy").read_bytes().startswith(b"\x93NUMPY")
    Path("plan.yaml").write_text(json.dumps(PLAN))
    assert truepeak("study", "plan.yaml", f"--nccl-tests={PERF}", "--out=out").code == 0
    assert (Path("other").read_text(), Path("out/summary.md").is_symlink()) == ("old", False)


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_standard_stream_is_written_to_wherever_it_leads(stream):
    wanted = truepeak("list", "--format=json").out
    command = [PROGRAM, "list", "--format=json", f"--output=/dev/{stream}"]
    piped = subprocess.run(command, capture_output=True, text=True, check=True)
    assert getattr(piped, stream) == wanted
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        subprocess.run(command, check=True, **{"stdout": subprocess.DEVNULL, stream: log})
    assert Path("log").read_text() == "earlier\n" + wanted


def test_a_device_is_written_to():
    done = truepeak("list", "--format=json", "--output=/dev/null")
    assert (done.code, done.out) == (0, truepeak("list").out)


def test_a_tensor_is_not_saved_over_standard_output():
    with Path("log").open("w") as log:
        command = [PROGRAM, "run", *BLOCK, "--no-save", "--save-output=log"]
        done = subprocess.run(command, stdout=log, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, "standard output" in done.stderr) == (2, True)


@pytest.fixture
def _inputs():
    for name in ("a", "runs/b[1]"):
        Path(name).mkdir(parents=True)
        shutil.copyfile(SAMPLE / "run.json", f"{name}/run.json")
    shutil.copytree(SAMPLE / "cluster/killed", "cluster", copy_function=shutil.copyfile)
    Journal().save("killed")
    shutil.copyfile(SAMPLES / "logs/nccl.log", "n.log")
    shutil.copyfile(FAULTY_CBLAS, "blas.so")
    shutil.copy(PERF, "perf")
    Path("old/raw").mkdir(parents=True)
    shutil.copyfile("n.log", "old/raw/01_warmup_w5_r1.log")
    Path("hosts").write_text("node0\n")
    Path("adapter.py").write_text("print('skip it does nothing')\n")
    Path("plan.yaml").write_text(json.dumps(PLAN))
    write_npy("x.npy", [2, 3], [1, 2, 3, 4, 5, 6])
    write_profile({"workload": "mlp", "size": "2x3x4x5", "input": "x.npy"})
    Path("model").mkdir()
    write_safetensors("model/model.safetensors", block_weights())
    Path("soft").symlink_to("a/run.json")
    Path("hard").hardlink_to("a/run.json")
    Path("alias").symlink_to("a")
    Path("ahead").symlink_to("new/run.json")


@pytest.mark.usefixtures("_inputs")
@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("report a/run.json", "a/run.json"),
        ("report a", "./runs/../a/run.json"),
        ("report a", "soft"),
        ("report a", "hard"),
        ("report soft", "alias/run.json"),
        ("report a runs/b[1]", "runs/b[1]/run.json"),
        ("report killed", "killed/journal.jsonl"),
        ("report killed", "killed/run.json"),
        ("report cluster/run.json", "cluster/journal.jsonl"),
        ("report cluster", "cluster/nodes/node2/run.json"),
        ("report a --hosts=hosts", "hosts"),
        ("import n.log", "n.log"),
        ("compare a n.log", "n.log"),
        ("compare a runs", "runs/b[1]/run.json"),
        ("compare killed,a killed", "hard"),
        ("check --baseline=killed,a", "a/run.json"),
        ("check --profile=profile.yaml", "profile.yaml"),
        ("check --profile=profile.yaml", "x.npy"),
        ("check --profile=profile.yaml --device=cuda", "x.npy"),
        ("run mlp size=2x3x4x5 input=x.npy", "x.npy"),
        ("run mlp size=2x3x64x5 weights=model", "model/model.safetensors"),
        ("run gemm size=8 library=blas.so", "blas.so"),
        ("advise --link=1Gbit --workers=2 --input=x.npy", "x.npy"),
        ("versus matmul size=8 --frameworks=none --adapter=own=python3~adapter.py", "adapter.py"),
        ("study plan.yaml --dry-run", "plan.yaml"),
        ("study --dry-run --subject=mlp~size=2x3x4x5~input=x.npy", "x.npy"),
        ("study --dry-run --nccl-tests=./perf~-g~2", "perf"),
        ("study --from=old", "old/raw/01_warmup_w5_r1.log"),
        ("study --from=old/raw", "old/raw/01_warmup_w5_r1.log"),
        # The files that the command itself is to save.
        ("run sha256 --rounds=1 --out=new", "new/run.json"),
        ("run sha256 --rounds=1 --out=alias/new/", "a/new/../new/journal.jsonl"),
        ("run sha256 --rounds=1 --out=new", "ahead"),
        ("run sha256 --rounds=1", "truepeak-runs/20260101T000000Z/run.json"),
        ("run mlp size=2x3x4x5 --save-output=y.npy", "./y.npy"),
        ("soak --duration=1s --memory=64M --out=new", "new/nodes/node0/run.json"),
        ("import n.log --out=new", "new/run.json"),
        ("study plan.yaml --nccl-tests=./perf --out=new", "new/summary.csv"),
        pytest.param("run mlp size=2x3x4x5 input=x.npy --ranks=2", "x.npy", marks=needs_mpi),
    ],
)
def test_an_output_that_is_an_input_or_part_of_a_run_is_refused(command, output):
    """A ~ stands for a space inside an argument."""
    before = contents()
    done = truepeak(*(word.replace("~", " ") for word in command.split()), f"--output={output}")
    assert (done.code, done.out) == (2, "")
    assert f"--output {output} would overwrite" in done.err
    assert contents() == before


@pytest.mark.usefixtures("_inputs")
@pytest.mark.parametrize("output", ["x.npy", "new/run.json"])
def test_so_is_a_saved_tensor(output):
    done = truepeak("run", *BLOCK, "input=x.npy", "--out=new", f"--save-output={output}")
    assert (done.code, f"--save-output {output} would overwrite" in done.err) == (2, True)


@pytest.mark.usefixtures("_inputs")
@pytest.mark.parametrize("operands", [(), ("-",), ("/dev/stdin",)])
def test_standard_input_is_an_input(operands):
    for output, code in (("n.log", 2), ("n.txt", 0)):
        with Path("n.log").open() as log:
            done = truepeak("import", *operands, "--no-save", "--output", output, stdin=log)
        assert done.code == code
    assert Path("n.log").read_bytes() == (SAMPLES / "logs/nccl.log").read_bytes()


@pytest.mark.usefixtures("_inputs")
@pytest.mark.parametrize(
    ("command", "output", "code"),
    [
        ("report a", "a/report.html", 0),
        ("report a", "a/summary.md", 0),
        ("report a", "run.json", 0),
        ("compare a runs", "runs/change.json", 0),
        ("import n.log --no-save", "n.json", 0),
        ("study plan.yaml --dry-run --nccl-tests=./perf", "runs.csv", 0),
        ("run gemm size=8 library=onednn --rounds=1 --no-save", "onednn", 0),
    ],
)
def test_any_other_file_is_replaced(command, output, code):
    Path(output).write_text("old")
    assert truepeak(*command.split(), "--output", output).code == code
    assert Path(output).read_text() != "old"


def test_an_output_may_lie_in_the_runs_own_folder():
    assert truepeak("run", *TINY, "--rounds=1", "--out=run", "--output=run/copy.json").code == 0
    assert sorted(os.listdir("run")) == ["copy.json", "run.json"]
