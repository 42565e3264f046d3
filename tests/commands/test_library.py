"""The codec library as a trainer meets it: installed, moved, and linked by itself."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support import BUILD, ROOT

pytestmark = pytest.mark.slow


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    output_of("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_cmake_finds_it_and_it_allocates_only_in_set_up(prefix):
    output_of("cmake", "-S", ROOT / "tests/library", "-B", ".", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", ".")
    assert output_of("./with_compress") == output_of("./with_compress_static") == "1 0 0\n"


def test_the_manuals_example_builds_with_pkg_config(prefix):
    manual = (ROOT / "docs/compression-library.md").read_text()
    Path("example.c").write_text(re.search(r"```c\n(.*?)```", manual, re.S).group(1))
    found = {**os.environ, "PKG_CONFIG_PATH": str(next(prefix.rglob("pkgconfig")))}
    flags = output_of("pkg-config", "--cflags", "--libs", "truepeak-compress", env=found).split()
    output_of("cc", "-std=c99", "-Wall", "-Werror", "example.c", *flags)
    assert output_of("./a.out").strip() in manual


def test_it_exports_its_header_and_needs_no_other_part(prefix):
    library = next(prefix.rglob("libtruepeak-compress.so"))
    exported = set(output_of("nm", "-D", "--defined-only", "-j", library).split())
    header = (ROOT / "include/truepeak/compress.h").read_text()
    assert exported == set(re.findall(r"\b(truepeak_\w+)\(", header))
    needed = re.findall(r"NEEDED.*\[(\w+)", output_of("readelf", "-d", library))
    assert set(needed) <= {"libc", "libm", "libgomp", "libomp", "libpthread", "ld"}
