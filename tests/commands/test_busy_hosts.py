"""Storage and an all-reduce on hosts whose CPUs have other work, and storage clients whose networks
differ. The rounds are invented."""

import pytest

from journal import IDLE, Journal
from storage_journal import Launch, StorageJournal, steady
from support import truepeak

DRIVES = {"drives": "Mock Drive of 3.5 TiB, PCIe 4.0 x4, xfs"}
BY_LINK = DRIVES | {"floor": 3.15, "hard_floor": 1.58, "advisory": True}
EXCUSED = (3, ["contention"])


def outcome(done):
    return done.code, done.alarms


def waiting(share):
    return {"run_queue_wait": share}


def one_slow_client(waits=()):
    """Alone, n3 has 28% of the rate of the others."""
    launch = Launch(4)
    alone = {0: steady(4), 1: steady(4), 2: [4.0], 3: steady(1.1)}
    slow = launch.clients([1, 1, 1, 1], alone)[3]
    launch.add("tuned", case=slow, metrics={"alone_cpu_wait": {"rounds": list(waits)}})
    return launch


@pytest.mark.parametrize(
    ("waits", "is_excused"),
    [([0.7] * 6, True), ([0] * 6, False), ([0.4] * 6, False), ([0.9] + [0] * 5, False)],
)
def test_a_slow_client_has_no_verdict_where_its_wait_for_a_cpu_explains_that(waits, is_excused):
    done = one_slow_client(waits).report()
    assert outcome(done) == (EXCUSED if is_excused else (1, ["slow-client"]))
    assert done.finding(done.alarms[0])["host"] == "n3"
    assert (done.record.get("exclude") or None) == (None if is_excused else "n3")


def test_a_floor_excuses_only_as_much_as_the_wait_cost():
    for rules in (BY_LINK, {"floor": 1.58}):
        for share, expected in ((0.5, EXCUSED), (0.15, (1, ["below-floor"]))):
            journal = StorageJournal()
            journal.disk(1.2, signals=waiting(share), **rules)
            done = journal.report()
            assert outcome(done) == expected
            assert "against a floor of 1.580." in done.finding(done.alarms[0])["message"]


def test_a_wait_is_no_finding_where_the_disk_keeps_up():
    journal = StorageJournal()
    journal.disk(6.5, signals=waiting(0.5), **BY_LINK)
    assert outcome(journal.report()) == (0, [])


def test_a_throttled_disk_under_the_floor_of_its_link_does_not_pass():
    for value, code in ((1.2, 3), (6.5, 0)):
        journal = StorageJournal()
        journal.disk(value, signals={"throttled": 0.5}, **BY_LINK)
        assert outcome(journal.report()) == (code, ["cpu-throttled"])


def test_the_floor_of_all_clients_together():
    for share, expected in ((0.7, EXCUSED), (0.3, (1, ["below-floor"]))):
        launch = Launch(4)
        launch.clients([1, 1, 1, 1], floor=10, signals=waiting(share))
        assert outcome(launch.report()) == expected


@pytest.mark.parametrize(("share", "expected"), [(0.6, EXCUSED), (0.1, (1, ["slow-disk"]))])
def test_a_drive_that_lags_in_its_host_or_across_hosts(share, expected):
    one_host = StorageJournal()
    for number, value in enumerate([6.5, 6.4, 6.6, 3.0]):
        one_host.disk(value, f"nvme{number}", signals=waiting(share), **DRIVES)
        own_host = StorageJournal(f"n{number}")
        own_host.disk(value, signals=waiting(share), **DRIVES)
        own_host.save(f"n{number}")
    assert outcome(one_host.report()) == expected
    assert outcome(truepeak("report", "n0", "n1", "n2", "n3", "--format=json")) == expected


def port(name, gbit, kind="ethernet", **more):
    return {"name": name, "kind": kind, "gbit": gbit, "up": True} | more


FAST, MANAGEMENT = port("eth0", 100), port("eno1", 1)


@pytest.mark.parametrize(
    ("ports", "is_alike"),
    [
        ([FAST, MANAGEMENT], True),
        ([MANAGEMENT, port("ens5", 100), port("usb0", None), port("eno2", 10, up=False)], True),
        ([port("ens5", 25), MANAGEMENT], False),
        ([port("ib0/1", 100, "infiniband"), MANAGEMENT], False),
    ],
)
def test_a_client_is_held_only_to_hosts_with_like_ports(ports, is_alike):
    launch = one_slow_client()
    for host in launch.events[0]["manifest"]["hosts"]:
        host["ports"] = ports if host["name"] == "n3" else [FAST, MANAGEMENT]
    done = launch.report()
    assert ("slow-client" in done.alarms) == is_alike
    (disk,) = (
        each for each in done.record["parts"] if (each["host"], each["kind"]) == ("n3", "disk")
    )
    assert ("storage" in disk["judged"]) == is_alike


@pytest.mark.parametrize(
    ("signals", "code", "words"),
    [
        ({}, 1, "into the run."),
        (waiting(0.5), 3, "kept one of its ranks waiting."),
        ({"steal": 0.5}, 3, "(steal time)."),
        ({"throttled": 0.5}, 3, "throttled one of its ranks."),
    ],
)
def test_other_work_beside_a_rank_excuses_a_sag_of_the_all_reduce(signals, code, words):
    journal = Journal()
    journal.events[0]["manifest"]["soak_seconds"] = 600
    work = {"workload": "collective", "joint": True, "params": {"ranks": 2}}
    journal.add("case", device="cpu", unit="GB/s", work=1e9, **work)
    for at in range(0, 600, 10):
        value, seen = (40, signals) if 200 <= at < 300 else (100, {})
        journal.add("round", case=0, at=at, value=value, telemetry=IDLE | seen, **{"pass": at})
    done = journal.report()
    assert done.code == code
    assert done.finding("sag")["message"].endswith(words)


def test_a_drive_is_not_slower_than_before_where_its_wait_explains_that():
    for name, value, share in (("old", 6, 0), ("busy", 3, 0.5), ("slow", 3, 0.1)):
        journal = StorageJournal()
        journal.disk(value, signals=waiting(share))
        journal.save(name)
    assert "other work ran beside it" in truepeak("compare", "old", "busy", "--format=json").out
    assert [truepeak("compare", "old", name).code == 1 for name in ("busy", "slow")] == [
        False,
        True,
    ]
