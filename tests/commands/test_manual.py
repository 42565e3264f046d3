"""The commands that the README and the recipes show, on a small profile and for a moment."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from server import LIBRARIES
from support import PROGRAM, ROOT, SAMPLES, STEP_CLOCK, environment, truepeak, write_profile

pytestmark = pytest.mark.slow
PAGES = [ROOT / "README.md", ROOT / "docs/recipes.md"]

BLOCKS = [
    block.replace(" --path /scratch", "")
    for page in PAGES
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.S)
]

# The real program gets each line as it stands, and then flags that make it brief and local.
BRIEFLY = f"""#!/bin/sh
case $1 in
check) set -- "$@" --profile="$HOME/profile.yaml" --rounds=6 --warmup=0 --iterations=1 ;;
soak)
    unset LD_PRELOAD
    set -- "$@" dtype=bf16 --duration=1ms --device=cuda --cuda-libs="{LIBRARIES}" ;;
inspect) set -- "$@" --cuda-libs="{LIBRARIES}" ;;
versus) set -- "$@" size=8 --rounds=1 --frameworks=numpy ;;
esac
case $1 in
check) set -- "$@" --device=cpu ;;
esac
case "$1 $*" in
check*--hosts*|soak*--hosts*) set -- "$@" --help ;;
esac
"{PROGRAM}" "$@"
echo "$? $*" >>"$HOME/statuses"
"""
# Every command passes but a check that expects eight GPUs, and its report.
CODES = {"check --profile acceptance": 1, "report accept": 1}
ELSEWHERE = (
    "make",
    "tar",
    "scp",
    "pip",
    "sbatch",
    "sudo",
    "kubectl",
    "all_reduce_perf",
)


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: block.split("\n")[0][:50])
def test_a_block_runs(block):
    folder = Path("bin").resolve()
    folder.mkdir()
    for name, text in {"truepeak": BRIEFLY, **dict.fromkeys(ELSEWHERE, "#!/bin/sh\n")}.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    write_profile({"workload": "sha256", "size": 64, "device": "cpu", "floor": 1e-15})
    shutil.copy(SAMPLES / "logs/nccl.log", "nccl.log")
    Path("wheels").symlink_to(LIBRARIES)
    Path("statuses").touch()
    env = environment(
        PATH=f"{folder}:{os.environ['PATH']}",
        HOME=Path.cwd(),
        MOCK_GPUS=1,
        MOCK_STATE=Path.cwd(),
        **STEP_CLOCK,
    )
    done = subprocess.run(
        ["bash", "-ec", block], env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    for line in Path("statuses").read_text().splitlines():
        status, command = line.split(" ", 1)
        expected = sum(code for start, code in CODES.items() if command.startswith(start))
        assert int(status) == expected, (command, done.stderr)
    for target in re.findall(r"^make (\w+)", block, re.M):
        assert re.search(rf"^{target}:", (ROOT / "Makefile").read_text(), re.M)


def test_the_kubernetes_jobs_command_is_understood():
    command = re.search(r"command: \[(.*)\]", PAGES[1].read_text())[1].split(", ")
    assert truepeak(*command[1:], "--help").code == 0


def test_the_manuals_study_plan_loads():
    Path("plan.yaml").write_text(
        re.search(r"```yaml\n(.*?)```", (ROOT / "docs/studies.md").read_text(), re.S)[1]
    )
    assert len(truepeak("study", "plan.yaml", "--dry-run", "--format=json").record["runs"]) == 13
