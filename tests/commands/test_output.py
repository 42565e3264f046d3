"""The formats, on terminals and off them."""

import csv
import io
import os

import pytest

from journal import Journal
from support import SAMPLES, TINY, on_terminal, truepeak

SAMPLE = SAMPLES / "format-1"
HOSTILE = '=cmd|"a",b\x1b[2J\n<script>*x*'


def test_a_row_has_value_interval_peak_share_and_verdict():
    journal = Journal()
    params = {"dtype": "fp32", "size": "2048x2048x2048"}
    journal.gemm(range(81, 91), params=params, metrics={"library": "onednn"})
    journal.case("memory", [40] * 6, params={"op": "read", "size": 2**29})
    lines = [" ".join(line.split()) for line in journal.report("--quiet").out.splitlines()]
    assert "gemm fp32 2048^3 (onednn) 85.50 GFLOP/s 82.00-89.00 100.0 86% pass" in lines
    assert "memory read 512MiB 40.00 GB/s 40.00-40.00 unknown measured" in lines
    assert lines[0].startswith("Verdict: ")
    assert lines[-2].startswith("judged: every answer, gemm fp32 against its floor")
    assert lines[-1] == "only measured: memory"


def test_csv_carries_the_records_figures():
    rows = list(csv.DictReader(io.StringIO(truepeak("report", SAMPLE, "--format=csv").out)))
    results = truepeak("report", SAMPLE, "--format=json").results
    for row, result in zip(rows, results, strict=True):
        assert (row["workload"], row["status"]) == (result["workload"], result["status"])
        for key in ("value", "low", "high", "floor"):
            assert (float(row[key]) if row[key] else None) == result[key]


@pytest.mark.parametrize("command", ["list", "info"])
def test_list_and_info_come_in_every_format(command):
    word = {"list": "sha256", "info": "openblas"}[command]
    for form in ("table", "json", "csv", "markdown"):
        done = truepeak(command, "--format", form)
        assert (done.code, word in done.out) == (0, True)
    rows = list(csv.reader(io.StringIO(truepeak(command, "--format=csv").out)))
    assert len({len(row) for row in rows}) == 1


def test_text_stays_text_in_every_format():
    journal = Journal(host=HOSTILE)
    broken = journal.case("gemm", [], params={"library": HOSTILE})
    journal.add("failure", case=broken, status="error", reason=HOSTILE)
    assert journal.report().results[0]["reason"] == HOSTILE

    table = journal.report("--format=table").out
    assert "\x1b" not in table
    assert "\\x1b[2J" in table

    (row,) = csv.DictReader(io.StringIO(journal.report("--format=csv").out))
    assert row["host"] == row["reason"] == '\'=cmd|"a",b\\x1b[2J\\x0a<script>*x*'

    markdown = journal.report("--format=markdown").out
    rows = [line for line in markdown.splitlines() if line.startswith("|")]
    assert len({line.replace("\\|", "").count("|") for line in rows}) == 1
    assert "<script>" not in markdown
    assert "*x*" not in markdown


def test_bytes_that_are_not_utf8_do_not_spoil_a_run():
    odd = os.fsdecode(b"caf\xe9")
    done = truepeak("run", *TINY, "--rounds=1", "--out", odd, "--format=json", env={"MKL_ODD": odd})
    assert done.code == 0
    assert done.record["manifest"]["environment"]["MKL_ODD"] == "caf\\xe9"


@pytest.mark.parametrize("width", [20, 33, 40, 60, 80])
@pytest.mark.parametrize(
    "command", [("report", SAMPLE, "--beside=a100"), ("list",), ("check", "--help")]
)
def test_narrow_terminals_lose_nothing(command, width):
    narrow = truepeak(*command, env={"COLUMNS": width}).out
    assert max(map(len, narrow.splitlines())) <= width
    wide = truepeak(*command).out
    assert sorted(filter(str.isdigit, narrow)) == sorted(filter(str.isdigit, wide))


def test_colour_only_on_a_terminal_that_wants_it():
    assert "\x1b[" in on_terminal("report", SAMPLE)
    assert "\x1b" not in on_terminal("report", SAMPLE, NO_COLOR=1)
    assert "\x1b" not in on_terminal("report", SAMPLE, TERM="dumb")
    assert "\x1b" not in truepeak("report", SAMPLE).out


def test_progress_only_on_a_terminal():
    command = ("run", *TINY, "--rounds=2", "--no-save")
    assert "[##########          ]  50%" in on_terminal(*command)
    assert "[#" not in on_terminal(*command, "--quiet")
    assert truepeak(*command).err == ""


@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "de_DE.UTF-8", "tr_TR.ISO-8859-9"])
def test_output_does_not_depend_on_the_locale(locale):
    for form in ("table", "csv", "json"):
        command = ("report", SAMPLE, "--format", form)
        assert truepeak(*command, env={"LC_ALL": locale}).out == truepeak(*command).out


def test_beside_gives_each_ratio_and_their_geometric_mean():
    journal = Journal(judges_speed=False)
    journal.case("gemm", [195], params={"dtype": "fp32"})
    journal.case("gemm", [999], params={"dtype": "bf16"})
    journal.case("memory", [64], metrics={"level": "memory"})
    journal.case("memory", [900], metrics={"level": "L1"})
    journal.case("sha256", [3.2])
    beside = journal.report("--beside=A100", "--format=json").record["beside"]
    assert [row["ratio"] for row in beside["rows"]] == [0.01, 0.04, 0.16, None]
    assert beside["geometric_mean"] == pytest.approx(0.04)
    assert "Geometric mean of the ratios: 0.04000" in journal.report("--beside=a100").out
    rows = csv.DictReader(io.StringIO(journal.report("--beside=a100", "--format=csv").out))
    assert [row["ratio"] for row in rows] == ["0.01", "", "0.04", "", "0.16"]


def test_several_runs_make_one_report_with_the_worst_verdict():
    names = []
    for host, value in (("good", 90), ("bad", 30)):
        journal = Journal(host=host)
        journal.gemm([value] * 6)
        names.append(journal.save(host))
    done = truepeak("report", *names, "--format=json")
    assert (done.code, [each["host"] for each in done.results]) == (1, ["good", "bad"])
    assert "bad: gemm" in truepeak("report", *names).out
