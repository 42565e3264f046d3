"""What the adapters of a Llama-family decoder share. `config` has the keys of a config.json."""

import math
from typing import Any

import numpy

EMBEDDING = "model.embed_tokens.weight"


def plain_frequencies(config: dict[str, Any]) -> Any:
    """Radians a position, for each pair of a head's elements, before any scaling."""
    size = config["head_dim"]
    exponents = numpy.arange(0, size, 2, dtype="float32") / numpy.float32(size)
    return 1 / (config["rope_theta"] ** exponents.astype("float64")).astype("float32")


def frequency_scales(config: dict[str, Any]) -> Any:
    """Llama 3 slows the slow rotations by `factor`, keeps the fast ones, and blends between."""
    plain = plain_frequencies(config).astype("float64")
    scaling = config.get("rope_scaling")
    if not scaling:
        return numpy.ones_like(plain)
    turns = scaling["original_max_position_embeddings"] * plain / (2 * math.pi)
    low, high = scaling["low_freq_factor"], scaling["high_freq_factor"]
    kept = numpy.clip((turns - low) / (high - low), 0, 1)
    return kept + (1 - kept) / scaling["factor"]
