"""TensorFlow: eager, under `tf.function`, and with XLA."""

from typing import Any

import tensorflow as tf

from race import Contender, Job, Skip, mlp_block

TYPES = {
    "fp32": tf.float32,
    "tf32": tf.float32,
    "fp64": tf.float64,
    "bf16": tf.bfloat16,
    "fp16": tf.float16,
}


def configure(job: Job) -> str:
    tf.config.threading.set_intra_op_parallelism_threads(job.threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.config.experimental.enable_tensor_float_32_execution(job.dtype == "tf32")
    tf.config.set_soft_device_placement(False)
    if job.device == "cpu":
        return "/CPU:0"
    if not tf.config.list_physical_devices("GPU"):
        raise Skip("this TensorFlow finds no GPU; install `tensorflow[and-cuda]`")
    return "/GPU:0"


def prepare(job: Job) -> Contender:
    element = job.pick_type(TYPES)
    with tf.device(configure(job)):

        def convert(array: Any) -> Any:
            return tf.identity(tf.cast(array, element))

        if job.workload == "gemm":
            given = {name: convert(job.tensor(name)) for name in "ab"}
            weights = {}
        else:
            weights = job.mlp(convert)
            given = {"input": weights.pop("input")}

    # The input is an argument, since a graph of constants would be folded into its result.
    def forward(*arguments: Any) -> Any:
        if job.workload == "gemm":
            return tf.matmul(*arguments)
        return mlp_block(
            {**weights, "input": arguments[0]}, lambda x: tf.nn.gelu(x, approximate=True)
        )

    function, arguments = forward, list(given.values())
    if job.mode != "dynamic":
        function = tf.function(forward, jit_compile=job.mode == "static-xla", autograph=False)
    return Contender(
        tf.__version__,
        lambda: function(*arguments),
        fetch=lambda output: [output.numpy()],
        device_of=lambda output: "cuda" if "GPU" in output.backing_device else "cpu",
        wait=None if job.device == "cpu" else lambda _: tf.test.experimental.sync_devices(),
    )
