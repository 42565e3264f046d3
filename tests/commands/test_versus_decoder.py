"""`versus decoder` and `versus attention`, on a small model with all of Llama 3's settings."""

import json
import math
import os
import random
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from server import on_server
from support import PROGRAM, ROOT, skip_without, truepeak
from tensors import write_safetensors

PYTHON = os.environ.get("MODELS_PYTHON")
CONFIG = {
    "num_hidden_layers": 2,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "vocab_size": 70,
    "max_position_embeddings": 256,
    "rms_norm_eps": 1e-5,
    "rope_theta": 100,
    "tie_word_embeddings": False,
    "rope_scaling": {
        "rope_type": "llama3",
        "factor": 8,
        "low_freq_factor": 1,
        "high_freq_factor": 4,
        "original_max_position_embeddings": 32,
    },
}
SMALL = ("decoder", "weights=model", "batch=2", "seq=19", "threads=1")
BRIEF = ("--rounds=1", "--warmup=0", "--iterations=1", "--no-save")
# What a build of llama.cpp says of itself.
NATIVE = (
    "CPU : AVX = 1 | AVX2 = 1 | F16C = 1 | FMA = 1 | AVX512 = 1 | AVX512_VNNI = 1 | REPACK = 1 | "
)
FOR_AVX2 = "CPU : SSE3 = 1 | AVX = 1 | AVX2 = 1 | F16C = 1 | FMA = 1 | AVX512 = 0 | "
GENERIC = "CPU : LLAMAFILE = 1 | OPENMP = 1 | REPACK = 1 | "
AVX2_CPU = "model name\t: x\nflags\t\t: fpu avx avx2 fma f16c\nvmx flags\t: avx512bw\n"
AVX512_CPU = "flags\t\t: avx avx2 fma f16c avx_vnni avx512f avx512bw avx512_vnni\n"
ARM_CPU = "Features\t: fp asimd asimdhp asimddp sve\n"
# truepeak's own logits follow the 2 x 20 tokens in the file.
COPIES_THE_ANSWER = """
import json, sys
job = json.loads(input())
json.dump(job, open("job.json", "w"))
answer = open(job["data"], "rb").read()[2 * 20 * 4 :][: 2 * 70 * 4]
print("ready", flush=True)
for line in sys.stdin:
    open(job["output"], "wb").write(answer)
    print("done" if line.startswith("run") else "saved " + job["device"], flush=True)
"""


def shapes():
    block = {
        "input_layernorm": [64],
        "self_attn.q_proj": [128, 64],
        "self_attn.k_proj": [64, 64],
        "self_attn.v_proj": [64, 64],
        "self_attn.o_proj": [64, 128],
        "post_attention_layernorm": [64],
        "mlp.gate_proj": [96, 64],
        "mlp.up_proj": [96, 64],
        "mlp.down_proj": [64, 96],
    }
    blocks = {f"model.layers.{i}.{name}": shape for i in (0, 1) for name, shape in block.items()}
    return {"model.embed_tokens": [70, 64], **blocks, "model.norm": [64], "lm_head": [70, 64]}


@pytest.fixture(autouse=True)
def _with_model():
    """Its scores are of the order of 1, so a wrong rotation moves the logits a long way."""
    source = random.Random(1)

    def values(shape):
        mean, deviation = (1, 0.2) if len(shape) == 1 else (0, shape[1] ** -0.5)
        return [source.gauss(mean, deviation) for _ in range(math.prod(shape))]

    Path("model").mkdir()
    Path("model/config.json").write_text(json.dumps({"model_type": "llama", **CONFIG}))
    tensors = {f"{name}.weight": (shape, values(shape)) for name, shape in shapes().items()}
    write_safetensors("model/model.safetensors", tensors)


@pytest.fixture
def python():
    if not PYTHON:
        skip_without("MODELS_PYTHON")
    return PYTHON


@pytest.fixture
def llama_python():
    """CI does not compile llama.cpp; `make frameworks` does."""
    finds = (
        "import importlib.util as u; exit(not (u.find_spec('llama_cpp') and u.find_spec('gguf')))"
    )
    for each in (PYTHON, Path(PROGRAM).parent / "frameworks/bin/python"):
        if each and Path(each).exists() and subprocess.call([each, "-c", finds]) == 0:
            return each
    return pytest.skip("it needs llama-cpp-python and gguf")


def race(*arguments, **options):
    done = truepeak("versus", *arguments, *BRIEF, "--format=json", **options)
    names = [each["params"].get("contender", "truepeak") for each in done.results]
    return done, [
        each for each, name in zip(done.results, names, strict=True) if name != "truepeak"
    ]


def outcomes(results):
    return [each["reason"] if each["status"] != "ok" else each["verified"] for each in results]


def adapter(source):
    Path("mine.py").write_text(source)
    return ("--frameworks=none", f"--adapter=mine={shlex.quote(sys.executable)} mine.py")


@pytest.mark.slow
def test_pytorch_gives_our_logits_in_both_phases(python):
    done, peers = race(*SMALL, "dtype=fp32", f"--python={python}", "--frameworks=pytorch:dynamic")
    assert (done.code, outcomes(peers)) == (0, [True, True])
    assert [each["params"]["phase"] for each in peers] == ["prefill", "decode"]
    assert all(each["metrics"]["relative_error"] < 1e-5 for each in peers)


