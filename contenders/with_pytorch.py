"""PyTorch: eager, and under `torch.compile`. A network is built from the job's list of layers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from race import Contender, Job, Skip
from torch_decoder import Decoder, attend

TYPES = {
    "fp32": torch.float32,
    "tf32": torch.float32,
    "fp64": torch.float64,
    "bf16": torch.bfloat16,
    "fp16": torch.float16,
    "int8": torch.int8,
}
ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "relu": torch.relu_,
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
    "tanh": torch.tanh,
}


def attend_fully(x: Any, layer: dict[str, Any]) -> Any:
    width = layer["head_channels"]
    parts = x.view(-1, layer["sequence"], 3, x.shape[1] // 3 // width, width)
    query, key, value = parts.permute(2, 0, 3, 1, 4)
    return attend(query, key, value, causal=False).transpose(1, 2).reshape(x.shape[0], -1)


def embed(x: Any, layer: dict[str, Any], table: Any, bias: Any) -> Any:
    positions = table[layer["vocabulary"] :][: layer["sequence"]]
    tokens = functional.embedding(x.view(-1, layer["sequence"]), table)
    return (tokens + positions + bias).flatten(0, 1)


def apply(x: Any, layer: dict[str, Any], weight: Any, bias: Any) -> Any:
    kind = layer["kind"]
    if kind == "dense":
        return functional.linear(x, weight, bias)
    if kind == "convolution":
        return functional.conv2d(x, weight, bias, layer["stride"], layer["window"] // 2)
    if kind == "max_pool":
        return functional.max_pool2d(x, layer["window"], layer["stride"], layer["window"] // 2)
    if kind == "average_pool":
        return x.mean((2, 3))
    if kind == "norm":
        return functional.layer_norm(x, x.shape[1:], weight, bias, layer["epsilon"])
    if kind == "embedding":
        return embed(x, layer, weight, bias)
    return attend_fully(x, layer) if kind == "attention" else x[:: layer["sequence"]]


def build_network(job: Job, load: Callable[[str], Any]) -> Callable[[Any], list[Any]]:
    steps = [
        (layer, load(layer["name"] + ".weight"), load(layer["name"] + ".bias"))
        for layer in job.layers
    ]

    def forward(x: Any) -> list[Any]:
        slots, outputs = {0: x}, []
        for layer, weight, bias in steps:
            y = apply(slots[layer["from"]], layer, weight, bias)
            if layer["accumulates"]:
                y += slots[layer["to"]]
            if layer["activation"]:
                y = ACTIVATIONS[layer["activation"]](y)
            slots[layer["to"]] = y
            if layer["output"]:
                outputs.append(y)
        return outputs

    return forward


def read_tensor(job: Job, name: str, element: Any) -> Any:
    tensor = torch.from_numpy(job.tensor(name))
    if job.storage_of(name) == "bfloat16":
        tensor = tensor.view(torch.bfloat16)
    return tensor.to(job.device, element)


def build_decoder(job: Job, element: Any) -> tuple[Callable[[Any], list[Any]], list[Any]]:
    if job.dtype == "int8":
        raise Skip("PyTorch has no int8 weights with a scale for each 32")
    tokens = read_tensor(job, "input", torch.int64)
    model = Decoder(job.config, lambda name: read_tensor(job, name, element), *tokens.shape)
    position = job.step_position()
    if position > 0:
        model(tokens[:, :position], 0)
    return (lambda step: [model(step, position)]), [tokens[:, position:].contiguous()]


def build_attention(job: Job, element: Any) -> tuple[Callable[..., list[Any]], list[Any]]:
    if not hasattr(functional, "scaled_dot_product_attention"):
        raise Skip(
            f"PyTorch {torch.__version__} has no fused attention; run `pip install -U torch`"
        )
    names = ("query", "key", "value")
    parts = [read_tensor(job, name, element).transpose(1, 2).contiguous() for name in names]
    return (lambda q, k, v: [attend(q, k, v, causal=True).transpose(1, 2)]), parts


def compiled(job: Job, function: Callable[..., list[Any]]) -> Any:
    effort = "default"
    if job.workload == "decoder" and job.device == "cuda":
        effort = "reduce-overhead"  # replays a step as one CUDA graph
    elif job.workload == "decoder":
        from torch._inductor import config

        config.freezing = True  # packs the weights once
    effort = "max-autotune" if job.mode == "static-autotune" else effort
    return torch.compile(function, mode=effort, fullgraph=True, dynamic=False)


def configure(job: Job) -> None:
    if job.device == "cuda" and not torch.cuda.is_available():
        raise Skip("this PyTorch finds no GPU; install a build for CUDA")
    if job.mode != "dynamic" and not hasattr(torch, "compile"):
        raise Skip(f"PyTorch {torch.__version__} has no torch.compile; run `pip install -U torch`")
    if job.device == "cpu" and job.dtype == "fp16" and torch.__version__ < "2.2":
        raise Skip(
            f"PyTorch {torch.__version__} has no fp16 on the CPU; run `pip install -U torch`"
        )
    torch.set_num_threads(job.threads)
    torch.set_grad_enabled(False)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = job.dtype == "tf32"
    torch.backends.cudnn.benchmark = True


def prepare(job: Job) -> Contender:
    element = job.pick_type(TYPES)
    configure(job)

    def load(name: str) -> Any:
        if name not in job.tensors:
            return None
        tokens = name == "input" and job.layers[0]["kind"] == "embedding"
        tensor = read_tensor(job, name, torch.int64 if tokens else element)
        # Images and filters stay in memory as they came, which is PyTorch's channels_last.
        return tensor.permute(0, 3, 1, 2) if tensor.dim() == 4 else tensor

    function: Callable[..., list[Any]]
    if job.workload == "gemm":
        multiply = torch._int_mm if job.dtype == "int8" else torch.mm
        function, arguments = (lambda a, b: [multiply(a, b)]), [load("a"), load("b")]
    elif job.workload == "decoder":
        function, arguments = build_decoder(job, element)
    elif job.workload == "attention":
        function, arguments = build_attention(job, element)
    else:
        function, arguments = build_network(job, load), [load("input")]
    if job.mode != "dynamic":
        function = compiled(job, function)
    return Contender(
        torch.__version__,
        lambda: function(*arguments),
        fetch=lambda outputs: [
            each.to("cpu", getattr(torch, job.storage)).numpy() for each in outputs
        ],
        device_of=lambda outputs: outputs[0].device.type,
        wait=None if job.device == "cpu" else lambda _: torch.cuda.synchronize(),
    )
