#!/usr/bin/python3
"""A managed service's endpoint: one address, in front of a primary and its replica.

    with Endpoint(*servers.pair().servers) as endpoint:    # .url .primary .replica
        endpoint.lag(); endpoint.fail_over("alive"); endpoint.rejoin()

    endpoint.py DIR PRIMARY-PORT REPLICA-PORT    prints "PORT CONTROL-PORT"; see proxy.py

lag                    the replica receives nothing from now on
fail_over dead|alive   promotes the replica, which has every write unless it lags. New connections
                       go there. The old primary is killed, or lives on with its connections
rejoin                 the other server becomes a replica in step, after either of those
primary_port           where new connections go

It also has all of the proxy's methods.
"""

import sys

from proxy import Proxy, obey
from servers import Servers, is_in_sync, wait_until


def replication_offset(server):
    return int(server.call("INFO", "replication").split("master_repl_offset:")[1].split()[0])


class Endpoint(Proxy):
    def __init__(self, primary, replica):
        self.primary, self.replica = primary, replica
        self.is_lagging = False
        super().__init__(primary.port)

    def lag(self):
        self.primary.shut_out_peers()
        self.is_lagging = True

    def fail_over(self, fate):
        if fate not in ("dead", "alive"):
            raise ValueError("the old primary is either dead or alive")
        if not self.is_lagging:
            written = replication_offset(self.primary)
            wait_until(lambda: replication_offset(self.replica) >= written, "the replica")
        if fate == "dead":
            self.primary.kill()
        self.replica.call("REPLICAOF", "NO", "ONE")
        self.primary, self.replica = self.replica, self.primary
        self.server_port = self.primary.port
        self.is_lagging = True

    def rejoin(self):
        if not self.replica.pid:
            self.replica.restart()
        self.primary.admit_peers()
        self.replica.call("REPLICAOF", "127.0.0.1", self.primary.port)
        wait_until(lambda: is_in_sync(self.replica), "the replica")
        self.is_lagging = False

    def primary_port(self):
        return self.primary.port


def main(directory, *ports):
    servers = Servers(directory).by_port
    endpoint = Endpoint(*(servers[int(port)] for port in ports))
    obey(endpoint, endpoint.port)


if __name__ == "__main__":
    main(*sys.argv[1:])
