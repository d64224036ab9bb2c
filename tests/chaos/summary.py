"""The checker's verdicts, as text."""

import textwrap
from collections import Counter

ROW = "{:<10}{:>8}{:>8}{:>8}{:>11}{:>8}{:>12}{:>16}"
MOST_DETAILS = 10


def violations(verdict):
    return [finding for finding in verdict.findings if not finding.excuse]


def figures(verdict):
    broken = len(violations(verdict))
    return (verdict.grants, verdict.steps, verdict.ticks, verdict.repeated_ticks,
            len(verdict.faults), broken, len(verdict.findings) - broken)


def show(verdicts):
    print(ROW.format("topology", "grants", "steps", "ticks", "run twice", "faults", "violations",
                     "beyond promise"))
    for verdict in verdicts:
        print(ROW.format(verdict.setup.topology, *figures(verdict)))
    print(ROW.format("total", *map(sum, zip(*map(figures, verdicts)))))

    faults = Counter(kind for verdict in verdicts for kind in verdict.faults)
    listing = ", ".join(f"{kind} {count}" for kind, count in sorted(faults.items()))
    print("\n" + textwrap.fill(f"faults: {listing}", 100, subsequent_indent="  "))
    for verdict in verdicts:
        excused = Counter((finding.kind, finding.excuse)
                          for finding in verdict.findings if finding.excuse)
        for (kind, excuse), count in sorted(excused.items()):
            print(f"beyond promise, {verdict.setup.topology}: {count} x {kind} ({excuse})")
    for verdict in verdicts:
        for finding in violations(verdict)[:MOST_DETAILS]:
            print(f"VIOLATION, {verdict.setup.topology}: {finding.kind}: {finding.detail}")
