#!/usr/bin/python3 -S
"""Real Redis servers on loopback, run from $REDIS_SERVER (default redis-server).

    with Servers(directory) as servers:
        server = servers.single("--maxmemory", "1mb")    # .port .url .pid .call("GET", "key")
        server.kill(); server.restart(); server.freeze(); server.thaw()
        server.snapshot(); server.crash(load_seconds=4)
        group = servers.quorum(5)                        # or .sentinel(), .cluster(replicas=1)
        group.url, group.servers, group.sentinels

From a shell, where helpers.bash wraps it. A start prints three lines: URL, ports, sentinels' ports.

    servers.py DIR [--tls] single|pair|quorum N|cluster REPLICAS|sentinel [REDIS-ARGUMENT]...
    servers.py DIR kill|restart|freeze|thaw|snapshot|crash PORT...
    servers.py DIR crash-slowly SECONDS PORT...
    servers.py DIR unused-port|close

With --tls every port speaks TLS only, with the certificates in DIR/tls. "--requirepass P" is not
put in the URL. $SENTINEL_PASSWORD guards the sentinels.
Every server also listens on DIR/PORT/redis.sock.
"""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections import namedtuple
from pathlib import Path

import certificates
import ports
import resp

MASTER_NAME = "main"
SLOTS = 16384
DATA_SETTINGS = ["save ''", "repl-diskless-sync-delay 0"]
# Replicas and sentinels log in as this user, so that a master can be cut off from them alone.
PEER_SETTINGS = ["user peer on nopass ~* &* +@all", "masteruser peer", "masterauth any"]
CLUSTER_SETTINGS = [*PEER_SETTINGS, "cluster-enabled yes", "cluster-node-timeout 1500",
                    "cluster-replica-validity-factor 0"]

KEY_LOAD_SECONDS = 0.025
# In a snapshot: a string of 1,024 bytes that expired in 1970. Redis reads it, and then drops it.
EXPIRED_KEY = b"\xfc" + (1).to_bytes(8, "little") + b"\x00\x07padding\x44\x00" + bytes(1024)
# A checksum of zero is not checked.
SNAPSHOT_END = b"\xff" + bytes(8)

Group = namedtuple("Group", "url servers sentinels", defaults=[()])


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.01)


def password_in(arguments):
    return dict(zip(arguments, arguments[1:])).get("--requirepass")


def addresses(servers):
    return ",".join(f"127.0.0.1:{server.port}" for server in servers)


def pad_snapshot(path, key_count):
    """Makes it take longer to load, without changing the data that results."""
    body = path.read_bytes()[:-len(SNAPSHOT_END)] if path.exists() else b"REDIS0009"
    path.write_bytes(body.replace(EXPIRED_KEY, b"") + EXPIRED_KEY * key_count + SNAPSHOT_END)


