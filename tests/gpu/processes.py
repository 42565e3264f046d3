"""Starting, pausing and ending whole trees of processes."""

import contextlib
import ctypes
import os
import signal
import subprocess
import time
from pathlib import Path

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
GRACE_SECONDS = 2

prctl = ctypes.CDLL(None).prctl


def adopt_orphans():
    """A process whose parent has died then stays among our descendants."""
    prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))


def start(command, **options):
    """A child that dies with this process, even after SIGKILL."""
    return subprocess.Popen(
        command,
        preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL)),
        **options,
    )


def living_children():
    """The ids of every process's children. Not all kernels have /proc/ID/task/ID/children."""
    children = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, ValueError):
            state, parent = Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                children.setdefault(int(parent), []).append(int(name))
    return children


def descendants(parent, spared=()):
    """Parents come before their children. The trees of `spared` are left out."""
    children = living_children()
    found = [parent]
    for each in found:
        found += [child for child in children.pop(each, []) if child not in spared]
    return found[1:]


def send(ids, number):
    for each in ids:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(each, number)


@contextlib.contextmanager
def paused(process):
    # The parent is stopped first, so that it starts no child after the list is made.
    process.send_signal(signal.SIGSTOP)
    ids = descendants(process.pid) if process.poll() is None else []
    send(ids, signal.SIGSTOP)
    try:
        yield
    finally:
        send(ids, signal.SIGCONT)
        process.send_signal(signal.SIGCONT)


def end(process):
    """SIGTERM comes first, since truepeak then saves what it has measured."""
    if process.poll() is not None:
        return
    process.terminate()
    try:
        process.wait(GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        send([process.pid, *descendants(process.pid)], signal.SIGKILL)


def kill_descendants(spared):
    """Returns the ids of those that did not die, as happens to a process stuck in a driver."""
    deadline = time.monotonic() + GRACE_SECONDS
    while (ids := descendants(os.getpid(), spared)) and time.monotonic() < deadline:
        send(ids, signal.SIGKILL)
        time.sleep(0.01)
    return ids
