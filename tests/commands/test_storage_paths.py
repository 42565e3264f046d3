"""--path: which folders are tested, which disk each is on, and what is expected of that disk."""

import json
from pathlib import Path

import pytest

import pci_tree
from machine import put
from pci_tree import link
from port_tree import write
from ranks import failures, needs_mpi, on_named_hosts
from storage_journal import steady
from support import assert_refused, measure, preloading, truepeak, write_profile

SMALL = {"workload": "storage", "op": "write", "size": "256K", "block": "64K", "threads": 1}
PEAK = {"workload": "peak", "threads": 1, "floor": 0.001}
SHARED = preloading("shared_folder")


class Disks:
    """Plants block devices and mounts under root/, laid out as the kernel does."""

    def __init__(self, virtual=False):
        self.environment = pci_tree.host(virtual) | preloading("kept_journal")
        self.numbers, self.folders, self.mounts = {}, {}, []

    def block(self, name, folder, below=(), **files):
        folder = self.folders[name] = Path(folder, name)
        self.numbers[name] = f"259:{len(self.numbers)}"
        for key, text in ({"size": 2**31} | files).items():
            put(folder.resolve() / key.replace("__", "/"), f"{text}\n")
        link(f"root/sys/class/block/{name}", folder)
        link(f"root/sys/dev/block/{self.numbers[name]}", folder)
        for other in below:
            link(folder / "slaves" / other, self.folders[other])
        return folder

    def controller(self, number, transport="pcie", width=4):
        port, at = f"0000:40:{number + 1:02x}.0", f"0000:{0x41 + number:02x}:00.0"
        speed = {"width": width, "max_width": 4, "generation": 4, "max_generation": 4}
        pci_tree.device(port, "root", **speed)
        device = pci_tree.device(at, "nvme", port, **speed)
        folder = device / f"nvme/nvme{number}"
        write(folder, state="live", transport=transport, model="Mock Drive", serial=f"S{number}")
        link(folder / "device", device)
        link(f"root/sys/class/nvme/nvme{number}", folder)
        return folder

    def nvme(self, number, width=4):
        controller = self.controller(number, width=width)
        folder = self.block(f"nvme{number}n1", controller)
        link(folder / "device", controller)
        self.block(f"nvme{number}n1p1", folder, partition=1)

    def multipath(self, name, *controllers):
        subsystem = Path(f"root/sys/devices/virtual/nvme-subsystem/subsys-{name}")
        write(subsystem, model="Mock Drive")
        link(self.block(name, subsystem) / "device", subsystem)
        for each in controllers:
            link(subsystem / each.name, each)

    def stacked(self, name, *below, **files):
        self.block(name, "root/sys/devices/virtual/block", below, **files)

    def mount(self, point, name, kind="xfs", options="rw"):
        number = self.numbers.get(name) if kind != "btrfs" else None
        number = number or f"0:{40 + len(self.mounts)}"
        self.mounts.append(f"30 1 {number} / {point} rw - {kind} /dev/{name} {options}\n")
        put("proc/self/mountinfo", "".join(self.mounts))
        Path(f"root{point}").mkdir(parents=True, exist_ok=True)

    def plan(self, *points, op="read"):
        """The cases by their folders. The budget leaves no time to measure them."""
        profile = write_profile({"workload": "storage", "op": op, "threads": 1})
        paths = [f"--path=root{point}" for point in points]
        flags = ("--device=cpu", "--budget=1us", "--out=run")
        done = truepeak("check", f"--profile={profile}", *paths, *flags, env=self.environment)
        assert done.code != 2, done.err
        return {each["params"]["path"][4:]: each for each in events() if each["event"] == "case"}


def events():
    return [json.loads(line) for line in Path("run/journal.jsonl").read_text().splitlines()]


def report_with_rounds(*values):
    """Judges the planned run as if its cases had given those values."""
    lines = [each for each in events() if each["event"] not in ("finish", "stop", "round")]
    for case, value in enumerate(values):
        for number, each in enumerate(steady(value)):
            lines.append({"event": "round", "case": case, "pass": number, "at": 1, "value": each})
    lines.append({"event": "finish", "complete": True, "at": 10})
    Path("again").mkdir(exist_ok=True)
    Path("again/journal.jsonl").write_text("".join(json.dumps(each) + "\n" for each in lines))
    return truepeak("report", "again", "--format=json")


