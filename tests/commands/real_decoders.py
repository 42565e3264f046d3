"""Prints, as JSON, how far truepeak's decoder is from transformers.

Usage: real_decoders.py PROGRAM GENERATOR MODEL, where MODEL is `public` or `seeded`. It exits 77
where the public model cannot be downloaded.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy
import torch
import transformers
from huggingface_hub import hf_hub_download

PROGRAM, GENERATOR, MODEL = sys.argv[1:]
NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "The history of the lighthouse begins in antiquity, when"
NEW_TOKENS = 64


def distance(folder, tokens, expected, *axes):
    """The relative L2 error of the logits."""
    numpy.save("input.npy", tokens.numpy())
    case = ["decoder", f"weights={folder}", "input=input.npy", "--save-output=logits.npy", *axes]
    once = ["--device=cpu", "--rounds=1", "--warmup=0", "--iterations=1", "--no-save"]
    subprocess.run([PROGRAM, "run", *case, "threads=1", *once], check=True, stdout=sys.stderr)
    found = numpy.load("logits.npy")
    assert found.shape == expected.shape
    return float(numpy.linalg.norm(found - expected) / numpy.linalg.norm(expected))


def last_logits(model, tokens):
    return model.lm_head(model.model(tokens)[0][:, -1]).numpy()


def public():
    try:
        folder = Path(hf_hub_download(NAME, "model.safetensors")).parent
        hf_hub_download(NAME, "config.json")
        tokenizer = transformers.PreTrainedTokenizerFast(
            tokenizer_file=hf_hub_download(NAME, "tokenizer.json")
        )
    except (OSError, ValueError) as error:
        print(error)
        sys.exit(77)
    model = transformers.LlamaForCausalLM.from_pretrained(folder).float().eval()
    prompt = tokenizer.encode(PROMPT)
    command = [GENERATOR, folder, str(NEW_TOKENS), *map(str, prompt)]
    ours = [int(each) for each in subprocess.check_output(command).split()]
    # If each token is the likeliest after those before it, greedy decoding gives the same text.
    text = torch.tensor([prompt + ours])
    logits = model(text).logits[0]
    theirs = logits[len(prompt) - 1 : -1].argmax(-1).tolist()
    print(tokenizer.decode(text[0]), file=sys.stderr)

    def after(length, *axes):
        return distance(folder, text[:, :length], logits[None, length - 1].numpy(), *axes)

    exact = {f"prefill {n}": after(n, "phase=prefill", "dtype=fp32") for n in (1, 7, 70)}
    exact["decode 33"] = after(33, "phase=decode", "dtype=fp32")
    narrow = {t: after(20, "phase=prefill", f"dtype={t}") for t in ("bf16", "fp16", "int8")}
    return {"ours": ours, "theirs": theirs, "exact": exact, "narrow": narrow}


def seeded():
    """Llama 3's settings, with an original context so short that all three of its ranges count."""
    scaling = {"rope_type": "llama3", "factor": 8.0, "original_max_position_embeddings": 64}
    config = transformers.LlamaConfig(
        vocab_size=1001,
        hidden_size=128,
        intermediate_size=352,
        num_hidden_layers=3,
        num_attention_heads=4,
        num_key_value_heads=2,
        max_position_embeddings=2048,
        rms_norm_eps=1e-5,
        rope_theta=500000.0,
        rope_scaling=scaling | {"low_freq_factor": 1.0, "high_freq_factor": 4.0},
        initializer_range=0.12,
    )
    torch.manual_seed(1)
    model = transformers.LlamaForCausalLM(config).eval()
    for name, weights in model.named_parameters():
        if "norm" in name:
            weights.normal_(1, 0.2)
    model.save_pretrained("llama", max_shard_size="600KB")
    exact = {}
    for phase, shape in (("prefill", (3, 50)), ("prefill", (2, 1100)), ("decode", (3, 200))):
        tokens = torch.randint(config.vocab_size, shape)
        expected = last_logits(model, tokens)
        exact[f"{phase} {shape}"] = distance(
            "llama", tokens, expected, f"phase={phase}", "dtype=fp32"
        )
    return {"shards": len(list(Path("llama").glob("*.safetensors"))), "exact": exact}


with torch.no_grad():
    print(json.dumps({"public": public, "seeded": seeded}[MODEL]()))
