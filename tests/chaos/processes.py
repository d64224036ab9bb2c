"""Our own descendants, the only processes that the harness may signal."""

import contextlib
import ctypes
import os
import signal
from collections import namedtuple

PR_SET_CHILD_SUBREAPER = 36

Process = namedtuple("Process", "pid name parent birth")


def adopt_orphans():
    """Keeps whatever a killed wrapper leaves behind among our descendants."""
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")


def reap_orphans():
    """Only while no other thread waits for a child."""
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def inspect(pid):
    """None unless it is alive."""
    try:
        with open(f"/proc/{pid}/stat", errors="replace") as file:
            head, _, tail = file.read().rpartition(") ")
    except OSError:
        return None
    fields = tail.split()
    if not fields or fields[0] in "ZX":
        return None
    return Process(int(pid), head.partition("(")[2], int(fields[1]), int(fields[19]))


def descendants(spared=()):
    """Parents come before their children."""
    everyone = list(filter(None, map(inspect, filter(str.isdigit, os.listdir("/proc")))))
    found, parents = [], {os.getpid()}
    while children := [process for process in everyone
                       if process.parent in parents and process.pid not in spared]:
        found += children
        parents = {child.pid for child in children}
    return found


def send(process, number):
    """False if it has gone. Its birth tells it from a later process with the same pid."""
    try:
        with open(os.pidfd_open(process.pid), "rb", buffering=0) as handle:
            current = inspect(process.pid)
            if not current or current.birth != process.birth:
                return False
            signal.pidfd_send_signal(handle.fileno(), number)
            return True
    except ProcessLookupError:
        return False


def kill_descendants(spared):
    while victims := descendants(spared):
        for victim in victims:
            send(victim, signal.SIGKILL)
