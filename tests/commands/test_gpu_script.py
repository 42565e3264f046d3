"""That the GPU kit will work when a GPU is at hand, tried on the mock server."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import venv
from pathlib import Path

import pytest

import smi_text
from deployed import script
from server import LIBRARIES, PRODUCT, TYPES, libraries_without
from support import PROGRAM, ROOT, Marker, environment, skip_without, truepeak, wait_until

MOCKS = ROOT / "tests/mocks"
MAKE_KIT = ROOT / "scripts/make-gpu-kit"
FIRST_STEPS = ["info", "kernel", "product", "quick"]
LATER_STEPS = [
    "inspect",
    "machine",
    "check",
    "soak",
    "gemm-pairs",
    "collectives",
    "adapters",
    "workloads",
    "outputs",
]
STEPS = [*FIRST_STEPS, *LATER_STEPS, "other-pairs", "decoder", "health"]
# For `peak` it ignores SIGTERM, and leaves an orphan in a session of its own.
HANGING_PROGRAM = f"""#!/bin/sh
[ "$2" = peak ] || exec "{PROGRAM}" "$@"
trap '' TERM
echo about to hang >&2
(setsid sleep 600 &)
sleep 600
"""
# The mock is no known product, so `check` can pass it only with a profile.
PROFILED_PROGRAM = f"""#!/bin/sh
[ "$1" = check ] && set -- "$@" --profile="$(dirname "$0")/server.yaml"
exec "{PROGRAM}" "$@"
"""
FLOODING_PROGRAM = """#!/bin/sh
for each; do case $each in --out=*) stem=${each#--out=} ;; esac; done
head -c 17000000 /dev/urandom >"$stem.json"
seq 1000000 >&2
"""


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    """It starts the program in the build folder, which has the program's libraries."""
    path = tmp_path_factory.mktemp("dist") / "truepeak-0-linux.tar.gz"
    launcher = path.with_name("truepeak")
    launcher.write_text(f'#!/bin/sh\nexec "{PROGRAM}" "$@"\n')
    launcher.chmod(0o755)
    with tarfile.open(path, "w:gz") as archive:
        archive.add(launcher, "truepeak-0-linux/bin/truepeak")
    return path


@pytest.fixture(autouse=True)
def _with_a_kit(tarball, _in_an_empty_folder):
    subprocess.run([MAKE_KIT, tarball, "made"], check=True, capture_output=True)
    Path("made").rename("the kit")
    for name in ("state", "scratch", "bin"):
        Path(name).mkdir()
    Path("bin/nvidia-smi").symlink_to(MOCKS / "nvidia-smi")


class KitRun:
    def __init__(self, *flags, start="the kit/run", python=sys.executable, **variables):
        self.marker = Marker()
        settings = {
            "MOCK_STATE": Path("state").resolve(),
            "MOCK_GPUS": 1,
            "TMPDIR": Path("scratch").resolve(),
            "PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}",
            "TRUEPEAK": "",
        }
        libraries = [] if "LD_LIBRARY_PATH" in variables else [f"--cuda-libs={LIBRARIES}"]
        self.process = subprocess.Popen(
            [python, start, "out", *libraries, *flags],
            env=environment(**settings | variables | self.marker.env),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def finish(self, name="gpu-run-1"):
        self.out, self.err = self.process.communicate(timeout=300)
        self.code = self.process.returncode
        self.marker.assert_none_left()
        self.files = read_archive(f"out/{name}.tar.gz")
        assert not any("Sanitizer" in text for text in self.files.values())
        self.steps = {
            each["step"]: each for each in json.loads(self.files.get("summary.json", "[]"))
        }
        self.statuses = {name: each["status"] for name, each in self.steps.items()}
        return self


def read_archive(path):
    if not Path(path).exists():
        return {}
    with tarfile.open(path) as archive:
        return {
            each.name.partition("/")[2]: archive.extractfile(each).read().decode("latin-1")
            for each in archive
        }


def run_kit(*flags, **options):
    return KitRun(*flags, **options).finish()


def write_program(text):
    path = Path("program").resolve()
    path.write_text(text)
    path.chmod(0o755)
    return path


def use_the_mock_peer():
    shutil.copy(MOCKS / "pytorch_peer.py", "the kit")


def describe_the_mock_gpu(**differences):
    """Replaces nvidia-smi with one that agrees with the mock of NVML, but for `differences`."""
    gpus = [smi_text.HEALTHY | differences]
    texts = {
        "-q": smi_text.query(gpus),
        "-q -x": smi_text.query_xml(gpus),
        "nvlink -s": smi_text.nvlink_status(gpus),
        "topo -m": smi_text.topology(1, lambda *_: 0),
    }
    for flags, text in texts.items():
        text = re.sub("(?i).*(braking|counters_hw).*\n", "", text)  # too new for the mock's driver
        text = text.replace(smi_text.MODEL, "Mock GPU")
        text = text.replace(smi_text.uuid(0), "GPU-e0e0e0e0-e0e0-e0e0-e0e0-e0e0e0e0e0e0")
        Path(f"bin/output {flags}").write_text(text)
    script(Path("bin/nvidia-smi"), 'cat "${0%/*}/output $*"')


def ratios(done):
    return {name: int(n) for name, n in re.findall(r"^\| (\w+) \|.*\) \| (\d+) \|", done.out, re.M)}


@pytest.mark.slow
def test_the_whole_kit_runs_in_order_and_leaves_a_log_and_an_archive():
    use_the_mock_peer()
    describe_the_mock_gpu()
    Path("server.yaml").write_text(json.dumps({"products": [PRODUCT]}))
    program = write_program(PROFILED_PROGRAM)
    done = run_kit("--no-cpu", "--soak-seconds=1", SECRET_TOKEN="hunter2", TRUEPEAK=program)
    assert list(done.statuses) == STEPS
    # The mock GPU has too little memory for the networks and for copies of 4 GiB.
    too_small = ["check", "decoder", "workloads", "outputs", "other-pairs"]
    assert done.statuses == dict.fromkeys(STEPS, "passed") | dict.fromkeys(too_small, "not shown")
    gaps = [gap for each in done.steps.values() for gap in each["gaps"]]
    assert all(re.search("has 768 KiB|(resnet50|bert) in .* no output", gap) for gap in gaps)
    assert (done.code, done.err) == (3, "")
    assert ratios(done) == dict.fromkeys(TYPES, 20) | dict.fromkeys(["h2d", "d2h", "d2d"], 6)
    for workload in ("peak", "gemm", "memory", "sha256", "launch", "transfer", "mlp", "collective"):
        assert re.search(rf"^  cuda\S* {workload} ", done.out, re.M)

    assert sorted(os.listdir("out")) == ["gpu-run-1.log", "gpu-run-1.tar.gz"]
    assert Path("out/gpu-run-1.log").read_text() == done.out
    assert done.files["log.txt"].encode("latin-1").decode() == done.out
    assert json.loads(done.files["soak/1-soak/run.json"])["verdict"] == "pass"
    assert json.loads(done.files["check/1-check/run.json"])["verdict"] == "pass"
    assert "Mock GPU" in done.files["health/1-nvidia-smi.stdout"]
    assert "== /etc/os-release" in done.files["machine/facts.txt"]
    assert not any("hunter2" in text for text in done.files.values())
    assert os.listdir("scratch") == []


def test_a_chosen_step_runs_alone_and_a_second_run_keeps_the_first_ones_files():
    first = run_kit("--steps=product")
    assert (first.code, first.statuses) == (0, {"product": "passed"})
    second = KitRun("--steps=kernel,info").finish("gpu-run-2")
    assert (second.code, list(second.statuses)) == (0, ["info", "kernel"])
    assert Path("out/gpu-run-1.log").read_text() == first.out
    Path("run.json").write_text(first.files["product/1-run/run.json"])
    assert truepeak("report", "run.json", "--format=json").results[0]["workload"] == "gemm"


def test_it_goes_on_after_a_failure_and_runs_the_case_again_with_logs():
    done = run_kit("--steps=product,collectives", MOCK_FAULTS="flip:0")
    assert (done.code, done.statuses) == (1, {"product": "failed", "collectives": "passed"})
    assert "gemm dtype=fp16" in done.steps["product"]["failures"][0]
    logs = [text for name, text in done.files.items() if "product-with-logs/logs-gemm/" in name]
    assert any("libcublasLt.so.13" in text for text in logs)


def test_serial_numbers_and_uuids_are_replaced_alike_everywhere():
    done = run_kit("--steps=info,quick,machine", MOCK_GPUS=2, MOCK_FAULTS="hot:0")
    for text in (done.out, *done.files.values()):
        assert not re.search("SN100|e0e0e0e0|e1e1e1e1|1234abcd", text)
    first, second = json.loads(done.files["info/1-info.stdout"])["host"]["gpus"][:2]
    assert first["serial"] != second["serial"]
    assert first["uuid"] != second["uuid"]
    report = done.files["machine/1-nvidia-smi.stdout"]
    assert re.search(f"Serial Number +: {first['serial']}\n +GPU UUID +: {first['uuid']}\n", report)
    assert "Chassis Serial Number             : N/A" in report
    assert f"serial {first['serial']}" in done.out
    assert "the verdict is fail" in done.steps["quick"]["failures"]


@pytest.mark.parametrize(
    ("differences", "words"),
    [({}, []), ({"remap_pending": 1, "nvlinks_up": 17}, ["remap_pending", "nvlinks_up", "gives"])],
)
def test_an_inspection_is_held_against_what_nvidia_smi_prints(differences, words):
    describe_the_mock_gpu(**differences)
    done = run_kit("--steps=inspect")
    assert done.statuses == {"inspect": "failed" if words else "passed"}, done.out
    assert all(each in str(done.steps["inspect"]["failures"]) for each in words)
    assert not any(re.search("SN100|e0e0e0e0", text) for text in done.files.values())


@pytest.mark.slow
def test_a_deadline_ends_every_process_of_a_hung_step():
    program = write_program(HANGING_PROGRAM)
    done = run_kit("--steps=kernel,health", "--deadline=2", TRUEPEAK=program)
    assert (done.code, done.statuses) == (1, {"kernel": "failed", "health": "passed"})
    assert done.steps["kernel"]["failures"] == ["it did not end within 2 s"]
    assert done.files["kernel/1-run.stderr"].startswith("about to hang\n")


@pytest.mark.slow
def test_the_overall_limit_cuts_a_step_short_and_keeps_time_for_the_last():
    flags = ["--steps=soak,workloads,health", "--soak-seconds=600", "--seconds=6"]
    done = run_kit(*flags)
    assert done.statuses == {"soak": "not shown", "workloads": "not shown", "health": "passed"}
    assert done.steps["workloads"]["gaps"] == ["the run's time was used up"]
    assert "run the kit again with --steps soak,workloads\n" in done.out
    assert json.loads(done.files["soak/1-soak/run.json"])["complete"] is False
    assert done.code == 3


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_leaves_its_log_and_archive_and_no_process(number):
    running = KitRun("--steps=kernel,soak,health", "--soak-seconds=600")
    wait_until(lambda: any(Path("scratch").glob("*/records/soak/*/journal.jsonl")))
    running.process.send_signal(number)
    done = running.finish()
    assert "== soak" in Path("out/gpu-run-1.log").read_text()
    assert json.loads(done.files["kernel/1-run/run.json"])["complete"]
    if number == signal.SIGTERM:
        assert (done.code, done.steps["soak"]["gaps"]) == (3, ["the run was stopped"])


@pytest.mark.slow
def test_a_flood_of_output_does_not_overfill_the_archive():
    done = run_kit("--steps=kernel", TRUEPEAK=write_program(FLOODING_PROGRAM))
    assert Path("out/gpu-run-1.tar.gz").stat().st_size < 16 << 20
    assert "kernel/1-run.json.left-out" in done.files
    text = done.files["kernel/1-run.stderr"]
    assert (text[:2], text[-8:], len(text) < 2 << 20) == ("1\n", "1000000\n", True)
    assert done.code == 1


@pytest.mark.slow
def test_each_type_is_paired_and_judged_whatever_pytorch_does_with_the_others():
    use_the_mock_peer()
    faults = "fp8:fast,int8:crash,tf32:refuse"
    done = run_kit("--steps=gemm-pairs", "--pairs=6", PEER_FAULTS=faults)
    assert ratios(done) == dict.fromkeys(["fp16", "bf16", "fp8", "fp64", "fp32"], 6)
    step = done.steps["gemm-pairs"]
    assert step["failures"] == ["fp8 is not level with PyTorch: 0.50 (0.50 to 0.50)"]
    assert "tf32 has 0 pairs: the mock refuses" in step["gaps"]
    assert "int8 has 0 pairs: PyTorch ended with status -9, and last printed: " in step["gaps"]
    assert "fp16 has 6 pairs: it takes 20" in step["gaps"]
    assert done.code == 1
    pairs = list(map(json.loads, done.files["gemm-pairs/pairs.jsonl"].splitlines()))
    assert pairs[0]["settings"] == "paused"
    ours = json.loads(done.files["gemm-pairs/3-run/run.json"])["results"]
    assert {each["calls"] for result in ours for each in result["rounds"]} == {pairs[0]["calls"]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "deadline", "words"),
    [
        ("import no_such_library", 60, "No module named"),
        ("import os; os.kill(os.getpid(), 9)", 60, "status -9"),
        ("import time; time.sleep(600)", 2, "ran out in a wait for PyTorch"),
    ],
)
def test_a_broken_pytorch_costs_only_its_own_step(body, deadline, words):
    Path("bin/torch.py").write_text(body)
    done = run_kit("--steps=other-pairs,health", f"--deadline={deadline}", PYTHONPATH="bin")
    assert (done.code, done.statuses) == (3, {"other-pairs": "not shown", "health": "passed"})
    assert words in done.steps["other-pairs"]["gaps"][0]


@pytest.mark.slow
def test_the_real_peer_does_each_kind_of_work_on_the_cpu():
    python = os.environ.get("MODELS_PYTHON", sys.executable)
    if subprocess.run([python, "-c", "import torch"], capture_output=True, check=False).returncode:
        skip_without("PyTorch")
    products = [
        {"name": name, "size": "64x64x64", "warmup": 1, "iterations": 3}
        for name in ("fp64", "fp32", "bf16")
    ]
    others = [
        {"name": "h2d", "size": 4096},
        *({"name": n, "size": None} for n in ("resnet50", "bert")),
    ]
    requests = [{"describe": True}, {"name": "fp32", "size": "many"}, *products, *others]
    done = subprocess.run(
        [python, "-B", "the kit/pytorch_peer.py", "cpu"],
        input="".join(json.dumps(each) + "\n" for each in requests),
        env=environment(OMP_NUM_THREADS=1, OPENBLAS_NUM_THREADS=1),
        capture_output=True,
        text=True,
        check=True,
    )
    described, refused, *replies = map(json.loads, done.stdout.splitlines())
    assert described["title"].endswith("on the CPU")
    assert "ValueError" in refused["problem"]
    assert [each.get("rate", 0) > 0 for each in replies] == [True] * 6, done.stderr
    assert [each["calls"] for each in replies[:3]] == [3, 3, 3]


def test_the_libraries_are_those_of_the_python_that_runs_the_kit():
    venv.create("environment", symlinks=True)
    (packages,) = Path("environment").resolve().glob("lib/python3*/site-packages")
    wheel = libraries_without("libcuda.", "libnvidia-ml", folder=packages / "nvidia/cu13/lib")
    driver = libraries_without("libnvrtc", "libcublas", "libcudnn", "libnccl")
    done = run_kit("--steps=info,product", python="environment/bin/python", LD_LIBRARY_PATH=driver)
    assert done.code == 0
    assert f"{wheel}/libcublasLt.so.13" in done.out


def test_a_gpu_with_no_floor_is_no_pass_and_the_step_says_why():
    done = run_kit("--steps=quick")
    assert done.steps["quick"]["gaps"] == ["the verdict is inconclusive: part-unjudged"]
    assert done.code == 3


def test_no_gpu_is_no_pass():
    done = run_kit(f"--steps={','.join(FIRST_STEPS)}", MOCK_GPUS=0)
    assert (done.code, done.statuses) == (3, dict.fromkeys(FIRST_STEPS, "not shown"))


def test_the_script_runs_from_a_checkout():
    done = run_kit("--steps=kernel", start=ROOT / "tests/gpu/run", TRUEPEAK=PROGRAM)
    assert (done.code, done.statuses) == (0, {"kernel": "passed"})


@pytest.mark.parametrize("flag", ["--steps=nothing", "--seconds=nan", "--pairs=1"])
def test_bad_usage_exits_2_and_writes_nothing(flag):
    done = run_kit(flag)
    assert (done.code, done.out, Path("out").exists()) == (2, "", False)


def test_a_damaged_tarball_is_named_in_the_log():
    (packed,) = Path("the kit").glob("*.tar.gz")
    os.truncate(packed, packed.stat().st_size // 2)
    done = run_kit()
    assert done.code == 2
    assert "There is no program to run" in done.files["log.txt"]


def test_a_kit_replaces_an_earlier_one_and_nothing_else(tarball):
    Path("the kit/truepeak-old.tar.gz").touch()
    subprocess.run([MAKE_KIT, tarball, "the kit"], check=True, capture_output=True)
    assert [each.name for each in Path("the kit").glob("*.tar.gz")] == [tarball.name]
    for arguments in ([tarball, "bin"], ["truepeak-none.tar.gz", "new"], [tarball, tarball, "new"]):
        done = subprocess.run([MAKE_KIT, *arguments], check=False, capture_output=True)
        assert done.returncode == 2
    assert (os.listdir("bin"), Path("new").exists()) == (["nvidia-smi"], False)
