"""The ways to run Redis, each with the faults of its servers (see faults.py for their form)."""

import time
from functools import partial

from excuses import REPLICATION_LAG
from faults import OUTAGE
from journal import now
from kit import MASTER_NAME, Backbone, is_in_sync
from losses import eventually
from network import ProxyProcess


def ports_of(servers):
    return [server.port for server in servers]


def is_master(server):
    return server.call("ROLE")[0] == "master"


def replication_offset(server):
    role = server.call("ROLE")
    return role[1] if role[0] == "master" else role[4]


def stop_writes(master, replica):
    """Returns once the replica has every write."""
    master.call("CLIENT", "PAUSE", 60000, "WRITE")
    written = replication_offset(master)
    eventually(lambda: replication_offset(replica) >= written, "the replica to catch up")


class Topology:
    voters = 1
    # Of a master that crashes, in seconds.
    down_time = OUTAGE

    @property
    def url(self):
        return self.group.url

    def ports(self):
        """Those that the nodes connect to."""
        return ports_of([*self.group.servers, *self.group.sentinels])

    def pids(self):
        return {server.pid for server in [*self.group.servers, *self.group.sentinels]}

    def locks_beside(self, _lock):
        """The names of the locks on the same servers."""
        return [lock.name for lock in self.locks]

    def keep_as_master(self, server):
        """At its next start, whatever it was at first."""
        server.arguments = ["--replicaof", "no", "one"]

    def await_recovery(self, _lock):
        pass

    def close(self):
        pass


