"""What is said of storage, on invented rounds: drives, clients of a shared file system, and the
times of checkpoints."""

import re
import xml.etree.ElementTree as ET

from storage_journal import Launch, StorageJournal, steady
from support import truepeak

DRIVES = {"drives": "Mock Drive of 3.5 TiB, PCIe 4.0 x4, xfs"}
BY_LINK = DRIVES | {"floor": 3.15, "hard_floor": 1.58, "advisory": True}


def alarms(done):
    found = [each for each in done.record["findings"] if each["severity"] != "info"]
    return sorted(
        (each["code"], each["severity"], each["host"], each.get("part")) for each in found
    )


def disks(done):
    parts = [each for each in done.record["parts"] if each["kind"] == "disk"]
    return {(each["host"], each["name"]): (each["verdict"], each["judged"]) for each in parts}


def test_storage_with_no_expectation_passes_on_its_answers_and_is_not_called_fast():
    journal = StorageJournal()
    journal.disk(0.125, "/data", drives="volume of 100 GiB, ext4", provisioned=True)
    done = journal.report()
    assert (done.code, alarms(done)) == (0, [])
    assert disks(done) == {("node0", "/data"): ("pass", ["answers"])}
    assert "storage read on /mnt/data" in done.record["measured_only"]


def test_a_drive_is_held_to_its_link():
    outcomes = [
        (6.5, 0, []),
        (2.5, 0, [("below-floor", "warn", "node0", "nvme0")]),
        (1.2, 1, [("below-floor", "fail", "node0", "nvme0")]),
    ]
    for value, code, expected in outcomes:
        journal = StorageJournal()
        journal.disk(value, **BY_LINK)
        journal.disk(value, op="write", **BY_LINK)
        done = journal.report()
        assert (done.code, alarms(done)) == (code, expected)
        assert disks(done)["node0", "nvme0"] == (("pass", "fail")[code], ["answers", "storage"])
        assert done.record["parts"][0]["verdict"] == "pass"
    assert "against a floor of 1.580." in done.finding("below-floor")["message"]
    assert journal.report("--ignore=below-floor:nvme0").code == 0


def test_a_drive_is_held_to_like_drives_of_its_host():
    def judge(last, **rules):
        journal = StorageJournal()
        for number, value in enumerate([6.5, 6.4, 6.6, last]):
            journal.disk(value, f"nvme{number}", **DRIVES, **rules)
        journal.disk(0.5, "/boot-disk", drives="Another Drive")
        return journal.report()

    assert alarms(judge(6.0)) == []
    assert disks(judge(6.0))["node0", "/boot-disk"] == ("pass", ["answers"])
    assert alarms(judge(4.0)) == [("slow-disk", "fail", "node0", "nvme3")]
    volumes = judge(4.0, provisioned=True)
    assert alarms(volumes) == [("slow-disk", "warn", "node0", "nvme3")]
    assert disks(volumes)["node0", "nvme0"] == ("pass", ["answers"])
    assert alarms(judge(4.0, held_back="md0 is being rebuilt or checked")) == []


def test_hard_disks_may_differ_by_where_the_file_lies():
    for last, expected in ((0.13, "warn"), (0.05, "fail")):
        journal = StorageJournal()
        for number, value in enumerate([0.25, 0.25, 0.24, last]):
            journal.disk(value, f"/disk{number}", drives="Mock Disk of 4 TiB, rotating, xfs")
        assert alarms(journal.report()) == [("slow-disk", expected, "node0", "/disk3")]


def test_a_drive_that_something_else_holds_under_its_floor_has_no_verdict():
    for value, code in ((1, 3), (3, 0)):
        journal = StorageJournal()
        journal.disk(value, **DRIVES, floor=2, held_back="truepeak's cgroup has a limit on I/O")
        done = journal.report()
        assert (done.code, done.alarms) == (code, ["below-floor"] if code else [])


def test_two_folders_on_one_drive_are_no_siblings():
    journal = StorageJournal()
    for path in ("/a", "/b"):
        journal.disk(6.5, params={"path": path}, **DRIVES)
    assert disks(journal.report()) == {("node0", "nvme0"): ("pass", ["answers"])}


def test_local_drives_are_siblings_across_hosts():
    def judge(last, **rules):
        for number, value in enumerate([6.5, 6.4, 6.6, last]):
            journal = StorageJournal(f"n{number}")
            journal.disk(value, f"nvme{number}", params={"path": "/scratch"}, **DRIVES, **rules)
            journal.save(f"n{number}")
        return truepeak("report", "n0", "n1", "n2", "n3", "--format=json")

    assert alarms(judge(6.0)) == []
    slow = judge(4.0)
    assert (alarms(slow), slow.record["exclude"]) == ([("slow-disk", "fail", "n3", "nvme3")], "n3")
    assert alarms(judge(4.0, provisioned=True)) == [("slow-disk", "warn", "n3", "nvme3")]


