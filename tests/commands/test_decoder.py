"""The decoder workload on the CPU: its answers, its place under the roofs, and its refusals."""

import json
import math
import os
import random
import re
import subprocess
from pathlib import Path

import pytest

from journal import Journal
from server import BRIEFLY, check
from support import (
    BUILD,
    PROGRAM,
    ROOT,
    assert_refused,
    measure,
    skip_without,
    truepeak,
    write_profile,
)
from tensors import read_safetensors, relative_error, write_npy, write_safetensors

ONCE = ("--rounds=1", "--warmup=0", "--iterations=1")
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "vocab_size": 21,
    "max_position_embeddings": 700,
    "rope_theta": 500.0,
}
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}
IN_BLOCK = {
    "input_layernorm": [32],
    "self_attn.q_proj": [32, 32],
    "self_attn.k_proj": [16, 32],
    "self_attn.v_proj": [16, 32],
    "self_attn.o_proj": [32, 32],
    "post_attention_layernorm": [32],
    "mlp.gate_proj": [64, 32],
    "mlp.up_proj": [64, 32],
    "mlp.down_proj": [32, 64],
}
EMBEDDING, OUTPUT, NORM = "model.embed_tokens.weight", "lm_head.weight", "model.norm.weight"
INDEX = Path("llama/model.safetensors.index.json")
SHARD = Path("llama/model-2.safetensors")


def seeded_tensors():
    source = random.Random(1)
    shapes = {EMBEDDING: [21, 32], NORM: [32], OUTPUT: [21, 32]}
    shapes |= {f"model.layers.{i}.{n}.weight": s for i in (0, 1) for n, s in IN_BLOCK.items()}
    return {
        name: (shape, [source.gauss(len(shape) == 1, 0.2) for _ in range(math.prod(shape))])
        for name, shape in shapes.items()
    }


def write_folder(tensors=None, folder="llama", **settings):
    """A model in two shards. A setting of ... is left out."""
    tensors = tensors or seeded_tensors()
    Path(folder).mkdir(exist_ok=True)
    config = {key: value for key, value in (CONFIG | settings).items() if value is not ...}
    Path(folder, "config.json").write_text(json.dumps(config, indent=2))
    shards = {name: f"model-{1 + ('layers.1' in name)}.safetensors" for name in tensors}
    for shard in set(shards.values()):
        write_safetensors(
            Path(folder, shard), {n: tensors[n] for n in shards if shards[n] == shard}
        )
    Path(folder, INDEX.name).write_text(json.dumps({"weight_map": shards}))


def write_tokens(batch=2, length=40):
    source = random.Random(2)
    write_npy(
        "x.npy", [batch, length], [source.randrange(20) for _ in range(batch * length)], "I64"
    )


def logits(*axes, folder="llama"):
    case = ["decoder", f"weights={folder}", "threads=1", "--save-output=y.safetensors", *axes]
    done = measure("run", *case, *ONCE)
    assert (done.code, done.results[0]["verified"]) == (0, True)
    return read_safetensors("y.safetensors")["logits"]


def exact_logits(folder="llama"):
    write_tokens()
    return logits("phase=prefill", "dtype=fp32", "input=x.npy", folder=folder)[1]


def refuses(words, *axes):
    assert_refused(truepeak("run", "decoder", "weights=llama", *axes), words)


def unplaced(**axes):
    """With a peak of its own, a case needs no ceilings."""
    case = {"workload": "decoder", "weights": "llama", "threads": 1, "peak": 1, **axes}
    return measure("check", "--profile", write_profile(case), *ONCE).results


def test_decoding_agrees_with_a_prefill_of_several_steps():
    write_folder(rope_scaling=LLAMA3)
    write_tokens(length=530)
    shape, prefilled = logits("phase=prefill", "dtype=fp32", "input=x.npy")
    assert shape == [2, 21]
    decoded = logits("phase=decode", "dtype=fp32", "input=x.npy")[1]
    assert relative_error(decoded, prefilled) < 1e-5


@pytest.mark.slow
def test_saved_logits_follow_from_the_tokens_and_not_from_a_seeded_context():
    write_folder()
    prefilled = logits("phase=prefill", "dtype=fp32", "seq=10")[1]
    assert relative_error(logits("phase=decode", "dtype=fp32", "seq=9")[1], prefilled) < 1e-5


