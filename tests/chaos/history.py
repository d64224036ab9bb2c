"""A round's folder, read back: the harness's journal, and the stamps that the jobs wrote."""

from collections import defaultdict
from dataclasses import dataclass

import journal
from kit import overlaps


@dataclass(eq=False)
class Job:
    run: journal.Run
    slot: int
    fence: int
    tick: int
    attempt: int
    began: int
    ended: int
    longest_pause: int = 0  # between two stamps

    def __str__(self):
        return f"run {self.run.id} ({self.began} to {self.ended}, fence {self.fence})"


def meets(span, began, ended):
    return span.began <= ended and began <= span.ended


class History:
    def __init__(self, folder):
        entries = journal.read(folder)
        self.setup, = entries[journal.Setup]
        self.runs = {run.id: run for run in entries[journal.Run]}
        self.faults = [fault for fault in entries[journal.Fault] if fault.struck]
        self.orders = entries[journal.Order]
        self.stalls = entries[journal.Stall]
        self.leftovers = entries[journal.Leftover]
        self.signals = {fault.run: fault for fault in self.faults if fault.run}
        self.by_label = {}
        self.turns = defaultdict(list)  # labels in the order they stamped, by file and slot
        for path in sorted(folder.glob("*.stamps")):
            with open(path) as stamps:
                for line in stamps:
                    self.add_stamp(path.stem, *line.split())
        # Those of one lock are in the order of their first stamps. With --retry, a run has several.
        self.jobs = list(self.by_label.values())
        self.started = {job.run.id for job in self.jobs}

    def add_stamp(self, file, label, _role, _pid, time):
        if label not in self.by_label:
            run_id, *numbers = label.split(",")
            self.by_label[label] = Job(self.runs[run_id], *(int(n) if n else None for n in numbers),
                                       int(time), int(time))
        job = self.by_label[label]
        job.longest_pause = max(job.longest_pause, int(time) - job.ended)
        job.ended = max(job.ended, int(time))
        turns = self.turns[file, job.slot]
        if turns[-1:] != [label]:
            turns.append(label)

    def overlapping_jobs(self):
        """Pairs, the earlier first. The order of the stamps decides, and no clock."""
        rank = {label: number for number, label in enumerate(self.by_label)}
        pairs = {tuple(sorted(map(rank.get, pair)))
                 for turns in self.turns.values() for pair in overlaps(turns)
                 if not all(self.by_label[label].run.is_shared for label in pair)}
        return [(self.jobs[earlier], self.jobs[later]) for earlier, later in sorted(pairs)]

    def outages_for(self, run):
        """The faults of servers, and of its own links, while it lived."""
        return [fault for fault in self.faults if fault.servers and fault.rack in (None, run.rack)
                and meets(fault, run.began, run.ended)]

    def servers_out_for(self, run):
        return {port for fault in self.outages_for(run) for port in fault.servers}

    def is_majority(self, count):
        return count > self.setup.voters // 2

    def was_stalled(self, run):
        return any(meets(stall, run.began, run.ended) for stall in self.stalls)

    def was_disturbed(self, run, besides=None):
        return (run.id in self.signals or self.was_stalled(run)
                or any(outage is not besides for outage in self.outages_for(run)))
