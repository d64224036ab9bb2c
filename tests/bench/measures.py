"""Measures that give figures, and have no limits. Each takes a fresh Rig and returns rows."""

import os
import re
import shutil
import ssl
import subprocess
import time
from functools import partial
from pathlib import Path

from costs import median_footprint, time_drain
from lockers import TRUE, Etcdctl, Flock, Holder, RedlockRun
from proxy import Proxy
from rig import built, medians, program
from servers import Servers, wait_until
from table import Row, ratio


def peers(rig):
    url = rig.servers.single().url
    lockers = Flock(rig), Etcdctl(rig), RedlockRun(rig, url, binary=built("STATIC_BINARY"))
    flock, etcdctl, static = rig.compare([locker.wrap(TRUE) for locker in lockers], 50)
    flock_drain, etcdctl_drain = medians(
        [partial(time_drain, rig, locker, 50) for locker in lockers[:2]], rig.size(11, 1))
    rig.environment["LANG"] = "C.UTF-8"
    with_locale = rig.compare([RedlockRun(rig, url).wrap(TRUE), lockers[0].wrap(TRUE)], 50)
    return [ratio("wrapping /bin/true by the static program, x flock", static, flock),
            ratio("  by the ordinary one with LANG set, which flock loads", *with_locale),
            ratio("  by etcdctl lock", etcdctl, flock),
            ratio("draining 50 waiters by etcdctl lock, x flock", etcdctl_drain, flock_drain),
            Row("peak memory of etcdctl lock, MB", median_footprint(rig, lockers[1])[0])]


def count_out_of_turn(rig, locker, count):
    """Each waiter joins once the one before it is in line, and its job prints its number."""
    holder = Holder(rig, locker)
    waiters = []
    with open(rig.directory / "turns", "a+") as turns:
        for number in range(count):
            command = locker.wait_and_wrap(program("echo"), str(number))
            waiters.append(rig.spawn(command, stdout=turns.fileno()))
            wait_until(lambda: locker.waiters() == len(waiters), f"waiter {number}")
        holder.let_go()
        for pid in holder.pid, *waiters:
            rig.wait(pid)
        turns.seek(0)
        return count - sum(int(line) == turn for turn, line in enumerate(turns))


def queue(rig):
    ours = RedlockRun(rig, rig.servers.single().url)
    few = rig.size(50, 2)
    long, short = medians([partial(time_drain, rig, ours, count) for count in (10 * few, few)], 5)
    return [ratio("cost per waiter, 500 against 50", long / (10 * few), short / few),
            Row("of 1,000 waiters, failed or out of turn", count_out_of_turn(rig, ours, 20 * few))]


def trips(rig):
    server = rig.servers.single()
    rig.time(RedlockRun(rig, server.url).wrap(TRUE))

    def count(*options):
        with Proxy(server.port) as proxy:
            rig.time(RedlockRun(rig, proxy.url, *options).wrap(TRUE))
            return proxy.round_trips()

    return [Row("round trips, uncontended", count()),
            Row("  with --cron", count("--cron"))]


def quorum(rig):
    servers = rig.servers.quorum(7).servers
    for server in servers[:2]:
        server.freeze()
    # The default --min-uptime of a quorum would mean a wait of 30 s.
    # Both quorums share three servers. The frozen come first, where they would do the most harm.
    groups = servers[:5], servers[2:]
    lockers = [RedlockRun(rig, " ".join(server.url for server in group), "--min-uptime", "2s")
               for group in groups]
    commands = [locker.wrap(TRUE, name=f"bench-{i}") for i, locker in enumerate(lockers)]
    frozen, healthy, flock = rig.compare([*commands, Flock(rig).wrap(TRUE)])
    return [ratio("quorum of five, two frozen, x five healthy", frozen, healthy),
            ratio("  five healthy, x flock", healthy, flock)]


def tls(rig):
    servers = rig.enter_context(Servers(rig.directory / "secure", tls=True))
    server = servers.single()
    url = server.url
    authority = servers.directory / "tls" / "ca.crt"
    folder, bundle = rig.directory / "hashed", rig.directory / "bundle.crt"
    folder.mkdir()
    shutil.copy(authority, folder)
    subprocess.run(["openssl", "rehash", folder], check=True)
    stores = {"TLS with a hashed CA folder, x flock": folder, "  with a CA file of one": authority}
    if system_bundle := ssl.get_default_verify_paths().cafile:
        bundle.write_bytes(Path(system_bundle).read_bytes() + authority.read_bytes())
        stores["  with the system's whole bundle as CA file"] = bundle
    lockers = [Flock(rig), *(RedlockRun(rig, url, f"--tls-ca={path}") for path in stores.values())]
    ping = [program("redis-cli"), "--tls", "--cacert", str(authority), "-p", str(server.port), "PING"]
    with open(os.devnull, "w") as nowhere:
        pinged, flock, *secured = rig.compare([ping, *(locker.wrap(TRUE) for locker in lockers)],
                                              rounds=12, stdout=nowhere.fileno())
    return [ratio("a run over TLS, x redis-cli --tls PING", secured[1], pinged),
            *(ratio(measure, seconds, flock) for measure, seconds in zip(stores, secured))]


def cpu_seconds(server):
    return sum(map(float, re.findall(r"used_cpu_(?:sys|user):(\S+)", server.call("INFO", "cpu"))))


def holders(rig):
    """The ttl is short, so that every lease must be renewed; the default is renewed as often."""
    count, ttl, seconds = rig.size(1000, 10), 5, rig.size(15, 1)
    server = rig.servers.single()
    ours = RedlockRun(rig, server.url, "--ttl", str(ttl))
    rig.time(ours.wrap(TRUE))
    names = [f"bench-{number}" for number in range(count)]
    jobs_input, gate = os.pipe()
    pids = [rig.spawn(ours.wrap(program("cat"), name=name), stdin=jobs_input) for name in names]
    os.close(jobs_input)
    keys = [f"redlock:{name}" for name in names]
    wait_until(lambda: server.call("EXISTS", *keys) == count, f"{count} holders")
    before = cpu_seconds(server)
    time.sleep(seconds)
    share = (cpu_seconds(server) - before) / seconds
    os.close(gate)
    lost = sum(rig.wait(pid) != 0 for pid in pids)
    return [Row("of 1,000 simultaneous holders, leases lost", lost,
                f"ttl {ttl}s, held for {seconds}s"),
            Row("  Redis's CPU, % of one core", 100 * share)]


def list_command(rig, count):
    """Fills a server with locks that have each had one real run."""
    ours = RedlockRun(rig, rig.servers.single().url)
    for first in range(0, count, 4):
        rig.join(*[rig.spawn(ours.wrap(TRUE, name=f"bench-{first + i}")) for i in range(4)])
    command = [*ours.invocation, "--list"]
    if (listed := rig.output(command).count("bench-")) != count:
        raise RuntimeError(f"--list shows {listed} of {count} locks")
    return command


def listing(rig):
    commands = [list_command(rig, count) for count in rig.size((1000, 10000), (4, 40))]
    with open(os.devnull, "w") as nowhere:
        few, many = rig.compare(commands, rounds=7, burst=1, stdout=nowhere.fileno())
    return [Row("--list of 10,000 locks, seconds", many),
            Row("  of 1,000", few),
            ratio("  cost per 1,000 locks, 10,000 against 1,000", many / 10, few)]
