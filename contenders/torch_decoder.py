"""A Llama-family decoder in plain PyTorch, with fused matrices and a cache that never grows."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from llama_shape import EMBEDDING, frequency_scales, plain_frequencies

Load = Callable[[str], Any]  # a tensor by its name in transformers, on the device and in the type
TAKES_GROUPS = torch.__version__ >= "2.5"  # it compares as a version


def attend(query: Any, key: Any, value: Any, causal: bool) -> Any:
    """Each is batch x heads x tokens x head size. `key` and `value` may have fewer heads."""
    group = query.shape[1] // key.shape[1]
    # On a GPU, no fused kernel takes grouped heads in fp32.
    if group > 1 and TAKES_GROUPS and not (query.is_cuda and query.dtype == torch.float32):
        return functional.scaled_dot_product_attention(
            query, key, value, is_causal=causal, enable_gqa=True
        )
    if group > 1:
        key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
    if hasattr(functional, "scaled_dot_product_attention"):
        return functional.scaled_dot_product_attention(query, key, value, is_causal=causal)
    scores = (query @ key.transpose(2, 3)).float() / math.sqrt(query.shape[3])
    if causal:
        scores += scores.new_full(scores.shape[2:], -math.inf).triu(1)
    return scores.softmax(3).to(value.dtype) @ value


def normalise(x: Any, gains: Any, epsilon: float) -> Any:
    if hasattr(functional, "rms_norm"):
        return functional.rms_norm(x, gains.shape, gains, epsilon)
    wide = x.float()
    return (wide * (wide.square().mean(-1, keepdim=True) + epsilon).rsqrt() * gains).to(x.dtype)


def fixed(tensor: Any) -> Any:
    return torch.nn.Parameter(tensor, requires_grad=False)


class Block(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, config: dict[str, Any], load: Load, batch: int, positions: int) -> None:
        super().__init__()
        self.heads, self.kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
        self.head_size, self.epsilon = config["head_dim"], config["rms_norm_eps"]
        self.attention_gains = fixed(load("input_layernorm"))
        self.qkv = fixed(torch.cat([load(f"self_attn.{part}_proj") for part in "qkv"]))
        self.output = fixed(load("self_attn.o_proj"))
        self.mlp_gains = fixed(load("post_attention_layernorm"))
        self.gate_up = fixed(torch.cat([load("mlp.gate_proj"), load("mlp.up_proj")]))
        self.down = fixed(load("mlp.down_proj"))
        for cache in ("keys", "values"):
            shape = (batch, self.kv_heads, positions, self.head_size)
            self.register_buffer(cache, self.qkv.new_zeros(shape))

    def attention(self, x: Any, cosines: Any, sines: Any, position: int, kept: int) -> Any:
        batch, count, _ = x.shape
        heads = functional.linear(x, self.qkv).view(batch, count, -1, self.head_size)
        turning, value = heads.transpose(1, 2).split([self.heads + self.kv_heads, self.kv_heads], 1)
        first, second = turning.chunk(2, 3)
        turned = turning * cosines + torch.cat([second, first], 3) * sines
        query, key = turned.split([self.heads, self.kv_heads], 1)
        end = position + count
        self.keys[:, :, position:end] = key
        self.values[:, :, position:end] = value
        if kept > 1:
            return attend(query, key, value, True).transpose(1, 2).reshape(batch, count, -1)
        # The last token sees every position, so a group's heads can be rows that share one read.
        rows = query[:, :, -1].reshape(batch, self.kv_heads, -1, self.head_size)
        attended = attend(rows, self.keys[:, :, :end], self.values[:, :, :end], False)
        return attended.reshape(batch, 1, -1)

    def forward(self, x: Any, cosines: Any, sines: Any, position: int, kept: int) -> Any:
        """Caches every token. `kept` is their number, or 1 for only the last one's output."""
        normal = normalise(x, self.attention_gains, self.epsilon)
        attended = self.attention(normal, cosines, sines, position, kept)
        x = x[:, -kept:] + functional.linear(attended, self.output)
        normal = normalise(x, self.mlp_gains, self.epsilon)
        gate, up = functional.linear(normal, self.gate_up).chunk(2, 2)
        return x + functional.linear(functional.silu(gate) * up, self.down)


class Decoder(torch.nn.Module):  # type: ignore[misc]
    """`config` has the keys of a config.json. The cache holds `positions` tokens a sequence."""

    def __init__(self, config: dict[str, Any], load: Load, batch: int, positions: int) -> None:
        super().__init__()

        def loader(block: int) -> Load:
            return lambda name: load(f"model.layers.{block}.{name}.weight")

        self.epsilon = config["rms_norm_eps"]
        self.embedding = fixed(load(EMBEDDING))
        self.blocks = torch.nn.ModuleList(
            Block(config, loader(block), batch, positions)
            for block in range(config["num_hidden_layers"])
        )
        self.gains = fixed(load("model.norm.weight"))
        tied = config["tie_word_embeddings"]
        self.output = self.embedding if tied else fixed(load("lm_head.weight"))
        frequencies = torch.from_numpy(plain_frequencies(config) * frequency_scales(config))
        angles = torch.arange(positions).float()[:, None] * frequencies.float()
        self.cosines = fixed(torch.cat([angles.cos(), angles.cos()], 1).to(self.embedding))
        self.sines = fixed(torch.cat([-angles.sin(), angles.sin()], 1).to(self.embedding))

    def forward(self, tokens: Any, position: int) -> Any:
        """The logits of each sequence's last token. `tokens` is batch x count: whole prompts at
        position 0, and one token for each sequence at any later position."""
        x = functional.embedding(tokens, self.embedding)
        span = slice(position, position + tokens.shape[1])
        cosines, sines = self.cosines[span], self.sines[span]
        for number, block in enumerate(self.blocks, 1):
            kept = tokens.shape[1] if number < len(self.blocks) else 1
            x = block(x, cosines, sines, position, kept)
        return functional.linear(normalise(x[:, -1], self.gains, self.epsilon), self.output)
