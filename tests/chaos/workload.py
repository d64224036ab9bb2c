"""The locks, and how the nodes use them. Times are in milliseconds."""

from collections import namedtuple

TTL = 2000
TICK = 1000
COMMON_OPTIONS = ["--ttl", f"{TTL}ms", "--kill-after", "200ms", "--redis-timeout", "3s"]

Lock = namedtuple("Lock", "name job_lengths options limit", defaults=[1])

# Most of the grants, and so most of the races.
BRISK = [
    Lock("plain-1", (5, 80), []),
    Lock("plain-2", (5, 80), []),
    Lock("queue-1", (5, 40), ["--wait", "1s"]),
    Lock("queue-2", (5, 40), ["--wait", "1s"]),
    Lock("pool", (20, 300), ["--wait", "500ms"], limit=3),
]
# Jobs that outlast the lease, with rivals ready to take it the moment it lapses.
LASTING = [
    Lock("long-1", (500, 4000), ["--wait", "2s"]),
    Lock("long-2", (500, 4000), ["--wait", "2s"]),
    Lock("long-pool", (500, 4000), ["--wait", "2s"], limit=2),
]
TICKING = [
    Lock("tick", (5, 100), ["--once-per", f"{TICK}ms"]),
    Lock("slow-tick", (5, 1100), ["--once-per", f"{TICK}ms"]),
    Lock("waiting-tick", (5, 600), ["--once-per", f"{TICK}ms", "--wait", "500ms"]),
]
ALL = BRISK + LASTING + TICKING
