"""llama.cpp, through the C interface that llama-cpp-python binds, in its fastest settings."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import llama_cpp
import numpy

from gguf_model import write_model
from llama_build import build_command, unused_instructions
from llama_shape import EMBEDDING
from race import Contender, Job, Skip

GGML_TYPES = {"F16": 1, "BF16": 30}
USUAL_MICRO_BATCH = 512
MOST_TUNING_SECONDS = 60
TRIAL_SECONDS = 0.15


@dataclass(frozen=True)
class Settings:
    flash_attention: bool
    cache: str
    micro_batch: int
    threads: int

    def __str__(self) -> str:
        return (
            f"flash attention {'on' if self.flash_attention else 'off'}, {self.cache} cache, "
            f"micro-batch {self.micro_batch}, threads {self.threads}"
        )


class Tokens:
    """A llama_batch of the sequences' tokens from `position` on, which asks for the last logits."""

    def __init__(self, ids: Any, position: int) -> None:
        self.batch = llama_cpp.llama_batch_init(ids.size, 0, 1)
        self.batch.n_tokens = ids.size
        count = ids.shape[1]
        for index, token in enumerate(ids.flatten().tolist()):
            sequence, place = divmod(index, count)
            self.batch.token[index], self.batch.pos[index] = token, position + place
            self.batch.n_seq_id[index], self.batch.seq_id[index][0] = 1, sequence
            self.batch.logits[index] = place == count - 1
        self.position = position
        self.last = range(count - 1, ids.size, count)


class Context:
    """One choice of settings, with a cache of its own that holds the tokens before the step."""

    def __init__(self, session: "Session", settings: Settings) -> None:
        sequences, length = session.ids.shape
        wanted = llama_cpp.llama_context_default_params()
        wanted.n_seq_max = sequences
        wanted.n_ctx = wanted.n_batch = sequences * (length + -length % 256)
        wanted.n_ubatch = max(settings.micro_batch, sequences)
        wanted.n_threads = wanted.n_threads_batch = settings.threads
        wanted.flash_attn_type = int(settings.flash_attention)
        wanted.type_k = wanted.type_v = GGML_TYPES[settings.cache]
        wanted.offload_kqv = wanted.op_offload = session.job.device == "cuda"
        self.handle = llama_cpp.llama_init_from_model(session.model, wanted)
        self.settings, self.step = settings, session.step
        if self.handle:
            self.memory = llama_cpp.llama_get_memory(self.handle)
        if self.handle and session.prompt:
            self.decode(session.prompt)

    def decode(self, tokens: Tokens) -> None:
        llama_cpp.llama_memory_seq_rm(self.memory, -1, tokens.position, -1)
        status = llama_cpp.llama_decode(self.handle, tokens.batch)
        if status != 0:
            raise RuntimeError(f"llama_decode returned {status}")

    def shortest_seconds(self) -> float:
        """Of at least two steps, since the first one builds its graph."""
        times: list[float] = []
        while len(times) < 2 or sum(times) < TRIAL_SECONDS:
            began = time.perf_counter()
            self.decode(self.step)
            llama_cpp.llama_synchronize(self.handle)
            times.append(time.perf_counter() - began)
        return min(times)

    def logits(self, vocabulary: int) -> list[Any]:
        rows = (llama_cpp.llama_get_logits_ith(self.handle, index) for index in self.step.last)
        return [numpy.ctypeslib.as_array(row, (vocabulary,)).copy() for row in rows]

    def close(self) -> None:
        llama_cpp.llama_free(self.handle)


