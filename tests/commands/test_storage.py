"""The storage workload on real files: what it finds, what it refuses, and what it leaves."""

import ctypes
import errno
import os
import platform
import resource
import shlex
import signal
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import (
    BUILD,
    PROGRAM,
    STEP_CLOCK,
    Marker,
    Outcome,
    assert_refused,
    environment,
    measure,
    preloading,
    read_process,
    wait_until,
)

MIB = 2**20
FAULT_OFFSET = MIB + 8192 + 3072  # as in tests/faults/faulty_storage.c
FAULT_SECTOR = FAULT_OFFSET // 4096 * 4096
ONCE = ("threads=1", "--rounds=1", "--iterations=1")
IO_URING_SETUP, IO_URING_ENTER = 425, 426
IO_SETUP = {"x86_64": 206, "aarch64": 0}[platform.machine()]
REFUSE, KILL = 0x50000 | errno.EPERM, 0x80000000
LIBC = ctypes.CDLL(None, use_errno=True)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def file_system(path):
    return subprocess.check_output(["stat", "-f", "-c", "%T", path], text=True).strip()


@pytest.fixture
def folder(tmp_path):
    """An empty folder on a disk, which must be empty afterwards too."""
    parent = next(each for each in (tmp_path, BUILD, "/var/tmp") if file_system(each) != "tmpfs")
    with tempfile.TemporaryDirectory(dir=parent) as made:
        yield Path(made)
        assert os.listdir(made) == []


def faulty(fault):
    return preloading("faulty_storage", STORAGE_FAULT=fault)


def storage(folder, *axes, fault=None, **options):
    given = {"size": "2M", "block": "1M", "depth": "4"} | dict(each.split("=") for each in axes)
    sized = [f"{name}={value}" for name, value in given.items()]
    options |= {"env": faulty(fault)} if fault else {}
    return measure("run", "storage", f"path={folder}", *sized, *ONCE, **options)


def allowed_engines():
    """Given nonsense, a call that is allowed complains of that."""
    calls = {"io_uring": IO_URING_SETUP, "libaio": IO_SETUP}
    nonsense = (errno.EFAULT, errno.EINVAL)
    allowed = [
        name
        for name, number in calls.items()
        if LIBC.syscall(number, 0, None) < 0 and ctypes.get_errno() in nonsense
    ]
    return [*allowed, "sync"]


