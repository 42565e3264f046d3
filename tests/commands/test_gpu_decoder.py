"""The decoder and attention on the mock GPU, on PoCL, and with NVIDIA's real compilers."""

import json
import math
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from server import LIBRARIES, alarms, check, libraries_without, on_server, run
from support import BUILD, PROGRAM, ROOT, environment, measure, needs, skip_without, truepeak
from tensors import read_safetensors, relative_error, write_safetensors
from test_nvidia import find, with_real_nvrtc
from test_opencl import BRIEFLY, device  # noqa: F401 (a fixture)

CHECKER = BUILD / "tests" / "check_gpu_decoder"
MEMORY = 1 << 30
ATTENTION = ("attention", "heads=4", "kv_heads=2", "head_size=16", "batch=2")
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "hidden_act": "silu",
    "hidden_size": 64,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 21,
    "max_position_embeddings": 64,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500000.0,
    "rope_scaling": {
        "rope_type": "llama3",
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 16,
    },
    "tie_word_embeddings": False,
}
# For the GPU kit. It shrinks each case, and moves the races to the CPU, where PyTorch can run.
SHRINKING_PROGRAM = """#!{python}
import os, sys
changes = {{"model=llama-3.2-1b": "weights={folder} seq=9", "attention": "{attention} seq=9"}}
if sys.argv[1] == "versus":
    changes |= {{"dtype=fp16": "dtype=fp32 threads=1", "--device=cuda:0": "--device=cpu"}}
words = " ".join(changes.get(each, each) for each in sys.argv[1:]).split()
os.execv("{program}", ["truepeak", *words, "--warmup=0", "--iterations=1"])
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    source = random.Random(1)
    of_block = {
        "input_layernorm": [64],
        "self_attn.q_proj": [64, 64],
        "self_attn.k_proj": [32, 64],
        "self_attn.v_proj": [32, 64],
        "self_attn.o_proj": [64, 64],
        "post_attention_layernorm": [64],
        "mlp.gate_proj": [32, 64],
        "mlp.up_proj": [32, 64],
        "mlp.down_proj": [64, 32],
    }
    shapes = {f"model.layers.{i}.{name}": shape for i in (0, 1) for name, shape in of_block.items()}
    shapes |= {"model.embed_tokens": [21, 64], "model.norm": [64], "lm_head": [21, 64]}
    tensors = {
        f"{name}.weight": (
            shape,
            [source.gauss(len(shape) == 1, 0.12) for _ in range(math.prod(shape))],
        )
        for name, shape in shapes.items()
    }
    path = tmp_path_factory.mktemp("model")
    write_safetensors(path / "model.safetensors", tensors)
    (path / "config.json").write_text(json.dumps(CONFIG))
    return path


def decode(folder, *axes, **options):
    return run("decoder", f"weights={folder}", "seq=9", "batch=2", *axes, memory=MEMORY, **options)


def outcomes(done):
    return [(each["verified"], each["reason"]) for each in done.results]


def run_checker(*arguments, prefix=(), **variables):
    done = subprocess.run(
        [*prefix, CHECKER, *arguments],
        env=environment(**variables),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[       OK ]" in done.stdout
    return done.stdout


def test_seeded_shapes_agree_with_the_reference_under_cuda():
    run_checker("cuda", "*", LIBRARIES, MOCK_STATE=tempfile.mkdtemp(dir="."), MOCK_GPUS="1")


@pytest.mark.slow
@pytest.mark.usefixtures("device")
def test_our_kernels_alone_agree_with_the_reference_on_pocl():
    run_checker("opencl", "*")


@pytest.mark.slow
def test_the_decoders_kernels_are_clean_under_oclgrind():
    needs("oclgrind")
    checks = ["--data-races", "--uniform-writes", "--check-api", "--local-mem-size", "49152"]
    prefix = ["oclgrind", *checks, "--log", "oclgrind.log"]
    assert "Oclgrind" in run_checker("opencl", "one_small*", prefix=prefix)
    assert Path("oclgrind.log").read_text() == ""


@pytest.mark.parametrize(
    ("phase", "kind", "allowed"),
    [("decode", "int8", 2e-2), ("prefill", "bf16", 3e-2), ("decode", "fp32", 1e-5)],
)
def test_a_folder_gives_the_cpus_logits_from_graphs_alone(folder, phase, kind, allowed):
    case = (f"phase={phase}", f"dtype={kind}")
    done = decode(folder, *case, "--save-output=gpu.safetensors", only_graphs=1)
    assert (done.code, outcomes(done), alarms(done)) == (0, [(True, None)], set())
    metrics = done.results[0]["metrics"]
    assert metrics["graph"] is True
    assert metrics["attention"] == ("cudnn" if phase == "prefill" else "kernel")
    once = ("--rounds=1", "--warmup=0", "--iterations=1", "--save-output=cpu.safetensors")
    measure("run", "decoder", f"weights={folder}", "seq=9", "batch=2", *case, "threads=1", *once)
    on_gpu, on_cpu = (read_safetensors(f"{side}.safetensors")["logits"] for side in ("gpu", "cpu"))
    assert on_gpu[0] == on_cpu[0] == [2, 21]
    assert relative_error(on_gpu[1], on_cpu[1]) < allowed


def test_a_decoding_step_is_one_graph_launch(folder):
    def launches(steps):
        state = Path(tempfile.mkdtemp(dir=Path.cwd()))
        case = ("decoder", f"weights={folder}", "seq=3", "phase=decode", "--device=cuda")
        flags = ("--rounds=1", "--warmup=0", f"--iterations={steps}")
        done = on_server("run", *case, *flags, state=state, gpus=1, memory=MEMORY, only_graphs=1)
        assert outcomes(done) == [(True, None)]
        return len((state / "graph-0").read_text())

    assert launches(7) - launches(3) == 4


@pytest.mark.parametrize(
    ("fault", "axes"),
    [
        ("flip-hot", ("phase=decode", "dtype=fp32")),
        ("tf32", ("phase=prefill", "dtype=fp32")),
        ("flip-kernel", ("phase=decode", "dtype=int8")),
        ("flip-attention", ("phase=prefill", "dtype=bf16")),
    ],
)
def test_a_wrong_gpu_fails_and_its_neighbour_does_not(folder, fault, axes):
    done = decode(folder, *axes, gpus=2, faults=f"{fault}:1")
    assert (done.code, [each["status"] for each in done.results]) == (1, ["ok", "wrong"])
    assert alarms(done) == {("wrong-answer", "cuda:1")}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"faults": "no-attention:0"}, "no engine"),
        ({"faults": "attention-refused:0"}, "cudnnBackendExecute"),
        ({"cudnn": 91001}, "known bugs"),
        ({"missing": "libcudnn"}, "cuDNN 9 is missing"),
        ({"faults": "no-algorithm:0"}, "cuBLASLt refused"),
        ({"faults": "spoils-graph:0"}, "as a graph"),
        ({"faults": "refuses-recording:0"}, "as a graph: cuBLASLt refused"),
    ],
)
def test_what_a_library_refuses_is_done_without_it_and_not_judged(folder, options, words):
    if "missing" in options:
        options = {"libraries": libraries_without(options["missing"])}
    case = {"workload": "decoder", "weights": str(folder), "phase": "prefill", "seq": 5}
    flags = ("--rounds=1", "--warmup=0", "--iterations=1")
    done = check(case | {"floor": "99%"}, flags=flags, gpus=1, memory=MEMORY, **options)
    assert outcomes(done) == [(True, None)]
    assert done.code != 1
    assert ("unit-unused", "cuda:0") in alarms(done)
    assert words in done.finding("unit-unused")["message"]


def test_a_check_only_notes_that_cudnn_is_missing_and_a_run_warns(folder):
    case = {"workload": "decoder", "weights": str(folder), "phase": "prefill", "seq": 5}
    flags = ("--rounds=1", "--warmup=0", "--iterations=1")
    libraries = libraries_without("libcudnn")
    done = check(case, flags=flags, gpus=1, memory=MEMORY, libraries=libraries)
    assert done.finding("unit-unused")["severity"] == "info"
    done = decode(folder, "phase=prefill", libraries=libraries)
    assert alarms(done) == {("unit-unused", "cuda:0")}


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("attention-fails", "skipped", "cudnnBackendExecute"),
        ("no-handle", "skipped", "cublasLtCreate"),
        ("no-algorithm", "skipped", "cuBLASLt refused"),
        ("dies-in-attention", "error", "cuStreamSynchronize|cuCtxSetCurrent"),
    ],
)
def test_a_librarys_error_skips_the_case_unless_the_gpu_caused_it(folder, fault, status, words):
    done = decode(folder, "phase=prefill", gpus=2, faults=f"{fault}:1")
    assert [each["status"] for each in done.results] == ["ok", status]
    assert re.search(words, done.results[1]["reason"])
    assert (done.code == 1) == (status == "error")


def test_attention_is_cudnns_where_it_has_the_type():
    done = run(*ATTENTION, "seq=70", "dtype=fp32,bf16,fp16")
    assert (outcomes(done), alarms(done)) == ([(True, None)] * 3, set())
    assert [each["metrics"]["attention"] for each in done.results] == ["kernel", "cudnn", "cudnn"]


def test_an_older_gpu_attends_with_our_kernel_and_no_warning():
    done = run(*ATTENTION, "seq=1,5", capability=75)
    assert (outcomes(done), alarms(done)) == ([(True, None)] * 2, set())
    assert [each["metrics"]["attention"] for each in done.results] == ["kernel"] * 2


def test_one_wrong_bit_of_attention_is_caught():
    done = run(*ATTENTION, "seq=5", gpus=2, faults="flip-attention:1")
    assert (done.code, [each["status"] for each in done.results]) == (1, ["ok", "wrong"])


@pytest.mark.slow
def test_attention_runs_under_opencl(device):  # noqa: F811
    done = truepeak("run", *ATTENTION, "seq=131", "dtype=fp32", device, *BRIEFLY)
    assert (done.code, outcomes(done)) == (0, [(True, None)])


@pytest.mark.slow
@pytest.mark.parametrize("capability", [75, 90, 100])
def test_the_real_nvrtc_compiles_the_decoders_kernels(folder, capability):
    libraries = with_real_nvrtc()
    done = decode(
        folder,
        "dtype=int8",
        libraries=libraries,
        capability=capability,
        cudnn=91000,
    )
    assert outcomes(done) == [(True, None)] * 2


@pytest.mark.slow
@pytest.mark.parametrize("capability", [80, 90, 100])
def test_the_real_cudnn_compiles_our_graph_to_a_fused_kernel(capability):
    libraries = [find(f"lib*/{name}") for name in ("libcudnn.so.9", "libnvrtc.so.1[23]")]
    done = subprocess.run(
        [BUILD / "tests" / "plan_fused_attention", *libraries, str(capability)],
        env=os.environ | {"LD_LIBRARY_PATH": str(LIBRARIES.parent / "loading")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    # The scores alone would take 4 GB.
    assert int(done.stdout) < 1 << 20


@pytest.mark.slow
def test_the_kit_runs_our_kernels_and_prints_each_ratio_to_pytorch(folder):
    python = os.environ.get("MODELS_PYTHON") or skip_without("MODELS_PYTHON")
    names = {"folder": folder, "attention": " ".join(ATTENTION), "program": PROGRAM}
    program = Path("program").resolve()
    program.write_text(SHRINKING_PROGRAM.format(python=sys.executable, **names))
    program.chmod(0o755)
    mock = {"MOCK_STATE": tempfile.mkdtemp(dir=Path.cwd()), "MOCK_GPUS": 1, "MOCK_MEMORY": MEMORY}
    done = subprocess.run(
        [python, ROOT / "tests/gpu/run", "out", "--steps=decoder", f"--cuda-libs={LIBRARIES}"],
        env=environment(TRUEPEAK=program, **mock),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(re.findall("^  cuda:0 decoder .*int8.* tokens/s", done.stdout, re.M)) == 3
    for phase in ("prefill", "decode"):
        assert re.search(rf"decoder {phase} runs at [\d.]+ \([\d.]+ to [\d.]+\)", done.stdout)
