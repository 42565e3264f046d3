"""A contender of `truepeak versus decoder`: eager PyTorch as users run it, through transformers.

It needs contenders/ in PYTHONPATH. It widens int8 weights to bf16, as transformers does with a GGUF
file.
"""

import json
import sys
from typing import Any

import torch
import transformers

from race import Contender, Job, serve
from with_pytorch import TYPES, configure, read_tensor


def read_weight(job: Job, name: str, element: Any) -> Any:
    if job.storage_of(name) != "int8":
        return read_tensor(job, name, element)
    values, scales = (read_tensor(job, each, torch.float32) for each in (name, f"{name}.scales"))
    return (values.view(*scales.shape, -1) * scales[:, :, None]).flatten(1).to(element)


def prepare(job: Job) -> Contender:
    configure(job)
    element = job.pick_type(TYPES | {"int8": torch.bfloat16})
    names = [name for name in job.tensors if name.endswith(".weight")]
    model = transformers.LlamaForCausalLM.from_pretrained(
        None,
        config=transformers.LlamaConfig(**job.config),
        state_dict={name: read_weight(job, name, element) for name in names},
        dtype=element,
    )
    tokens, position = read_tensor(job, "input", torch.int64), job.step_position()
    context = model(tokens[:, :position], logits_to_keep=1).past_key_values if position else None

    def call() -> Any:
        logits = model(tokens[:, position:], past_key_values=context, logits_to_keep=1).logits
        if context:
            context.crop(-1)
        return logits

    return Contender(
        transformers.__version__,
        call,
        fetch=lambda logits: [logits.float().numpy()],
        device_of=lambda logits: logits.device.type,
    )


if __name__ == "__main__":
    serve(json.loads(input()), lambda: sys.modules[__name__])
