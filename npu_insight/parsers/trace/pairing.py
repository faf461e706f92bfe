"""Matches begins with ends, and joins the points of flows into arrows. The records are `POINT`s, in input order."""

import numpy as np

from npu_insight.arrays.grouping import run_bounds, spread
from npu_insight.arrays.joins import lookup
from npu_insight.arrays.types import Codes, Ints
from npu_insight.parsers.trace.rows import NO_ID, Phase, Records


def match_ends(marks: Records, thread: Codes, by_id: bool) -> Ints:
    """For each begin among `marks`, the row of its end, or -1.

    An end closes the latest open begin of its thread. With `by_id`, one that has an id closes the begin with its id
    and name instead, wherever that is: the simulator's flags overlap freely.
    """
    ends = np.full(len(marks), -1)
    named = (marks["id"] != NO_ID) & by_id
    for rows, (begin, end) in (
        (np.flatnonzero(named), _match_by_id(marks[named])),
        (np.flatnonzero(~named), _match_nested(marks[~named], thread[~named])),
    ):
        ends[rows[begin]] = rows[end]
    return ends.compress(marks["phase"] == Phase.BEGIN)


def _match_nested(marks: Records, thread: Codes) -> tuple[Ints, Ints]:
    """Among the marks of one thread and one level of nesting, an end follows its begin."""
    order = np.lexsort((marks["time"], thread))
    closes = marks["phase"][order] == Phase.END
    level = np.cumsum(np.where(closes, -1, 1)) + closes
    by_level = np.argsort(level, kind="stable")
    order, closes, level = order[by_level], closes[by_level], level[by_level]
    together = (level[1:] == level[:-1]) & (thread[order[1:]] == thread[order[:-1]])
    pairs = np.flatnonzero(together & ~closes[:-1] & closes[1:])
    return order[pairs], order[pairs + 1]


def _match_by_id(marks: Records) -> tuple[Ints, Ints]:
    """Where an id is used again, its first end closes its first begin, and so on."""
    key = pair_codes(marks["id"], marks["name"])
    closes = marks["phase"] == Phase.END
    order = np.lexsort((closes, key))
    bounds = run_bounds(key[order] * 2 + closes[order])
    key[order] = key[order] * len(marks) + spread(np.zeros_like(bounds[1:]), np.diff(bounds))
    begins, ends = np.flatnonzero(~closes), np.flatnonzero(closes)
    found = lookup(key[ends], key[begins])
    return begins[found >= 0], ends[found[found >= 0]]


def pair_codes(ids: Ints, codes: Codes) -> Ints:
    """A small number for each distinct pair of an id and a code."""
    numbers = np.unique(ids, return_inverse=True)[1] * (int(codes.max(initial=0)) + 1) + codes
    return np.unique(numbers, return_inverse=True)[1]


def link_flows(ids: Ints, time: Ints, phase: Codes) -> tuple[Ints, Ints]:
    """The rows at which the arrows of one category start and end.

    Each step or end of a flow is reached from the last start or step before it that has its id.
    """
    order = np.lexsort((phase, time, ids))
    bounds = run_bounds(ids[order])
    first = np.repeat(bounds[:-1], np.diff(bounds))
    place, phase = np.arange(len(order)), phase[order]
    # The clocks of host and device differ, so an end may come before its start: the flow's first start serves then.
    opening = np.minimum.reduceat(np.where(phase == Phase.FLOW_START, place, len(order)), bounds[:-1])
    opening = np.repeat(opening, np.diff(bounds))
    leads = (phase == Phase.FLOW_STEP) | (phase == Phase.FLOW_START) & (place != opening)
    latest = np.concatenate([[-1], np.maximum.accumulate(np.where(leads, place, -1))[:-1]])
    source = np.where(latest >= first, latest, opening)
    arrows = np.flatnonzero((phase != Phase.FLOW_START) & (source < len(order)) & (ids[order] != NO_ID))
    return order[source[arrows]], order[arrows]
