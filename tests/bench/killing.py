"""How long a job outlives its deadline, by its own size and by the machine's."""

import os
import signal
import statistics
import subprocess
import time

import crowd
from lockers import RedlockRun
from proxy import Proxy
from servers import wait_until
from table import Row

TTL_MS = 1000
# From the deadline to the lease's end, as src/DEADLINES.md gives it.
MARGIN_MS = TTL_MS / 100 + 2 + TTL_MS / 10
JOB_LIFETIME_MS = 10_000
CHILDREN = 1, 500


def expiry_of(server, key):
    """By time.time(), in milliseconds; the server shares our clock."""
    return int(server.call("PEXPIRETIME", key))


def job_with(children, stamps):
    return [str(crowd.UNRULY), str(stamps), "job", str(JOB_LIFETIME_MS), f"idle={children}"]


def time_death(rig, server, children):
    """In milliseconds, until the job's last process has closed its files. With no grace there is no
    SIGTERM, and so no head start for SIGKILL."""
    stamps = rig.directory / "stamps"
    with Proxy(server.port) as proxy:
        ours = RedlockRun(rig, proxy.url, "--ttl", f"{TTL_MS}ms", "--kill-after", "0")
        # The shell keeps the expected complaint out of the table.
        pid = rig.spawn(["/bin/sh", "-c", 'exec "$@" 2>/dev/null', "sh",
                         *ours.wrap(*job_with(children, stamps))])
        wait_until(lambda: crowd.has_stamped(stamps), "the job")
        # Cut the link midway between two renewals, so that none is served and left unconfirmed.
        granted = expiry_of(server, "redlock:bench")
        wait_until(lambda: expiry_of(server, "redlock:bench") != granted, "a renewal")
        time.sleep(TTL_MS / 6000)
        proxy.silence()
        deadline = expiry_of(server, "redlock:bench") - MARGIN_MS
        crowd.wait_for_death(stamps)
        late = time.time() * 1000 - deadline
        proxy.resume()
        rig.wait(pid)
    stamps.unlink()
    server.call("FLUSHALL")
    return late


def time_bare_kill(rig, children):
    """The floor: the same job with no wrapper, from one killpg()."""
    stamps = rig.directory / "stamps"
    with subprocess.Popen(job_with(children, stamps), start_new_session=True) as leader:
        wait_until(lambda: crowd.has_stamped(stamps), "the job")
        started = time.perf_counter()
        os.killpg(leader.pid, signal.SIGKILL)
        crowd.wait_for_death(stamps)
        late = (time.perf_counter() - started) * 1000
    stamps.unlink()
    return late


def deadline_to_death(rig):
    crowds, rounds, samples = rig.size(((100, 10_000), 5, 5), ((1, 10), 1, 1))
    server = rig.servers.single()
    rig.environment["REDLOCK_MIN_UPTIME"] = "0"
    ours = {(children, others): [] for children in CHILDREN for others in crowds}
    bare = {case: [] for case in ours}
    # The crowds take turns, since the machine's own speed drifts by more than we are looking for.
    for others in crowds * rounds:
        with crowd.idle_processes(others):
            for children in CHILDREN * samples:
                ours[children, others].append(time_death(rig, server, children))
                bare[children, others].append(time_bare_kill(rig, children))
    rows = []
    for children in CHILDREN:
        few, many = (statistics.median(ours[children, others]) for others in crowds)
        bare_few, bare_many = (statistics.median(bare[children, others]) for others in crowds)
        rows += [Row(f"deadline to death, ms, children: {children}", few,
                     f"100 other processes; killpg {bare_few:.2f}"),
                 # A look at each of the 10,000 would add over 100 ms.
                 Row("  added by 10,000 other processes", many - few,
                     f"{few:.2f} to {many:.2f}; killpg {bare_few:.2f} to {bare_many:.2f}")]
    return rows
