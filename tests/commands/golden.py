"""The scenarios of test_golden.py. Each is a name and the command lines of one transcript.

The commands run in a folder that holds `samples`, `logs`, `inputs` and `made`.
"""

import shutil

from support import ROOT, SAMPLES

INPUTS = ROOT / "tests/golden/inputs"
EXPECTED = ROOT / "tests/golden/expected"
FORMATS = ("table", "json", "csv", "markdown", "html", "prometheus", "junit")
COMMANDS = "check run soak versus advise study import compare report list info"


def lay_out_inputs(folder):
    (folder / "samples").symlink_to(SAMPLES / "format-1")
    (folder / "logs").symlink_to(SAMPLES / "logs")
    (folder / "inputs").symlink_to(INPUTS)
    made = folder / "made"
    for name, source in {
        "killed": "killed/journal.jsonl",
        "cluster": "cluster/killed/journal.jsonl",
        "gpus": "gpus/events.jsonl",
    }.items():
        (made / f"journal-{name}").mkdir(parents=True)
        shutil.copy(SAMPLES / "format-1" / source, made / f"journal-{name}/journal.jsonl")
    # A run.json with a journal beside it is read only if it is complete.
    shutil.copy(SAMPLES / "format-1/killed/run.json", made / "killed.json")
    shutil.copy(SAMPLES / "format-1/cluster/killed/run.json", made / "cluster.json")


def shown(command, formats=FORMATS):
    return [f"{command} --format={name}" for name in formats]


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


SAMPLE_RUNS = {
    "run": "samples/run.json",
    "gpus": "samples/gpus",
    "gpus-journal": "made/journal-gpus",
    "killed": "samples/killed",
    "killed-record": "made/killed.json",
    "cluster": "samples/cluster/whole.json",
    "cluster-killed": "samples/cluster/killed",
    "cluster-killed-record": "made/cluster.json",
    "cluster-killed-journal": "made/journal-cluster",
    **{
        kind: f"samples/kinds/{kind}.json"
        for kind in ("check", "codecs", "compare", "import", "soak", "study", "versus")
    },
}
LOGS = ("nccl.log", "nvbandwidth.txt", "nvbandwidth.json", "osu.txt")

SCENARIOS = {
    **{f"samples/{name}": shown(f"report {path}") for name, path in SAMPLE_RUNS.items()},
    **{f"import/{name}": shown(f"import logs/{name} --no-save") for name in LOGS},
    "help/commands": ["", "--help", "--version", *(f"{name} --help" for name in COMMANDS.split())],
    "help/manuals": [
        f"internal-manual {kind} {kind} && cat {kind}" for kind in ("man", "bash", "zsh")
    ],
    "help/list": shown("list", FORMATS[:5]),
}