def forbidding(action, *calls):
    """For preexec_fn: a seccomp filter, as a container runtime or systemd installs."""

    def install():
        load_number, jump_if_equal, give, allow = 0x20, 0x15, 0x06, 0x7FFF0000
        steps = [(load_number, 0, 0, 0)]
        for number in calls:
            steps += [(jump_if_equal, 0, 1, number), (give, 0, 0, action)]
        steps.append((give, 0, 0, allow))
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in steps))
        program = struct.pack("HP", len(steps), ctypes.addressof(code))
        set_no_new_privileges, set_seccomp, filter_mode = 38, 22, 2
        assert LIBC.prctl(set_no_new_privileges, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
        assert LIBC.prctl(set_seccomp, ctypes.c_ulong(filter_mode), program) == 0

    return install


def assert_healthy(done):
    assert done.code == 0, done.out + done.err
    assert [each["verified"] for each in done.results] == [True] * len(done.results)


def only_failure(done, code):
    assert done.code == 1
    failures = [each for each in done.record["findings"] if each["severity"] == "fail"]
    assert [each["code"] for each in failures] == [code]
    return failures[0]


def assert_not_blamed(done, words):
    assert done.code in (2, 3)
    assert words in done.out + done.err
    if done.code == 3:
        assert [each["value"] for each in done.results] == [None]


def test_each_op_is_measured_in_its_unit_and_touches_nothing_else(folder):
    kept = folder / "weights.bin"
    kept.write_text("precious")
    done = storage(folder, "size=2050K", "files=3", "block=auto", "depth=auto")
    assert_healthy(done)
    assert [(each["params"]["op"], each["unit"]) for each in done.results] == [
        ("write", "GB/s"),
        ("read", "GB/s"),
        ("random-read", "IOPS"),
        ("small-files", "files/s"),
    ]
    metrics = [each["metrics"] for each in done.results]
    assert [each["size_bytes"] // 1024 for each in metrics] == [2052, 2052, 2052, 33 * 64]
    assert [each["engine"] for each in metrics] == [allowed_engines()[0]] * 3 + ["sync"]
    assert kept.read_text() == "precious"
    kept.unlink()


def test_the_value_is_the_bytes_over_the_time_with_the_fsync_in_it(folder):
    """Of the clock's three steps in a pass, one lies around the fsync."""
    result = storage(folder, "op=write", env=STEP_CLOCK).results[0]
    assert result["metrics"]["fsync_seconds"] == pytest.approx(100)
    assert result["value"] == pytest.approx(2 * MIB / 300 / 1e9)


@pytest.mark.slow
def test_on_a_slow_disk_the_default_size_is_small(folder):
    done = storage(folder, "op=write", "size=auto", env=STEP_CLOCK)
    assert done.results[0]["metrics"]["size_bytes"] == 64 * MIB


def needs_a_plain_disk(folder):
    device = Path(
        f"/sys/dev/block/{os.major(folder.stat().st_dev)}:{os.minor(folder.stat().st_dev)}"
    )
    is_plain = file_system(folder) in ("ext2/ext3", "xfs") and "loop" not in str(device.resolve())
    if not is_plain or not Path("/proc/self/io").exists():
        pytest.skip("it needs ext4 or XFS on a disk")


def caches_of(done):
    return [each["metrics"]["page_cache"] for each in done.results]


@pytest.mark.parametrize(
    ("fault", "caches"), [("old-zfs", ["used", "used"]), slow("new-zfs", ["unproven", "used"])]
)
def test_zfs_measures_its_cache_unless_it_has_direct_io(folder, fault, caches):
    needs_a_plain_disk(folder)
    done = storage(folder, "op=write,small-files", fault=fault)
    assert caches_of(done) == caches
    alone = storage(folder, "op=write", fault=fault).record["findings"]
    assert ("page-cache" in [each["code"] for each in alone]) == (fault == "old-zfs")


@pytest.mark.slow
def test_large_pages_keep_direct_io_for_the_blocks_that_fit_them(folder):
    needs_a_plain_disk(folder)
    case = ("op=random-read", "engine=sync", "block=4K,64K")
    small, large = storage(folder, *case, fault="large-pages").results
    assert (small["status"], large["metrics"]["direct"]) == ("skipped", True)
    assert "multiples of 64K" in small["reason"]
    assert caches_of(storage(folder, *case, fault="large-pages,no-direct")) == ["used", "bypassed"]


def test_a_deep_queue_is_spread_over_several_files(folder):
    done = storage(folder, "op=random-read", "block=4K", "depth=256,1024")
    assert_healthy(done)
    shallow, deep = (each["metrics"] for each in done.results)
    assert (shallow["files"], deep["files"]) == (16 if shallow["shared"] else 1, 16)


@pytest.mark.parametrize("fault", ["none", "no-direct"])
def test_reads_are_shown_to_come_from_the_disk(folder, fault):
    needs_a_plain_disk(folder)
    done = storage(folder, "op=read,small-files", fault=fault)
    for each in done.results:
        assert each["metrics"]["direct"] == (fault == "none")
        assert each["metrics"]["page_cache"] == "bypassed"


@pytest.mark.parametrize("op", ["write", slow("read"), slow("random-read")])
def test_a_bit_that_changes_on_the_disk_is_found_and_placed(folder, op):
    """A pass makes 256 random reads however slow it is, and so reads every block here."""
    done = storage(folder, f"op={op}", "block=8K", fault="flip")
    found = only_failure(done, "storage-corrupt")
    details = found["details"]
    assert (details["offset"], details["wrong_bits"], details["repeats"]) == (FAULT_OFFSET, 1, True)
    assert int(details["expected"], 16) ^ int(details["found"], 16) == 0x10 << 56
    assert f"offset {FAULT_OFFSET} of a test file in {folder}" in found["message"]
    assert f"expected {details['expected']}, found {details['found']}" in found["message"]


def test_a_misplaced_sector_says_where_it_was_written(folder):
    details = only_failure(storage(folder, "op=read", fault="swap"), "storage-corrupt")["details"]
    assert (details["damage"], details["written_at_offset"]) == ("misplaced", 0)
    assert details["offset"] // 4096 * 4096 == FAULT_SECTOR


@pytest.mark.parametrize(
    ("op", "block"), [("write", "1M"), slow("read", "1M"), ("small-files", "2M")]
)
def test_a_short_write_that_claims_to_be_whole_is_found_and_placed(folder, op, block):
    done = storage(folder, f"op={op}", f"block={block}", "engine=sync", "depth=1", fault="lie")
    details = only_failure(done, "storage-corrupt")["details"]
    assert details["offset"] // 4096 * 4096 == FAULT_SECTOR


@pytest.mark.parametrize("op", ["write", "small-files"])
def test_a_read_that_leaves_part_of_its_buffer_is_not_covered_by_the_write(folder, op):
    done = storage(folder, f"op={op}", "block=2M", "engine=sync", "depth=1", fault="unfilled")
    offset = only_failure(done, "storage-corrupt")["details"]["offset"]
    assert FAULT_OFFSET <= offset < FAULT_OFFSET + 16  # a right byte may be 0


@pytest.mark.slow
def test_a_lost_end_of_a_write_or_of_a_file_is_named(folder):
    lost = only_failure(storage(folder, "op=write", fault="lose"), "storage-corrupt")
    assert "as after a short or lost write" in lost["message"]
    assert FAULT_OFFSET <= lost["details"]["offset"] < FAULT_OFFSET + 16  # a right byte may be 0
    cut = only_failure(storage(folder, "op=write", fault="truncate"), "storage-corrupt")
    assert cut["details"]["offset"] == 3 * MIB // 2


def test_a_short_transfer_that_says_so_is_continued(folder):
    engines = allowed_engines()
    done = storage(folder, "op=write", f"engine={','.join(engines)}", "depth=1", fault="short")
    assert_healthy(done)
    assert [each["metrics"]["engine"] for each in done.results] == engines


@pytest.mark.slow
def test_a_bad_transfer_is_told_from_bad_stored_data(folder):
    done = storage(folder, "op=read", "engine=sync", fault="misread")
    assert only_failure(done, "storage-corrupt")["details"]["repeats"] is False


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("write-eio", f"write of 1 MiB at offset {MIB} of a test file"),
        slow("read-eio", f"read of 1 MiB at offset {MIB} of a test file"),
        ("fsync-eio", "fsync of a test file"),
        slow("stall", f"at offset {FAULT_SECTOR} of a test file"),
    ],
)
def test_a_call_that_fails_is_an_io_error(folder, fault, words):
    done = storage(folder, "op=write", "engine=sync", fault=fault)
    assert words in only_failure(done, "storage-io-error")["message"]


