"""The results, as a Markdown table that also reads well in a terminal."""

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

    @property
    def is_missed(self):
        return self.must_reach is not None and self.result > self.must_reach

    @property
    def verdict(self):
        if self.must_reach is None:
            return ""
        if self.is_missed:
            return "MISSED"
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


def render(rows):
    lines = [HEADINGS, *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
