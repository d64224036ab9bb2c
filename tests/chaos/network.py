"""Racks of nodes. Each has its own proxy to each server, so that it can be cut off alone."""

import os
import re
import socket
from multiprocessing.managers import BaseManager

from kit import Proxy

# As a sentinel, CLUSTER SLOTS and MOVED name a server. Proxies' and servers' ports all have five
# digits, so no length changes.
ADDRESS = re.compile(rb"(127\.0\.0\.1(?:\r\n\$5\r\n|\r\n:|:))(\d{5})")


class TranslatingSocket(socket.socket):
    def __init__(self, client, switch):
        super().__init__(fileno=client.detach())
        self.switch = switch

    def sendall(self, data):
        super().sendall(self.switch.translate(data))


class RackProxy(Proxy):
    """Puts the rack's proxies in place of the servers that a reply names, or clients would follow
    it around the faults. The servers talk to each other directly."""

    def __init__(self, switch, server_port):
        self.switch = switch
        super().__init__(server_port)

    def _serve(self, link):
        link.client = TranslatingSocket(link.client, self.switch)
        super()._serve(link)

    def disarm(self):
        with self.mutex:
            self.armed = []

    def is_in_use(self):
        return bool(self.links)


class Switch:
    """One rack's proxies."""

    def __init__(self, ports):
        self.proxies = {port: RackProxy(self, port) for port in ports}

    def translate(self, data):
        return ADDRESS.sub(lambda found: b"%s%d" % (found[1], self.proxies[int(found[2])].port), data)

    def tell(self, ports, method, *arguments):
        return [getattr(self.proxies[port], method)(*arguments) for port in ports]

    def pid(self):
        return os.getpid()


class SwitchProcess(BaseManager):
    """In one interpreter, the threads of all proxies would be an outage in themselves."""


SwitchProcess.register("Switch", Switch)


class Rack:
    def __init__(self, number, group):
        self.number = number
        self.ports = [server.port for server in [*group.servers, *group.sentinels]]
        self.process = SwitchProcess()
        self.process.start()
        switch = self.process.Switch(self.ports)
        self.url = switch.translate(group.url.encode()).decode()
        self.pid = switch.pid()
        self.tell = switch.tell

    def close(self):
        self.process.shutdown()
