"""What the harness did and saw: the file `journal`, one JSON object a line.

Times are milliseconds since boot, as in the jobs' stamps.
"""

import dataclasses
import json
import threading
import time
from dataclasses import dataclass, field


def now():
    return int(time.clock_gettime(time.CLOCK_BOOTTIME) * 1000)


@dataclass
class Setup:
    topology: str
    seed: int
    voters: int  # 1, unless the servers form a quorum
    limits: dict  # by the lock's name
    bare_holds: list  # names of the locks whose steps run without --within


@dataclass
class Run:
    """One redlock-run, from its start to the end of its last process."""
    id: str
    lock: str
    node: int
    has_home: bool
    rack: int  # None if its node has no proxies
    ttl: int
    began: int
    front_ended: int
    ended: int
    status: int
    report: dict  # empty if it wrote none
    messages: list
    also: str = None  # a second lock
    is_shared: bool = False
    is_urgent: bool = False
    sequence: int = None
    retries: int = 0
    hold: str = None  # a step's token
    held_since: int = None  # when that hold was asked for

    @property
    def tick(self):
        return self.report.get("tick")


@dataclass
class Order:
    """A --release, a --revoke or a --pause that has succeeded."""
    id: str
    mode: str
    lock: str
    rack: int
    began: int
    ended: int
    hold: str = None  # the token of a --release
    # As a run has them.
    also = held_since = None


@dataclass
class Fault:
    kind: str
    began: int = 0
    ended: int = 0
    struck: bool = True  # false if it found no victim
    run: str = None  # whose front or keeper was signalled
    rack: int = None  # whose links suffered; None for all
    servers: list = field(default_factory=list)  # ports that were out of reach
    erased: list = field(default_factory=list)  # ports that lost data of which there is no replica
    erased_since: int = 0  # they kept what was written before
    keeps_identity: bool = False  # they neither restarted nor were replaced
    spares_lasting_keys: bool = False  # they kept the keys that have no expiry
    is_split: bool = False  # there were two masters
    locks: list = field(default_factory=list)  # those on the servers that were erased or split
    served_from: int = 0  # no earlier than this did a server answer without that data
    stranded: int = None  # the rack that a partition left with the old master
    detail: str = ""


@dataclass
class Stall:
    """The harness or its proxies did not get to run."""
    began: int
    ended: int


@dataclass
class Leftover:
    kind: str
    detail: str


ENTRIES = {entry.__name__: entry for entry in (Setup, Run, Order, Fault, Stall, Leftover)}


class Journal:
    def __init__(self, folder):
        self.path = folder / "journal"
        self.mutex = threading.Lock()
        self.successes = self.faults = 0

    def write(self, entry):
        line = json.dumps({"entry": type(entry).__name__, **dataclasses.asdict(entry)})
        with self.mutex, open(self.path, "a") as file:
            print(line, file=file)
            self.successes += isinstance(entry, Run) and entry.status == 0
            self.faults += isinstance(entry, Fault) and entry.struck


def read(folder):
    """A list of entries for each class."""
    entries = {entry: [] for entry in ENTRIES.values()}
    with open(folder / "journal") as file:
        for fields in map(json.loads, file):
            entry = ENTRIES[fields.pop("entry")]
            entries[entry].append(entry(**fields))
    return entries
