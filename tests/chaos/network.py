"""What lies between the nodes and the servers: racks, and an endpoint's relay."""

import os
from multiprocessing.managers import BaseManager

from kit import Endpoint, Server, Switch


class ProxyProcess(BaseManager):
    """In one interpreter, the threads of all proxies would be an outage in themselves."""


class Relay(Endpoint):
    def __init__(self, *directories):
        super().__init__(*map(Server, directories))

    def port_and_pid(self):
        return self.port, os.getpid()


ProxyProcess.register("Switch", Switch)
ProxyProcess.register("Relay", Relay)


class Rack:
    """Some nodes, with their own proxy to each server, so that they can be cut off alone."""

    def __init__(self, number, topology):
        self.number = number
        self.ports = topology.ports()
        self.process = ProxyProcess()
        self.process.start()
        switch = self.process.Switch(self.ports)
        self.url = switch.translate(topology.url.encode()).decode()
        self.pid = switch.pid()
        self.tell = switch.tell

    def close(self):
        self.process.shutdown()