@pytest.mark.slow
def test_each_way_of_saving_a_model_gives_the_same_logits():
    tensors = seeded_tensors()
    tensors[OUTPUT] = tensors[EMBEDDING]
    write_folder(tensors, rope_scaling=LLAMA3)
    expected = exact_logits()

    newer = {"rope_theta": ..., "rope_parameters": LLAMA3 | {"rope_theta": 500}, "head_dim": 16}
    newer |= {"pretraining_tp": 2, "rope_interleaved": False, "sliding_window": None}
    write_folder(tensors, "both", tie_word_embeddings=True, **newer)
    config = Path("both/config.json")
    config.write_bytes(b"\xef\xbb\xbf" + config.read_bytes().replace(b"\n", b"\r\n"))
    assert exact_logits("both") == expected

    del tensors[EMBEDDING]
    tensors["model.layers.0.self_attn.rotary_emb.inv_freq"] = ([8], [0] * 8)
    write_folder(tensors, "blobs", tie_word_embeddings=True, rope_scaling=LLAMA3)
    Path("snapshot").mkdir()
    Path("snapshot/config.json").symlink_to("../blobs/config.json")
    Path("snapshot/model.safetensors").symlink_to("../" + write_safetensors("blobs/0", tensors))
    assert exact_logits("snapshot") == expected


def test_a_case_stands_under_both_roofs_and_the_report_names_the_lower():
    write_folder()
    case = ("decoder", "weights=llama", "dtype=fp32", "threads=1", "batch=3", "seq=5", "--layers")
    record = json.loads(truepeak("run", *case, *ONCE, "--out=run", "--format=json").out)
    prefill, decode = record["results"][:2]
    block, output = 32 * (2 * 32 + 2 * 16 + 3 * 64), 21 * 32
    assert decode["metrics"]["operations"] == 3 * (2 * (2 * block + output) + 2 * 4 * 6 * 32)
    assert decode["metrics"]["cache_bytes"] == 3 * 6 * 2 * 2 * 16 * 4
    moved = 4 * (2 * block + output + 5 * 32) + decode["metrics"]["cache_bytes"]
    assert decode["metrics"]["moved_bytes"] == moved
    assert decode["peak"]["operations_a_byte"] == pytest.approx(3e9 / moved)
    assert decode["metrics"]["token_seconds"] == pytest.approx(3 / decode["value"])
    assert prefill["metrics"]["first_token_seconds"] == pytest.approx(15 / prefill["value"])
    for each in (prefill, decode):
        peak = each["peak"]
        roofs = {
            "memory": peak["bandwidth"] * peak["operations_a_byte"],
            "arithmetic": peak["arithmetic"],
        }
        assert peak["value"] == pytest.approx(min(roofs.values()))
        assert each["metrics"]["limit"] == min(roofs, key=roofs.get)
        layers = each["metrics"]["layers"]
        assert sum(layer["operations"] for layer in layers) == each["metrics"]["operations"]
    assert re.search(
        r"\d tokens/s +\S+ tokens/s +(memory|arithmetic)", truepeak("report", "run").out
    )


def decoding_host(name, rate, **rules):
    journal = Journal(name)
    journal.gemm([90] * 12)
    journal.case("decoder", [rate] * 12, {"phase": "decode"}, **rules)
    return journal


@pytest.mark.parametrize(("rate", "alarms"), [(4, ["below-floor"]), (6, [])])
def test_a_slow_decoder_beside_healthy_products_only_warns(rate, alarms):
    done = decoding_host("a", rate, floor=5, advisory=True).report()
    assert (done.code, done.alarms) == (0, alarms)
    assert all("fewer threads" in each["action"] for each in done.findings("below-floor"))


@pytest.mark.parametrize(("rate", "code"), [(80, 0), (60, 1)])
def test_a_host_fails_among_its_peers_only_for_a_decoder_that_is_far_behind(rate, code):
    rates = [rate, 100, 100, 100, 100, 100]
    runs = [decoding_host(f"n{i}", each).save(f"n{i}") for i, each in enumerate(rates)]
    assert truepeak("report", *runs).code == code


@pytest.mark.slow
def test_outliers_fail_no_type():
    """As in trained models, a few channels are thousands of times as large as the rest."""
    tensors = seeded_tensors()
    for token in range(0, 21, 4):
        tensors[EMBEDDING][1][32 * token + 5] = 30000
    for name, (_, values) in tensors.items():
        if "layernorm" in name or "k_proj" in name:
            values[7] *= 60
    write_folder(tensors)
    results = unplaced(dtype=["fp32", "bf16", "fp16", "int8"], seq=30)
    assert [each["status"] for each in results] == ["ok"] * 8