def test_a_folder_belongs_to_the_disk_that_an_inspection_lists():
    host = Disks()
    for number in range(9):
        host.nvme(number)
    write(Path("root/sys/class/nvme/nvme8"), model="Amazon Elastic Block Store")
    host.mount("/cloud", "nvme8n1")
    host.mount("/plain", "nvme0n1p1")
    host.stacked("dm-0", "nvme1n1p1", dm__uuid="CRYPT-LUKS2-a")
    host.stacked("dm-1", "dm-0", dm__uuid="LVM-a")
    host.mount("/secret", "dm-1")
    host.stacked("md0", "nvme2n1", "nvme3n1", md__level="raid0")
    host.stacked("dm-2", "md0", dm__uuid="LVM-b")
    host.mount("/raid", "dm-2")
    host.mount("/bound", "dm-2")
    host.mount(
        "/layer", "overlay", "overlay", "rw,lowerdir=/l,upperdir=/raid/up\\054per,workdir=/w"
    )
    Path("root/raid/up,per").mkdir()
    host.mount("/container", "overlay", "overlay", "rw,lowerdir=/l,upperdir=/gone,workdir=/w")
    host.stacked("md1", "nvme4n1", "nvme5n1", md__level="raid5", md__sync_action="recover")
    host.mount("/parity", "md1")
    host.mount("/tree", "nvme6n1p1", "btrfs")
    for name in ("nvme6n1p1", "nvme7n1p1"):
        link(f"root/sys/fs/btrfs/uuid/devices/{name}", host.folders[name])
    host.multipath("nvme9n1", host.controller(9))
    host.mount("/one-path", "nvme9n1")
    host.multipath("nvme10n1", host.controller(10, "tcp"), host.controller(11, "tcp"))
    host.mount("/fabric", "nvme10n1")
    host.block("sda", "root/sys/devices/ata1", device__model="Mock Disk", queue__rotational=1)
    host.mount("/slow", "sda")
    Path("root/plain/deep").mkdir()
    link("root/shortcut", "root/plain/deep")

    drive = "Mock Drive of 1 TiB"
    expected = {
        "/shortcut": ("nvme0", f"{drive}, PCIe 4.0 x4, xfs", True),
        "/secret": ("nvme1", f"{drive}, PCIe 4.0 x4, xfs on lvm on crypt", False),
        "/bound": ("/raid", f"2 x {drive}, PCIe 4.0 x4, xfs on lvm on raid0", True),
        "/layer": ("/raid", f"2 x {drive}, PCIe 4.0 x4, xfs on lvm on raid0", True),
        "/container": ("/container", None, False),
        "/parity": ("/parity", f"2 x {drive}, PCIe 4.0 x4, xfs on raid5", False),
        "/tree": ("/tree", f"2 x {drive}, PCIe 4.0 x4, btrfs", False),
        "/one-path": ("nvme9", f"{drive}, PCIe 4.0 x4, xfs", True),
        "/cloud": ("nvme8", "Amazon Elastic Block Store of 1 TiB, xfs", False),
        "/fabric": ("/fabric", f"{drive}, xfs", False),
        "/slow": ("/slow", "Mock Disk of 1 TiB, rotating, xfs", False),
    }
    cases = host.plan(*expected)
    found = {
        point: (each["device"].removeprefix("disk:"), each.get("drives"), bool(each["floor"]))
        for point, each in cases.items()
    }
    assert found == expected
    assert cases["/bound"]["peak"] == pytest.approx(2 * cases["/shortcut"]["peak"])
    assert cases["/shortcut"]["peak"] == pytest.approx(7.877, abs=0.001)
    assert cases["/parity"]["held_back"] == "md1 is being rebuilt or checked"
    assert cases["/fabric"]["provisioned"]
    snapshot = next(each["snapshot"] for each in events() if each["event"] == "snapshot")
    listed = {each["name"] for each in snapshot["parts"] if each["kind"] == "disk"}
    assert {part for part, _, _ in expected.values()} - listed == {"/container"}


def test_a_guests_drive_has_no_floor_and_a_limit_of_ours_fails_no_drive():
    guest = Disks(virtual=True)
    guest.nvme(0)
    guest.mount("/data", "nvme0n1")
    case = guest.plan("/data")["/data"]
    assert (case["floor"], case["peak"], case["provisioned"]) == (None, None, True)
    Path("run").rename("as-guest")

    host = Disks()
    host.nvme(0)
    host.mount("/data", "nvme0n1")
    host.mount("/cgroup", "none", "cgroup2")
    put("proc/self/cgroup", "0::/job\n")
    put("cgroup/job/io.max", "259:0 rbps=1000000 wbps=max riops=max wiops=max\n")
    host.plan("/data")
    found = report_with_rounds(0.001).finding("below-floor")
    assert (found["severity"], "cgroup has a limit" in found["message"]) == ("warn", True)


def test_a_link_that_trained_down_is_the_one_fault_of_its_drive_and_its_array():
    host = Disks()
    for number in range(4):
        host.nvme(number, width=1 if number in (1, 3) else 4)
    host.stacked("md0", "nvme2n1", "nvme3n1", md__level="raid0")
    for point, name in (("/a", "nvme0n1"), ("/b", "nvme1n1"), ("/raid", "md0")):
        host.mount(point, name)
    host.plan("/a", "/b", "/raid")
    done = report_with_rounds(6.5, 0.8, 0.9)
    faults = [each for each in done.record["findings"] if each["severity"] == "fail"]
    causes = {(each["code"], each["part"]) for each in faults if "cause" not in each}
    assert causes == {("pcie-degraded", "nvme1"), ("pcie-degraded", "nvme3")}
    verdicts = {each["name"]: each["verdict"] for each in done.record["parts"]}
    assert [verdicts[name] for name in ("nvme0", "nvme1", "/raid")] == [
        "pass",
        "fail",
        "inconclusive",
    ]


