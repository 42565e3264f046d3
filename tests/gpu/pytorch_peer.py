"""truepeak's work in PyTorch, timed as truepeak times it: by events, on rotating operands.

It answers each line of JSON on its input with one on its output. The one argument is the device,
cuda:0 by default; `cpu` is for trying this file where there is no GPU.
"""

import contextlib
import itertools
import json
import math
import os
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from pytorch_networks import forward_call

# PyTorch's name for each type, and the relative error that its product may have. The one for fp32
# is under what tf32 arithmetic gives.
TYPES = {
    "fp64": ("float64", 1e-12),
    "fp32": ("float32", 5e-5),
    "tf32": ("float32", 5e-3),
    "fp16": ("float16", 5e-3),
    "bf16": ("bfloat16", 2e-2),
    "fp8": ("float8_e4m3fn", 2e-2),
    "int8": ("int8", 0),
}
DEVICE = sys.argv[1] if len(sys.argv) > 1 else "cuda:0"
ON_GPU = DEVICE != "cpu"
SAMPLE_SECONDS = 0.0105
WARM_UP_SECONDS = 0.01
ROUND_SECONDS = 0.07
TRIAL_SECONDS = 0.03


@dataclass
class Work:
    call: Callable
    amount: float  # of a call; over its seconds, that gives truepeak's unit
    settings: str
    library: str | None = None
    call_seconds: float = math.inf


def seconds_of(call, count):
    if not ON_GPU:
        began = time.perf_counter()
        for _ in range(count):
            call()
        return time.perf_counter() - began
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    for _ in range(count):
        call()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) / 1000


def select_library(library):
    if library:
        torch.backends.cuda.preferred_blas_library(library)


def calls_in(seconds, work):
    return max(1, math.ceil(seconds / work.call_seconds))


def fastest(candidates):
    """The first turns do not count: they load code, and a cool GPU flatters whoever is first."""
    turns = [[] for _ in candidates]
    for _ in range(6):
        for each, seconds in zip(candidates, turns, strict=True):
            select_library(each.library)
            count = calls_in(TRIAL_SECONDS, each)
            seconds.append(seconds_of(each.call, count) / count)
            each.call_seconds = statistics.median_low(seconds[-3:])
    return min(candidates, key=lambda each: each.call_seconds)


def random_matrix(name, side):
    wide = torch.float64 if name == "fp64" else torch.float32
    normal = torch.randn(side, side, device=DEVICE, dtype=wide)
    normal = (32 * normal).clamp(-127, 127) if name == "int8" else normal
    return normal.to(getattr(torch, TYPES[name][0]))


def multiplier(name):
    if name != "fp8":
        return torch._int_mm if name == "int8" else torch.mm
    one = torch.ones((), device=DEVICE)
    return lambda a, b: torch._scaled_mm(
        a, b, scale_a=one, scale_b=one, out_dtype=torch.bfloat16, use_fast_accum=False
    )


def check_product(name, a, b, product):
    expected = a[:16].cpu().double() @ b[:, :16].cpu().double()
    error = float((product[:16, :16].cpu().double() - expected).norm() / expected.norm())
    if not error <= TYPES[name][1]:
        raise RuntimeError(f"its product is off by {error:.2g}")


def rotating(multiply, operands, products):
    """Each product is kept until its next turn, so that outputs rotate through memory too."""
    turns = itertools.cycle(enumerate(operands))

    def call():
        index, (a, b) = next(turns)
        products[index] = multiply(a, b)

    return call


def product_candidates(name, side):
    """Each layout of B with each library, of those that PyTorch takes and gets right."""
    multiply = multiplier(name)
    operand_bytes = 2 * side * side * random_matrix(name, 1).element_size()
    count = max(4, min(64, math.ceil(2**28 / operand_bytes)))
    plain = [(random_matrix(name, side), random_matrix(name, side)) for _ in range(count)]
    layouts = {"B by rows": plain, "B by columns": [(a, b.t()) for a, b in plain]}
    # The products in fp8 and int8 always go through cuBLASLt.
    has_choice = ON_GPU and hasattr(torch.backends.cuda, "preferred_blas_library")
    libraries = ["cublas", "cublaslt"] if has_choice and name not in ("fp8", "int8") else [None]
    candidates, products, refusal = [], [None] * count, None
    for layout, library in itertools.product(layouts, libraries):
        settings = ", ".join(filter(None, [layout, library]))
        try:
            select_library(library)
            check_product(name, *layouts[layout][0], multiply(*layouts[layout][0]))
        except (RuntimeError, ValueError) as error:
            print(f"{name} with {settings}: {error}", file=sys.stderr)
            refusal = error
        else:
            call = rotating(multiply, layouts[layout], products)
            candidates.append(Work(call, 2 * side**3 / 1e9, settings, library))
    if not candidates:
        raise refusal
    return candidates


def copy(direction, size_bytes):
    def end(letter):
        data = torch.randint(256, (size_bytes,), dtype=torch.uint8, device=DEVICE)
        return data.cpu().pin_memory() if letter == "h" and ON_GPU else data

    source, target = end(direction[0]), end(direction[-1])
    return Work(lambda: target.copy_(source, non_blocking=True), size_bytes / 1e9, "copy_")


def prepare(name, size):
    if name in TYPES:
        return fastest(product_candidates(name, int(size.split("x")[0])))
    if name in ("resnet50", "bert"):
        call, items = forward_call(name, DEVICE, torch.float16 if ON_GPU else torch.float32)
        return fastest([Work(call, items, "eager, with no CUDA graph")])
    return fastest([copy(name, size)])


def measure(prepared, name, size, warmup=None, iterations=None):
    torch.backends.cuda.matmul.allow_tf32 = name == "tf32"
    if name not in prepared:
        prepared[name] = prepare(name, size)
    work = prepared[name]
    select_library(work.library)
    seconds_of(work.call, warmup or calls_in(WARM_UP_SECONDS, work))
    calls, batch = iterations or calls_in(ROUND_SECONDS, work), calls_in(SAMPLE_SECONDS, work)
    seconds = sum(seconds_of(work.call, min(batch, calls - at)) for at in range(0, calls, batch))
    return {"rate": work.amount * calls / seconds, "calls": calls, "settings": work.settings}


def describe():
    """The libraries are read after a product, which loads them."""
    name = torch.cuda.get_device_name(DEVICE) if ON_GPU else "the CPU"
    matrix = random_matrix("fp32", 16)
    check_product("tf32", matrix, matrix, matrix @ matrix)
    mapped = []
    with contextlib.suppress(OSError):
        mapped = Path("/proc/self/maps").read_text().split()
    wanted = ("libcuda.", "libcublas", "libcudnn.")
    return {
        "title": f"PyTorch {torch.__version__} for CUDA {torch.version.cuda}, on {name}",
        "libraries": sorted({each for each in mapped if Path(each).name.startswith(wanted)}),
    }


def main():
    # What libraries print must not mix with the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # In KiB: the workspace that truepeak gives cuBLASLt.
    os.environ.setdefault("CUBLASLT_WORKSPACE_SIZE", "32768")
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(1)
    prepared = {}
    for request in map(json.loads, sys.stdin):
        try:
            reply = describe() if "describe" in request else measure(prepared, **request)
        except Exception as error:
            traceback.print_exc()
            reply = {"problem": f"PyTorch raised {error!r:.300}"}
            # After an error that spoils the CUDA context this raises, and a new peer is started.
            if ON_GPU and torch.cuda.is_initialized():
                torch.cuda.synchronize()
        print(json.dumps(reply), file=answers, flush=True)


main()