def test_an_overflow_in_one_token_skips_the_type_and_blames_no_part():
    tensors = seeded_tensors()
    embedding = tensors[EMBEDDING][1]
    for token in range(21):
        embedding[32 * token + 5] = 9 if token == 20 else 0
    tensors["model.layers.0.self_attn.v_proj.weight"][1][5] = 30000
    write_folder(tensors)
    write_npy("x.npy", [1, 200], [20 if i == 77 else i % 20 for i in range(200)], "I64")
    wide, narrow = unplaced(phase="prefill", dtype=["bf16", "fp16"], input="x.npy")
    assert (wide["status"], narrow["status"]) == ("ok", "skipped")
    assert "layer layers.0.qkv does not fit in fp16" in narrow["reason"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model_type": "qwen2"}, 'model_type is "qwen2"'),
        ({"rope_interleaved": True}, "rope_interleaved is true"),
        ({"model_type": ...}, "model_type is missing"),
        ({"architectures": ["LlamaForTokenClassification"]}, "LlamaForTokenClassification"),
        ({"attention_bias": True}, "attention_bias is true"),
        ({"mlp_bias": True}, "mlp_bias is true"),
        ({"sliding_window": 64}, "sliding_window is 64"),
        ({"layer_types": ["full_attention", "sliding_attention"]}, '"sliding_attention"'),
        ({"hidden_act": "gelu"}, 'hidden_act is "gelu"'),
        ({"quantization_config": {"bits": 4}}, "quantization_config"),
        ({"auto_map": {"AutoModelForCausalLM": "own.Model"}}, "own code"),
        ({"partial_rotary_factor": 0.5}, "partial_rotary_factor is 0.5"),
        ({"rope_scaling": {"type": "linear", "factor": 2}}, 'rope_scaling: type is "linear"'),
        ({"rope_parameters": {"rope_type": "yarn"}}, 'rope_parameters: rope_type is "yarn"'),
        ({"rope_scaling": {"factor": 2}}, "rope_type is missing"),
        ({"rope_scaling": LLAMA3 | {"low_freq_factor": 4}}, "must be over low_freq_factor"),
        ({"hidden_size": ...}, "hidden_size is missing"),
        ({"hidden_size": "32"}, 'hidden_size is "32"'),
        ({"num_hidden_layers": 10**15}, "num_hidden_layers is 1000000000000000"),
        ({"num_key_value_heads": 3}, "must divide num_attention_heads"),
        ({"rope_theta": None}, "rope_theta is null"),
        ({"rms_norm_eps": -1}, "rms_norm_eps is -1"),
        ({"num_hidden_layers": 3}, "no tensor 'model.layers.2.input_layernorm.weight'"),
        ({"num_hidden_layers": 1}, "tensor 'model.layers.1.input_layernorm.weight' is no part"),
        ({"vocab_size": 22}, "has the shape [21, 32], and config.json makes it [22, 32]"),
        ({"tie_word_embeddings": True}, "differs from the embedding"),
    ],
)
def test_a_setting_that_would_run_as_something_else_is_refused_by_name(settings, words):
    write_folder(**settings)
    refuses(words)


def test_a_bias_that_the_config_does_not_declare_is_refused():
    write_folder(seeded_tensors() | {"model.layers.0.self_attn.q_proj.bias": ([32], [0] * 32)})
    refuses("model-1.safetensors: tensor 'model.layers.0.self_attn.q_proj.bias' is no part")


