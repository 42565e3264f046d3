"""The rules of docs/architecture.md: which folder may include which, and which words go where."""

import re
from fnmatch import fnmatch

import pytest

from support import ROOT

SRC = ROOT / "src"
LAYERS = [
    "util", "stats", "model", "importers", "checks", "report", "kernels", "compress", "comm", "mpi",
    "nets", "backends", "workloads", "plan", "exec", "cluster", "runner", "cli", "commands",
]  # fmt: skip
SOURCES = {str(path.relative_to(SRC)): path.read_text() for path in sorted(SRC.rglob("*.[ch]"))}
COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.S)


def without_comments(text):
    return COMMENT_OR_LITERAL.sub(lambda found: "" if found[0][0] == "/" else found[0], text)


def without_keys(text):
    """Drops each literal that has no space in it. Messages stay, with their lines joined."""
    joined = re.sub(r'"[ \\]*\n\s*"', "", text)
    return COMMENT_OR_LITERAL.sub(lambda found: found[0] if " " in found[0] else "", joined)


def includes(name):
    return re.findall(r'#include "(?!truepeak/)(\w+/[^"]+)"', SOURCES[name])


def matches(name, *patterns):
    return any(fnmatch(name, each) for each in patterns)


def offences(pattern, allowed):
    """What the pattern finds in the code of each file that is not allowed to have it."""
    found = {
        name: set(re.findall(pattern, without_comments(text)))
        for name, text in SOURCES.items()
        if not matches(name, *allowed)
    }
    return {name: words for name, words in found.items() if words}


def may_include(name, header):
    own, other = name.split("/")[0], header.split("/")[0]
    if own == other == "commands":
        folder = header.rpartition("/")[0]
        return name == "commands/table.c" or folder in ("commands", name.rpartition("/")[0])
    if own in ("importers", "checks", "report"):
        return other in (own, "util", "stats", "model")
    if other == "report":
        return own in ("cli", "commands")
    return LAYERS.index(other) <= LAYERS.index(own)


@pytest.mark.parametrize(
    ("name", "header", "allowed"),
    [
        ("runner/a.c", "checks/b.h", True),
        ("model/a.c", "checks/b.h", False),
        ("checks/a.c", "importers/b.h", False),
        ("runner/a.c", "report/b.h", False),
        ("commands/soak/a.c", "commands/soak/b.h", True),
        ("commands/report/a.c", "commands/soak/b.h", False),
        ("commands/main.c", "commands/versus/b.h", False),
        ("commands/table.c", "commands/versus/b.h", True),
    ],
)
def test_the_layer_rule_itself(name, header, allowed):
    assert may_include(name, header) == allowed


def test_no_include_breaks_the_layers():
    pairs = [(name, header) for name in SOURCES for header in includes(name)]
    assert len(pairs) > len(SOURCES)
    assert [pair for pair in pairs if not may_include(*pair)] == []


def test_the_architecture_page_has_every_folder_in_its_order():
    page = (ROOT / "docs/architecture.md").read_text()
    assert re.findall(r"^\| `([a-z]+)` \|", page, re.M) == LAYERS
    assert sorted(path.name for path in SRC.iterdir()) == sorted(LAYERS)


def test_untyped_json_stays_in_the_files_that_read_and_write_it():
    allowed = ("importers/*", "util/tensor_*", "*json.[ch]", "*wire.[ch]")
    untyped = r'\bjson_t\b|<jansson\.h>|"util/(?:schema_)?json\.h"'
    assert offences(untyped, allowed) == {}
    others = [each for each in LAYERS if each not in ("checks", "stats", "runner")]
    assert offences(untyped, [f"{each}/*" for each in others]) == {}


def test_shared_code_names_no_vendor():
    vendors = (
        r"(?i)cuda|nvml|nccl|opencl|nvidia|nvlink|nvswitch|cublas|cudnn|nvrtc|clblast|nvbandwidth"
        r"|(?<![a-z])xid"
    )
    folders = ("backends/cuda", "backends/opencl", "checks/nvidia", "importers")
    commands = ("commands/versus", "commands/study")
    allowed = [f"{each}/*" for each in folders + commands] + ["*table.[ch]", "*json.[ch]"]
    assert offences(vendors, allowed) == {}


def test_shared_code_tests_no_workloads_name():
    by_name = (
        r'(?:text_is|strcmp)\([^;"]*workload(?:->name)?,\s*"[^"]*"'
        r'|&\w+_workload\b|workload_named\("[^"]*"'
    )
    assert offences(by_name, ("workloads/*", "importers/*", "commands/*")) == {}


# Words that have a standard term, by that term. Stored keys and finding codes keep their spelling.
COINED = {
    "retest": r"(first|second) looks?",
    "matchup": r"heats|(a|each|one|its|same) heat(?! sink| map)",
    "contender": r"entrants?|rivals?|outsiders?",
    "supervisor, workers, worker state, stop": r"boss|crew|workbench|dismiss\w*",
    "inventory, discovery, host count": r"census|survey\w*|attendance",
    "participant, distributed": r"seats|(a|each|one|first|its) seat|joint",
    "rank table, gather, handshake": r"roster|muster\w*|greet\w*",
    "message, request, handler": r"duty|duties|(send|receive|take)s? (a )?letters?|group order",
    "process identity, exit cause": r"whereabouts|fates?|last roll",
    "timeout, failure count": r"patience|strikes?|jammed",
    "interval, window, tensor index": r"(a|each|slow|its) spells?|stretch(es)?|(?<!data )sheets?",
    "quick, retry": r"hasty|rematch\w*",
    "peer comparison, only peer, outlier": r"standings?|twins?|kinship|laggards?",
    "group key, reference, severity": r"story|stories|yardsticks?|gravity",
    "library search, ISA level": r"outfit\w*|rungs?|ladders?",
    "GPU": r"cards?",
    "other processes": r"neighbours",
    "mock, fix": r"stand ins?|mend\w*",
}


def prose_and_names():
    """Each file's names, comments and messages, and each page but for what it has in backticks."""
    for name, text in SOURCES.items():
        yield name, f"{name} {without_keys(text)}"
    for path in [*SRC.rglob("*.cl"), *ROOT.glob("include/*/*.h")]:
        yield path.name, path.read_text()
    for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        yield path.name, re.sub(r"```.*?```|`[^`]*`", "", path.read_text(), flags=re.S)


def test_no_coined_word_stands_for_a_standard_term():
    found = set()
    for name, text in prose_and_names():
        words = re.sub(r"[\s_*-]+", " ", text).lower()
        for term, pattern in COINED.items():
            found |= {(name, each[0], term) for each in re.finditer(rf"\b({pattern})\b", words)}
    assert sorted(found) == []
