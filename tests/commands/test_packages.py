"""The tarball and the .deb, the manual page, and the completions."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from ranks import launch
from support import BUILD, ROOT, write_profile

pytestmark = pytest.mark.slow
NEWEST_GLIBC = (2, 35)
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


def needs(*programs):
    if not all(map(shutil.which, programs)):
        pytest.skip(f"it needs {', '.join(programs)}")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    needs("patchelf", "dpkg-shlibdeps", "g++")
    folder = tmp_path_factory.mktemp("dist")
    output_of(ROOT / "scripts/make-packages", BUILD, folder)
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
    assert next(packages.glob("*.tar.gz")).stat().st_size < 30e6
    libraries = list(tree.glob("lib/truepeak/*"))
    for path in [*tree.glob("bin/*"), *tree.glob("lib*/*.so"), *libraries]:
        versions = re.findall(r"GLIBC_(\d+)\.(\d+)", output_of("readelf", "--version-info", path))
        assert max((int(major), int(minor)) for major, minor in versions) <= NEWEST_GLIBC, path
    owners = [line.split()[0] for line in (tree / "licences/SOURCES.txt").read_text().splitlines()]
    assert len(owners) == len(libraries)
    assert all((tree / f"licences/{name}.txt").stat().st_size > 0 for name in owners)


def test_it_checks_as_an_ordinary_user_offline_in_a_tree_that_has_only_glibc(tree):
    if subprocess.run(["unshare", "--mount", "--net", "true"], check=False).returncode:
        pytest.skip("it cannot make namespaces")
    root = tree.parent
    for path in re.findall(
        r"(/\S*/(?:libc\.so|libm\.so|ld-linux)\S*)", output_of("ldd", tree / "bin/truepeak")
    ):
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    shutil.copy(
        write_profile({"workload": "gemm", "dtype": ["fp32", "fp64"], "size": 64, "floor": 0.001}),
        root,
    )
    script = """for each in proc sys dev; do mkdir "$0/$each"; mount --rbind /$each "$0/$each"; done
                exec chroot --userspec=65534:65534 "$0" "$@" """
    check = [
        "/any where/bin/truepeak",
        "check",
        "--profile=profile.yaml",
        "--quick",
        "--no-save",
        "--format=json",
    ]
    done = launch("unshare", "--mount", "--net", "sh", "-ec", script, root, *check)
    assert [each["verified"] for each in done.results] == [True, True], done.err


def test_its_mpi_part_is_rebuilt_by_one_command(tree):
    needs("mpicc.mpich", "mpirun.mpich")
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
    assert "libdnnl" in output_of("dpkg-deb", "--field", deb, "Depends")
    output_of("dpkg-deb", "--extract", deb, "deb")
    python = os.environ.get("MODELS_PYTHON", sys.executable)
    for program in ("deb/usr/bin/truepeak", tree / "bin/truepeak"):
        own, numpy = launch(program, *RACE, f"--python={python}").results
        assert own["verified"]
        assert numpy["verified"] or "pip install numpy" in numpy["reason"]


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
    assert r"--duration=[of the load, such as 90s or 8h (default\: 10m)]:value: " in specs
