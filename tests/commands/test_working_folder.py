"""Neither truepeak nor a Python that it starts takes code from the working folder."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from server import LIBRARIES, libraries_without, on_server
from support import BUILD, PROGRAM, skip_without, truepeak

# Values of PYTHONPATH. All but the first name the working folder.
PATHS = ["", ".", ":/nowhere", "/nowhere:", "{here}", "{here}/link"]


def plant(*modules, folder="."):
    """Each module leaves a file behind if it is imported."""
    Path(folder).mkdir(exist_ok=True)
    for name in modules:
        Path(folder, f"{name}.py").write_text(f"open('{Path.cwd()}/{name}.ran', 'w').close()\n")


def imported():
    return {path.stem for path in Path().glob("*.ran")}


def search_path(value):
    Path("link").symlink_to(".")
    return {"PYTHONPATH": value.format(here=Path.cwd())}


def race_numpy(env=None):
    """In an environment that has no package. Returns NumPy's row."""
    subprocess.run([sys.executable, "-I", "-m", "venv", "--without-pip", "bare"], check=True)
    case = ("matmul", "size=6x5x4", "library=onednn", "threads=1", "--frameworks=numpy")
    flags = ("--python=bare", "--rounds=1", "--warmup=0", "--iterations=1", "--no-save")
    return truepeak("versus", *case, *flags, "--format=json", env=env).results[1]


@pytest.mark.parametrize("program", [PROGRAM, BUILD / "truepeak-mpi"], ids=["main", "mpi"])
def test_no_library_comes_from_the_working_folder(program):
    if not Path(program).exists():
        skip_without("MPI")
    Path("libm.so.6").write_text("not a library")
    assert subprocess.run(["ldd", program], capture_output=True, check=False).returncode == 0
    named = subprocess.run(
        ["ldd", program],
        env=os.environ | {"LD_LIBRARY_PATH": "."},
        capture_output=True,
        check=False,
    )
    assert named.returncode != 0


@pytest.mark.parametrize("value", PATHS)
def test_a_framework_imports_nothing_from_the_working_folder(value):
    plant("json", "typing", "shlex", "numpy", "sitecustomize")
    row = race_numpy(search_path(value))
    assert imported() == set()
    assert "numpy is not installed" in row["reason"]


def test_nor_where_the_environment_itself_adds_that_folder():
    plant("numpy")
    packages = Path("bare/lib/python{}.{}/site-packages".format(*sys.version_info))
    packages.mkdir(parents=True)
    (packages / "editable.pth").write_text(f"{Path.cwd()}\n")
    assert "numpy is not installed" in race_numpy()["reason"]
    assert imported() == set()


def test_other_folders_of_pythonpath_are_kept():
    plant("json")
    plant("numpy", folder="packages")
    race_numpy({"PYTHONPATH": ".:packages"})
    assert imported() == {"numpy"}


def nvrtc_found(wheels, env):
    """NVRTC's mock is only in the folder `wheels`."""
    folder = Path(wheels, "nvidia/cu13/lib")
    folder.mkdir(parents=True)
    (folder / "libnvrtc.so.13").symlink_to(LIBRARIES / "libnvrtc.so.13")
    others = f"{libraries_without('libnvrtc')}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    done = on_server("info", gpus=1, libraries=None, env=env | {"LD_LIBRARY_PATH": others})
    return str(folder.resolve()) in done.out


@pytest.mark.parametrize("value", PATHS[1:5:2])
def test_the_search_for_wheels_takes_nothing_from_the_working_folder(value):
    plant("sitecustomize")
    assert not nvrtc_found(".", search_path(value))
    assert imported() == set()


def test_the_search_for_wheels_keeps_other_folders_of_pythonpath():
    assert nvrtc_found("packages", {"PYTHONPATH": ".:packages"})
