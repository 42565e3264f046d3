"""The steps, the most telling first."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from diagnosis import log_variables
from inspection import inspect_and_import
from language_models import race_language_models
from machine_facts import describe_machine, read_health
from pairs import compare_products, compare_the_rest
from tensors import read_safetensors, relative_error

# With a time limit under the step's deadline, truepeak itself says which case hung.
ONE_ROUND = ("--rounds=1", "--timeout=25")


@dataclass(frozen=True)
class Step:
    name: str
    deadline_seconds: float
    perform: Callable


def list_gpus(trial):
    logs = trial.folder / "logs"
    logs.mkdir()
    document = trial.document_of(trial.start_truepeak("info", variables=log_variables(logs)))
    if not document:
        return
    trial.say(f"  truepeak {document['version']}")
    gpus = [each for each in document["host"]["gpus"] if each["back_end"] == "cuda"]
    for gpu in gpus:
        trial.say(f"  {gpu['device']}: {gpu['name']}, judged as {gpu.get('product')}")
        for name, library in gpu["libraries"].items():
            trial.say(f"    {name} {library['version']}: {library['path']}")
        trial.gaps += filter(None, [gpu.get("unusable"), *(gap["reason"] for gap in gpu["gaps"])])
    if not gpus:
        trial.gaps.append(f"CUDA shows no GPU: {document['back_ends'][0]['problem']}")


def run_one_kernel(trial):
    trial.measure("run", "peak", "dtype=fp32", "--device=cuda:0", *ONE_ROUND)


def run_one_product(trial):
    trial.measure("run", "gemm", "dtype=fp16", "--device=cuda:0", *ONE_ROUND)


def expect_pass(trial, *arguments, within_seconds=float("inf")):
    began = time.monotonic()
    record = trial.measure(*arguments)
    seconds = time.monotonic() - began
    # With no GPU in sight, `check` passes on the CPU alone.
    if not any(each["device"].startswith("cuda") for each in record.get("results", [])):
        trial.gaps.append("no GPU was measured")
        return
    trial.say(f"  verdict: {record['verdict']}, in {seconds:.1f} s")
    if record["verdict"] == "fail":
        trial.failures.append("the verdict is fail")
    elif record["verdict"] != "pass":
        codes = {each["code"] for each in record["findings"] if each.get("blocks_pass")}
        trial.gaps.append(f"the verdict is {record['verdict']}: {', '.join(sorted(codes))}")
    if seconds > within_seconds:
        trial.failures.append(f"it took {seconds:.0f} s, and the target is {within_seconds} s")


def check_quickly(trial):
    expect_pass(trial, "check", "--quick", "--device=cuda", within_seconds=45)


def check(trial):
    flags = ["--device=cuda"] if trial.options.no_cpu else []
    expect_pass(trial, "check", *flags, within_seconds=120)


def soak(trial):
    expect_pass(trial, "soak", f"--duration={trial.options.soak_seconds:g}s", "--device=cuda")


def run_other_workloads(trial):
    """What `check` leaves out."""
    for device, cases in (
        ("cuda:0", "peak memory dtype=fp64 op=triad"),
        ("cuda:0", "transfer direction=h2d,d2h memory=pageable"),
        ("cuda:0", "transfer direction=h2d,d2h,d2d size=256K,auto engine=copy,kernel"),
        ("cuda:0", "transfer direction=d2d size=4G engine=copy,kernel"),
        ("cuda", "transfer direction=d2d,peer-read,peer-write,peer-both pairs=ring"),
        ("cuda:0", "gemm dtype=bf16 size=best --budget=10s"),
        ("cuda:0", "integrity unit=integer,fp32,fp64,matrix,hash,copy,atomic"),
        ("cuda:0", "memtest size=90% pattern=address"),
    ):
        trial.measure("run", *cases.split(), f"--device={device}", *ONE_ROUND)


def run_collectives(trial):
    """On one GPU this shows only that NCCL loads, and copies rightly."""
    ops = "op=all-reduce,all-gather,reduce-scatter,all-to-all,broadcast,reduce,send-receive"
    logs = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_FILE": f"{trial.folder}/nccl-%p.txt"}
    for cases in (f"{ops} size=8,auto", "dtype=bf16 placement=in-place blocking=0,3"):
        arguments = ["collective", *cases.split(), "--device=cuda", *ONE_ROUND]
        trial.measure("run", *arguments, variables=logs)


def run_adapters(trial):
    """A machine with no RDMA adapter has nothing to show here, and that is no gap."""
    trial.measure("run", "rdma", "--rounds=2", "--timeout=15")


def output_of(trial, network, device, kind):
    path = trial.folder / f"{network}-{device.partition(':')[0]}-{kind}.safetensors"
    case = [network, f"dtype={kind}", *(["size=8x32x64x16"] if network == "mlp" else [])]
    trial.measure("run", *case, f"--device={device}", f"--save-output={path}", *ONE_ROUND)
    tensors = read_safetensors(path) if path.exists() else {}
    return [value for _, values in tensors.values() for value in values]


def compare_outputs(trial):
    for network in ("mlp", "resnet50", "bert"):
        expected = None
        for kind, allowed in (("fp32", 1e-4), ("bf16", 5e-2)):
            found = output_of(trial, network, "cuda:0", kind)
            if found and expected is None:
                expected = output_of(trial, network, "cpu", "fp32")
            if not found or not expected:
                trial.gaps.append(f"{network} in {kind} gave no output")
                continue
            error = relative_error(found, expected)
            trial.say(f"  {network} in {kind} is off the CPU's output by {error:.2g}")
            if not error < allowed:
                trial.failures.append(f"{network} in {kind} differs from the CPU's")


def all_steps(pairs, soak_seconds):
    """The comments are estimates for an H100, in seconds.

    They add up to about 451 without `decoder`, which gets the time that is left."""
    return [
        Step("info", 40, list_gpus),  # 6
        Step("kernel", 35, run_one_kernel),  # 5
        Step("product", 35, run_one_product),  # 6
        Step("quick", 60, check_quickly),  # 22
        Step("inspect", 40, inspect_and_import),  # 8
        Step("machine", 15, describe_machine),  # 2
        Step("check", 150, check),  # 110
        Step("soak", 70 + soak_seconds, soak),  # 32
        Step("gemm-pairs", 50 + 8 * pairs, compare_products),  # 145
        Step("collectives", 50, run_collectives),  # 8
        Step("adapters", 40, run_adapters),  # 6
        Step("workloads", 60, run_other_workloads),  # 32
        Step("outputs", 50, compare_outputs),  # 28
        Step("other-pairs", 75, compare_the_rest),  # 40
        Step("decoder", 150, race_language_models),  # 60
        Step("health", 8, read_health),  # 1
    ]