@pytest.mark.slow
def test_pytorch_takes_bf16_weights_and_says_why_not_int8(python):
    flags = (f"--python={python}", "--frameworks=pytorch:dynamic")
    _, peers = race(*SMALL, "phase=decode", "dtype=bf16,int8", *flags)
    assert outcomes(peers) == [True, "PyTorch has no int8 weights with a scale for each 32"]


@pytest.mark.slow
def test_pytorch_gives_our_attention_or_has_none_that_is_fused(python):
    case = ("attention", "heads=4", "kv_heads=2", "head_size=16", "seq=21", "batch=2", "threads=1")
    _, (peer,) = race(*case, f"--python={python}", "--modes=dynamic")
    assert peer["verified"] or "PyTorch 1." in peer["reason"]


@pytest.mark.slow
def test_llama_cpp_gives_our_logits_in_every_type_and_leaves_no_file(llama_python):
    Path("tmp").mkdir()
    flags = (f"--python={llama_python}", "--frameworks=llama.cpp")
    done, peers = race(*SMALL, "dtype=fp32,bf16,fp16,int8", *flags, env={"TMPDIR": "tmp"})
    assert (done.code, outcomes(peers)) == (0, [True] * 8)
    assert all(each["metrics"]["relative_error"] < 0.05 for each in peers)
    assert all("flash attention" in each["metrics"]["settings"] for each in peers)
    assert sorted(str(each) for each in Path().glob("*")) == ["model", "tmp"]
    assert not os.listdir("tmp")


@pytest.mark.parametrize(
    ("system_info", "cpuinfo", "unused"),
    [
        (NATIVE, AVX512_CPU, []),
        (FOR_AVX2, AVX2_CPU, []),
        (FOR_AVX2, AVX512_CPU, ["AVX_VNNI", "AVX512", "AVX512_VNNI"]),
        (GENERIC, AVX2_CPU, ["AVX", "AVX2", "FMA", "F16C"]),
        ("CPU : NEON = 1 | ARM_FMA = 1 | ", ARM_CPU, ["FP16_VA", "DOTPROD"]),
        ("CPU : NEON = 1 | FP16_VA = 1 | DOTPROD = 1 | ", ARM_CPU, []),
        (GENERIC, "", []),
    ],
)
def test_a_build_of_llama_cpp_must_use_what_the_cpu_has(system_info, cpuinfo, unused, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "contenders")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    from llama_build import unused_instructions

    assert unused_instructions(system_info, cpuinfo) == unused


def test_a_generic_llama_cpp_is_not_raced(tmp_path):
    modules = tmp_path / "modules"
    modules.mkdir()
    for name in ("gguf", "numpy"):
        (modules / f"{name}.py").touch()
    (modules / "llama_cpp.py").write_text(
        "from unittest.mock import Mock\n"
        "_logger = llama_context_default_params = llama_backend_init = Mock()\n"
        f"llama_print_system_info = lambda: b'{GENERIC}'\n"
    )
    flags = (f"--python={sys.executable}", "--frameworks=llama.cpp")
    done, (peer,) = race(*SMALL, "phase=decode", *flags, env={"PYTHONPATH": str(modules)})
    assert (done.code, peer["status"]) == (3, "skipped")
    assert "no fair peer" in peer["reason"]
    assert "--no-binary llama-cpp-python" in peer["reason"]


def test_the_job_describes_the_model_and_other_logits_are_wrong():
    flags = adapter(COPIES_THE_ANSWER.replace("write(answer)", "write(bytes(2 * 70 * 8))"))
    done, (peer,) = race(*SMALL, "phase=decode", "dtype=int8", *flags)
    assert (done.code, peer["status"]) == (1, "wrong")
    assert "differs from truepeak's by 1 (relative L2)" in peer["reason"]
    job = json.loads(Path("job.json").read_text())
    assert (job["phase"], job["config"]) == ("decode", CONFIG)
    found = {name: (each["shape"], each.get("storage")) for name, each in job["tensors"].items()}
    expected = {"input": ([2, 20], None)}
    for name, shape in shapes().items():
        expected[f"{name}.weight"] = (shape, "int8" if len(shape) == 2 else "float32")
        if len(shape) == 2:
            expected[f"{name}.weight.scales"] = ([shape[0], shape[1] // 32], "float16")
    assert found == expected


@pytest.mark.parametrize(("copies", "last"), [(3.5, "ok"), (2.5, "skipped")])
def test_a_contender_for_which_the_gpu_has_no_room_is_skipped(copies, last):
    flags = [*adapter(COPIES_THE_ANSWER), *adapter(COPIES_THE_ANSWER), "--device=cuda:0"]
    case = (*SMALL[:-1], "phase=decode", "dtype=fp32")
    refusal = on_server("versus", *case, *flags, gpus=1, memory=1 << 10).err
    memory = int(copies * float(re.search(r"needs ([\d.]+) MiB on the GPU", refusal)[1]) * 2**20)
    done = on_server("versus", *case, *flags, *BRIEF[:3], gpus=1, memory=memory)
    assert [each["status"] for each in done.results] == ["ok", "ok", last]


def test_a_framework_without_the_workload_or_the_mode_says_so():
    flags = (f"--python={sys.executable}", "--frameworks=jax:static,llamacpp")
    _, (jax, llama) = race(*SMALL, "phase=decode", *flags)
    assert jax["reason"] == "it runs only these here: matmul, mlp"
    assert llama["params"]["contender"] == "llama.cpp"
    done = truepeak("versus", "decoder", "--frameworks=llama.cpp:dynamic")
    assert done.code == 2
    assert "llama.cpp has none of the modes" in done.err