def test_the_kernels_work_for_a_disk_is_no_contention():
    journal = StorageJournal()
    journal.disk(1.2, signals={"run_queue_wait": 0.1, "sibling_busy": 0.9}, **BY_LINK)
    assert alarms(journal.report()) == [("below-floor", "fail", "node0", "nvme0")]
    journal = StorageJournal()
    journal.disk(1.2, signals={"throttled": 0.5}, **DRIVES, floor=3)
    assert journal.report().code == 3


def test_reads_from_the_page_cache_meet_no_floor():
    for rules, code, severity in ((BY_LINK, 0, "warn"), ({"floor": 2}, 3, "warn")):
        journal = StorageJournal()
        journal.disk(20, metrics={"page_cache": "used"}, **rules)
        done = journal.report()
        assert (done.code, alarms(done)) == (code, [("page-cache", severity, "node0", "nvme0")])
        assert disks(done)["node0", "nvme0"][1] == ["answers"]
    text = " ".join(journal.report("--format=table").out.split())
    assert "112 GB unknown" in text
    assert "The page cache was not bypassed" in text


def judge_clients(shares, alone=None):
    launch = Launch(len(shares))
    launch.clients(shares, alone)
    launch.clients(shares, alone, op="write")
    return launch.report()


def test_a_client_fails_only_if_it_is_slow_alone():
    healthy = {number: [4.0] for number in range(4)}
    even = judge_clients([1, 1, 1, 1], healthy)
    assert (even.code, alarms(even)) == (0, [])
    assert disks(even)["n3", "/shared"] == ("pass", ["answers", "storage"])
    assert disks(even)["all", "/shared"] == ("pass", ["answers"])

    unfair = judge_clients([1.3, 1.3, 1.2, 0.2], healthy)
    assert (unfair.code, alarms(unfair)) == (0, [("uneven-clients", "warn", "all", "/shared")])

    retested = healthy | {0: steady(4), 1: steady(4), 3: steady(1.1)}
    for shares in ([1.3, 1.3, 1.2, 0.2], [1, 1, 1, 1]):
        slow = judge_clients(shares, retested)
        assert alarms(slow) == [("slow-client", "fail", "n3", "/shared")]
        assert (slow.code, slow.record["exclude"]) == (1, "n3")


def test_a_client_that_was_not_retested_has_no_verdict():
    for alone in (None, {0: [4.0], 1: [4.0], 3: [1.0]}):
        done = judge_clients([1.3, 1.3, 1.2, 0.2], alone)
        assert (done.code, done.record.get("exclude") or None) == (3, None)
        assert [each["host"] for each in done.findings("slow-client")] == ["n3"]


def test_a_full_share_of_a_busy_server_earns_no_pass_on_speed():
    done = judge_clients([1, 1, 1, 1])
    assert (done.code, disks(done)["n3", "/shared"]) == (0, ("pass", ["answers"]))
    assert "storage read on /shared by clients that never ran alone" in done.record["measured_only"]


def test_what_a_host_sees_of_a_shared_file_system_by_itself_drains_no_host():
    for shared, excluded in ((True, None), (False, "n0,n1")):
        slow, hung = StorageJournal("n0"), StorageJournal("n1")
        slow.disk(1, "/data", floor=2, shared=shared)
        case = hung.disk(None, "/data", shared=shared)
        hung.add("failure", case=case, status="timeout", reason="no answer")
        done = truepeak("report", slow.save("n0"), hung.save("n1"), "--format=json")
        assert (done.code, sorted(done.alarms)) == (1, ["below-floor", "timed-out"])
        assert (done.record.get("exclude") or None) == excluded


def test_a_floor_that_the_total_misses_drains_no_host():
    launch = Launch(4)
    launch.clients([1, 1, 1, 1], floor=10)
    done = launch.report()
    assert alarms(done) == [("below-floor", "fail", "all", "/shared")]
    assert not done.record.get("exclude")


def test_an_error_is_a_hosts_own_unless_most_hosts_have_it():
    for broken, host in (([2], "n2"), ([0, 1, 2], "all")):
        launch = Launch(4)
        for op in ("read", "write"):
            cases = launch.clients([None if n in broken else 1 for n in range(4)], op=op)
            for number in broken:
                launch.fail(cases[number], "error", "a write failed", "storage-io-error")
        done = launch.report()
        assert alarms(done) == [("storage-io-error", "fail", host, "/shared")]
        assert (done.record.get("exclude") or "all") == host


