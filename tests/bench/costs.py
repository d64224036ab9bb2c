"""What a run costs, beside release 1.1.0. Each function takes a fresh Rig and returns rows."""

import itertools
import re
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path

from lockers import TRUE, Flock, Floor, Holder, RedlockRun, both_releases
from proxy import Proxy
from rig import in_turns, program
from servers import wait_until
from table import Row, paired_ratio


def command_statistics(server, field):
    """By Redis's own account, for each command: its "calls", or the "usec" spent in it."""
    found = re.findall(rf"^cmdstat_(\S+?):.*?\b{field}=(\d+)", server.call("INFO", "commandstats"), re.M)
    return {command: int(number) for command, number in found}


def wrap(rig):
    ours, release = both_releases(rig)
    # A node of a fleet has scheduled jobs to remember.
    for locker, number in itertools.product((ours, release), range(10)):
        rig.time(locker.with_options("--schedule", "* * * * *").wrap(TRUE, name=f"job-{number}"))
    lockers = ours, release, Floor(rig), Flock(rig)
    trials = [partial(rig.time, locker.wrap(TRUE)) for locker in lockers]
    today, old, floor, flock = in_turns(trials, rig.size(100, 6), burst=10)
    is_unused = not any(path.is_file() for path in rig.home.rglob("*"))
    return [paired_ratio("wrapping /bin/true, x 1.1.0", today, old, must_reach=1),
            Row("  nodes whose memory was not in use", int(is_unused), must_reach=0),
            paired_ratio("  x the floor", today, floor),
            paired_ratio("  x flock", today, flock, aim=1.6),
            paired_ratio("  1.1.0, x flock", old, flock),
            paired_ratio("  the floor, x flock", floor, flock)]


def time_drain(rig, locker, count):
    """From the end of the holder's job to the exit of the last waiter, all queued beforehand."""
    holder = Holder(rig, locker)
    command = locker.wait_and_wrap(TRUE)
    waiters = [rig.spawn(command) for _ in range(count)]
    wait_until(lambda: locker.waiters() == count, f"{count} waiters")
    started = time.perf_counter()
    holder.let_go()
    rig.join(holder.pid, *waiters)
    return time.perf_counter() - started


def drain(rig):
    count = rig.size(50, 5)
    trials = [partial(time_drain, rig, locker, count) for locker in (*both_releases(rig), Flock(rig))]
    today, old, flock = in_turns(trials, rig.size(31, 3))
    return [paired_ratio(f"draining {count} waiters, x 1.1.0", today, old, must_reach=1),
            paired_ratio("  x flock", today, flock, aim=1.3),
            paired_ratio("  1.1.0, x flock", old, flock)]


def redis_time(rig):
    runs = rig.size(50, 5)

    def trial_of(locker):
        # A script's time includes its commands, so only what the program itself sends is added up.
        with Proxy(locker.server.port) as proxy:
            rig.time(RedlockRun(rig, proxy.url, binary=locker.invocation[0]).wrap(TRUE))
            sent = set(proxy.commands().lower().split())

        def trial():
            locker.server.call("CONFIG", "RESETSTAT")
            for _ in range(runs):
                rig.time(locker.wrap(TRUE))
            spent = command_statistics(locker.server, "usec")
            return sum(spent[name] for name in spent if name.partition("|")[0] in sent) / runs / 1e6
        return trial

    today, old = in_turns(list(map(trial_of, both_releases(rig))), rig.size(31, 3))
    return [paired_ratio("Redis's time for one run, x 1.1.0", today, old, must_reach=0.85, aim=0.5)]


def count_renewal(rig, locker):
    """The script's call and the commands within it, as a mean of several renewals."""
    looks = []

    def has_renewed_since(earlier):
        looks.append(command_statistics(locker.server, "calls"))
        return looks[-1]["evalsha"] > earlier["evalsha"]

    def wait_for_renewals(count):
        for _ in range(count):
            wait_until(partial(has_renewed_since, looks[-1]), "a renewal")
        return len(looks) - 1

    holder = Holder(rig, locker)
    looks.append(command_statistics(locker.server, "calls"))
    # The first renewal may have to send its script.
    first = wait_for_renewals(2)
    last = wait_for_renewals(rig.size(3, 1))
    holder.let_go()
    rig.join(holder.pid)
    # Each look is a command too.
    commands = sum(looks[last].values()) - sum(looks[first].values()) - (last - first)
    return commands / (looks[last]["evalsha"] - looks[first]["evalsha"])


def renewal(rig):
    today, old = (count_renewal(rig, locker) for locker in both_releases(rig))
    return [Row("Redis commands in one renewal", today, f"1.1.0 has {old:.2f}", must_reach=old, aim=5)]


def schedule(rig):
    """Each round is a new node with ten jobs. Redis knows their locks, but not yet their ticks."""
    plain = RedlockRun(rig, rig.servers.single().url)
    # With -E, a run that did not win would stop the benchmark.
    scheduled = plain.with_options("--schedule", "* * * * *", "-E", "75")
    winning, ordinary = [], []
    for node in range(rig.size(50, 3)):
        rig.move_home(f"node-{node}")
        seconds = []
        for name in (f"job-{node}-{number}" for number in range(10)):
            rig.time(plain.wrap(TRUE, name=name))
            seconds.append([rig.time(locker.wrap(TRUE, name=name)) for locker in (scheduled, plain)])
        for series, samples in zip((winning, ordinary), zip(*seconds)):
            series.append(statistics.median(samples))
    return [paired_ratio("a winning --schedule run, x a plain run", winning, ordinary,
                         must_reach=1.2, aim=1.05)]


def kilobytes(pid, file, field):
    return int(re.search(rf"^{field}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.M)[1])


def wrapper_processes(pid):
    """The wrapper and its descendants, down to the job."""
    children = subprocess.run(["pgrep", "-P", str(pid)], stdout=subprocess.PIPE, text=True).stdout
    if not children:
        return []
    return [pid, *(found for child in children.split() for found in wrapper_processes(child))]


def footprint(rig, locker):
    """In MB: the largest process's peak RSS, and the PSS of all of them while the job runs."""
    holder = Holder(rig, locker)
    pids = wrapper_processes(holder.pid)
    peaks = [kilobytes(pid, "status", "VmHWM") for pid in pids]
    proportional = sum(kilobytes(pid, "smaps_rollup", "Pss") for pid in pids)
    holder.let_go()
    rig.join(holder.pid)
    # This covers the release too. Our own wait4() would report the size of this interpreter.
    whole_run = rig.output([program("time"), "-o", "/dev/stdout", "-f", "%M", *locker.wrap(TRUE)])
    return max(*peaks, int(whole_run)) / 1024, proportional / 1024


def median_footprint(rig, locker):
    samples = [footprint(rig, locker) for _ in range(rig.size(9, 2))]
    return [statistics.median(series) for series in zip(*samples)]


def memory(rig):
    lockers = *both_releases(rig), Flock(rig)
    peaks, proportionals = zip(*(median_footprint(rig, locker) for locker in lockers))
    peers = "1.1.0 {1:.2f}, flock {2:.2f}".format
    return [Row("peak memory without TLS, MB", peaks[0], peers(*peaks), must_reach=3, aim=2),
            Row("  PSS of front and keeper, holding", proportionals[0], peers(*proportionals))]
