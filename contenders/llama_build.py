"""Whether a build of llama.cpp uses this CPU's vector instructions. One that does not is several
times slower than llama.cpp can be, and to race it would flatter truepeak."""

import re
import shlex
import sys

# Linux's name for an instruction set that llama.cpp's kernels use, and llama.cpp's own.
INSTRUCTION_SETS = {
    "avx": "AVX",
    "avx2": "AVX2",
    "fma": "FMA",
    "f16c": "F16C",
    "avx_vnni": "AVX_VNNI",
    "avx512bw": "AVX512",
    "avx512_vnni": "AVX512_VNNI",
    "avx512_bf16": "AVX512_BF16",
    "amx_int8": "AMX_INT8",
    "asimd": "NEON",
    "asimdhp": "FP16_VA",
    "asimddp": "DOTPROD",
    "i8mm": "MATMUL_INT8",
}


def unused_instructions(system_info: str, cpuinfo: str) -> list[str]:
    """`system_info` is what llama_print_system_info() gives, and `cpuinfo` is /proc/cpuinfo."""
    line = re.search(r"^(?:flags|Features)\s*:(.*)", cpuinfo, re.MULTILINE)
    flags = line[1].split() if line else []
    built = set(re.findall(r"(\w+) = 1\b", system_info))
    if "AVX512_VNNI" in built:
        built.add("AVX_VNNI")  # its kernels prefer the wider form
    return [name for flag, name in INSTRUCTION_SETS.items() if flag in flags and name not in built]


def build_command(cmake_flag: str) -> str:
    return (
        f"CMAKE_ARGS={cmake_flag} {shlex.quote(sys.executable)} -m pip install --force-reinstall "
        "--no-deps --no-cache-dir --no-binary llama-cpp-python llama-cpp-python"
    )