@pytest.mark.slow
def test_a_request_that_the_kernel_cancels_is_not_the_disks_fault(folder):
    done = storage(folder, "op=write", "engine=sync", fault="write-canceled")
    assert_not_blamed(done, "Operation canceled")


@pytest.mark.slow
def test_a_pass_takes_a_quarter_of_a_nearly_full_disk(folder):
    """A pass would otherwise write 64 MiB, however slow it is."""
    done = storage(folder, "op=write,small-files", "size=auto", fault="nearly-full")
    assert [each["metrics"]["size_bytes"] for each in done.results] == [25 * MIB] * 2


@pytest.mark.parametrize("fault", ["write-enospc", slow("fsync-enospc")])
def test_a_disk_that_fills_meanwhile_is_full_and_not_broken(folder, fault):
    done = storage(folder, "op=write", "engine=sync", fault=fault)
    assert done.code == 3
    assert "No space left on device" in done.finding("storage-full")["message"]


@pytest.mark.parametrize("op", ["write", "small-files"])
def test_a_size_that_would_fill_the_disk_is_refused(folder, op):
    assert_not_blamed(storage(folder, f"op={op}", "size=4000T"), "could fill it; at most size=")


@pytest.mark.slow
def test_a_large_size_does_not_prolong_a_pass_of_small_files(folder):
    done = storage(folder, "op=small-files", "size=256M", "block=4K", "depth=1", env=STEP_CLOCK)
    assert done.results[0]["metrics"]["size_bytes"] == 256 * 4096


