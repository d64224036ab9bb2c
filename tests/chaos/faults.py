"""Faults of processes, links and clocks; those of servers are in topologies.py.

Each is a function of a journal.Fault, which it fills in, and a random generator. It returns when
it has healed.
"""

import contextlib
import signal
import time
from functools import partial

import processes

# From a hiccup to twice the lease.
OUTAGE = (0.2, 4)


def pick_wrapper(arena, random):
    """A run's id, front and keeper; mostly of one whose job is running. No run is picked twice,
    since nothing is promised once both of its processes are out."""
    tree = processes.descendants()
    by_pid = {process.pid: process for process in tree}
    parents = {process.parent for process in tree}
    keepers = [process for process in tree
               if process.name == "redlock-keeper" and process.parent in arena.unharmed]
    holders = [keeper for keeper in keepers if keeper.pid in parents]
    if candidates := holders if random.random() < 0.8 else keepers:
        keeper = random.choice(candidates)
        if run := arena.unharmed.pop(keeper.parent, None):
            return run, {"front": by_pid[keeper.parent], "keeper": keeper}
    return None, None


def signal_wrapper(arena, role, number, fault, random):
    seconds = random.uniform(*OUTAGE)
    fault.run, wrapper = pick_wrapper(arena, random)
    fault.struck = bool(wrapper) and processes.send(wrapper[role], number)
    if fault.struck and number == signal.SIGSTOP:
        time.sleep(seconds)
        processes.send(wrapper[role], signal.SIGCONT)


def of_processes(arena):
    return {f"{harm} {role}": partial(signal_wrapper, arena, role, number)
            for role in ("front", "keeper")
            for harm, number in (("killed", signal.SIGKILL), ("stopped", signal.SIGSTOP))}


def pick_links(rack, fault, random):
    """All of the rack's, or some. Returns a function that calls a method of their proxies."""
    count = random.choice([len(rack.ports), random.randint(1, len(rack.ports))])
    fault.rack = rack.number
    fault.servers = random.sample(rack.ports, count)
    return partial(rack.tell, fault.servers)


def impair(rack, method, fault, random):
    tell = pick_links(rack, fault, random)
    tell(method, *([random.uniform(0.02, 0.8)] if method == "delay" else []))
    time.sleep(random.uniform(*OUTAGE))
    tell("resume")


def reset(rack, fault, random):
    tell = pick_links(rack, fault, random)
    fault.struck = any(tell("is_in_use"))
    tell("reset")


def ambush(rack, trap, fault, random):
    """Traps a few requests on each link. Those that are kept reach the server late."""
    tell = pick_links(rack, fault, random)
    skips = random.sample(range(8), 3)
    for skip in skips:
        tell(trap, skip)
    time.sleep(random.uniform(0.5, 2.5))
    fault.struck = min(tell("pending")) < len(skips)
    tell("disarm")
    for port in fault.servers:
        # The server may be down.
        with contextlib.suppress(OSError):
            rack.tell([port], "deliver")


def of_links(rack):
    return {
        "silent link": partial(impair, rack, "silence"),
        "refused link": partial(impair, rack, "refuse"),
        "delayed replies": partial(impair, rack, "delay"),
        "reset link": partial(reset, rack),
        "lost reply": partial(ambush, rack, "drop_reply"),
        "reset for a reply": partial(ambush, rack, "cut_reply"),
        "late request": partial(ambush, rack, "hold_request"),
        "repeated request": partial(ambush, rack, "copy_request"),
    }


def jump_clock(clocks, most_seconds, fault, random):
    clock = random.choice(clocks)
    usual = clock.offset
    clock.set(usual + random.choice([-1, 1]) * random.randint(1, most_seconds))
    fault.detail = f"{clock.path.name} at {clock.offset:+d} s"
    time.sleep(random.uniform(*OUTAGE))
    clock.set(usual)


def of_clocks(clocks):
    # Ticks are promised for clocks up to an hour apart.
    return {"clock off by seconds": partial(jump_clock, clocks, 10),
            "clock off by minutes": partial(jump_clock, clocks, 50 * 60)}
