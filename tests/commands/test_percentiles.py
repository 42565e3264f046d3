"""A percentile above the median appears only where enough samples support it."""

import csv
import json
import re
from pathlib import Path

import pytest

from journal import Journal
from support import ROOT, truepeak

STUDY = ROOT / "tests/samples/format-1/kinds/study.json"
# A workload whose table has a p99 column, and the figure there when the percentile is 7.77 ms.
TABLES = [
    ("bert", {"operations": 1e9}, {}, "7.77"),
    ("collective", {"bus_factor": 1}, {"op": "all-reduce", "timing": "each"}, "7770"),
]


def record_of(samples, workload="memory", params=None, **described):
    """The samples are shared between two rounds."""
    journal = Journal(judges_speed=False)
    journal.case(
        workload, [1, 1], params, each_round=lambda n: {"samples": samples[n::2]}, **described
    )
    return journal.report().record


def shown(record, form):
    Path("run.json").write_text(json.dumps(record))
    return truepeak("report", "run.json", f"--format={form}").out


@pytest.mark.parametrize(
    ("count", "p95", "p99"),
    [
        (2, None, None),
        (19, None, None),
        (20, 19.05, None),
        (99, 94.1, None),
        (100, 95.05, 99.01),
    ],
)
def test_a_percentile_is_null_until_its_samples_are_enough(count, p95, p99):
    metrics = record_of(list(range(1, count + 1)))["results"][0]["metrics"]
    assert (metrics["samples"], metrics["p50_seconds"]) == (count, (count + 1) / 2)
    assert [metrics["p95_seconds"], metrics["p99_seconds"]] == pytest.approx([p95, p99])


@pytest.mark.parametrize(("workload", "described", "params", "figure"), TABLES)
@pytest.mark.parametrize("samples", [6, 99, 100, None])
def test_a_stored_percentile_is_shown_by_the_same_rule(
    workload, described, params, figure, samples
):
    record = record_of([0.001] * 2, workload, params, **described)
    record["results"][0]["metrics"] |= {"p99_seconds": 0.00777, "samples": samples}
    supported = samples in (100, None)
    for form in ("table", "markdown", "html"):
        text = shown(record, form)
        assert (bool(re.search(rf"[ >]{figure}0*[ <]", text)), "few samples" in text) == (
            supported,
            not supported,
        )
    assert json.loads(shown(record, "json"))["results"][0]["metrics"]["p99_seconds"] == 0.00777


@pytest.mark.parametrize("cycles", [19, 20])
def test_a_stored_study_shows_its_95th_percentile_by_the_same_rule(cycles):
    record = json.loads(STUDY.read_text())
    for group in record["study"]["groups"]:
        group |= {"samples": cycles, "p95_time_us": 7777}
    rows = list(csv.DictReader(shown(record, "csv").splitlines()))
    assert {float(row["p95_time_us"] or 0) for row in rows} == {7777 if cycles == 20 else 0}
    assert ("7777" in shown(record, "table")) == (cycles == 20)
