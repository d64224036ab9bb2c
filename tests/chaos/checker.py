"""Judges the logs of finished rounds, and nothing else:  python3 tests/chaos/checker.py FOLDER..."""

import signal
import sys
from collections import defaultdict, namedtuple
from itertools import pairwise
from pathlib import Path

import excuses
import summary
from history import History, meets
from workload import PAUSE

STATUSES = {"succeeded": 0, "failed": 1, "busy": 75, "paused": 75, "already-ran": 75,
            "superseded": 75, "unavailable": 69, "lost": 125, "revoked": 125}
# For a request that is under way when its sender or a fault ends, in milliseconds.
IN_FLIGHT = 200

Finding = namedtuple("Finding", "kind detail excuse", defaults=[None])
Verdict = namedtuple("Verdict", "setup grants steps ticks repeated_ticks faults findings")


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def overlaps(history):
    for earlier, later in history.overlapping_jobs():
        yield Finding("overlap", f"{earlier.run.lock}: {earlier} and {later}",
                      excuses.for_overlap(history, earlier, later))
    for job in history.jobs:
        if not 1 <= job.slot <= history.setup.limits[job.run.lock]:
            yield Finding("overlap", f"{job.run.lock}: {job} had slot {job.slot}")


def fences_out_of_order(history):
    for jobs in grouped(history.jobs, lambda job: (job.run.lock, job.slot)).values():
        # Shared holders may start in any order among themselves.
        exclusive, shared = [], []
        for later in jobs:
            for earlier in exclusive if later.run.is_shared else exclusive + shared:
                is_same_hold = later.run.hold and later.run.hold == earlier.run.hold
                if later.fence < earlier.fence or later.fence == earlier.fence and not is_same_hold:
                    yield Finding("fence out of order", f"{later.run.lock}: {earlier}, then {later}",
                                  excuses.for_lower_fence(history, earlier, later))
            exclusive, shared = (exclusive, [*shared, later]) if later.run.is_shared else ([later], [])


def sequences_out_of_order(history):
    numbered = (job for job in history.jobs if job.run.sequence)
    for jobs in grouped(numbered, lambda job: job.run.lock).values():
        for earlier, later in pairwise(jobs):
            if later.run.sequence < earlier.run.sequence:
                yield Finding("sequence out of order", f"{later.run.lock}: {earlier}, then {later}",
                              excuses.for_lower_sequence(history, earlier, later))


def jobs_by_tick(history):
    return grouped((job for job in history.jobs if job.tick is not None),
                   lambda job: (job.run.lock, job.tick))


def repeats(history):
    """Pairs of a tick's jobs, of which the later is no retry that was asked for."""
    return [(earlier, later) for jobs in jobs_by_tick(history).values()
            for earlier, later in pairwise(jobs)
            if not earlier.attempt < later.attempt <= later.run.retries + 1]


def ticks_run_twice(history):
    for earlier, later in repeats(history):
        yield Finding("tick run twice", f"{later.run.lock} {later.tick}: {earlier} and {later}",
                      excuses.for_repeated_tick(history, earlier, later))


def may_hold_until(history, run):
    """None if it cannot have held its lock. After a fault, a lease may be left to expire, and a
    snapshot may bring back one that was released."""
    may_come_back = any(run.lock in fault.locks and fault.erased_since <= run.ended <= fault.ended
                        for fault in history.faults if fault.erased_since)
    if history.was_disturbed(run) or may_come_back:
        last_request = max([run.ended, *(outage.ended for outage in history.outages_for(run))])
        return last_request + IN_FLIGHT + run.ttl
    return run.ended if run.id in history.started else None


def had_cause_not_to_run(history, run):
    outcome = run.report["outcome"]
    if run.id in history.signals:
        return True
    if outcome == "busy":
        rivals = (other for other in history.runs.values()
                  if other.lock == run.lock and other.tick != run.tick)
        return any((until := may_hold_until(history, rival)) and meets(run, rival.began, until)
                   for rival in rivals)
    return outcome in ("unavailable", "lost") and (
        history.is_majority(len(history.servers_out_for(run))) or history.was_stalled(run))


def ticks_run_by_nobody(history):
    """One contender that found the lock held, or took the tick and was cut off, speaks for all."""
    ran = jobs_by_tick(history)
    contenders = grouped((run for run in history.runs.values() if run.tick),
                         lambda run: (run.lock, run.tick))
    for (lock, tick), runs in contenders.items():
        if (lock, tick) not in ran and not any(had_cause_not_to_run(history, run) for run in runs):
            outcomes = ", ".join(f"run {run.id} {run.report['outcome']}" for run in runs)
            yield Finding("tick run by nobody", f"{lock} {tick}: {outcomes}")


def orders_ignored(history):
    jobs = grouped(history.jobs, lambda job: job.run.lock)
    for order in history.orders:
        for job in jobs[order.lock]:
            detail = f"{order.lock}: {job} and --{order.mode} ({order.began} to {order.ended})"
            if order.mode == "pause":
                if (order.ended < job.run.began and job.began < order.began + PAUSE
                        and not job.run.is_urgent):
                    yield Finding("start in a pause", detail,
                                  excuses.for_start_in_pause(history, order, job))
            elif job.ended > order.ended and (job.run.hold == order.hold if order.hold
                                              else job.began < order.began):
                yield Finding(f"job outlived a {order.mode}", detail,
                              excuses.for_outliving(history, job, order))


def had_front_killed(history, run):
    return run.id in history.signals and run.status == -signal.SIGKILL


def leftovers(history):
    for leftover in history.leftovers:
        yield Finding(f"leftover {leftover.kind}", leftover.detail)
    for job in history.jobs:
        if job.ended > job.run.front_ended and not had_front_killed(history, job.run):
            yield Finding("leftover process", f"{job.run.lock}: {job} outlived its wrapper")


def is_status_true(history, run):
    outcome, has_run = run.report.get("outcome"), run.id in history.started
    if had_front_killed(history, run):
        return True
    if outcome == "not-started":
        return run.id in history.signals and not has_run
    if outcome == "paused" and run.is_urgent or run.hold and STATUSES.get(outcome) == 75:
        return False
    return run.status == STATUSES.get(outcome) and (
        outcome in ("lost", "revoked") or has_run == (outcome in ("succeeded", "failed")))


def false_statuses(history):
    for run in history.runs.values():
        if not is_status_true(history, run):
            yield Finding("false status", f"{run.lock}: run {run.id} gave {run.status} and "
                          f"{run.report.get('outcome')}; its job "
                          f"{'ran' if run.id in history.started else 'did not run'}")


CHECKS = [overlaps, fences_out_of_order, sequences_out_of_order, ticks_run_twice,
          ticks_run_by_nobody, orders_ignored, leftovers, false_statuses]


def judge(folder):
    history = History(folder)
    return Verdict(history.setup, len(history.jobs),
                   sum(bool(job.run.hold) for job in history.jobs), len(jobs_by_tick(history)),
                   len({(job.run.lock, job.tick) for _, job in repeats(history)}),
                   [fault.kind for fault in history.faults],
                   [finding for check in CHECKS for finding in check(history)])


def main(*folders):
    journals = [path for folder in folders for path in sorted(Path(folder).rglob("journal"))]
    if not journals:
        sys.exit("usage: checker.py FOLDER...    where a round of the chaos harness left its logs")
    verdicts = [judge(journal.parent) for journal in journals]
    summary.show(verdicts)
    return int(any(map(summary.violations, verdicts)))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
