"""Starts and times processes, and leaves none behind."""

import contextlib
import os
import shutil
import signal
import statistics
import subprocess
import sys
import time

from servers import Servers


def program(name):
    """Looked up in advance, so that no search of PATH is timed."""
    return shutil.which(name) or sys.exit(f"bench: {name} is missing; run `make deps-bench`")


def built(variable):
    """The program that the Makefile has built, and names in this variable."""
    return os.path.abspath(os.environ.get(variable) or sys.exit("bench: run this by `make bench`"))


def in_turns(trials, rounds, burst=1):
    """Has the trials, functions that return seconds, take turns; gives each one's result by round.

    A burst of several keeps one contender's aftermath (cold caches, a server still at work) out of
    the next one's median. The order rotates for the same reason.
    """
    samples = [[] for _ in trials]
    for first in range(rounds):
        for offset in range(len(trials)):
            turn = (first + offset) % len(trials)
            samples[turn].append(statistics.median(trials[turn]() for _ in range(burst)))
    return samples


def medians(trials, rounds, burst=1):
    return [statistics.median(series) for series in in_turns(trials, rounds, burst)]


class Rig(contextlib.ExitStack):
    def __init__(self, directory, is_quick):
        super().__init__()
        self.binary = built("BINARY")
        self.is_quick = is_quick
        self.directory = directory
        self.servers = self.enter_context(Servers(directory / "servers"))
        self.running = set()
        config = directory / "empty.conf"
        config.touch()
        self.environment = {"REDLOCK_CONFIG": str(config)}
        self.move_home("home")

    def move_home(self, name):
        """From now on the program runs as on a new node, with an empty memory."""
        self.home = self.directory / name
        self.home.mkdir()
        self.environment["HOME"] = str(self.home)

    def size(self, full, quick):
        return quick if self.is_quick else full

    def __exit__(self, *failure):
        for pid in self.running:
            os.kill(pid, signal.SIGKILL)
        for pid in list(self.running):
            self.wait(pid)
        return super().__exit__(*failure)

    def spawn(self, command, stdin=None, stdout=None):
        """With no shell and no copy of this interpreter, which would flatter every ratio."""
        actions = [(os.POSIX_SPAWN_DUP2, source, target)
                   for target, source in enumerate([stdin, stdout]) if source is not None]
        pid = os.posix_spawn(command[0], command, self.environment, file_actions=actions or None)
        self.running.add(pid)
        return pid

    def wait(self, pid):
        status = os.waitpid(pid, 0)[1]
        self.running.remove(pid)
        return os.waitstatus_to_exitcode(status)

    def join(self, *pids):
        for pid in pids:
            if status := self.wait(pid):
                raise RuntimeError(f"a measured process ended with status {status}")

    def time(self, command, stdout=None):
        started = time.perf_counter()
        self.join(self.spawn(command, stdout=stdout))
        return time.perf_counter() - started

    def compare(self, commands, rounds=30, burst=10, stdout=None):
        """The median seconds of each command, after a run that waits out a young server."""
        trials = [lambda command=command: self.time(command, stdout) for command in commands]
        for trial in trials:
            trial()
        return medians(trials, self.size(rounds, 2), burst)

    def output(self, command):
        return subprocess.run(command, env=self.environment, stdout=subprocess.PIPE,
                              text=True).stdout
