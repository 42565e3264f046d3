"""ONNX Runtime, with all its graph optimisations, on inputs that are on the device already."""

from typing import Any

import onnxruntime

import onnx_graph
from race import Contender, Job, Skip

TYPES = {"fp32": "float32", "tf32": "float32", "fp64": "float64", "fp16": "float16", "int8": "int8"}
CUDA = "CUDAExecutionProvider"


class Session:
    """The session is created in the first call, because that is how this framework compiles."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.model, self.inputs = onnx_graph.build(job, job.pick_type(TYPES))
        self.session: Any = None

    def open(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.job.threads
        providers: list[Any] = ["CPUExecutionProvider"]
        if self.job.device == "cuda":
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
            providers = [(CUDA, {"use_tf32": int(self.job.dtype == "tf32")})]
        self.session = onnxruntime.InferenceSession(self.model, options, providers)
        self.model = b""
        self.binding = self.session.io_binding()
        self.values = {
            name: onnxruntime.OrtValue.ortvalue_from_numpy(array, self.job.device)
            for name, array in self.inputs.items()
        }
        for name, value in self.values.items():
            self.binding.bind_ortvalue_input(name, value)
        for output in self.session.get_outputs():
            self.binding.bind_output(output.name, self.job.device)

    def call(self) -> None:
        """A call returns when the work is done, on a GPU too."""
        if not self.session:
            self.open()
        self.session.run_with_iobinding(self.binding)


def prepare(job: Job) -> Contender:
    if job.device == "cuda" and CUDA not in onnxruntime.get_available_providers():
        raise Skip("this ONNX Runtime has no CUDA; install `onnxruntime-gpu` in its place")
    held = Session(job)
    return Contender(
        onnxruntime.__version__,
        held.call,
        fetch=lambda _: held.binding.copy_outputs_to_cpu(),
        device_of=lambda _: "cuda" if held.session.get_providers()[0] == CUDA else "cpu",
    )
