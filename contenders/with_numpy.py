"""NumPy, on the BLAS that it was built with."""

import math
from typing import Any

import numpy

from race import Contender, Job, Skip, mlp_block


def gelu(x: Any) -> Any:
    return 0.5 * x * (1 + numpy.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def prepare(job: Job) -> Contender:
    if job.device != "cpu":
        raise Skip("NumPy runs only on the CPU")
    job.pick_type({"fp32": "float32", "fp64": "float64"})
    if job.workload == "gemm":
        a, b = job.tensor("a"), job.tensor("b")
    else:
        tensors = job.mlp(lambda array: array)
    return Contender(
        numpy.__version__,
        (lambda: a @ b) if job.workload == "gemm" else (lambda: mlp_block(tensors, gelu)),
        fetch=lambda output: [output],
        device_of=lambda _: "cpu",
    )
