"""Follows source lines from one version of a kernel to another."""

import collections
import difflib
from pathlib import PurePosixPath

from npu_insight.analysis.kernel.summary import Code

Place = tuple[str, int]


def costs_as_in(code: Code, target: Code) -> dict[Place, int]:
    """The cost of each line, under the place that it has in `target`. A line that is gone has its number negated."""
    costs: dict[Place, int] = collections.defaultdict(int)
    files = _partners(_files(code), _files(target))
    moves: dict[str, dict[int, int] | None] = {}
    for spot in code.lines:
        file = files.get(spot.file, spot.file)
        if spot.file not in moves:
            moves[spot.file] = _moves(code.sources.get(spot.file), target.sources.get(file))
        moved = moves[spot.file]
        costs[file, spot.line if moved is None else moved.get(spot.line, -spot.line)] += spot.cost
    return costs


def _files(code: Code) -> set[str]:
    return {spot.file for spot in code.lines} | set(code.sources)


def _partners(ours: set[str], theirs: set[str]) -> dict[str, str]:
    """A file that was built in another folder is known by its name, if no other such file has that name."""
    names: dict[str, tuple[list[str], list[str]]] = collections.defaultdict(lambda: ([], []))
    for path in ours ^ theirs:
        names[PurePosixPath(path).name][path in theirs].append(path)
    return {old[0]: new[0] for old, new in names.values() if len(old) == len(new) == 1}


def _moves(old: list[str] | None, new: list[str] | None) -> dict[int, int] | None:
    """The new number of each line that was kept or edited in place; None where all keep their numbers."""
    if old is None or new is None or old == new:
        return None
    matcher = difflib.SequenceMatcher(None, [line.strip() for line in old], [line.strip() for line in new])
    return {
        before + 1: after + 1
        for _, first, stop, new_first, new_stop in matcher.get_opcodes()
        for before, after in zip(range(first, stop), range(new_first, new_stop), strict=False)
    }
