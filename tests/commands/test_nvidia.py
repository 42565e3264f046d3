"""Our declarations and kernels against NVIDIA's real headers and libraries, where those are there.

None of it needs a GPU. TRUEPEAK_TEST_CUDA may name a folder of pip's wheels."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from server import check, libraries_without, run
from support import ROOT, skip_without

FOLDERS = [
    *Path(os.environ.get("TRUEPEAK_TEST_CUDA", ROOT / "build" / "nvidia")).glob("nvidia/[a-z]*"),
    Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")),
]
APIS = {
    "driver_api.h": "cuda.h",
    "nvrtc_api.h": "nvrtc.h",
    "cublaslt_api.h": "cublasLt.h",
    "cudnn_api.h": "cudnn.h",
    "nccl_api.h": "nccl.h",
    "nvml_api.h": "nvml.h",
}


def find(*patterns):
    for folder in FOLDERS:
        for pattern in patterns:
            for path in sorted(folder.glob(pattern)):
                return path
    return skip_without(f"NVIDIA's {patterns[0]}")


def with_real_nvrtc():
    nvrtc = find("lib*/libnvrtc.so.1[23]")
    folder = libraries_without("libnvrtc")
    for path in (nvrtc, *nvrtc.parent.glob("libnvrtc-builtins.so.*")):
        (folder / path.name).symlink_to(path)
    return folder


def compile_and_run(source, *flags):
    Path("probe.c").write_text(source)
    includes = [f"-I{folder}/include" for folder in FOLDERS]
    command = ["cc", "-Werror", "-Wno-deprecated-declarations", *flags, *includes, "probe.c"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return subprocess.run("./a.out", capture_output=True, text=True, check=True).stdout


def ours(header):
    text = (ROOT / "src" / "backends" / "cuda" / header).read_text()
    return re.sub(r"/\*.*?\*/", "", text, flags=re.S)


def prototypes(header):
    return re.findall(r"^(\w[\w *]*?\b(\w+)\([^;#]*\));", ours(header), re.M)


@pytest.mark.parametrize("header", APIS)
def test_every_function_has_nvidias_type(header):
    find(f"include/{APIS[header]}")
    names = [name for _, name in prototypes(header)]
    assert sorted(names) == sorted(re.findall(r"X\((\w\w+)\)", ours(header)))
    known = "".join(f"typedef __typeof__({name}) type_of_{name};\n" for name in names)
    again = "".join(f"{prototype};\n" for prototype, _ in prototypes(header))
    source = f"#include <{APIS[header]}>\n{known}{again}int main(void) {{}}"
    assert compile_and_run(source) == ""


@pytest.mark.parametrize("header", APIS)
def test_every_constant_size_and_offset_is_nvidias(header):
    find(f"include/{APIS[header]}")
    text = ours(header)
    values = re.findall(r"^ +(\w+) = .+,$", text, re.M)
    values += [f"sizeof({n})" for n in re.findall(r"(?:^} |^typedef .*\b(?=\w))(\w+);", text, re.M)]
    for body, name in re.findall(r"typedef struct \{(.*?)\} (\w+);", text, re.S):
        for field in re.findall(r"(\w+)(?:\[\d+\])?;", body):
            values += [f"offsetof({name}, {field})", f"sizeof((({name} *)0)->{field})"]
    lines = "".join(f'printf("{value} %lld\\n", (long long)({value}));\n' for value in values)
    program = f"#include <stddef.h>\n#include <stdio.h>\nint main(void) {{\n{lines}}}"
    theirs = compile_and_run(f"#include <{APIS[header]}>\n{program}")
    assert theirs.count("\n") > 2
    assert (
        compile_and_run(f'#include "backends/cuda/{header}"\n{program}', f"-I{ROOT}/src") == theirs
    )


def test_the_toolkits_stub_has_every_function_and_is_named_as_the_cause():
    folder = libraries_without("libcuda.")
    (folder / "libcuda.so.1").symlink_to(find("lib*/stubs/libcuda.so"))
    done = check({"workload": "gemm"}, gpus=1, libraries=folder)
    assert done.code == 3
    assert "only the CUDA toolkit's stub" in done.finding("device-untested")["message"]


@pytest.mark.parametrize(
    "capability", [pytest.param(n, marks=pytest.mark.slow) for n in (75, 100)] + [90]
)
def test_the_real_nvrtc_compiles_every_kernel(capability):
    """The mock driver takes the real machine code, and looks each kernel up in it."""
    nvrtc = find("lib*/libnvrtc.so.1[23]")
    folder = with_real_nvrtc()
    cases = ("peak", "gemm", "memory", "sha256", "launch", "dtype=fp32,fp64")
    done = run(*cases, "op=read,write,copy,triad", libraries=folder, capability=capability)
    gpu = done.record["manifest"]["hosts"][0]["gpus"][0]
    assert Path(gpu["libraries"]["nvrtc"]["path"]).samefile(nvrtc)
    block = run("mlp", "size=2x8x8x8", libraries=folder, capability=capability)
    pair = run("collective", "size=1K", gpus=2, libraries=folder, capability=capability)
    cores = run("integrity", libraries=folder, capability=capability)
    assert cores.results[0]["verified"]
    results = done.results + block.results + pair.results
    assert [(each["status"], each["reason"]) for each in results] == [("ok", None)] * 13
