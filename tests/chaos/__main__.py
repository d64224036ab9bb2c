"""Twenty nodes contend for locks under random faults, and a checker reads what their jobs wrote.

Tests $BINARY (default build/redlock-run). The seed fixes what each node and each source of faults
chooses to do, but not how the machine interleaves them.
"""

import argparse
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import checker
import mutants
import summary
from arena import Goal, play_round
from kit import REPOSITORY
from nodes import TOOLS
from topologies import TOPOLOGIES

BINARY = REPOSITORY / os.environ.get("BINARY", "build/redlock-run")
# For each topology.
FULL = Goal(grants=2500, faults=125, within_seconds=600)
SHORT = Goal(grants=60, faults=8, within_seconds=180, nodes=10)
SHORT_SEED = 1


def parse_arguments():
    parser = argparse.ArgumentParser(prog="tests/chaos", description=__doc__, allow_abbrev=False)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--short", action="store_true", help="about a minute, with a fixed seed")
    mode.add_argument("--mutants", action="store_true",
                      help="require the checker to catch copies of the product that lack a safeguard")
    parser.add_argument("--seed", type=int, metavar="N", help="default: a random one")
    parser.add_argument("--topology", choices=TOPOLOGIES, help="default: each in turn")
    parser.add_argument("--seconds", type=int, metavar="N",
                        help=f"contend for so long on each topology; default: until {FULL.grants} "
                        f"grants and {FULL.faults} faults")
    parser.add_argument("--nodes", type=int, choices=range(4, 101), metavar="N",
                        help=f"4 to 100; default: {FULL.nodes}, or {SHORT.nodes} with --short")
    parser.add_argument("--server-faults", default="", metavar="TEXT",
                        help="of the servers' faults, only those with TEXT in their name")
    parser.add_argument("--keep", action="store_true", help="keep the logs of a good run too")
    return parser.parse_args()


def choose_goal(arguments):
    goal = mutants.ROUND if arguments.mutants else SHORT if arguments.short else FULL
    if arguments.seconds:
        goal = goal._replace(grants=1, faults=1, least_seconds=arguments.seconds,
                             within_seconds=arguments.seconds)
    return goal._replace(nodes=arguments.nodes or goal.nodes,
                         server_faults=arguments.server_faults)


def keeps_promises(folder, topologies, seed, goal):
    verdicts = []
    for topology in topologies:
        began = time.monotonic()
        play_round(BINARY, folder / topology, topology, seed, goal)
        verdicts.append(checker.judge(folder / topology))
        print(f"{topology}: {time.monotonic() - began:.0f} s")
    print()
    summary.show(verdicts)
    # A product that grants nothing breaks no other promise.
    too_short = [verdict.setup.topology for verdict in verdicts
                 if verdict.grants < goal.grants or len(verdict.faults) < goal.faults]
    for topology in too_short:
        print(f"TOO SLOW, {topology}: no {goal.grants} grants under {goal.faults} faults "
              f"within {goal.within_seconds} s")
    return not too_short and not any(map(summary.violations, verdicts))


def main():
    arguments = parse_arguments()
    jobs = [TOOLS / "stamper", TOOLS / "unruly"]
    for program in jobs if arguments.mutants else [*jobs, BINARY]:
        if not os.access(program, os.X_OK):
            sys.exit(f"{program} has not been built; use `make chaos`")
    seed, goal = arguments.seed, choose_goal(arguments)
    if seed is None:
        seed = SHORT_SEED if arguments.short else random.randrange(1_000_000)
    # The servers have sessions of their own, and stay unless we clean up.
    for number in signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.default_int_handler)
    sys.stdout.reconfigure(line_buffering=True)

    folder = Path(tempfile.mkdtemp(prefix="redlock-chaos-"))
    print(f"seed {seed}")
    began, has_passed = time.monotonic(), False
    try:
        if arguments.mutants:
            has_passed = mutants.are_all_caught(folder, arguments.topology or "single", seed, goal)
        else:
            topologies = [arguments.topology] if arguments.topology else TOPOLOGIES
            has_passed = keeps_promises(folder, topologies, seed, goal)
    except KeyboardInterrupt:
        print("interrupted")
    finally:
        print(f"\n{'passed' if has_passed else 'FAILED'}: seed {seed}, "
              f"{time.monotonic() - began:.0f} s")
        if has_passed and not arguments.keep:
            shutil.rmtree(folder)
        else:
            print(f"the logs are in {folder}; tests/chaos/checker.py judges them again")
    return int(not has_passed)


if __name__ == "__main__":
    sys.exit(main())
