"""JAX, op by op and under `jit`. XLA takes a thread for each CPU that it may use."""

from typing import Any

import jax
import numpy

from race import Contender, Job, Skip, mlp_block

TYPES = {
    "fp32": "float32",
    "tf32": "float32",
    "fp64": "float64",
    "bf16": "bfloat16",
    "fp16": "float16",
    "int8": "int8",
}


def find_device(job: Job) -> Any:
    jax.config.update("jax_platforms", job.device)
    try:
        return jax.devices(job.device)[0]
    except (RuntimeError, AssertionError) as cause:
        raise Skip("this JAX finds no GPU; install `jax[cuda13]`") from cause


def block(tensors: dict[str, Any]) -> Any:
    return mlp_block(tensors, lambda x: jax.nn.gelu(x, approximate=True))


def product(tensors: dict[str, Any]) -> Any:
    return tensors["a"] @ tensors["b"]


def integer_product(tensors: dict[str, Any]) -> Any:
    return jax.numpy.matmul(tensors["a"], tensors["b"], preferred_element_type="int32")


def prepare(job: Job) -> Contender:
    element = job.pick_type(TYPES)
    jax.config.update("jax_enable_x64", job.dtype == "fp64")
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    if job.dtype == "fp32":
        jax.config.update("jax_default_matmul_precision", "highest")
    device = find_device(job)

    def convert(array: Any) -> Any:
        return jax.device_put(array, device).astype(element)

    if job.workload == "gemm":
        tensors = {name: convert(job.tensor(name)) for name in "ab"}
        forward = integer_product if job.dtype == "int8" else product
    else:
        tensors, forward = job.mlp(convert), block
    function = jax.jit(forward) if job.mode == "static" else forward
    return Contender(
        jax.__version__,
        lambda: function(tensors),
        fetch=lambda output: [numpy.asarray(output)],
        device_of=lambda output: (
            "cpu" if next(iter(output.devices())).platform == "cpu" else "cuda"
        ),
        wait=lambda output: output.block_until_ready(),
    )
