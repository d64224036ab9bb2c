"""One round: the nodes contend on one topology, under faults, and leave a folder of logs."""

import contextlib
import itertools
import shutil
import threading
import time
from collections import namedtuple
from concurrent import futures
from random import Random

import faults
import losses
import processes
import workload
from clocks import Clock, SkewedClock
from journal import Fault, Journal, Leftover, Setup, Stall, now
from kit import Servers, wait_until
from network import Rack
from nodes import Node
from topologies import TOPOLOGIES

RACKS = 4
# The other nodes reach the servers directly: they spare the proxies, and are the quickest rivals.
SHARE_IN_RACKS = 0.6
# Of the first few nodes, in seconds. Close enough for them to meet the others at the same ticks.
SKEWS = [2, 0, -1, -4, -9]
# Longer than any run of the workload can take, in seconds.
LONGEST_RUN = 30
# What the product allows itself for killing a job, in milliseconds.
SHORTEST_STALL = workload.TTL // 10

Goal = namedtuple("Goal", "grants faults within_seconds least_seconds nodes server_faults",
                  defaults=[0, 20, ""])


class Arena:
    def __init__(self, binary, folder, seed, topology, racks, node_count):
        self.binary = binary
        self.folder = folder
        self.seed = seed
        self.topology = topology
        self.racks = racks
        self.journal = Journal(folder)
        self.is_over = threading.Event()
        self.unharmed = {}  # run ids, by the front's pid
        self.skewed = [SkewedClock(folder / f"clock-{number}", skew)
                       for number, skew in enumerate(SKEWS[:node_count // 4])]
        self.nodes = [self.make_node(number, node_count) for number in range(node_count)]

    def make_node(self, number, count):
        rack = self.racks[number % RACKS] if number < count * SHARE_IN_RACKS else None
        clock = self.skewed[number] if number < len(self.skewed) else Clock()
        # One node in five has no home, and so no memory.
        home = self.folder / f"home-{number}" if number % 5 != 1 else None
        if home:
            home.mkdir(mode=0o700)
        return Node(self, number, rack, clock, home)

    def goes_on_after(self, seconds):
        return not self.is_over.wait(seconds)

    def inject(self, random, kinds, pauses):
        """One fault at a time, and each kind in turn, so that a short round sees many."""
        if not kinds:
            raise ValueError("this topology has no such fault")
        for kind in itertools.cycle(random.sample(list(kinds), len(kinds))):
            if not self.goes_on_after(random.uniform(*pauses)):
                return
            fault = Fault(kind, began=now())
            # With a generator of its own, how a fault turns out cannot change the next ones.
            kinds[kind](fault, Random(random.random()))
            fault.ended = now()
            self.journal.write(fault)

    def watch_for_stalls(self, is_done):
        before = now()
        while not is_done.wait(0.05):
            for rack in self.racks:
                rack.tell(rack.ports, "pending")
            after = now()
            if after - before >= SHORTEST_STALL:
                self.journal.write(Stall(before, after))
            before = after

    def node_tasks(self):
        def usable(locks):
            return [lock for lock in locks if lock in self.topology.locks]

        for node in self.nodes:
            yield node.contend, usable(workload.BRISK + workload.PAUSED), 0.8
            yield node.contend, usable(workload.LASTING + workload.BARE_HOLDS), 6
            yield node.contend, usable(workload.HOLDS + workload.HOLDS_RIVALS), 10
            yield node.contend, usable(workload.LONG_TICKS), 4
            yield node.follow_crontab, usable(workload.TICKING)
        yield self.nodes[0].keep_pausing, workload.PAUSED[0]

    def fault_tasks(self, wanted):
        of_servers = {**self.topology.faults(self.racks), **losses.of_data(self.topology)}
        yield self.inject, {kind: of_servers[kind] for kind in of_servers if wanted in kind}, (3, 8)
        yield self.inject, faults.of_clocks(self.skewed), (2, 10)
        for _ in range(2):
            yield self.inject, faults.of_processes(self), (1, 4)
        for rack in self.racks:
            yield self.inject, faults.of_links(rack), (1, 10)

    def start(self, pool, tasks):
        return [pool.submit(function, Random(f"{self.seed} {function.__name__} {number}"), *rest)
                for number, (function, *rest) in enumerate(tasks)]

    def own_pids(self):
        return self.topology.pids() | {rack.pid for rack in self.racks}

    def end_leftover_processes(self):
        for process in processes.descendants(self.own_pids()):
            self.journal.write(Leftover("process", f"{process.name}, pid {process.pid}"))
        processes.kill_descendants(self.own_pids())

    def await_unlocked(self, lock, seconds, since):
        try:
            wait_until(lambda: not self.topology.is_locked(lock), lock.name, seconds)
        except TimeoutError:
            self.journal.write(Leftover("lock", f"{lock.name}, held {seconds} s after {since}"))

    def try_out(self, lock):
        """With the faults over, it must expire, be granted again, and go with its release."""
        ttl = max(other.ttl for other in workload.ALL if other.name == lock.name)
        self.await_unlocked(lock, (ttl + workload.TTL) / 1000, "the last run")
        # The long lease tells a release from an expiry.
        patient = lock._replace(ttl=60_000, retries=0,
                                options=["--wait", "10s", "--min-uptime", "0"])
        if status := self.nodes[-1].run(patient, 1):
            self.journal.write(Leftover("lock", f"{lock.name} cannot be had: status {status}"))
        self.await_unlocked(lock, 5, "its release")

    def contend(self, pool, goal):
        contenders = self.start(pool, self.node_tasks())
        injectors = self.start(pool, self.fault_tasks(goal.server_faults))
        began = time.monotonic()
        try:
            while ((self.journal.successes < goal.grants or self.journal.faults < goal.faults
                    or time.monotonic() - began < goal.least_seconds)
                   and time.monotonic() - began < goal.within_seconds
                   and not any(task.done() for task in contenders + injectors)):
                time.sleep(0.2)
        finally:
            self.is_over.set()
            futures.wait(injectors)
            futures.wait(contenders, LONGEST_RUN)
            self.end_leftover_processes()
        for task in contenders + injectors:
            task.result()

    def play(self, goal):
        is_done = threading.Event()
        with futures.ThreadPoolExecutor(max_workers=5 * len(self.nodes) + len(workload.ALL)) as pool:
            pool.submit(self.watch_for_stalls, is_done)
            try:
                self.contend(pool, goal)
                trials = [pool.submit(self.try_out, lock) for lock in self.topology.locks]
                futures.wait(trials, LONGEST_RUN)
            finally:
                is_done.set()
                self.end_leftover_processes()
        for trial in trials:
            trial.result()


def keep_server_logs(servers, folder):
    for port, server in servers.by_port.items():
        shutil.copy(server.directory / "log", folder / f"redis-{port}.log")


def play_round(binary, folder, topology_name, seed, goal):
    folder.mkdir()
    processes.adopt_orphans()
    with contextlib.ExitStack() as stack:
        stack.callback(processes.reap_orphans)
        servers = stack.enter_context(Servers(folder / "servers"))
        stack.callback(keep_server_logs, servers, folder)
        topology = TOPOLOGIES[topology_name](servers, workload.ALL)
        stack.callback(topology.close)
        racks = [stack.enter_context(contextlib.closing(Rack(number, topology)))
                 for number in range(RACKS)]
        arena = Arena(binary, folder, seed, topology, racks, goal.nodes)
        arena.journal.write(Setup(topology_name, seed, topology.voters,
                                  {lock.name: lock.limit for lock in topology.locks},
                                  [lock.name for lock in workload.BARE_HOLDS]))
        arena.play(goal)
