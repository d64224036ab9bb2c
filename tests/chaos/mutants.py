"""Shows that the checker can fail: each mutant is the product with one safeguard taken out."""

import os
import shutil
import subprocess
import sys
from collections import Counter, namedtuple

import checker
import summary
from arena import Goal, play_round
from kit import REPOSITORY

# A missing safeguard shows only when the right fault meets the right run.
MOST_ROUNDS = 8
ROUND = Goal(grants=300, faults=30, within_seconds=120)

Mutant = namedtuple("Mutant", "name violation patches server_faults", defaults=[""])

MUTANTS = [
    Mutant("token-check", "overlap", [
        ("src/script/ops/release.lua", "own = holders.find(caller.id) or",
         "own = holders.first() or"),
    ]),
    # The keeper's policy and the front both go by this deadline.
    Mutant("watchdog", "overlap", [
        ("src/lock/lease.c", "deadline_for(lease->confirmed_at, lease->terms->ttl)",
         "lease->confirmed_at + DAY"),
    ]),
    Mutant("tick-record", "tick run twice", [
        ("src/script/lib/ticks.lua", "    ticks.store(holder.tick_field, tick)\n    if", "    if"),
    ]),
    Mutant("youth", "overlap", [
        ("src/script/lib/youth.lua", "if left and left > 0 then", "if false then"),
    ], "crash to a snapshot"),
    Mutant("memory", "tick run twice", [
        ("src/script/lib/mementos.lua", "if not memento or caller.id", "if true or caller.id"),
    ], "empty restart"),
    Mutant("wait-for-steps", "job outlived a release", [
        ("src/script/ops/token.lua", "if steps.are_running(holder) then", "if false then"),
    ]),
]


def make(home):
    # Without the caller's environment, whose make flags could move the build or forbid warnings.
    made = subprocess.run(["make", f"-j{os.cpu_count()}", "CFLAGS=-O0"], cwd=home, text=True,
                          env={"PATH": os.environ["PATH"]}, capture_output=True)
    if made.returncode:
        sys.exit(f"{home.name}: the build failed:\n{made.stderr}")
    return home / "build/redlock-run"


def build_original(home):
    """Each mutant starts as a copy of this, so that only its patched files are compiled."""
    shutil.copytree(REPOSITORY / "src", home / "src")
    (home / "tests").mkdir()
    for name in "Makefile", "tests/tests.mk":
        shutil.copy(REPOSITORY / name, home / name)
    make(home)
    return home


def build(mutant, original, home):
    shutil.copytree(original, home)
    for name, old, new in mutant.patches:
        text = (home / name).read_text()
        if text.count(old) != 1:
            sys.exit(f"{mutant.name}: the patch no longer applies: {name} has {old!r} "
                     f"{text.count(old)} times, not once")
        (home / name).write_text(text.replace(old, new))
    return make(home)


def is_caught(mutant, binary, home, topology, first_seed, goal):
    for seed in range(first_seed, first_seed + MOST_ROUNDS):
        folder = home / f"seed-{seed}"
        play_round(binary, folder, topology, seed,
                   goal._replace(server_faults=mutant.server_faults))
        verdict = checker.judge(folder)
        found = Counter(finding.kind for finding in summary.violations(verdict))
        if mutant.violation in found:
            listing = ", ".join(f"{count} x {kind}" for kind, count in found.items())
            print(f"without the {mutant.name}: caught with seed {seed}, in {verdict.grants} grants "
                  f"under {len(verdict.faults)} faults: {listing}")
            return True
    print(f"without the {mutant.name}: MISSED, no {mutant.violation} in {MOST_ROUNDS} rounds")
    return False


def are_all_caught(folder, topology, seed, goal):
    original = build_original(folder / "original")
    binaries = [build(mutant, original, folder / mutant.name) for mutant in MUTANTS]
    return all([is_caught(mutant, binary, folder / mutant.name, topology, seed, goal)
                for mutant, binary in zip(MUTANTS, binaries)])
