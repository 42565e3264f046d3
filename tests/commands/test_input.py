"""Bad input exits 2 with the cause, and good input reads the same however it was saved."""

import copy
import json
import random
import shutil
from pathlib import Path

import pytest

from support import FAULTY_CBLAS, SAMPLES, assert_refused, truepeak

MANY = ",".join(map(str, range(1, 401)))


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("", "Usage: truepeak COMMAND"),
        ("chekc", "did you mean 'check'?"),
        ("check gemm", "takes only flags"),
        ("check --quik", "did you mean '--quick'?"),
        ("check --quick=yes", "takes no value"),
        ("check --rounds", "needs a value"),
        ("check --out --quick", "--out needs a value"),
        ("check --rounds 0", "the least is 1"),
        ("check --rounds=99999999999999999999", "too large"),
        ("check --budget -5s", "must be positive"),
        ("check --timeout 5parsecs", "unknown unit"),
        ("check --format jsno", "did you mean 'json'?"),
        ("check --isa mmx", "unknown instruction set"),
        ("check --device tpu:0", "unknown device"),
        ("check --beside a10", "did you mean 'a100'?"),
        ("check --out x --no-save", "contradict"),
        ("check --profile missing.yaml", "cannot read missing.yaml: No such file"),
        ("list --rounds 3", "does not apply"),
        ("run", "name a workload"),
        ("run size=4", "name a workload"),
        ("run gemn", "did you mean 'gemm'?"),
        ("run gemm sise=4", "did you mean 'size'?"),
        ("run gemm dtype=fp23", "did you mean 'fp32'?"),
        ("run gemm library=openblass", "did you mean 'openblas'?"),
        ("run gemm library=/no/such.so", "No such file"),
        ("run gemm size=", "a value is missing"),
        ("run gemm size=0", "too small"),
        ("run gemm size=-8", "too small"),
        ("run gemm size=8x0x8", "too small"),
        ("run gemm size=8x8", "N or MxNxK"),
        ("run gemm size=8x8x8x8", "N or MxNxK"),
        ("run gemm size=4294967297", "too large"),
        ("run gemm size=2147483647", "is free"),
        ("run gemm size=2000000", "; try size="),
        ("run memory size=0", "must be positive"),
        ("run memory size=18446744073709551617", "too large"),
        ("run memory size=1000T", "is free"),
        ("run memory size=8", "needs a cache line"),
        ("run memory size=1G..1M", "from low to high"),
        ("run sha256 size=8000T streams=4096", "is free"),
        ("run sha256 streams=0", "too small"),
        ("run peak threads=0", "too small"),
        ("run peak threads=100000", "too many"),
        pytest.param(f"run sha256 size={MANY} streams={MANY}", "160000 cases", id="many"),
        ("report", "name a run"),
        ("report missing", "cannot read missing"),
        ("report .", "holds no run.json"),
    ],
)
def test_bad_usage(command, words):
    assert_refused(truepeak(*command.split()), words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "line 1: a profile needs 'cases:'"),
        ("cases: []", "line 1: 'cases' needs a list"),
        ("cases:\n  - workload: gemm\n   size: 8", "line 3: not valid YAML"),
        ("cases:\n\t- workload: gemm", "indent with spaces"),
        ("```yaml\ncases: [peak]\n```", "remove the ``` lines"),
        ("\n\ncases: \x07", "line 3: not valid YAML"),
        ("case:\n  - workload: gemm", "line 1: unknown key 'case'; did you mean 'cases'?"),
        ("cases:\n  - size: 8", "line 2: a case needs 'workload"),
        ("cases:\n  - workload: gem", "line 2: unknown workload"),
        ("cases:\n  - workload: gemm\n    flor: 5", "line 3: unknown key 'flor'; did you mean"),
        ("cases:\n  - workload: gemm\n    workload: peak", "line 3: 'workload' is given twice"),
        ("cases:\n  - workload: gemm\n    size:\n     - 8\n     - 0", "line 5: size=0"),
        ("cases:\n  - workload: gemm\n    size: 2,048", "line 3: size: '2,048' could be one"),
        ("cases:\n  - workload: gemm\n    size: 9999999", "line 2: gemm dtype=fp32"),
        ("cases:\n  - workload: gemm\n    floor: 60,5%", "line 3: '60,5%' has a comma"),
        ("cases:\n  - workload: gemm\n    floor: 5 GB/s", "line 3: gemm is measured in GFLOP/s"),
        ("cases:\n  - workload: gemm\n    floor:", "line 3: 'floor' needs a single value"),
        ("cases:\n  - workload: memory\n    floor: 80%", "line 2: a floor in % needs a peak"),
        ("cases:\n  - memory\n  - {workload: memory, floor: 80%}", "line 3: a floor in %"),
        ("cases:\n  - workload: gemm\n    required: maybe", "line 3: 'required' is true or"),
        ("cases: [peak]\n---\ncases: [gemm]", "line 3: a second document"),
        ("cases: &a [*a]", "a case needs"),
        ("cases: [*a]", "has no anchor"),
        ("format: 2\nnovelty: 1", "line 1: format 2 is newer"),
        pytest.param("cases: " + "[" * 100000, "nested past 64 levels", id="deep"),
        pytest.param(
            f"cases: [{{workload: sha256, size: [{MANY}], streams: [{MANY}]}}]",
            "160000 cases",
            id="many",
        ),
    ],
)
def test_a_broken_profile_names_its_line(text, words):
    Path("p.yaml").write_text(text)
    assert_refused(truepeak("check", "--profile", "p.yaml"), words)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"format": 2, "results": 7}', "format 2, newer than"),
        (b'{"results": []}', "not a truepeak run"),
        (b"# nThread 1 nGpus 8\n", "`truepeak import` makes a run"),
        (b'{"format": 1}', 'no list of "results"'),
        (b'{"format": 1, "results": [7]}', "result 1"),
        (b'{"format": 1, "verdict": "great", "results": []}', '"verdict"'),
        (b'{"format": 1,\n"results": [', "line 2: not valid JSON"),
        pytest.param(b"[" * 100000, "nested past 64 levels", id="deep"),
        (b"\x7fELF\x02\x01\x00\x00", "not a text file"),
    ],
)
def test_a_broken_run_is_refused(content, words):
    Path("r.json").write_bytes(content)
    assert_refused(truepeak("report", "r.json"), words)


