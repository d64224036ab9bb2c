"""Fails if folders of the source include each other, directly or through others."""

import graphlib
import re
import sys
from collections import defaultdict
from pathlib import Path


def includes_by_folder(root: Path) -> dict[str, dict[str, str]]:
    """For each folder, the other folders that it includes, each with one example."""
    graph: dict[str, dict[str, str]] = defaultdict(dict)
    for file in sorted(root.rglob("*.[ch]")):
        folder = str(file.parent.relative_to(root))
        for header in re.findall(r'^\s*#\s*include\s+"(.+/.+)"', file.read_text("utf-8"), re.M):
            other = str(Path(header).parent)
            if other != folder:
                graph[folder].setdefault(other, f"{file} includes {header}")
    return graph


def main() -> None:
    graph = includes_by_folder(Path(sys.argv[1]))
    if not graph:
        sys.exit(f"no includes found in {sys.argv[1]}")
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        examples = [graph[folder][other] for folder, other in zip(cycle, cycle[1:])]
        sys.exit("\n  ".join(["folders include each other: " + " -> ".join(cycle), *examples]))


if __name__ == "__main__":
    main()
