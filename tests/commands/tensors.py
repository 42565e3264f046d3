"""Writing and reading safetensors and .npy files, with nothing but the standard library."""

import json
import math
import random
import struct
from pathlib import Path

CODES = {"F64": "d", "F32": "f", "F16": "e", "I64": "q", "I32": "i"}


def pack(values, kind):
    if kind == "BF16":
        return b"".join(struct.pack("<f", value)[2:] for value in values)
    return struct.pack(f"<{len(values)}{CODES[kind]}", *values)


def write_safetensors(path, tensors, kind="F32", edit=None):
    """`tensors` maps a name to its shape and values. `edit` may change the header."""
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, (shape, values) in tensors.items():
        start, data = len(data), data + pack(values, kind)
        header[name] = {"dtype": kind, "shape": shape, "data_offsets": [start, len(data)]}
    if edit:
        edit(header)
    text = json.dumps(header).encode()
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text + data)
    return path


def write_npy(path, shape, values, kind="F32", order="False"):
    descr = f"<{kind[0].lower()}{int(kind[1:]) // 8}"
    text = f"{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {tuple(shape)}, }}\n".encode()
    lead = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text))
    Path(path).write_bytes(lead + text + pack(values, kind))
    return path


def read_safetensors(path):
    data = Path(path).read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    return {
        name: (
            entry["shape"],
            struct.unpack_from(
                f"<{math.prod(entry['shape'])}f", data, start + entry["data_offsets"][0]
            ),
        )
        for name, entry in json.loads(data[8:start]).items()
    }


def relative_error(found, expected):
    return math.dist(found, expected) / math.hypot(*expected)


def block_weights():
    """For size=2x3x64x5: multiples of 1/8, which every type holds exactly."""
    source = random.Random(1)
    shapes = {"fc1": [64, 3], "fc2": [64, 64], "fc3": [5, 64], "projection": [5, 3]}
    shapes = {f"{name}.weight": shape for name, shape in shapes.items()}
    shapes |= {"fc1.bias": [64], "fc2.bias": [64], "fc3.bias": [5]}
    return {
        name: (shape, [source.randint(-4, 4) / 8 for _ in range(math.prod(shape))])
        for name, shape in shapes.items()
    }
