"""Faults that take data from the servers, on every topology (see faults.py for their form)."""

import contextlib
import time
from functools import partial

from journal import now
from kit import ReplyError, wait_until

# In seconds: how old a snapshot is at the crash, and how long a slow load takes.
SNAPSHOT_AGE = (0.1, 3)
LOAD_TIME = (2.5, 5)
# A cache's entries: together several times the room that the server has left.
FILLER = "x" * 50_000
FILLERS = 60
ROOM = 10 * len(FILLER)


def eventually(condition, what):
    """Servers answer with errors while they load data or change roles."""
    def holds():
        time.sleep(0.03)
        with contextlib.suppress(ReplyError):
            return condition()
    wait_until(holds, what, seconds=120)


def figure(server, name):
    return int(server.call("INFO").split(f"\n{name}:")[1].split()[0])


def begin(topology, fault, lock, victims):
    fault.locks = topology.locks_beside(lock)
    fault.servers = fault.erased = [server.port for server in victims]
    fault.began = now()


def crash(topology, fault, random, has_snapshot=True, load_seconds=0):
    lock = random.choice(topology.locks)
    victims = topology.pick_masters(lock, random)
    if has_snapshot:
        fault.erased_since = now()
        for server in victims:
            server.snapshot()
        time.sleep(random.uniform(*SNAPSHOT_AGE))
    begin(topology, fault, lock, victims)
    for server in victims:
        topology.keep_as_master(server)
        server.kill()
        if not has_snapshot:
            (server.directory / "dump.rdb").unlink(missing_ok=True)
    if not load_seconds:
        time.sleep(random.choice([0, random.uniform(*topology.down_time)]))
    fault.served_from = now() + int(load_seconds * 1000)
    for server in victims:
        server.crash(load_seconds)
    for server in victims:
        eventually(partial(server.call, "PING"), "the server to load its data")
        # The delay would also slow down each later copy from a master.
        server.call("CONFIG", "SET", "key-load-delay", 0)
    topology.await_recovery(lock)


def crash_slowly(topology, fault, random):
    crash(topology, fault, random, load_seconds=random.uniform(*LOAD_TIME))


def flush(server, _key):
    server.call("FLUSHALL")


def evict(server, key):
    """A cache that shares the server fills it. The hash tag puts its keys on the lock's shard."""
    fillers = [f"{{{key}}}cache-{number}" for number in range(FILLERS)]
    server.call("CONFIG", "SET", "maxmemory-policy", "volatile-lru")
    server.call("CONFIG", "SET", "maxmemory", figure(server, "used_memory") + ROOM)
    try:
        for filler in fillers:
            server.call("SET", filler, FILLER, "EX", 60)
    finally:
        server.call("CONFIG", "SET", "maxmemory", 0)
    server.call("DEL", *fillers)


def remove_keys(remove, topology, fault, random):
    lock = random.choice(topology.locks)
    victims = topology.pick_masters(lock, random)
    begin(topology, fault, lock, victims)
    fault.keeps_identity = True
    fault.spares_lasting_keys = remove is evict
    for server in victims:
        # The server may be full, or have become a replica just now.
        with contextlib.suppress(ReplyError):
            remove(server, lock.key)
    fault.served_from = now()


def of_data(topology):
    return {"empty restart": partial(crash, topology, has_snapshot=False),
            "crash to a snapshot": partial(crash, topology),
            "slow load": partial(crash_slowly, topology),
            "flush": partial(remove_keys, flush, topology),
            "eviction": partial(remove_keys, evict, topology)}
