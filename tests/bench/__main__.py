"""Measures today's program beside release 1.1.0, a bare lock (floor.c) and flock(1).

    make bench BENCH='[--quick] [--all] [NAME]...'

Contenders take turns within one run, so that a machine's speed and its passing load cancel out.
The status is 1 if a measure misses what it must reach.
"""

import argparse
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "support"))

import costs
import crowds
import killing
import measures
import scale
import table
from rig import Rig

WITH_LIMITS = {
    "wrap": costs.wrap,
    "drain": costs.drain,
    "redis-time": costs.redis_time,
    "renewal": costs.renewal,
    "schedule": costs.schedule,
    "memory": costs.memory,
    "pool": crowds.full_pool,
    "health": scale.health,
    "pause": scale.pause,
    "crontab": scale.crontab,
}
FIGURES_ONLY = {
    "peers": measures.peers,
    "queue": measures.queue,
    "trips": measures.trips,
    "quorum": measures.quorum,
    "tls": measures.tls,
    "holders": measures.holders,
    "bid": crowds.bid,
    "race": crowds.race,
    "list": measures.listing,
    "kill": killing.deadline_to_death,
}
BENCHMARKS = WITH_LIMITS | FIGURES_ONLY


def parse_arguments():
    parser = argparse.ArgumentParser(prog="bench")
    parser.add_argument("--quick", action="store_true",
                        help="try the harness with small sizes, and judge nothing")
    parser.add_argument("--all", action="store_true", help="add the measures that have no limit")
    parser.add_argument("names", nargs="*", metavar="NAME", help=" ".join(BENCHMARKS))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"unknown: {' '.join(sorted(unknown))}; choose from: {' '.join(BENCHMARKS)}")
    return arguments


def main():
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    load, started = os.getloadavg()[0], time.monotonic()
    rows = []
    for name in arguments.names or (BENCHMARKS if arguments.all else WITH_LIMITS):
        print(f"{time.monotonic() - started:3.0f} s: measuring {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder, Rig(Path(folder), arguments.quick) as rig:
            rows += BENCHMARKS[name](rig)
    print(f"\n{os.cpu_count()} cores, load {load:.2f} at the start, "
          f"{time.monotonic() - started:.0f} s in all\n")
    print(table.render(rows))
    if arguments.quick:
        print("\nThis was a quick run with small sizes, so the figures and verdicts mean nothing.")
        return False
    return any(row.is_missed for row in rows)


sys.exit(main())
