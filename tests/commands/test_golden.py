"""Holds the program's output on stored input to the transcripts in tests/golden/expected.

With TRUEPEAK_UPDATE_GOLDEN=1 the transcripts are written instead. See tests/golden/README.md.
"""

import difflib
import functools
import itertools
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from golden import EXPECTED, SCENARIOS, lay_out_inputs
from support import PROGRAM

UPDATING = os.environ.get("TRUEPEAK_UPDATE_GOLDEN") == "1"
# The program gets no locale, time zone, terminal or launcher from the caller.
ENVIRONMENT = {k: v for k, v in os.environ.items() if re.match(r"\w+SAN_OPTIONS|LD_|GCOV_", k)}
MOST_DIFF_LINES = 40


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("golden")
    lay_out_inputs(made)
    return made


def execute(arguments, folder):
    done = subprocess.run(
        ["truepeak", *arguments],
        executable=Path(PROGRAM).resolve(),
        cwd=folder,
        env=ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=60,
        check=False,
    )
    return done.returncode, done.stdout.decode(), done.stderr.decode()


@functools.cache
def version():
    return execute(["--version"], None)[1].split()[1]


def normalise(text, command):
    """Hides the program's version and the time, in the commands that print them."""
    if command in ("import", "compare", "study", "internal-manual", "--version", "version"):
        text = re.sub(rf'(truepeak |"version": "|version="){re.escape(version())}', r"\1V", text)
    if command in ("import", "compare", "study"):
        text = re.sub(r"(?<!\d)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", "TIME", text)
        text = re.sub(r"(?m)^(truepeak_start_timestamp_seconds) \d+", r"\1 TIME", text)
    return text


def transcript(line, folder):
    """`... && cat FILE` adds a file that the command wrote."""
    command, _, written = line.partition(" && cat ")
    arguments = shlex.split(command)
    code, out, err = execute(arguments, folder)
    parts = {"stdout": out, "stderr": err}
    if written:
        parts[written] = (folder / written).read_text("utf-8")
    body = "".join(f"[{name}]\n{text}" for name, text in parts.items() if text)
    return (
        f"$ truepeak {line}".rstrip() + f"\n[exit {code}]\n" + normalise(body, line.split(" ")[0])
    )


def difference(expected, actual):
    """The start of a unified diff, under the first command whose output differs."""
    sections = (re.split(r"(?m)^(?=\$ truepeak)", text) for text in (expected, actual))
    changed = [(a, b) for a, b in itertools.zip_longest(*sections, fillvalue="") if a != b]
    old, new = (text.split("\n") for text in changed[0])
    diff = difflib.unified_diff(old, new, "expected", "actual", lineterm="", n=2)
    shown = [line[:200] for line in itertools.islice(diff, MOST_DIFF_LINES)]
    return "\n".join([f"{len(changed)} command(s) differ. The first:", new[0] or old[0], *shown])


@pytest.mark.parametrize("name", SCENARIOS)
def test_output_matches_its_transcript(name, folder):
    actual = "\n".join(transcript(line, folder) for line in SCENARIOS[name])
    path = EXPECTED / f"{name}.txt"
    if UPDATING:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(actual.encode())
    expected = path.read_bytes().decode()
    if actual != expected:
        pytest.fail(f"{path}\n{difference(expected, actual)}", pytrace=False)


def test_every_transcript_has_a_scenario():
    stored = {str(path.relative_to(EXPECTED))[:-4] for path in EXPECTED.rglob("*.txt")}
    assert stored == set(SCENARIOS)
