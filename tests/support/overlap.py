#!/usr/bin/python3
"""Checks that the jobs which stamped one file (see stamper.c) ran one after the other.

    overlap.py FILE    prints the labels in the order they ran; or the overlaps, with status 1

Appends are atomic, so the order of the lines is the order of events and no clock is trusted.
Each run needs a label of its own.
"""

import itertools
import sys


def turns(path):
    """The labels in the order they stamped, with consecutive repeats merged."""
    with open(path) as stamps:
        return [label for label, _ in itertools.groupby(line.split()[0] for line in stamps)]


def overlaps(labels):
    """The pairs (a, b) where a stamped both before and after b."""
    seen, found = set(), set()
    for previous, label in zip([None, *labels], labels):
        if label in seen:
            found.add((label, previous))
        seen.add(label)
    return sorted(found)


def main(path):
    labels = turns(path)
    if found := overlaps(labels):
        sys.exit("\n".join(f"{label} was still running after {other} had started"
                           for label, other in found))
    print(*labels)


if __name__ == "__main__":
    main(*sys.argv[1:])
