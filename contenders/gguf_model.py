"""Writes a decoder's job as a GGUF model, which is the only form that llama.cpp loads."""

from typing import Any

import gguf
import numpy

from llama_shape import frequency_scales
from race import Job

TYPES = {"float32": "F32", "bfloat16": "BF16", "float16": "F16", "int8": "Q8_0"}
ROTATED = ("q_proj.weight", "k_proj.weight")
SCALE_GROUP = 32


def add_shape(writer: Any, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(config["head_dim"])
    writer.add_value_length(config["head_dim"])
    writer.add_rope_dimension_count(config["head_dim"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")


def bytes_of(job: Job, name: str) -> Any:
    """A tensor's rows as llama.cpp stores them, with the very bits that truepeak used."""
    rows = job.tensor(name)
    if job.storage_of(name) == "int8":
        # A block of Q8_0 is its scale and then its values.
        scales = job.tensor(f"{name}.scales")[:, :, None].view("uint8")
        values = rows.view("uint8").reshape(len(rows), -1, SCALE_GROUP)
        rows = numpy.concatenate([scales, values], 2).reshape(len(rows), -1)
    if name.endswith(ROTATED):
        # transformers rotates element i of a head with i + size / 2; llama.cpp rotates neighbours.
        halves = rows.reshape(-1, 2, job.config["head_dim"] // 2, rows.shape[1])
        rows = halves.swapaxes(1, 2).reshape(rows.shape)
    return numpy.ascontiguousarray(rows).view("uint8")


def write_model(job: Job, path: str) -> None:
    """Only one tensor is in memory at a time."""
    writer = gguf.GGUFWriter(path, "llama")
    add_shape(writer, job.config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, job.config["num_hidden_layers"])
    weights = [name for name in job.tensors if name.endswith(".weight")]
    for name in weights:
        kind = gguf.GGMLQuantizationType[TYPES[job.storage_of(name)]]
        shape = gguf.quant_shape_to_byte_shape(job.tensors[name]["shape"], kind)
        renamed = names.get_name(name, try_suffixes=(".weight",))
        writer.add_tensor_info(renamed, shape, numpy.dtype("uint8"), int(numpy.prod(shape)), kind)
    extras = []
    if "rope_scaling" in job.config:
        divisors = (1 / frequency_scales(job.config)).astype("float32")
        writer.add_tensor_info("rope_freqs.weight", divisors.shape, divisors.dtype, divisors.nbytes)
        extras.append(divisors)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for name in weights:
        writer.write_tensor_data(bytes_of(job, name))
    for extra in extras:
        writer.write_tensor_data(extra)
    writer.close()