class Server:
    """All its state is in its directory, so that another process can take over."""

    def __init__(self, directory):
        self.directory = directory
        self.port = int(directory.name)
        self.arguments, self.url = json.loads((directory / "server.json").read_text())
        self.child = None

    @property
    def pid(self):
        """None once it has died, even if its number has been given to another process."""
        with contextlib.suppress(OSError, ValueError):
            pid = int((self.directory / "pid").read_text())
            if self.directory.samefile(f"/proc/{pid}/cwd"):
                return pid
        return None

    def call(self, *words):
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
            connection.settimeout(30)
            connection.connect(str(self.directory / "redis.sock"))
            if password := password_in(self.arguments):
                connection.sendall(resp.encode("AUTH", password))
                resp.read(replies)
            connection.sendall(resp.encode(*words))
            return resp.read(replies)

    def start(self, *arguments):
        program = os.environ.get("REDIS_SERVER", "redis-server")
        with open(self.directory / "log", "ab") as log:
            self.child = subprocess.Popen(
                [program, self.directory / "redis.conf", *self.arguments, *arguments],
                cwd=self.directory, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                start_new_session=True)
        (self.directory / "pid").write_text(str(self.child.pid))
        wait_until(self._answers, f"the server on port {self.port}")

    def _answers(self):
        if self.child.poll() is not None:
            raise RuntimeError("the server exited:\n" + (self.directory / "log").read_text())
        try:
            self.call("PING")
        except OSError:
            return False
        except resp.ReplyError:
            pass
        return True

    def _signal(self, number):
        if pid := self.pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def kill(self):
        self._signal(signal.SIGKILL)
        wait_until(lambda: not self.pid and ports.is_free(self.port), f"port {self.port} to close")
        if self.child:
            self.child.wait()

    def restart(self):
        """Comes back on the same port, with no keys."""
        self.kill()
        (self.directory / "dump.rdb").unlink(missing_ok=True)
        self.start()

    def snapshot(self):
        self.call("SAVE")

    def crash(self, load_seconds=0):
        """SIGKILL, and a restart from the last snapshot. It returns while a slow load goes on."""
        self.kill()
        if not load_seconds:
            self.start()
            return
        pad_snapshot(self.directory / "dump.rdb", round(float(load_seconds) / KEY_LOAD_SECONDS))
        self.start("--key-load-delay", str(round(KEY_LOAD_SECONDS * 1e6)),
                   "--loading-process-events-interval-bytes", "1024")

    def shut_out_peers(self):
        """Its replicas and sentinels lose it, while its clients go on."""
        self.call("ACL", "SETUSER", "peer", "-@all")
        self.call("CLIENT", "KILL", "USER", "peer")

    def admit_peers(self):
        self.call("ACL", "SETUSER", "peer", "+@all")
        self.call("CLIENT", "KILL", "USER", "peer")

    def freeze(self):
        self._signal(signal.SIGSTOP)

    def thaw(self):
        self._signal(signal.SIGCONT)