DAMAGE = {
    "missing": Path.unlink,
    "empty": lambda path: path.write_bytes(b""),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "huge": lambda path: path.write_bytes(b"\0\0\0\0\1\0\0\0{") and os.truncate(path, 1 << 36),
    "pipe": lambda path: path.unlink() or os.mkfifo(path),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("path", [Path("llama/config.json"), INDEX, SHARD], ids=lambda p: p.name)
def test_a_damaged_file_is_refused_by_name(path, damage):
    write_folder()
    DAMAGE[damage](path)
    refuses(path.name)
    path.unlink(missing_ok=True)


def test_a_folder_without_readable_weights_says_how_to_get_them():
    write_folder()
    SHARD.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n")
    refuses("model-2.safetensors: it is only a Git LFS pointer")
    INDEX.rename("llama/pytorch_model.bin.index.json")
    refuses("save it with safetensors")


def test_a_weight_that_is_no_number_is_named_and_fails_no_part():
    tensors = seeded_tensors()
    tensors[OUTPUT][1][300] = math.nan
    write_folder(tensors)
    (result,) = unplaced(phase="decode")
    assert result["status"] == "skipped"
    assert "'lm_head.weight': element 300 is not a finite number" in result["reason"]
    done = measure("run", "decoder", "weights=llama", "phase=decode", "threads=1", *ONCE)
    assert done.code == 2
    assert "'lm_head.weight': element 300 is not a finite number" in done.err
    tensors[OUTPUT][1][-1] = math.inf
    write_folder(tensors)
    refuses("'lm_head.weight': element 671 is not a finite number")


def test_an_index_cannot_lead_out_of_the_folder_or_to_a_tensor_twice():
    write_folder()
    INDEX.write_text(json.dumps({"weight_map": {NORM: "../llama/model-1.safetensors"}}))
    refuses("must be the name of a file in the folder")
    Path("llama/copy").symlink_to(SHARD.name)
    INDEX.write_text(json.dumps({"weight_map": {NORM: SHARD.name, OUTPUT: "copy"}}))
    refuses("is in both")


def test_sizes_and_inputs_that_the_model_cannot_take_are_refused():
    write_folder()
    refuses("seq can be at most 699", "phase=decode", "seq=700")
    refuses("does not describe llama-3.2-1b", "model=llama-3.2-1b")
    refuses("token 1 is 21", f"input={write_npy('x.npy', [1, 2], [0, 21], 'I32')}")
    refuses("by 2 to", "phase=decode", f"input={write_npy('x.npy', [1, 1], [0], 'I32')}")
    assert_refused(truepeak("run", "decoder", f"weights={SHARD}"), "give the folder")
    assert_refused(
        truepeak("run", "decoder", "weights=meta-llama/Llama-3.2-1B"), "downloads nothing"
    )


def test_a_model_that_does_not_fit_is_refused_with_advice():
    """tests/unit/test_decoder_plans.c has the advice for each size of memory."""
    case = ("decoder", "model=llama-3.1-70b", "batch=4096", "seq=131072", "phase=prefill")
    done = truepeak("run", *case)
    assert_refused(done, "of memory")
    assert "; try " in done.err


def test_a_gpu_stands_under_both_roofs_with_a_floor_that_only_warns():
    write_folder()
    case = {"workload": "decoder", "weights": "llama", "dtype": "bf16", "seq": 8}
    slow, fast = ({"name": "Mock GPU", "peaks": {"bf16": n, "memory": n / 4}} for n in (1e-3, 1e3))
    for product in (slow, fast):
        done = check(case, gpus=1, products=[product], flags=BRIEFLY, memory=1 << 30)
        assert [each["metrics"]["limit"] for each in done.results] == ["arithmetic", "memory"]
        for each in done.results:
            peak = each["peak"]
            per_token = each["metrics"]["operations"] / each["value"] / each["seconds"]
            assert peak["arithmetic"] * per_token == pytest.approx(1e9 * product["peaks"]["bf16"])
            assert peak["bandwidth"] == product["peaks"]["memory"]
            assert 0 < each["floor"] < 0.2 * peak["value"]
        assert done.code != 1


def compared_with_transformers(model):
    python = os.environ.get("MODELS_PYTHON")
    if not python:
        skip_without("MODELS_PYTHON to name a Python with PyTorch and transformers")
    script = ROOT / "tests/commands/real_decoders.py"
    command = [python, script, PROGRAM, BUILD / "tests/generate_tokens", model]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 77:
        pytest.skip(f"the model cannot be downloaded: {done.stdout}")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.slow
def test_smollm2_gives_the_logits_and_the_greedy_tokens_of_transformers():
    found = compared_with_transformers("public")
    assert len(found["ours"]) == 64
    assert found["ours"] == found["theirs"]
    assert max(found["exact"].values()) < 1e-4, found["exact"]
    for dtype, tolerance in {"fp16": 0.005, "bf16": 0.04, "int8": 0.1}.items():
        assert found["narrow"][dtype] < tolerance


@pytest.mark.slow
def test_a_sharded_model_with_llama_3s_settings_gives_the_logits_of_transformers():
    found = compared_with_transformers("seeded")
    assert found["shards"] > 1
    assert max(found["exact"].values()) < 1e-4, found["exact"]
