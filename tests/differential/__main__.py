"""Runs seeded combinations of a job and a caller bare, wrapped, and wrapped with --keep-output.

    python3 tests/differential SEED COUNT      with redlock-run on PATH, and REDLOCK_URL set

Status, output and surviving processes must be the same, except as the manual's table on background
work says. tests/suite/job/differential.bats calls this.
"""

import random
import re
import resource
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from callers import PREFIXES, observe

OUR_LINE = re.compile(rb"^redlock-run: .*\n", re.MULTILINE)
CASES_AT_ONCE = 4


@dataclass(frozen=True)
class Case:
    caller: str
    signal: str
    reaction: str
    leftover: str
    output: str
    code: int


def draw(dice):
    caller = dice.choice(list(PREFIXES))
    others = [] if caller == "timeout" else ["SIGHUP", "SIGINT", "SIGQUIT", "SIGUSR1"]
    return Case(caller=caller,
                signal=dice.choice(["none", "SIGTERM", *others]),
                reaction=dice.choice(["handles", "exits", "ignores", "dies"]),
                leftover=dice.choice(["none", "attached", "setsid", "nohup"]),
                output=dice.choice(["little", "fills", "closes"]),
                code=dice.choice([0, 3]))


def expect(case, bare):
    """The table: returns what a wrapped run must give, and how many lines of its own."""
    is_attached = case.leftover == "attached" or case.leftover == case.caller == "nohup"
    streams = tuple(stream.replace(b"late\n", b"") for stream in bare.streams)
    stopped = replace(bare, streams=streams, has_survivor=False)
    if case.signal == "SIGTERM" or bare.status < 0:
        return stopped, 0
    if bare.status and is_attached:
        return stopped, 1
    return bare, 0


def describe(result, lines):
    streams = [(len(stream), stream[-30:]) for stream in result.streams]
    return f"status {result.status}, survivor {result.has_survivor}, {streams}, our lines: {lines}"


def compare(index, case):
    """Returns the differences, in words."""
    wanted, line_count = expect(case, observe(case, []))
    differences = []
    for options in [], ["--keep-output"]:
        got = observe(case, ["redlock-run", *options, f"case-{index}"])
        lines = OUR_LINE.findall(got.streams[-1])
        got = replace(got, streams=(*got.streams[:-1], OUR_LINE.sub(b"", got.streams[-1])))
        if got != wanted or len(lines) != line_count:
            differences.append(f"{case} {' '.join(options)}\n"
                               f"    got:    {describe(got, lines)}\n"
                               f"    wanted: {describe(wanted, line_count)}")
    return differences


def compare_or_explain(index, case):
    try:
        return compare(index, case)
    except Exception as error:
        return [f"{case}\n    {error!r}"]


def main(seed, count):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    dice = random.Random(seed)
    cases = [draw(dice) for _ in range(count)]
    with ThreadPoolExecutor(CASES_AT_ONCE) as pool:
        differences = sum(pool.map(compare_or_explain, range(count), cases), [])
    print(*differences, f"seed {seed}: {count} cases, {len(differences)} differences", sep="\n")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2])))
