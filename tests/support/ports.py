"""Loopback ports that stay ours while nothing listens on them.

    port = reserve(directory)    # until release(port), or until the directory is removed

A test that kills its server must find the port dead, not taken by a parallel test's server.
"""

import contextlib
import os
import random
import socket
from pathlib import Path

# A cluster node's bus listens 10000 higher: above this range, and below the ephemeral ports.
PORTS = range(12000, 22000)
BUS_OFFSET = 10000
# Not under TMPDIR, which two test runs on one machine need not share.
RESERVATIONS = Path(f"/tmp/redlock-run-test-ports-{os.getuid()}")


def is_free(port):
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


def reserve(owner):
    RESERVATIONS.mkdir(exist_ok=True)
    # The system's generator, so that a seeded caller's sequence is left alone.
    for port in random.SystemRandom().sample(PORTS, 200):
        link = RESERVATIONS / str(port)
        if link.is_symlink() and not link.exists():
            release(port)
        if is_free(port) and is_free(port + BUS_OFFSET):
            with contextlib.suppress(FileExistsError):
                link.symlink_to(owner)
                return port
    raise RuntimeError("no free port")


def release(port):
    (RESERVATIONS / str(port)).unlink(missing_ok=True)
