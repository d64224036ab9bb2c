"""The contenders. Each wraps a command in its one lock, and can count those who wait for it."""

import contextlib
import copy
import json
import os
import subprocess
from pathlib import Path

import ports
from rig import built, program
from servers import wait_until

TRUE = "/bin/true"


class RedlockRun:
    def __init__(self, rig, url, *options, binary=None, server=None):
        self.rig = rig
        self.server = server
        self.invocation = [binary or rig.binary, "--url", url, *options]

    def with_options(self, *options):
        locker = copy.copy(self)
        locker.invocation = [*self.invocation, *options]
        return locker

    def wrap(self, *command, name="bench"):
        return [*self.invocation, name, *command]

    def wait_and_wrap(self, *command):
        return [*self.invocation, "--quiet", "--wait", "5m", "bench", *command]

    def waiters(self):
        status = self.rig.output([*self.invocation, "--status", "--json", "bench"])
        return json.loads(status)["waiters"]


def both_releases(rig):
    """Today's program and release 1.1.0, each on a server of its own that has served it once."""
    servers = rig.servers.single(), rig.servers.single()
    lockers = [RedlockRun(rig, server.url, binary=binary, server=server)
               for server, binary in zip(servers, (rig.binary, built("RELEASE_BINARY")))]
    for locker in lockers:
        rig.time(locker.wrap(TRUE))
    return lockers


class Floor:
    """It cannot wait."""

    def __init__(self, rig):
        self.invocation = [built("FLOOR_BINARY"), str(rig.servers.single().port)]

    def wrap(self, *command):
        return [*self.invocation, *command]


class Flock:
    def __init__(self, rig):
        self.file = rig.directory / "flock"
        self.file.touch()

    def wrap(self, *command):
        return [program("flock"), str(self.file), *command]

    wait_and_wrap = wrap

    def waiters(self):
        inode = f":{self.file.stat().st_ino} "
        locks = Path("/proc/locks").read_text().splitlines()
        return sum("->" in line and inode in line for line in locks)


class Etcdctl:
    """With an etcd of its own which, like the Redis beside it, never waits for the disk."""

    def __init__(self, rig):
        self.rig = rig
        port = rig.servers.unused_port()
        clients, peers = (f"http://127.0.0.1:{n}" for n in (port, rig.servers.unused_port()))
        with open(rig.directory / "etcd.log", "w") as log:
            server = subprocess.Popen(
                [program("etcd"), "--data-dir", rig.directory / "etcd", "--unsafe-no-fsync",
                 "--listen-client-urls", clients, "--advertise-client-urls", clients,
                 "--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers,
                 "--initial-cluster", f"default={peers}"], env={}, stdout=log, stderr=log)
        rig.callback(server.wait)
        rig.callback(server.kill)
        self.invocation = [program("etcdctl"), "--endpoints", clients]
        wait_until(lambda: not ports.is_free(port), "etcd to listen")
        wait_until(lambda: rig.output([*self.invocation, "put", "ready", "yes"]), "etcd to answer")

    def wrap(self, *command):
        return [*self.invocation, "lock", "bench", "--", *command]

    wait_and_wrap = wrap

    def waiters(self):
        keys = self.rig.output([*self.invocation, "get", "--prefix", "--keys-only", "bench/"])
        return len(keys.split()) - 1


class Holder:
    """A wrapper whose job has started, and reads a FIFO until let_go()."""

    def __init__(self, rig, locker):
        fifo = rig.directory / "gate"
        os.mkfifo(fifo)
        self.pid = rig.spawn(locker.wrap(program("cat"), str(fifo)))
        wait_until(lambda: self._open(fifo), "the holder's job")
        fifo.unlink()

    def _open(self, fifo):
        with contextlib.suppress(OSError):
            self.gate = open(os.open(fifo, os.O_WRONLY | os.O_NONBLOCK), "wb")
            return True
        return False

    def let_go(self):
        self.gate.close()
