"""The tarball and the .deb, the manual page, and the completions."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ranks import launch, needs_mpich
from support import BUILD, ROOT, needs, skip_without

pytestmark = pytest.mark.slow
PORTABLE = platform.machine() == "x86_64"  # elsewhere the packages have the system's libraries
SYSROOT = BUILD / "portable/tools/x86_64-conda-linux-gnu/sysroot"
RACE = (
    "versus",
    "matmul",
    "size=8",
    "--frameworks=numpy",
    "--rounds=1",
    "--no-save",
    "--format=json",
)


def output_of(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    needs("patchelf", "dpkg-deb", *["micromamba"] * PORTABLE)
    folder = tmp_path_factory.mktemp("dist")
    output_of(ROOT / "scripts/make-packages", BUILD / "portable", folder)
    return folder


@pytest.fixture(scope="module")
def tree(packages):
    (packages / "root/any where").mkdir(parents=True)
    output_of(
        "tar",
        "-xf",
        *packages.glob("*.tar.gz"),
        "--strip-components=1",
        "-C",
        packages / "root/any where",
    )
    return packages / "root/any where"


def test_the_tarball_is_small_has_its_licences_and_needs_no_newer_glibc(packages, tree):
    assert next(packages.glob("*.tar.gz")).stat().st_size < 45e6
    libraries = list(tree.glob("lib/truepeak/*"))
    for path in [*tree.glob("bin/*"), *tree.glob("lib*/*.so"), *libraries]:
        versions = re.findall(r"GLIBC_(\d+)\.(\d+)", output_of("readelf", "--version-info", path))
        assert not PORTABLE or all(tuple(map(int, each)) <= (2, 28) for each in versions), path
        assert str(BUILD).encode() not in path.read_bytes(), path
    owners = [line.split()[0] for line in (tree / "licences/SOURCES.txt").read_text().splitlines()]
    assert len(owners) == len(libraries)
    assert all((tree / f"licences/{name}.txt").stat().st_size > 0 for name in owners)


def test_either_package_has_scripts_that_find_their_program(packages, tree):
    deb = next(packages.glob("*.deb"))
    output_of("dpkg-deb", "--extract", deb, "deb")
    assert output_of("dpkg-deb", "--info", deb, "conffiles") == "/etc/truepeak.conf\n"
    assert Path("deb/usr/lib/systemd/system/truepeak-metrics.timer").exists()
    for prefix in (tree, Path("deb/usr").resolve()):
        scripts = prefix / "share/truepeak"
        assert sorted(os.listdir(scripts)) == sorted(os.listdir(ROOT / "deploy"))
        (prefix / "etc").mkdir()
        (prefix / "etc/truepeak.conf").write_text("STATE_FOLDER=state METRICS_FILE=./node.prom")
        output_of(scripts / "write-metrics", env={})
        assert "truepeak_verdict" in Path("node.prom").read_text()


def test_the_gpu_kit_is_small(packages):
    output_of(ROOT / "scripts/make-gpu-kit", *packages.glob("*.tar.gz"), "kit")
    assert sum(path.stat().st_size for path in Path("kit").iterdir()) < 55 << 20


def copy_glibc(program, root):
    """Version 2.28 where the packages were built for it, and else the system's."""
    names = r"/\S*/(?:lib(?:c|m|dl|rt|pthread)\.so|ld-linux)\S*"
    for path in map(Path, re.findall(names, output_of("ldd", program))):
        copy = root / ("lib64" if PORTABLE else path.parent.relative_to("/")) / path.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SYSROOT / "lib64" / path.name if PORTABLE else path, copy)


def test_it_checks_as_an_ordinary_user_offline_in_a_tree_that_has_only_glibc(tree):
    if subprocess.run(["unshare", "--mount", "--net", "true"], check=False).returncode:
        pytest.skip("it cannot make namespaces")
    copy_glibc(tree / "bin/truepeak", tree.parent)
    script = """for each in proc sys dev; do mkdir "$0/$each"; mount --rbind /$each "$0/$each"; done
                exec chroot --userspec=65534:65534 "$0" "$@" """
    check = ["/any where/bin/truepeak", "check", "--quick", "--no-save", "--format=json"]
    done = launch("unshare", "--mount", "--net", "sh", "-ec", script, tree.parent, *check)
    assert not PORTABLE or done.record["manifest"]["hosts"][0]["libraries"]["glibc"] == "2.28"
    # There is no system BLAS.
    own = [each for each in done.results if "library" not in each["params"]]
    assert [each["verified"] for each in own] == [True] * 4, done.err
    assert own[1]["metrics"]["libraries"]["openblas"]["status"] == "ok"


