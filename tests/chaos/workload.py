"""The locks, and how the nodes use them. Times are in milliseconds."""

from typing import NamedTuple

TTL = 2000
TICK = 1000
PAUSE = 1500

# A job is a command in which {} stands for its file, label and length. See support/unruly.c.
STAMPER = "stamper {}"
RESPAWNERS = ["unruly {} respawn=10000", "unruly {} respawn=10000 setsid",
              "unruly {} respawn=10000 scatter thread"]
# At a low priority, or they would starve the harness and the servers, which share the machine.
CPU_HEAVY = ["nice unruly {} busy=4", "nice unruly {} busy=4 scatter"]
ANY_JOB = [STAMPER] * 5 + RESPAWNERS + CPU_HEAVY
FAILS_ONCE = """sh -c 'stamper "$@" && [ "$REDLOCK_ATTEMPT" -gt 1 ]' sh {}"""


class Lock(NamedTuple):
    name: str
    job_lengths: tuple
    options: list
    limit: int = 1
    jobs: list = [STAMPER]
    ttl: int = TTL
    also: str = None  # the run holds that lock too, and its job stamps that lock's file
    has_sequence: bool = False
    retries: int = 0
    outwaits_outages: bool = False  # it has no --redis-timeout

    @property
    def key(self):
        return f"redlock:{self.name}"


# Most of the grants, and so most of the races.
BRISK = [
    Lock("plain-1", (5, 80), []),
    Lock("plain-2", (5, 80), []),
    Lock("queue-1", (5, 40), ["--wait", "1s"]),
    Lock("queue-2", (5, 40), ["--wait", "1s"]),
    Lock("queue-2", (5, 40), ["--wait", "1s", "--urgent"]),
    Lock("pool", (20, 300), ["--wait", "500ms"], limit=3),
    Lock("table", (20, 300), ["--wait", "500ms", "--shared"]),
    Lock("table", (5, 40), ["--wait", "1s"]),
    # One takes the common lock first, and the other last.
    Lock("a-side", (5, 80), ["--wait", "1s"], also="middle"),
    Lock("middle", (5, 80), ["--wait", "500ms"]),
    Lock("z-side", (5, 80), ["--wait", "1s"], also="middle"),
    Lock("deploy", (5, 80), ["--wait", "1s"], has_sequence=True),
]
# An operator pauses this one again and again.
PAUSED = [Lock("frozen", (5, 80), ["--wait", "500ms", *urgent]) for urgent in ([], ["--urgent"])]
# Jobs that outlast the lease, with rivals ready to take it the moment it lapses.
LASTING = [
    Lock("long-1", (500, 4000), ["--wait", "2s"], jobs=ANY_JOB),
    Lock("long-2", (500, 4000), ["--wait", "2s"], jobs=ANY_JOB),
    Lock("long-pool", (500, 4000), ["--wait", "2s"], limit=2, jobs=ANY_JOB),
    Lock("table", (500, 4000), ["--wait", "2s", "--shared"], jobs=ANY_JOB),
    Lock("a-side", (500, 4000), ["--wait", "2s"], jobs=ANY_JOB, also="middle"),
    # This lease outlasts the youth of a server that is not known to have had an earlier life.
    Lock("long-lease", (500, 4000), ["--wait", "2s"], ttl=2 * TTL),
]
TICKING = [
    Lock("tick", (5, 100), ["--once-per", f"{TICK}ms"]),
    Lock("slow-tick", (5, 1100), ["--once-per", f"{TICK}ms"]),
    Lock("waiting-tick", (5, 600), ["--once-per", f"{TICK}ms", "--wait", "500ms"]),
]
# Each node asks several times for these ticks, so that its memory has something to refuse.
LONG_TICKS = [
    Lock("long-tick", (5, 600), ["--once-per", "10s"], outwaits_outages=True),
    Lock("retried-tick", (5, 300), ["--once-per", "4s", "--retry-delay", "200ms"],
         jobs=[FAILS_ONCE], retries=2),
]

# By default an --acquire waits 30 s after each restart, and the next fault would always come first.
ACQUIRE_OPTIONS = ["--wait", "1s", "--min-uptime", f"{TTL}ms"]
# Taken for two steps that nothing watches, with --renew between them. So only the servers can carry
# these through a fault.
BARE_HOLDS = [Lock("bare-hold", (20, 2500), [], ttl=10000)]
# Taken for steps with --within. Most of these holds are shorter than their steps.
HOLDS = [
    Lock("stage", (20, 2500), [], jobs=ANY_JOB, ttl=1000),
    Lock("stage", (20, 2500), ["--urgent"], ttl=4000),
    Lock("stage", (20, 1500), ["--shared"], ttl=1000),
    Lock("stage-pool", (20, 2500), [], limit=2, ttl=1000),
]
HOLDS_RIVALS = [
    Lock("stage", (5, 80), ["--wait", "2s"]),
    Lock("stage-pool", (5, 80), ["--wait", "2s"], limit=2),
]
ALL = BRISK + PAUSED + LASTING + TICKING + LONG_TICKS + BARE_HOLDS + HOLDS + HOLDS_RIVALS