@pytest.mark.parametrize("command", [("report",), ("check", "--profile")])
def test_a_huge_file_is_refused(command):
    with open("huge", "wb") as file:
        file.truncate(256 * 2**20 + 1)
    assert_refused(truepeak(*command, "huge"), "over 256 MiB")


def planned(profile):
    """The cases of a profile, from a run that is out of time before its first round."""
    done = truepeak(
        "check", "--profile", profile, "--budget=0.000001", "--no-save", "--format=json"
    )
    assert done.code == 3, done.err
    return [(each["workload"], each["params"], each["floor"]) for each in done.results]


PROFILE = SAMPLES / "format-1" / "profile.yaml"


def test_a_format_1_profile_gives_its_cases():
    assert planned(PROFILE) == [
        ("gemm", {"dtype": "fp32", "size": "512x512x512", "threads": 1}, None),
        ("gemm", {"dtype": "fp64", "size": "512x512x512", "threads": 1}, None),
        ("gemm", {"dtype": "fp32", "size": "64x32x16", "library": "openblas", "threads": 1}, 1500),
        ("memory", {"op": "copy", "size": 2**26, "threads": 1}, 20),
        ("sha256", {"size": 1024, "streams": 16, "threads": 1}, 0.5),
        ("sha256", {"size": 2048, "streams": 16, "threads": 1}, 0.5),
    ]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: ("# caf\u00e9 \u2013 rack 4\n" + text).encode("cp1252"),
        lambda text: text.replace(" ", "\u00a0").encode(),
        lambda text: text.upper().encode(),
        lambda text: text.title().encode(),
        lambda text: ("---\n" + text.replace("\n", "  \n") + "...\n\n").encode(),
    ],
    ids=["crlf", "cr", "bom", "utf-16", "cp1252", "no-break", "upper", "title", "blanks"],
)
def test_a_profile_reads_the_same_however_it_was_saved(resave):
    Path("p.yaml").write_bytes(resave(PROFILE.read_text()))
    assert planned("p.yaml") == planned(PROFILE)


def test_a_library_path_keeps_its_case_and_is_taken_from_the_profile():
    Path("site/Lib").mkdir(parents=True)
    shutil.copy(FAULTY_CBLAS, "site/Lib/My,BLAS.so")
    Path("site/p.yaml").write_text("cases:\n- workload: gemm\n  library: Lib/My,BLAS.so")
    assert planned("site/p.yaml")[0][1]["library"] == "site/Lib/My,BLAS.so"


def mutate(value, source):
    """A copy of a JSON value with one member somewhere replaced by something of another kind."""
    changed = copy.deepcopy(value)
    holder = changed
    while True:
        key = source.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key]) or source.random() < 0.25:
            holder[key] = source.choice([None, -1, 0, 1e300, 2**62, "", "%s%n", [], [[]], {}, True])
            return changed
        holder = holder[key]


FORMATS = ("table", "csv", "markdown", "html", "junit", "prometheus")


def exit_code_for(record):
    if record.get("verdict") == "fail":
        return 1
    return 3 if record.get("verdict") == "inconclusive" or record.get("complete") is False else 0


def report_in_every_format(names):
    """Each format refuses with the same words, or prints and exits as the JSON's verdict says."""
    as_json = truepeak("report", *names, "--format=json")
    code = exit_code_for(as_json.record) if as_json.out else 2
    assert as_json.code == code
    assert as_json.out or names[-1] in as_json.err
    for form in FORMATS:
        done = truepeak("report", *names, f"--format={form}")
        assert (done.code, bool(done.out), done.err) == (code, code != 2, as_json.err), form
    return code


def test_damaged_runs_and_journals_never_crash():
    source = random.Random(1)
    record = truepeak("report", SAMPLES / "format-1", "--beside=a100", "--format=json").record
    lines = (SAMPLES / "format-1" / "killed" / "journal.jsonl").read_text().splitlines()
    events = [json.loads(line) for line in lines]
    del record["manifest"]["version"], events[0]["manifest"]["version"]  # not held to the schema
    Path("run").mkdir()
    codes = set()
    for _ in range(40):
        Path("r.json").write_text(json.dumps(mutate(mutate(record, source), source)))
        damaged = [mutate(each, source) if source.random() < 0.1 else each for each in events]
        Path("run/journal.jsonl").write_text("".join(json.dumps(e) + "\n" for e in damaged))
        for names in (["r.json"], ["run"], ["r.json", "run"]):
            codes.add(report_in_every_format(names))
    assert codes == {0, 2, 3}
