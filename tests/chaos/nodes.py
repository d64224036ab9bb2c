"""A node starts wrappers, and writes down how each one ended."""

import itertools
import json
import os
import subprocess
from concurrent import futures

from journal import Order, Run, now
from kit import REPOSITORY
from workload import ACQUIRE_OPTIONS, BARE_HOLDS, HOLDS, PAUSE, STAMPER, TICK, TTL

TOOLS = REPOSITORY / os.environ.get("TEST_TOOLS", "build/tests")
# The label is the job's own account of its grant. Its clock is the true one.
PREAMBLE = "unset LD_PRELOAD; exec "
ARGUMENTS = '"$STAMPS" "$RUN,$REDLOCK_SLOT,$REDLOCK_FENCE,$REDLOCK_TICK,$REDLOCK_ATTEMPT" "$LENGTH"'
REDIS_TIMEOUT = ["--redis-timeout", "3s"]
LOST = 125


def terms(lock):
    return ["--ttl", f"{lock.ttl}ms", *(["--limit", str(lock.limit)] if lock.limit > 1 else []),
            *(["--lock", lock.also] if lock.also else []),
            *(["--retry", str(lock.retries)] if lock.retries else []), *lock.options]


class Node:
    def __init__(self, arena, number, rack, clock, home):
        self.arena = arena
        self.number = number
        self.rack_number = rack.number if rack else None
        self.url = (rack or arena.topology).url
        self.clock = clock
        self.home = home
        self.serials = itertools.count(1)

    def new_id(self):
        return f"{self.number}-{next(self.serials)}"

    def environment(self, run_id, length):
        return {"REDLOCK_URL": self.url, "REDLOCK_CONFIG": os.devnull, "RUN": run_id,
                "PATH": f"{TOOLS}:{os.defpath}", "LENGTH": str(length), **self.clock.environment,
                **({"HOME": str(self.home)} if self.home else {})}

    def write_down(self, run_id, lock, times, status, lines, outcome=None, **details):
        reports = [json.loads(line) for line in lines if line.startswith("{")]
        report = {**(reports[-1] if reports else {}), **({"outcome": outcome} if outcome else {})}
        self.arena.journal.write(Run(
            run_id, lock.name, self.number, bool(self.home), self.rack_number, lock.ttl, *times,
            status, report, [line for line in lines if not line.startswith("{")], lock.also,
            "--shared" in lock.options, "--urgent" in lock.options, retries=lock.retries,
            **details))

    def run(self, lock, length, job=STAMPER, sequence=None, hold=None, held_since=None):
        arena = self.arena
        run_id = self.new_id()
        command = [arena.binary, "--verbose", "--report", "/dev/stdout", "--kill-after", "200ms",
                   *([] if lock.outwaits_outages else REDIS_TIMEOUT), *terms(lock),
                   *(["--sequence", str(sequence)] if sequence else []),
                   *(["--within", hold] if hold else []),
                   lock.name, "-c", PREAMBLE + job.format(ARGUMENTS)]
        environment = {**self.environment(run_id, length),
                       "STAMPS": f"{lock.also or lock.name}.stamps"}
        began = now()
        with subprocess.Popen(command, env=environment, cwd=arena.folder, start_new_session=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, errors="replace") as front:
            arena.unharmed[front.pid] = run_id
            front.wait()
            front_ended = now()
            arena.unharmed.pop(front.pid, None)
            # The pipe closes when the keeper and the job have gone too.
            lines = front.stdout.read().splitlines()
        self.clock.clean_up_after(front.pid)
        self.write_down(run_id, lock, (began, front_ended, now()), front.returncode, lines,
                        sequence=sequence, hold=hold, held_since=held_since)
        return front.returncode

    def call(self, lines, *arguments):
        """A mode that runs no job. Adds its output to `lines`, and returns its status."""
        command = [self.arena.binary, *REDIS_TIMEOUT, *arguments]
        with subprocess.Popen(command, env=self.environment("", 0), stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              errors="replace") as process:
            lines += process.stdout.read().splitlines()
        self.clock.clean_up_after(process.pid)
        return process.returncode

    def order(self, mode, lock, *arguments, hold=None):
        began = now()
        if self.call([], f"--{mode}", *arguments, *(["--token", hold] if hold else []),
                     lock.name) == 0:
            self.arena.journal.write(
                Order(self.new_id(), mode, lock.name, self.rack_number, began, now(), hold))

    def acquire(self, lock, token, lines):
        return self.call(lines, "--acquire", "--token", token, "--report", "/dev/stdout",
                         *ACQUIRE_OPTIONS, *terms(lock), lock.name)

    def bare_step(self, run_id, lock, fence, length, asked_at):
        """Nothing stops a step, so it must end well within the ttl. False if it is too late."""
        if now() + length > asked_at + lock.ttl - TTL:
            return False
        subprocess.run([TOOLS / "stamper", f"{lock.name}.stamps", f"{run_id},1,{fence},,1",
                        str(length)], cwd=self.arena.folder, check=True)
        return True

    def hold_bare(self, lock, lengths):
        token, began, lines, outcome = self.new_id(), now(), [], None
        status = self.acquire(lock, token, lines)
        if status == 0:
            fence = next(json.loads(line) for line in lines if line.startswith("{"))["fence"]
            has_run = self.bare_step(token, lock, fence, lengths[0], began)
            renewed_at = now()
            if self.call(lines, "--renew", "--token", token, *terms(lock), lock.name) == 0:
                has_run |= self.bare_step(token, lock, fence, lengths[1], renewed_at)
            if self.call(lines, "--release", "--token", token, lock.name) == LOST or not has_run:
                status, outcome = LOST, "lost"
        self.write_down(token, lock, (began, now(), now()), status, lines, outcome,
                        held_since=began)

    def cancel(self, lock, token, seconds, mode):
        if self.arena.goes_on_after(seconds):
            self.order(mode, lock, hold=token if mode == "release" else None)

    def hold_for_steps(self, random, lock):
        """Two steps. Meanwhile another node may release or revoke the hold."""
        token, began = self.new_id(), now()
        steps = [(random.randint(*lock.job_lengths), random.choice(lock.jobs)) for _ in range(2)]
        other, delay = random.choice(self.arena.nodes), random.uniform(0, 2)
        mode = random.choice(["release", "revoke", None, None])
        if self.acquire(lock, token, []) != 0:
            return
        step = lock._replace(ttl=TTL, limit=1, options=list({"--shared"} & set(lock.options)))
        with futures.ThreadPoolExecutor() as pool:
            cancelling = mode and pool.submit(other.cancel, lock, token, delay, mode)
            for length, job in steps:
                if self.run(step, length, job, hold=token, held_since=began) != 0:
                    break
            self.order("release", lock, hold=token)
        if cancelling:
            cancelling.result()

    def keep_pausing(self, random, lock):
        while self.arena.goes_on_after(random.uniform(0, 4 * PAUSE / 1000)):
            self.order("pause", lock, "--ttl", f"{PAUSE}ms")

    def run_one_of(self, random, locks):
        lock = random.choice(locks)
        if lock in BARE_HOLDS:
            self.hold_bare(lock, [random.randint(*lock.job_lengths) for _ in range(2)])
        elif lock in HOLDS:
            self.hold_for_steps(random, lock)
        else:
            # As from pipelines that took up to a second to get here.
            sequence = now() - random.randint(0, 1000) if lock.has_sequence else None
            self.run(lock, random.randint(*lock.job_lengths), random.choice(lock.jobs), sequence)

    def contend(self, random, locks, longest_pause):
        while self.arena.goes_on_after(random.uniform(0, longest_pause)):
            self.run_one_of(random, locks)

    def follow_crontab(self, random, locks):
        """Starts at the tick by its own clock: mostly on the dot, to race; else after a short job
        has come and gone."""
        period = TICK / 1000
        while self.arena.goes_on_after(period - self.clock.read() % period
                                       + random.choice([0, 0, random.uniform(0, period / 2)])):
            if random.random() < 0.6:
                self.run_one_of(random, locks)