@pytest.mark.parametrize(
    ("action", "calls", "forbidden"),
    [
        (REFUSE, [IO_URING_SETUP], ["io_uring"]),
        slow(REFUSE, [IO_URING_ENTER], ["io_uring"]),
        slow(KILL, [IO_URING_SETUP], ["io_uring"]),
        (REFUSE, [IO_URING_SETUP, IO_SETUP], ["io_uring", "libaio"]),
    ],
)
def test_the_next_engine_serves_where_one_is_forbidden(folder, action, calls, forbidden):
    done = storage(folder, "op=read", preexec_fn=forbidding(action, *calls))
    assert_healthy(done)
    left = [each for each in allowed_engines() if each not in forbidden]
    assert done.results[0]["metrics"]["engine"] == left[0]


@pytest.mark.slow
def test_an_engine_that_was_asked_for_is_not_replaced(folder):
    forbid = forbidding(REFUSE, IO_URING_SETUP)
    done = storage(folder, "op=write", "engine=io_uring", preexec_fn=forbid)
    assert_not_blamed(done, "io_uring cannot be used here: Operation not permitted")


@pytest.mark.slow
def test_a_limit_on_file_size_is_not_the_disks_fault(folder):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, MIB))

    assert_not_blamed(storage(folder, "op=write", preexec_fn=limit), "ulimit -f")


@pytest.mark.parametrize(
    ("axes", "words"),
    [
        ([], "needs a folder"),
        (["path=.", "block=1000"], "a block is a multiple of 4K"),
        (["path=.", "op=small-files", "depth=65"], "try depth=64 or less"),
    ],
)
def test_bad_axes_are_refused(axes, words):
    assert_refused(measure("run", "storage", *axes), words)


def test_a_file_or_a_missing_folder_is_the_users_error():
    Path("file").write_text("precious")
    assert_not_blamed(storage("file", "op=write"), "Not a directory")
    assert_not_blamed(storage("missing", "op=write"), "No such file or directory")
    assert (os.listdir(), Path("file").read_text()) == (["file"], "precious")


def on_own_mount(mounting, *axes, as_root=False):
    """Tests the folder `mounted`, after a shell command in a mount namespace of its own."""
    Path("mounted").mkdir(exist_ok=True)
    case = ["run", "storage", "path=mounted", *axes, *ONCE, "--device=cpu", "--no-save"]
    program = ["env", "-u", "TRUEPEAK_SYSFS", PROGRAM, *case, "--format=json"]
    script = f"{mounting} || exit 99; exec {shlex.join(program)}"
    command = ["unshare", "--mount", *([] if as_root else ["--map-root-user"])]
    if subprocess.run([*command, "true"], capture_output=True, check=False).returncode:
        pytest.skip("it needs a mount namespace")
    done = subprocess.run(
        [*command, "sh", "-c", script], capture_output=True, text=True, timeout=180, check=False
    )
    if done.returncode == 99:
        pytest.skip(f"it cannot mount here: {done.stderr}")
    return Outcome(done.returncode, done.stdout, done.stderr)


def overlay_in(parent):
    layers = f"lowerdir={parent}/lower,upperdir={parent}/upper,workdir={parent}/work"
    made = " ".join(f"{parent}/{each}" for each in ("lower", "upper", "work"))
    return f"mkdir {made} && mount -t overlay -o {layers} none mounted"


@pytest.mark.parametrize(
    ("mounting", "words"),
    [
        ("mount -t tmpfs none mounted", "on tmpfs, which is memory"),
        slow("mount -t ramfs none mounted", "on ramfs, which is memory"),
        (f"mkdir t && mount -t tmpfs none t && {overlay_in('t')}", "on an overlay of tmpfs"),
    ],
)
def test_memory_is_never_reported_as_a_disk(mounting, words):
    assert_not_blamed(on_own_mount(mounting, "op=write", "size=2M"), words)


def test_an_overlay_of_a_disk_is_measured(folder):
    with tempfile.TemporaryDirectory(dir=folder) as layers:
        done = on_own_mount(overlay_in(layers), "op=read", "size=2M")
        assert os.listdir(f"{layers}/upper") == []
    assert_healthy(done)
    assert done.results[0]["metrics"]["file_system"] == "overlay"


