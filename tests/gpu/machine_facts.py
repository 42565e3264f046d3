"""What the machine is, for whoever reads the archive later. Nothing here fails a step."""

import importlib.metadata
import os
import platform
import shutil
import sys
from pathlib import Path

from trial import OutOfTime

COMMANDS = {
    "nvidia-smi": ["nvidia-smi", "-q"],
    "topology": ["nvidia-smi", "topo", "-m"],
    "nvlink": ["nvidia-smi", "nvlink", "-s"],
    "lscpu": ["lscpu"],
    "ldconfig": ["/sbin/ldconfig", "-p"],
    "dmesg": ["dmesg"],
}
FILES = [
    "/etc/os-release",
    "/proc/driver/nvidia/version",
    "/proc/driver/nvidia/params",
    "/proc/meminfo",
    "/proc/self/limits",
    "/proc/self/cgroup",
    "/sys/fs/cgroup/cpu.max",
    "/sys/fs/cgroup/memory.max",
]
# Only these, since others may hold secrets.
VARIABLES = """PATH LD_LIBRARY_PATH LD_PRELOAD PYTHONPATH VIRTUAL_ENV CONDA_PREFIX CUDA_HOME
    CUDA_PATH CUDA_VISIBLE_DEVICES CUDA_MODULE_LOADING NVIDIA_VISIBLE_DEVICES
    NVIDIA_DRIVER_CAPABILITIES NVIDIA_TF32_OVERRIDE"""
LIBRARIES = ("libcuda.", "libnvidia-ml.", "libnvrtc", "libcublas", "libcudnn", "libnccl")


def system():
    return f"{platform.platform()}; Python {platform.python_version()} at {sys.executable}"


def packages():
    named = ((each.metadata["Name"] or "", each) for each in importlib.metadata.distributions())
    wanted = ("torch", "nvidia", "cuda")
    return sorted(f"{name} {each.version}" for name, each in named if name.startswith(wanted))


def libraries():
    """NVIDIA's, in the usual places, whether or not truepeak found them."""
    folders = [each for root in sys.path for each in Path(root).glob("nvidia/*/lib")]
    folders += map(Path, filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")))
    folders += [*Path("/usr/local").glob("[cn][uv]*/lib*"), *Path("/usr/lib").glob("*-linux-gnu")]
    paths = (path for folder in folders for path in sorted(folder.glob("lib*.so*")))
    return [f"{path} -> {path.resolve().name}" for path in paths if path.name.startswith(LIBRARIES)]


def text_of(path):
    try:
        return Path(path).read_text(errors="replace").splitlines()
    except OSError as error:
        return [error.strerror]


def write_facts(path):
    sections = {
        "system": [system()],
        "variables": [f"{key}={os.environ[key]}" for key in VARIABLES.split() if key in os.environ],
        "Python's path": sys.path,
        "packages": packages(),
        "libraries": libraries(),
        "devices": sorted(map(str, Path("/dev").glob("nvidia*"))),
    } | {name: text_of(name) for name in FILES}
    lines = [line for title, body in sections.items() for line in (f"== {title}", *body, "")]
    path.write_text("\n".join(lines), errors="replace")


def run_together(trial, commands):
    """So that one which hangs costs only its own output."""
    started = []
    for name, command in commands.items():
        if shutil.which(command[0]):
            started.append(trial.start(name, command))
        else:
            trial.say(f"  {name}: there is no {command[0]}")
    try:
        trial.wait(*started)
    except OutOfTime:
        running = (each.stem.name for each in started if each.process.poll() is None)
        trial.gaps.append(f"no answer from {', '.join(running)}")


def describe_machine(trial):
    write_facts(trial.folder / "facts.txt")
    run_together(trial, COMMANDS | {"ldd": ["ldd", trial.program]})


def read_health(trial):
    """After the load: error counts, and any Xid in the kernel's log."""
    run_together(trial, {name: COMMANDS[name] for name in ("nvidia-smi", "dmesg")})
