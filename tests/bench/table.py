"""The results, as a Markdown table that also reads well in a terminal."""

import math
import statistics
from dataclasses import dataclass

HEADINGS = ("measure", "result", "must reach", "aim", "verdict", "from")


@dataclass
class Row:
    """Less is better in every measure."""

    measure: str
    result: float
    basis: str = ""
    must_reach: float = None
    aim: float = None
    # How much of the result may be chance.
    noise: float = 0

    @property
    def is_missed(self):
        return self.must_reach is not None and self.result - self.noise > self.must_reach

    @property
    def verdict(self):
        if self.must_reach is None:
            return ""
        if self.is_missed:
            return "MISSED"
        if self.result > self.must_reach:
            return "within noise"
        return "aim met" if self.aim is not None and self.result <= self.aim else "reached"

    def cells(self):
        numbers = map(show, (self.result, self.must_reach, self.aim))
        return (self.measure, *numbers, self.verdict, self.basis)


def show(number):
    if number is None:
        return ""
    return f"{number:.2f}" if isinstance(number, float) else str(number)


def ratio(measure, seconds, baseline, **targets):
    basis = f"{seconds * 1000:.2f} ms / {baseline * 1000:.2f} ms"
    return Row(measure, seconds / baseline, basis, **targets)


def paired_ratio(measure, samples, baselines, **targets):
    """The median of the ratios in each round. Its noise reaches down to the lower end of the sign
    test's 99% interval, so that two equal programs seldom fail a limit of 1."""
    ratios = sorted(sample / baseline for sample, baseline in zip(samples, baselines))
    row = ratio(measure, statistics.median(samples), statistics.median(baselines), **targets)
    row.result = statistics.median(ratios)
    lowest = max(0, math.floor((len(ratios) - 2.58 * math.sqrt(len(ratios))) / 2))
    row.noise = row.result - ratios[lowest]
    row.basis += f", noise {row.noise:.2f}"
    return row


def render(rows):
    lines = [HEADINGS, *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
