"""The contenders' side of the protocol in docs/versus.md, which all the adapters share."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TextIO


class Skip(Exception):
    """The framework cannot do this job, which is no fault."""


@dataclass
class Job:
    workload: str
    dtype: str
    device: str
    mode: str
    threads: int
    data: str
    storage: str
    tensors: dict[str, dict[str, Any]]
    layers: list[dict[str, Any]]
    phase: str = ""
    config: dict[str, Any] = field(default_factory=dict)

    def storage_of(self, name: str) -> str:
        return str(self.tensors[name].get("storage", self.storage))

    def tensor(self, name: str) -> Any:
        """A NumPy array, in the type that it is stored in. NumPy has no bfloat16: that is int16."""
        import numpy

        shape, offset = self.tensors[name]["shape"], self.tensors[name]["offset"]
        count = int(numpy.prod(shape))
        storage = self.storage_of(name).replace("bfloat16", "int16")
        return numpy.fromfile(self.data, storage, count, offset=offset).reshape(shape)

    def step_position(self) -> int:
        """Where a decoder's timed tokens start. Those before it are the context."""
        return int(self.tensors["input"]["shape"][1]) - 1 if self.phase == "decode" else 0

    def pick_type(self, types: dict[str, Any]) -> Any:
        if self.dtype not in types:
            raise Skip(f"its adapter takes {', '.join(types)}, and not {self.dtype}")
        return types[self.dtype]

    def mlp(self, convert: Callable[[Any], Any]) -> dict[str, Any]:
        """The block's tensors, with each weight as inputs x outputs."""
        return {
            name: convert(self.tensor(name).T.copy() if "weight" in name else self.tensor(name))
            for name in self.tensors
        }


def mlp_block(tensors: dict[str, Any], gelu: Callable[[Any], Any]) -> Any:
    """For any framework whose arrays take `@` and `+`."""
    x = tensors["input"]
    hidden = gelu(x @ tensors["fc1.weight"] + tensors["fc1.bias"])
    hidden = gelu(hidden @ tensors["fc2.weight"] + tensors["fc2.bias"])
    residual = x @ tensors["projection.weight"] if "projection.weight" in tensors else x
    return hidden @ tensors["fc3.weight"] + tensors["fc3.bias"] + residual


@dataclass
class Contender:
    version: str
    call: Callable[[], Any]  # whatever has to be compiled is compiled in the first
    fetch: Callable[[Any], Sequence[Any]]  # a call's outputs, as NumPy arrays
    device_of: Callable[[Any], str]  # where they were computed: cpu or cuda
    wait: Callable[[Any], object] | None = None  # for a call that only queued its work
    settings: Callable[[], str] = str  # what it chose, after the first call


def run(contender: Contender, calls: int, on_gpu: bool) -> Any:
    """Calls queue up on a GPU, as truepeak's own do. On a CPU they would run side by side."""
    call, wait, outputs = contender.call, contender.wait, None
    for left in reversed(range(calls)):
        outputs = call()
        if wait and not (on_gpu and left):
            wait(outputs)
    return outputs


def answer_commands(job: Job, contender: Contender, output_path: str, replies: TextIO) -> None:
    print("ready", contender.version, file=replies)
    outputs = None
    for line in sys.stdin:
        if line.startswith("run "):
            outputs = run(contender, int(line[4:]), job.device != "cpu")
            print("done", contender.settings(), file=replies)
        else:
            with open(output_path, "wb") as file:
                for array in contender.fetch(outputs):
                    file.write(array.astype(job.storage, copy=False).tobytes())
            print("saved", contender.device_of(outputs), file=replies)


def serve(request: dict[str, Any], load_adapter: Callable[[], Any]) -> None:
    # Whatever a framework prints goes to standard error, and cannot spoil a reply.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    job = Job(**{name: request[name] for name in Job.__dataclass_fields__ if name in request})
    try:
        answer_commands(job, load_adapter().prepare(job), request["output"], replies)
    except Skip as reason:
        print("skip", *str(reason).split(), file=replies)
    except ModuleNotFoundError as missing:
        modules = request["packages"].replace("llama-cpp-python", "llama_cpp").split()
        if missing.name not in [*modules, "numpy"]:
            raise
        install = f"{shlex.quote(sys.executable)} -m pip install {request['packages']}"
        print(f"skip {missing.name} is not installed; run `{install}`", file=replies)
