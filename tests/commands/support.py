"""Running the built program, and looking at what it left behind."""

import functools
import json
import os
import pty
import shutil
import subprocess
import time
import uuid
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TRUEPEAK_BUILD", ROOT / "build"))
PROGRAM = str(BUILD / "truepeak")
FAULTY_CBLAS = str(BUILD / "tests" / "libfaulty_cblas.so")
SAMPLES = ROOT / "tests" / "samples"
SHARED = ROOT.parent / "shared"  # other people's logs, which tests use where they are present
CPUS = sorted(os.sched_getaffinity(0))

# A case that is over in a few milliseconds a round.
TINY = ("sha256", "size=64", "streams=1", "threads=1", "--warmup=0", "--iterations=1")


def preloading(name, **variables):
    """The environment that preloads a library of tests/faults."""
    options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": BUILD / f"tests/lib{name}.so", "ASAN_OPTIONS": options} | variables


# Under this clock, a timed call of a library takes exactly STEP_SECONDS.
STEP_CLOCK = preloading("step_clock")
STEP_SECONDS = 100


def skip_without(tool):
    """CI installs every tool, so there a missing one is a failure."""
    (pytest.fail if os.environ.get("TRUEPEAK_TEST_ALL_TOOLS") else pytest.skip)(f"it needs {tool}")


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            skip_without(program)


@functools.cache
def validator(part=None):
    schema = json.loads((ROOT / "docs/run.schema.json").read_text())
    root = {"$defs": schema["$defs"], "$ref": f"#/$defs/{part}"} if part else schema
    # Ubuntu 22.04's jsonschema ends at draft 7, which has every keyword that the schema uses.
    return getattr(jsonschema, "Draft202012Validator", jsonschema.Draft7Validator)(root)


def check_schema(text):
    """Holds every run that a command made to the schema. Those that tests wrote have no version."""
    document = json.loads(text) if text.startswith("{\n") and text.endswith("\n}\n") else {}
    if "version" in document.get("manifest", {}):
        validator().validate(document | {"results": document["results"][:100]})
    for part, key in (("list", "workloads"), ("info", "gemm_libraries"), ("dry_run", "runs")):
        if key in document:
            validator(part).validate(document)


class Outcome:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err
        assert "Sanitizer" not in err, err
        assert "runtime error" not in err, err
        check_schema(out)

    @property
    def record(self):
        return json.loads(self.out)

    @property
    def results(self):
        return self.record["results"]

    @property
    def alarms(self):
        """The codes of the findings that are more than notes."""
        return [each["code"] for each in self.record["findings"] if each["severity"] != "info"]

    def findings(self, code):
        return [each for each in self.record["findings"] if each["code"] == code]

    def finding(self, code):
        found = self.findings(code)
        assert found, f"no {code} in {self.record['findings']}"
        return found[0]


def environment(**extra):
    kept = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "NO_COLOR")}
    return kept | {name: str(value) for name, value in extra.items()}


def truepeak(*arguments, env=None, **options):
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        env=environment(**(env or {})),
        capture_output=True,
        encoding="utf-8",
        timeout=180,
        check=False,
        **options,
    )
    return Outcome(done.returncode, done.stdout, done.stderr)


def on_terminal(*arguments, **env):
    ours, theirs = pty.openpty()
    command = [PROGRAM, *map(str, arguments)]
    env = environment(**{"TERM": "xterm", **env})
    shown = b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        try:
            while chunk := os.read(ours, 65536):
                shown += chunk
        except OSError:
            os.close(ours)
    return shown.decode()


def assert_refused(done, words):
    assert (done.code, done.out) == (2, "")
    assert words in done.err
    assert not Path("truepeak-runs").exists()


def measure(command, *arguments, **options):
    """`run` or `check` on the CPU, as JSON, saving nothing."""
    return truepeak(command, *arguments, "--device=cpu", "--no-save", "--format=json", **options)


def write_profile(*cases, **settings):
    """JSON is YAML too."""
    path = Path("profile.yaml")
    path.write_text(json.dumps({**settings, "cases": cases}))
    return path


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def rounds_on_disk(journal="run/journal.jsonl"):
    """Counts whole lines only: SIGKILL can stop a write at the end of a page."""
    text = Path(journal).read_text() if Path(journal).exists() else ""
    return text.rpartition("\n")[0].count('"event":"round"')


def read_process(number, name):
    """A process's file in /proc, which is empty once it has ended."""
    try:
        return Path(f"/proc/{number}/{name}").read_text()
    except OSError:
        return ""


class Marker:
    """An environment variable by which the processes of one run can be told from all others."""

    def __init__(self):
        self.env = {"TRUEPEAK_TEST_MARKER": uuid.uuid4().hex}

    def processes(self):
        found = []
        for path in Path("/proc").glob("[0-9]*/environ"):
            try:
                if self.env["TRUEPEAK_TEST_MARKER"].encode() in path.read_bytes():
                    found.append(int(path.parent.name))
            except OSError:
                continue
        return found

    def assert_none_left(self):
        wait_until(lambda: not self.processes(), seconds=10)
