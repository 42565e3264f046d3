"""NumPy and PyTorch as peers of the codecs, on one thread, and the inputs that are hard for top-k.

`codec_peer.py PEER` prints a rate in GB/s for each line that it reads.
`codec_peer.py inputs FOLDER` writes the inputs.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

COUNT = 2**24
CALLS = 3


def write_inputs(folder: Path, normal: Any) -> None:
    inputs = {
        "normal": normal,
        "sorted": np.sort(normal),
        "sorted by magnitude": np.sort(np.abs(normal)),
        "constant": np.ones(COUNT),
        "mostly zero": np.where(np.abs(normal) > 3, normal, 0),
        "periodic": np.tile(normal[:4096], COUNT // 4096),
        "heavy-tailed": np.random.default_rng(2).standard_cauchy(COUNT),
    }
    for name, values in inputs.items():
        np.save(folder / f"{name}.npy", values.astype(np.float32))


def numpy_peer(name: str, values: Any) -> Callable[[], object]:
    """Each reuses its temporary, which is its best case."""
    magnitudes, marks = np.empty_like(values), np.empty(COUNT, bool)
    if name == "packbits":
        return lambda: np.packbits(np.signbit(values, out=marks))
    if name == "flatnonzero":
        return lambda: values[
            np.flatnonzero(np.greater_equal(np.abs(values, out=magnitudes), 2.576, out=marks))
        ]
    first = COUNT - round(float(name.removeprefix("argpartition-")) * COUNT)
    return lambda: values[np.argpartition(np.abs(values, out=magnitudes), first)[first:]]


def pytorch_peer(values: Any) -> Callable[[], object]:
    import torch

    torch.set_num_threads(1)
    tensor = torch.from_numpy(values)

    def quantize() -> object:
        low, high = torch.aminmax(tensor)
        scale = float(high - low) / 255
        return torch.quantize_per_tensor(tensor, scale, round(-float(low) / scale), torch.quint8)

    return quantize


def main() -> None:
    values = np.random.default_rng(1).standard_normal(COUNT, np.float32)
    if sys.argv[1] == "inputs":
        write_inputs(Path(sys.argv[2]), values)
        return
    call = pytorch_peer(values) if sys.argv[1] == "quantize" else numpy_peer(sys.argv[1], values)
    for _ in sys.stdin:
        call()
        began = time.perf_counter()
        for _ in range(CALLS):
            call()
        print(CALLS * values.nbytes / (time.perf_counter() - began) / 1e9, flush=True)


if __name__ == "__main__":
    main()