class Servers:
    def __init__(self, directory, tls=False):
        self.directory = Path(directory).resolve()
        self.directory.mkdir(parents=True, exist_ok=True)
        self.tls = tls
        self.scheme = "rediss" if tls else "redis"
        self.by_port = {int(path.parent.name): Server(path.parent)
                        for path in self.directory.glob("*/server.json")}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        for server in self.by_port.values():
            server.kill()
        self.by_port = {}
        for home in self.directory.glob("[0-9]" * 5):
            ports.release(home.name)
            shutil.rmtree(home)

    def unused_port(self):
        port = ports.reserve(self.directory)
        (self.directory / str(port)).mkdir()
        return port

    def _listen_settings(self, port):
        if not self.tls:
            return [f"port {port}"]
        home = self.directory / "tls"
        certificates.create(home)
        return ["port 0", f"tls-port {port}", f'tls-ca-cert-file "{home}/ca.crt"',
                f'tls-cert-file "{home}/server.crt"', f'tls-key-file "{home}/server.key"',
                "tls-auth-clients optional", "tls-replication yes", "tls-cluster yes"]

    def _start(self, settings, arguments):
        port = self.unused_port()
        home = self.directory / str(port)
        lines = ["bind 127.0.0.1", "unixsocket redis.sock", *self._listen_settings(port), *settings]
        (home / "redis.conf").write_text("\n".join(lines) + "\n")
        (home / "server.json").write_text(
            json.dumps([[str(word) for word in arguments], f"{self.scheme}://127.0.0.1:{port}"]))
        server = self.by_port[port] = Server(home)
        server.start()
        return server

    def single(self, *arguments, settings=()):
        if password := password_in(arguments):
            arguments += ("--masterauth", password)
        return self._start([*DATA_SETTINGS, *settings], arguments)

    def quorum(self, count, *arguments):
        servers = [self.single(*arguments) for _ in range(int(count))]
        return Group(" ".join(server.url for server in servers), servers)

    def pair(self, *arguments):
        """A master and its replica."""
        master = self.single(*arguments, settings=PEER_SETTINGS)
        replica = self.single(*arguments,
                              settings=[*PEER_SETTINGS, f"replicaof 127.0.0.1 {master.port}"])
        wait_until(lambda: is_in_sync(replica), "the replica")
        return Group(master.url, [master, replica])

    def sentinel(self, *arguments, sentinel_password=None):
        """A master, its replica and three sentinels, ready to fail over."""
        master, replica = self.pair(*arguments).servers
        # A sentinel may take a second to reach a new master, and must not depose it for that.
        settings = [f"sentinel monitor {MASTER_NAME} 127.0.0.1 {master.port} 2",
                    f"sentinel down-after-milliseconds {MASTER_NAME} 1500",
                    f"sentinel failover-timeout {MASTER_NAME} 3000",
                    f"sentinel auth-user {MASTER_NAME} peer",
                    f"sentinel auth-pass {MASTER_NAME} any"]
        guard = ["--requirepass", sentinel_password] if sentinel_password else []
        sentinels = [self._start(settings, ["--sentinel", *guard]) for _ in range(3)]
        wait_until(lambda: all(map(can_fail_over, sentinels)), "the sentinels to meet")
        url = f"{self.scheme}+sentinel://{addresses(sentinels)}/{MASTER_NAME}"
        return Group(url, [master, replica], sentinels)

    def cluster(self, replicas=0, *arguments):
        """Three masters with a third of the slots each; node i + 3 replicates node i."""
        nodes = [self.single(*arguments, settings=CLUSTER_SETTINGS)
                 for _ in range(3 * (1 + int(replicas)))]
        masters, followers = nodes[:3], nodes[3:]
        for i, master in enumerate(masters):
            master.call("CLUSTER", "ADDSLOTS", *range(SLOTS * i // 3, SLOTS * (i + 1) // 3))
        for i, node in enumerate(nodes):
            node.call("CLUSTER", "SET-CONFIG-EPOCH", i + 1)
        for i, node in enumerate(nodes):
            for other in nodes[:i]:
                node.call("CLUSTER", "MEET", "127.0.0.1", other.port)
        wait_until(lambda: all_see(nodes, "master", len(nodes)), "the nodes to meet")
        for i, follower in enumerate(followers):
            follower.call("CLUSTER", "REPLICATE", masters[i % 3].call("CLUSTER", "MYID"))
        wait_until(lambda: all(map(is_in_sync, followers))
                   and all_see(nodes, "slave", len(followers))
                   and all("cluster_state:ok" in node.call("CLUSTER", "INFO") for node in nodes),
                   "the cluster")
        return Group(f"{self.scheme}+cluster://{addresses(masters)}", nodes)


def is_in_sync(replica):
    return "master_link_status:up" in replica.call("INFO", "replication")


def can_fail_over(sentinel):
    replicas = sentinel.call("SENTINEL", "REPLICAS", MASTER_NAME)
    peers = sentinel.call("SENTINEL", "SENTINELS", MASTER_NAME)
    return len(peers) == 2 and any("ok" in fields for fields in replicas)


def all_see(nodes, role, count):
    return all(node.call("CLUSTER", "NODES").count(role) == count for node in nodes)


def main(directory, *words):
    tls = words[0] == "--tls"
    action, *arguments = words[1:] if tls else words
    servers = Servers(directory, tls)
    if action in ("kill", "restart", "freeze", "thaw", "snapshot", "crash"):
        for port in arguments:
            getattr(servers.by_port[int(port)], action)()
    elif action == "crash-slowly":
        for port in arguments[1:]:
            servers.by_port[int(port)].crash(arguments[0])
    elif action == "close":
        servers.close()
    elif action == "unused-port":
        print(servers.unused_port())
    else:
        group = {
            "single": lambda: servers.quorum(1, *arguments),
            "quorum": lambda: servers.quorum(*arguments),
            "pair": lambda: servers.pair(*arguments),
            "cluster": lambda: servers.cluster(*arguments),
            "sentinel": lambda: servers.sentinel(
                *arguments, sentinel_password=os.environ.get("SENTINEL_PASSWORD")),
        }[action]()
        print(group.url)
        print(*(server.port for server in group.servers))
        print(*(server.port for server in group.sentinels))


if __name__ == "__main__":
    main(*sys.argv[1:])
