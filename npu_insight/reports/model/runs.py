"""Tells the ranks of one run from several runs that were profiled into one folder."""

from collections.abc import Mapping
from typing import NamedTuple


class Capture(NamedTuple):
    """When a rank was profiled."""

    number: str
    """Its rank or, failing that, its device, which other hosts may have too; empty if it has neither."""
    span: tuple[int, int] | None


def earlier(captures: Mapping[str, Capture]) -> set[str]:
    """The labels of those that ended before another of the same number began. Ranks of one run overlap in time."""
    timed = {label: (number, *span) for label, (number, span) in captures.items() if span}
    latest: dict[str, int] = {}
    for number, start, _ in timed.values():
        latest[number] = max(start, latest.get(number, start))
    return {label for label, (number, _, end) in timed.items() if end < latest[number]}