def test_a_bad_path_is_refused_before_anything_is_measured():
    Path("file").touch()
    for path, words in (("gone", "No such file"), ("file", "Not a directory")):
        assert_refused(truepeak("check", "--quick", "--path=.", f"--path={path}"), words)
        assert_refused(truepeak("run", "storage", f"path={path}"), words)
    Path("\udcff").mkdir()
    assert_refused(truepeak("check", "--path=\udcff"), "is not UTF-8")
    assert_refused(truepeak("run", "storage"), "give path=DIR")
    assert_refused(truepeak("check", "--profile=storage"), "give --path DIR")
    profile = write_profile({"workload": "storage", "floor": "2 GB/s"})
    assert_refused(truepeak("check", f"--profile={profile}", "--path=."), "measured in IOPS")


def test_only_the_folders_of_path_are_tested():
    for name in ("a", "b", "c"):
        Path(name).mkdir()

    def planned(profile, *paths):
        flags = [f"--path={path}" for path in paths]
        done = measure("check", f"--profile={profile}", "--budget=1us", *flags)
        found = [each for each in done.results if each["workload"] == "storage"]
        return [
            (each["params"]["path"], each["params"]["op"], each.get("floor"))
            for each in found
            if "does not name" not in each.get("reason", "")
        ]

    general = write_profile(PEAK, SMALL)
    assert planned(general) == []
    assert planned(general, "a/", "a", "b") == [("a", "write", None), ("b", "write", None)]
    floor = {"op": "random-read", "floor": "5000 IOPS"}
    named = write_profile(PEAK, SMALL | floor | {"path": ["a", "c"]})
    usual = [("b", op, None) for op in ("write", "read", "random-read", "small-files")]
    assert planned(named, "a", "b") == [("a", "random-read", 5000), *usual]


def test_a_check_files_its_results_under_the_disk():
    Path("cpu").mkdir()
    profile = write_profile(SMALL | {"floor": "1e-9"})
    done = measure("check", f"--profile={profile}", "--path=cpu", "--rounds=6")
    assert [(each["kind"], each["name"], each["judged"]) for each in done.record["parts"]] == [
        ("disk", "./cpu", ["answers", "storage"])
    ]
    assert (done.code, list(Path("cpu").iterdir())) == (0, [])


@needs_mpi
@pytest.mark.slow
def test_all_hosts_load_a_shared_folder_and_one_that_lacks_it_fails():
    done = check_hosts({"a": SHARED, "b": SHARED, "c": {}}, "--rounds=1")
    assert failures(done) == {("missing-folder", "c")}
    assert "is on a local disk" in done.finding("missing-folder")["message"]
    loaded = [each for each in done.results if "clients" in each["params"] and each["verified"]]
    rates = {each["host"]: each["value"] for each in loaded}
    assert set(rates) == {"a", "b", "all"}
    # Both write as much, and the total is over the time of the later one.
    assert rates["all"] == pytest.approx(2 * min(rates["a"], rates["b"]))


def check_hosts(hosts, *flags):
    profile = write_profile(SMALL, {"workload": "collective", "size": 8, "rounds": 1})
    flags = ("--device=cpu", "--path=.", "--out=run", "--format=json", *flags)
    return on_named_hosts(hosts, "check", f"--profile={profile}", *flags)


@needs_mpi
@pytest.mark.slow
def test_a_file_server_lacks_no_mount():
    done = check_hosts({"server": {}, "client": SHARED | {"SERVED_HERE": 1}}, "--rounds=1")
    assert failures(done) == set()
    assert {each["host"] for each in done.results if each["workload"] == "storage"} == {
        "server",
        "client",
        "all",
    }


@needs_mpi
@pytest.mark.slow
def test_a_mount_that_most_hosts_lack_is_no_pass():
    done = check_hosts({"a": SHARED, "b": {}, "c": {}}, "--rounds=1")
    assert (done.code, failures(done)) == (3, set())
    assert "is on a local disk" in done.finding("could-not-run")["message"]


@needs_mpi
@pytest.mark.slow
def test_a_server_that_fails_while_a_client_is_alone_drains_no_host():
    failing = SHARED | {"SERVER_FAILS": 1}
    done = check_hosts({"a": failing, "b": failing}, "--rounds=6")
    assert failures(done) == {("storage-io-error", "all")}
    alone = {each["host"] for each in done.results if "alone" in each.get("metrics", {})}
    assert alone == {"a"}
    watched = [each for each in done.results if "alone_cpu_wait" in each.get("metrics", {})]
    assert {each["host"] for each in watched} == alone


@needs_mpi
@pytest.mark.slow
def test_a_path_that_no_host_has_is_bad_input():
    done = on_named_hosts({"a": {}, "b": {}}, "run", "storage", "path=gone", "--no-save")
    assert (done.code, done.out) == (2, "")
    assert "on every host, cannot open gone" in done.err