def load_model(job: Job) -> Any:
    """The GGUF file has no name, so nothing is left behind however the process ends."""
    wanted = llama_cpp.llama_model_default_params()
    wanted.n_gpu_layers = job.config["num_hidden_layers"] + 1 if job.device == "cuda" else 0
    # A mapped file would not be in huge pages.
    if hasattr(llama_cpp, "LLAMA_LOAD_MODE_NONE"):
        wanted.load_mode = llama_cpp.LLAMA_LOAD_MODE_NONE
    else:
        wanted.use_mmap = False
    with os.fdopen(os.memfd_create("model.gguf")) as file:
        path = f"/proc/self/fd/{file.fileno()}"
        write_model(job, path)
        model = llama_cpp.llama_model_load_from_file(path.encode(), wanted)
    if not model:
        raise RuntimeError("llama.cpp could not load the model")
    return model


class Session:
    """The first call loads the model and tries the settings, so that counts as compiling."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.ids = job.tensor("input").astype("int32")
        position = job.step_position()
        self.prompt = Tokens(self.ids[:, :position], 0) if position else None
        self.step = Tokens(self.ids[:, position:], position)
        self.context: Any = None

    def candidates(self) -> Iterator[Settings]:
        """Varies one setting at a time, from the best so far."""
        usual = Settings(False, "F16", USUAL_MICRO_BATCH, self.job.threads)
        yield usual
        yield replace(usual, flash_attention=True)
        if self.job.dtype == "bf16":
            yield replace(usual, cache="BF16")
        for micro_batch in (128, 2048):
            if self.step.batch.n_tokens > min(micro_batch, USUAL_MICRO_BATCH):
                yield replace(self.context.settings, micro_batch=micro_batch)
        # On many cores, its barriers can cost more than the last threads give.
        for divisor in (2, 4):
            if self.job.threads >= 4 * divisor:
                yield replace(self.context.settings, threads=self.job.threads // divisor)

    def tune(self) -> None:
        self.model = load_model(self.job)
        began, shortest = time.perf_counter(), float("inf")
        for tried, settings in enumerate(self.candidates()):
            if tried >= 2 and time.perf_counter() - began > MOST_TUNING_SECONDS:
                break
            context = Context(self, settings)
            if not context.handle and not self.context:
                raise RuntimeError("llama.cpp could not create a context")
            seconds = context.shortest_seconds() if context.handle else float("inf")
            if seconds < shortest:
                shortest, context, self.context = seconds, self.context, context
            if context and context.handle:
                context.close()

    def call(self) -> None:
        if not self.context:
            self.tune()
        self.context.decode(self.step)


def check_build(job: Job) -> None:
    if not hasattr(llama_cpp.llama_context_default_params(), "flash_attn_type"):
        command = build_command("-DGGML_NATIVE=ON")
        raise Skip(f"llama-cpp-python {llama_cpp.__version__} is too old; run `{command}`")
    llama_cpp.llama_backend_init()
    system_info = llama_cpp.llama_print_system_info().decode()
    if job.device == "cuda":
        if "CUDA" not in system_info or not llama_cpp.llama_supports_gpu_offload():
            raise Skip(f"this llama.cpp finds no GPU; run `{build_command('-DGGML_CUDA=ON')}`")
    elif unused := unused_instructions(system_info, Path("/proc/cpuinfo").read_text()):
        raise Skip(
            f"this llama.cpp was built without this CPU's {', '.join(unused)}, so it is no fair "
            f"peer; run `{build_command('-DGGML_NATIVE=ON')}`"
        )


def prepare(job: Job) -> Contender:
    llama_cpp._logger.set_verbose(False)
    check_build(job)
    most = llama_cpp.llama_max_parallel_sequences()
    if job.tensors["input"]["shape"][0] > most:
        raise Skip(f"llama.cpp takes at most {most} sequences")
    if job.dtype != "fp32" and job.storage_of(EMBEDDING) == "float32":
        raise Skip(f"truepeak has no {job.dtype} weights to give it")
    held = Session(job)
    return Contender(
        llama_cpp.__version__,
        held.call,
        fetch=lambda _: held.context.logits(job.config["vocab_size"]),
        device_of=lambda _: job.device,
        wait=lambda _: llama_cpp.llama_synchronize(held.context.handle),
        settings=lambda: str(held.context.settings),
    )