def test_a_server_that_fails_other_clients_in_each_case_drains_none():
    launch = Launch(4)
    for op, broken in (("read", [0, 1]), ("write", [2])):
        cases = launch.clients([None if n in broken else 1 for n in range(4)], op=op)
        for number in broken:
            launch.fail(cases[number], "error", "a write failed", "storage-io-error")
    assert alarms(launch.report()) == [("storage-io-error", "fail", "all", "/shared")]


def test_a_full_file_system_hides_no_hosts_own_error():
    launch = Launch(4)
    first, *others = launch.clients([None] * 4)
    launch.fail(first, "wrong", "a byte read back wrong", "storage-corrupt")
    for index in others:
        launch.fail(index, "skipped", "the disk is full", "storage-full")
    done = launch.report()
    assert (sorted(done.alarms), done.record["exclude"]) == (
        ["storage-corrupt", "storage-full"],
        "n0",
    )


def test_a_full_file_system_is_one_finding():
    launch = Launch(4)
    for index in launch.clients([None] * 4):
        launch.fail(index, "skipped", "the disk is full", "storage-full")
    done = launch.report()
    assert (done.code, done.alarms) == (3, ["storage-full"])


def test_the_times_of_checkpoints():
    journal = StorageJournal()
    journal.disk(2, op="write", params={"path": "/a<b>"})
    journal.disk(5, params={"path": "/a<b>"})
    for name in ("table", "markdown", "html"):
        out = journal.report(f"--format={name}").out
        text = " ".join(re.sub(r"</?(t[dhr]|span)[^>]*>|\|", " ", out).split())
        assert "8B parameters 112 GB 56 s 22 s" in text
        assert "70B parameters 980 GB 8.2 min 3.3 min" in text
    assert "/a<b>" not in out
    text = " ".join(journal.report("--checkpoint=405B", "--checkpoint=10GB").out.split())
    assert "405B parameters 5670 GB 47.3 min 18.9 min /a<b> 10GB 10 GB 5.0 s 2.0 s" in text
    for bad in ("many", "0", "500", "1e30B"):
        done = journal.report(f"--checkpoint={bad}")
        assert (done.code, done.out) == (2, "")
        assert "such as 500GB" in done.err


def test_a_checkpoint_takes_the_rate_of_the_largest_size():
    journal = StorageJournal()
    for size, value in ((2**30, 4), (2**38, 1)):
        journal.disk(value, op="write", params={"size": size})
    assert "112 GB 112 s" in " ".join(journal.report("--format=table").out.split())


def test_a_shared_checkpoint_takes_the_total_rate():
    launch = Launch(4)
    launch.clients([1, 1, 1, 1], op="write")
    text = " ".join(launch.report("--format=table").out.split())
    assert "/shared, 4 hosts at once 8B parameters 112 GB 28 s" in text
    fewer = Launch(2)
    fewer.clients([1, 1], op="write")
    text = " ".join(truepeak("report", fewer.save("two"), launch.save("four")).out.split())
    assert "/shared, 2 hosts at once 8B parameters 112 GB 56 s" in text
    assert "/shared, 4 hosts at once 8B parameters 112 GB 28 s" in text


def test_prometheus_and_junit_name_the_disk():
    journal = StorageJournal()
    journal.disk(1.2, **BY_LINK)
    gauges = journal.report("--format=prometheus").out
    assert 'part_verdict{host="node0",kind="disk",part="nvme0",verdict="fail"} 1' in gauges
    assert re.search(r'result_value\{[^}]*device="disk:nvme0"[^}]*unit="GB/s"\} 1\.199', gauges)
    tests = ET.fromstring(journal.report("--format=junit").out).iter("testcase")
    failed = {each.get("name") for each in tests if each.find("failure") is not None}
    assert {"nvme0", "disk:nvme0 storage op=read path=/mnt/nvme0"} <= failed
    assert "cpu" not in failed


def test_compare_follows_a_folder_to_a_renamed_drive():
    for name, part, value in (("old", "nvme0", 6), ("same", "nvme1", 6), ("slow", "nvme1", 3)):
        journal = StorageJournal()
        journal.disk(value, part, params={"path": "/scratch"})
        journal.save(name)
    assert truepeak("compare", "old", "same").code == 0
    done = truepeak("compare", "old", "slow", "--format=json")
    assert [(each["code"], each["part"]) for each in done.findings("slower")] == [
        ("slower", "nvme1")
    ]
    assert disks(done) == {("node0", "nvme1"): ("fail", ["storage"])}


def test_compare_holds_no_host_to_its_share():
    for name, shares in (("old", [1, 1, 1, 1]), ("new", [1.5, 0.5, 1.5, 0.5])):
        launch = Launch(4)
        launch.clients(shares, {number: [4.0] for number in range(4)})
        launch.save(name)
    assert truepeak("compare", "old", "new").code == 0