class Single(Topology):
    def __init__(self, servers, locks):
        self.group = servers.quorum(self.voters)
        self.locks = locks

    def faults(self, _racks):
        return {"frozen server": self.freeze}

    def is_locked(self, lock):
        votes = sum(server.call("EXISTS", lock.key) for server in self.group.servers)
        return votes > self.voters // 2

    def pick_masters(self, _lock, random):
        """Mostly a minority, where there is one; at most a bare majority."""
        return random.sample(self.group.servers, random.randint(1, self.voters // 2 + 1))

    def freeze(self, fault, random):
        victims = self.pick_masters(None, random)
        fault.servers = ports_of(victims)
        for server in victims:
            server.freeze()
        time.sleep(random.uniform(*OUTAGE))
        for server in victims:
            server.thaw()


class Quorum(Single):
    voters = 5

    def __init__(self, servers, locks):
        super().__init__(servers, [lock for lock in locks if lock.limit == 1])


class Replicated(Topology):
    """Each lock lives on a master that has one replica."""

    def is_locked(self, lock):
        return self.pair_for(lock)[0].call("EXISTS", lock.key)

    def pair_in_step(self, lock):
        eventually(lambda: is_in_sync(self.pair_for(lock)[1]), "the replica")
        return self.pair_for(lock)

    def pick_masters(self, lock, _random):
        return self.pair_in_step(lock)[:1]


class Endpoint(Replicated):
    """A managed service: the nodes know only a relay, which leads to the present primary."""

    def __init__(self, servers, locks):
        self.group = servers.pair()
        self.locks = locks
        self.process = ProxyProcess()
        self.process.start()
        self.relay = self.process.Relay(*(server.directory for server in self.group.servers))
        self.port, self.pid = self.relay.port_and_pid()

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def ports(self):
        return [self.port]

    def pids(self):
        return super().pids() | {self.pid}

    def close(self):
        self.process.shutdown()

    def faults(self, _racks):
        return {f"failover {'with a lag' if lags else 'in step'}, old primary {fate}":
                partial(self.fail_over, lags, fate)
                for lags in (False, True) for fate in ("dead", "alive")}

    def pair_for(self, _):
        primary = self.relay.primary_port()
        return sorted(self.group.servers, key=lambda server: server.port != primary)

    def fail_over(self, lags, fate, fault, random):
        primary, replica = self.pair_in_step(None)
        fault.began = now()
        fault.servers = [self.port]
        if lags:
            fault.erased, fault.locks = fault.servers, self.locks_beside(None)
            fault.erased_since = now() - REPLICATION_LAG
            self.relay.lag()
            time.sleep(random.uniform(*OUTAGE))
        else:
            stop_writes(primary, replica)
        fault.served_from = now()
        self.relay.fail_over(fate)
        if fate == "alive":
            primary.call("CLIENT", "UNPAUSE")
        time.sleep(random.uniform(*OUTAGE))
        self.relay.rejoin()


class SelfHealing(Replicated):
    """The servers fail over by themselves."""
    # A master that is back this soon is mostly not replaced, so its replica copies the older data.
    down_time = (0, 0.5)

    def faults(self, racks):
        return {"failover of a dead master": self.crash, "forced failover": self.force,
                "partition": partial(self.partition, racks), "replica restart": self.restart_replica}

    def pick(self, random):
        return self.pair_in_step(random.choice(self.locks))

    def locks_on(self, master):
        return [lock.name for lock in self.locks if self.pair_for(lock)[0] is master]

    def await_recovery(self, lock):
        self.await_pair(*self.pair_for(lock))

    def crash(self, fault, random):
        """The replica has every write when the master dies, so all promises must hold."""
        master, replica = self.pick(random)
        fault.servers = [master.port]
        stop_writes(master, replica)
        master.kill()
        eventually(lambda: self.all_follow(replica), "the failover")
        self.restart_under(replica, master)

    def force(self, fault, random):
        """For a while there are two masters, and what the old one grants is lost."""
        master, replica = self.pick(random)
        fault.servers = [master.port]
        fault.is_split, fault.locks = True, self.locks_on(master)
        self.promote(replica, master, fault)
        fault.served_from = fault.began
        eventually(lambda: not is_master(master) and self.all_follow(replica), "the failover")

    def partition(self, racks, fault, random):
        """The master and one rack are cut off from the other servers and racks, which fail over.
        The nodes outside the racks go on reaching both sides."""
        master, replica = self.pick(random)
        stranded = random.choice(racks)
        fault.servers, fault.locks = [master.port], self.locks_on(master)
        fault.is_split, fault.stranded, fault.served_from = True, stranded.number, now()
        walls = {rack: [port for port in rack.ports if (port == master.port) != (rack is stranded)]
                 for rack in racks}
        for rack, ports in walls.items():
            rack.tell(ports, "wall_off")
        self.backbone.isolate(master)
        eventually(lambda: self.all_follow(replica, besides=master), "the failover")
        time.sleep(random.uniform(*OUTAGE))
        self.backbone.rejoin(master)
        for rack, ports in walls.items():
            rack.tell(ports, "tear_down_wall")
        self.demote(master, replica)
        self.await_pair(replica, master)

    def await_pair(self, one, other):
        """Either may end as the master: on a busy machine, servers fail over unasked."""
        eventually(lambda: any(is_in_sync(replica) and self.all_follow(master)
                               for master, replica in [(one, other), (other, one)]),
                   "a master and its replica to rejoin")

    def restart_replica(self, fault, random):
        master, replica = self.pick(random)
        fault.servers = [replica.port]
        self.restart_under(master, replica)


class Sentinel(SelfHealing):
    def __init__(self, servers, locks):
        self.group = servers.sentinel()
        self.backbone = Backbone()
        self.locks = locks

    def faults(self, racks):
        return {**super().faults(racks), "sentinel restart": self.restart_sentinel}

    def named_ports(self):
        return {int(sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", MASTER_NAME)[1])
                for sentinel in self.group.sentinels}

    def pair_for(self, _):
        named = self.named_ports()
        return sorted(self.group.servers, key=lambda server: server.port not in named)

    def all_follow(self, master, besides=None):
        return self.named_ports() == {master.port} and is_master(master)

    def restart_under(self, master, server):
        server.arguments = ["--replicaof", "127.0.0.1", str(master.port)]
        server.restart()

    def promote(self, replica, master, fault):
        def has_begun():
            fault.began = now()
            return self.group.sentinels[0].call("SENTINEL", "FAILOVER", MASTER_NAME)

        eventually(has_begun, "a sentinel that can fail over")
        eventually(lambda: self.all_follow(replica), "the sentinels to agree")
        self.demote(master, replica)

    def demote(self, old, new):
        """The sentinels would take ten seconds to do this."""
        old.call("REPLICAOF", "127.0.0.1", new.port)

    def restart_sentinel(self, fault, random):
        sentinel = random.choice(self.group.sentinels)
        fault.servers = [sentinel.port]
        sentinel.kill()
        time.sleep(random.uniform(*OUTAGE))
        sentinel.restart()


class Cluster(SelfHealing):
    def __init__(self, servers, locks):
        self.group = servers.cluster(replicas=1)
        self.locks = locks
        nodes = self.group.servers
        self.pairs = list(zip(nodes[:3], nodes[3:]))
        for node in nodes:
            # A replica that moved to another master would break up the pairs.
            node.arguments = ["--cluster-allow-replica-migration", "no"]
            node.call("CONFIG", "SET", "cluster-allow-replica-migration", "no")
        self.backbone = Backbone(nodes)

    def pair_for(self, lock):
        node = self.group.servers[0]
        slot = node.call("CLUSTER", "KEYSLOT", lock.key)
        owner = next(master[1] for first, last, master, *_ in node.call("CLUSTER", "SLOTS")
                     if first <= slot <= last)
        pair = next(pair for pair in self.pairs if owner in ports_of(pair))
        return sorted(pair, key=lambda server: server.port != owner)

    def locks_beside(self, lock):
        return self.locks_on(self.pair_for(lock)[0])

    def keep_as_master(self, server):
        """It keeps its role in a file."""

    def all_follow(self, master, besides=None):
        return all("cluster_state:ok" in node.call("CLUSTER", "INFO") and
                   any(slots[2][1] == master.port for slots in node.call("CLUSTER", "SLOTS"))
                   for node in self.group.servers if node.pid and node is not besides)

    def restart_under(self, master, server):
        server.restart()
        self.await_pair(master, server)

    def demote(self, old, new):
        """It finds out by itself."""

    def promote(self, replica, _, fault):
        fault.began = now()
        replica.call("CLUSTER", "FAILOVER", "TAKEOVER")


TOPOLOGIES = {"single": Single, "endpoint": Endpoint, "quorum": Quorum, "sentinel": Sentinel,
              "cluster": Cluster}