def test_a_read_only_folder_is_the_users_error(folder):
    mounting = f"mount --bind {folder} mounted && mount -o remount,bind,ro mounted"
    assert_not_blamed(on_own_mount(mounting, "op=write", "size=2M"), "Read-only file system")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("filling", "words"),
    [
        ("true", None),
        ("fallocate -l 50M mounted/full", "is free in mounted"),
        ("{ touch $(seq -f mounted/%g 64) 2>&-; true; }", "No space left on device"),
    ],
)
def test_a_real_small_disk(folder, filling, words):
    """Its loop device reads the image through the page cache, and the record says so."""
    image = folder / "image"
    making = f"PATH=$PATH:/sbin mkfs.ext4 -q -m 0 -N 32 -O ^has_journal {image} 64M >&2"
    mounting = f"{making} && mount -o loop {image} mounted && rm {image} && {filling}"
    try:
        done = on_own_mount(mounting, "op=read", as_root=True)
    finally:
        image.unlink(missing_ok=True)
    if words:
        assert done.code == 3
        assert words in done.finding("storage-full")["message"]
    else:
        metrics = done.results[0]["metrics"]
        assert (metrics["size_bytes"], metrics["page_cache"]) == (16 * MIB, "used")


def start_and_hang(folder, fault, marker):
    case = ["storage", "op=write", f"path={folder}", "size=2M", *ONCE, "--device=cpu", "--no-save"]
    started = subprocess.Popen(
        [PROGRAM, "run", *case],
        env=environment(**faulty(fault), **marker.env),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    wait_until(Path("hung").exists)
    return started


def named(marker, name):
    return [each for each in marker.processes() if read_process(each, "comm").strip() == name]


def kill_all_at_once(marker):
    """As the end of a cgroup does: none of them gets to run again."""
    helpers_first = [*named(marker, "truepeak-sweep"), *marker.processes()]
    for number in helpers_first:
        try:
            os.kill(number, signal.SIGKILL)
        except ProcessLookupError:
            continue


@pytest.mark.parametrize("fault", ["hang", "hang,no-tmpfile"])
def test_sigkill_of_everything_leaves_nothing(folder, fault):
    marker = Marker()
    with start_and_hang(folder, fault, marker):
        worker = named(marker, "truepeak-worker")[0]
        held = [os.readlink(each) for each in Path(f"/proc/{worker}/fd").iterdir()]
        kill_all_at_once(marker)
    marker.assert_none_left()
    assert any(each.startswith(f"{folder}/") and each.endswith("(deleted)") for each in held)


@pytest.mark.parametrize("victim", ["truepeak-worker", "truepeak"])
def test_a_name_that_sigkill_interrupts_is_removed_by_the_helper(folder, victim):
    marker = Marker()
    with start_and_hang(folder, "no-tmpfile,hang-named", marker):
        sizes = [each.stat().st_size for each in folder.iterdir()]
        os.kill(named(marker, victim)[0], signal.SIGKILL)
    marker.assert_none_left()
    assert sizes == [0]


def test_a_name_that_outlives_the_helper_is_removed_by_the_next_run(folder):
    marker = Marker()
    with start_and_hang(folder, "no-tmpfile,hang-named", marker):
        kill_all_at_once(marker)
    marker.assert_none_left()
    [left] = folder.iterdir()
    other_host = ".truepeak-00000000-00000000-0"
    old, live = folder / f"{other_host}0", folder / f"{other_host}1"
    with_data, unrelated = folder / f"{left.name[:-1]}9", folder / ".truepeak-notes"
    for each in (old, live, unrelated):
        each.touch()
    with_data.write_text("precious")
    for each in (old, unrelated):
        os.utime(each, (0, 0))
    done = storage(folder, "op=small-files", fault="no-tmpfile")
    assert_healthy(done)
    assert done.results[0]["metrics"]["named"] is True
    assert set(folder.iterdir()) == {live, with_data, unrelated}
    for each in folder.iterdir():
        each.unlink()


@pytest.mark.slow
def test_a_hung_mount_ends_in_a_timeout(folder):
    done = storage(folder, "op=write", "--timeout=5", fault="hang")
    assert (done.code, done.results[0]["status"]) == (1, "timeout")
