"""Many nodes on one lock: a large pool, and a race for one tick."""

import json
import os
import re
import time
from collections import Counter

from costs import command_statistics
from lockers import TRUE, RedlockRun, both_releases
from measures import cpu_seconds
from rig import medians, program
from servers import wait_until
from table import Row, paired_ratio, ratio

SLOTS = 1024


def script_seconds(server):
    """What Redis has spent in the script, by its own account."""
    return command_statistics(server, "usec")["evalsha"] / 1e6


def connections(server):
    return int(re.search(r"connected_clients:(\d+)", server.call("INFO", "clients"))[1])


def hold_slots(rig, pool, viewer, count):
    """Real wrappers, which renew. Returns their pids, and a descriptor whose closing ends them."""
    jobs_input, gate = os.pipe()
    with open(os.devnull, "w") as nowhere:
        pids = [rig.spawn([*pool.invocation, "-q", "-w", "5m", "bench", program("cat")],
                          stdin=jobs_input, stdout=nowhere.fileno()) for _ in range(count)]
    os.close(jobs_input)
    status = [*viewer.invocation, "--status", "--json", "bench"]
    wait_until(lambda: len(json.loads(rig.output(status))["holders"]) == count, f"{count} holders",
               300)
    return pids, gate


def bid(rig):
    """The holders come from --acquire, so that no renewal is counted with the bids."""
    def trial_among(count):
        server = rig.servers.single()
        pool = RedlockRun(rig, server.url, "--limit", str(SLOTS))
        for _ in range(count):
            rig.output([*pool.invocation, "--acquire", "--ttl", "1h", "bench"])

        def trial():
            before = script_seconds(server)
            for _ in range(100):
                rig.time(pool.wrap(TRUE))
            return (script_seconds(server) - before) / 100
        return trial

    many, one = medians([trial_among(rig.size(1000, 10)), trial_among(1)], rig.size(9, 1))
    return [ratio("Redis's time for a run among 1,000 holders, x among one", many, one)]


def crowd_pool(rig, viewer, slots, waiter_count):
    """Gives Redis's share of a core in each of several seconds, and the number of runs that failed."""
    pool = viewer.with_options("--limit", str(slots))
    holders, gate = hold_slots(rig, pool, viewer, slots)
    waiters = [rig.spawn(pool.wait_and_wrap(TRUE)) for _ in range(waiter_count)]
    # --status would list the whole crowd each time, which is a load of its own.
    wait_until(lambda: connections(viewer.server) > slots + waiter_count, "the waiters", 300)
    time.sleep(rig.size(2, 0))
    shares = []
    for _ in range(rig.size(8, 1)):
        before, started = cpu_seconds(viewer.server), time.perf_counter()
        time.sleep(1)
        shares.append((cpu_seconds(viewer.server) - before) / (time.perf_counter() - started))
    os.close(gate)
    return shares, sum(rig.wait(pid) != 0 for pid in holders + waiters)


def full_pool(rig):
    """Two such crowds at once would fill the machine, so each release has it twice, in turns."""
    slots, waiter_count = rig.size(SLOTS, 10), rig.size(2000, 20)
    ours, release = both_releases(rig)
    shares, failures = {ours: [], release: []}, Counter()
    for locker in ours, release, release, ours:
        samples, failed = crowd_pool(rig, locker, slots, waiter_count)
        shares[locker] += samples
        failures[locker] += failed
    return [Row(f"of {slots:,} holders with {waiter_count:,} waiters, lost or failed", failures[ours],
                f"1.1.0 has {failures[release]}", must_reach=0),
            paired_ratio("  Redis's CPU in a second, x 1.1.0", shares[ours], shares[release],
                         must_reach=1, aim=0.5)]


def race(rig):
    """All nodes wait at a gate, which opens for them at once."""
    count = rig.size(1000, 10)
    ours = RedlockRun(rig, rig.servers.single().url, "--once-per", "3650d")
    rig.time(ours.wrap(TRUE, name="warm-up"))
    gate, opener = os.pipe()
    command = ["/bin/sh", "-c", 'read -r _; exec "$@"', "-", *ours.wrap(TRUE)]
    pids = [rig.spawn(command, stdin=gate) for _ in range(count)]
    os.close(gate)
    os.close(opener)
    statuses = Counter(map(rig.wait, pids))
    wrong = abs(statuses[0] - 1) + count - statuses[0] - statuses[75]
    return [Row("of 1,000 nodes racing for a tick, wrong results", wrong,
                f"{statuses[0]} ran, {statuses[75]} did not, {statuses[69]} gave 69")]