def test_its_own_libraries_come_before_the_users(tree):
    """A cluster's modules put older ones on the path, and its profilers are preloaded."""
    for library in tree.glob("lib/truepeak/*"):
        Path(library.name).write_text("not a library")
    env = os.environ | {"LD_LIBRARY_PATH": str(Path.cwd())}
    if PORTABLE:
        env["LD_PRELOAD"] = "libclblast.so.1"  # any library in C++ will do
    assert output_of(tree / "bin/truepeak", "--version", env=env).startswith("truepeak ")


def test_its_mpi_part_is_rebuilt_by_one_command(tree):
    needs_mpich()
    command = re.search(r"^ +mpicc (.*)", (tree / "mpi/README").read_text(), re.M)[1]
    output_of("sh", "-c", f"mpicc.mpich {command}", cwd=tree / "mpi")
    done = launch(
        tree / "bin/truepeak",
        "run",
        "collective",
        "size=1K",
        "--ranks=2",
        "--rounds=1",
        "--no-save",
        "--format=json",
    )
    assert done.results[0]["verified"]
    assert "MPICH" in done.results[0]["metrics"]["library_version"]


def test_versus_works_from_either_package(packages, tree):
    deb = next(packages.glob("*.deb"))
    assert re.fullmatch(r"libc6 \(>= 2\.\d+\)\n", output_of("dpkg-deb", "--field", deb, "Depends"))
    output_of("dpkg-deb", "--extract", deb, "deb")
    python = os.environ.get("MODELS_PYTHON", sys.executable)
    if subprocess.run([python, "-c", "import numpy"], capture_output=True, check=False).returncode:
        skip_without("NumPy")
    for program in ("deb/usr/bin/truepeak", tree / "bin/truepeak"):
        done = launch(program, *RACE, f"--python={python}")
        own, numpy = done.results
        assert own["verified"]
        assert (
            not PORTABLE or done.record["manifest"]["hosts"][0]["libraries"]["onednn"] == "3.13.4"
        )
        assert (done.code, numpy["params"]["contender"], numpy["verified"]) == (0, "numpy", True)


def test_the_manual_page_has_every_command_and_flag(tree):
    needs("man")
    shown = subprocess.run(
        ["man", "--warnings", "-l", tree / "share/man/man1/truepeak.1"],
        env={"PATH": os.environ["PATH"], "MANWIDTH": "200"},
        capture_output=True, text=True, check=True,
    )  # fmt: skip
    assert shown.stderr == ""
    for command in re.findall(r"^([a-z]+)  ", output_of(tree / "bin/truepeak", "--help"), re.M):
        flags = re.findall(r"^--[a-z-]+", output_of(tree / "bin/truepeak", command, "--help"), re.M)
        assert all(each in shown.stdout for each in (f"truepeak {command}", *flags))


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["so"], ["soak"]),
        (["soak", "--du"], ["--duration"]),
        (["run", "sha"], ["sha256"]),
        (["check", "--format", "ju"], ["junit"]),
    ],
)
def test_bash_completes(tree, words, offered):
    script = """. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _truepeak "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    path = tree / "share/bash-completion/completions/truepeak"
    assert output_of("bash", "-c", script, path, "truepeak", *words).split() == offered


def test_zsh_is_given_each_flag_with_its_meaning(tree):
    needs("zsh")
    script = '_arguments() { print -rl -- "$@" }; words=(truepeak soak -); CURRENT=3; . "$0"'
    specs = output_of(
        "zsh", "-fc", script, tree / "share/zsh/site-functions/_truepeak"
    ).splitlines()
    assert (
        r"--duration=[how long the load lasts, such as 90s or 8h (default\: 10m)]:value: " in specs
    )
