"""Who waits for whom in collectives.

A collective ends on all its ranks at about the same time, so the rank that spent least time in it came last, and the
others waited for the difference. That needs no common clock.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import to_arrow
from npu_insight.arrays.grouping import group_codes
from npu_insight.arrays.texts import matches, pick, sort_keys
from npu_insight.arrays.types import Array

_POINT_TO_POINT = "(?i)send|receive|recv"


class Waiting(NamedTuple):
    """One rank's part in the collectives that it shares with another."""

    shared: int
    waited: int
    """Its nanoseconds in them beyond those of the rank that came last."""
    last: int
    """In how many it came last."""
    caused: int
    """The mean wait of the other ranks, summed over those."""


def identities(collectives: pa.Table, groups: list[str]) -> tuple[Array, Array]:
    """A sorted key for each collective, equal on all its ranks, and its duration.

    The key stands for its group, its name, and how often that name came before.
    """
    order = np.argsort(sort_keys(collectives["start"]), kind="stable")
    order = order[~matches(collectives["name"], _POINT_TO_POINT)[order]]
    if not len(order):
        return order, order
    codes, _ = group_codes([collectives["name"].take(to_arrow(order))])
    by_name = np.argsort(codes, kind="stable")
    order, codes = order[by_name], codes[by_name]
    turns = (np.arange(len(codes)) - codes.searchsorted(codes)).tolist()
    named = zip(order.tolist(), pick(collectives["name"], order), turns, strict=True)
    keys = np.array([hash((groups[row], name, turn)) for row, name, turn in named], np.int64)
    by_key = np.argsort(keys)
    return keys[by_key], sort_keys(collectives["duration"])[order][by_key]


class Ledger:
    """Takes in ranks one by one. It keeps a row for each collective, not for each rank's part in it."""

    def __init__(self) -> None:
        self._keys: Array = np.empty(0, np.int64)
        self._rows: Array = np.empty((4, 0), np.int64)
        self._memberships: dict[bytes, bytes] = {}
        self._ranks: list[tuple[bytes, int]] = []

    def add(self, keys: Array, durations: Array) -> None:
        if len(new := np.setdiff1d(keys, self._keys, assume_unique=True)):
            places = self._keys.searchsorted(new)
            self._keys, self._rows = np.insert(self._keys, places, new), np.insert(self._rows, places, 0, axis=1)
        count, total, least, latest = self._rows
        places = self._keys.searchsorted(keys)
        later = (count[places] == 0) | (durations < least[places])
        least[places[later]], latest[places[later]] = durations[later], len(self._ranks)
        count[places] += 1
        total[places] += durations
        membership = keys.tobytes()  # the ranks of one group share theirs
        self._ranks.append((self._memberships.setdefault(membership, membership), int(durations.sum())))

    def waiting(self) -> list[Waiting]:
        """For each rank, in the order in which they were added."""
        count, total, least, latest = self._rows
        others_wait = (total - count * least) / np.maximum(count - 1, 1)
        last = np.bincount(latest[others_wait > 0], minlength=len(self._ranks))
        caused = np.bincount(latest, others_wait, len(self._ranks))
        floors = {}
        for membership in self._memberships:
            rows = self._keys.searchsorted(np.frombuffer(membership, np.int64))
            floors[membership] = int((count[rows] > 1).sum()), int(least[rows].sum())
        return [
            Waiting(floors[membership][0], time - floors[membership][1], int(last[rank]), round(float(caused[rank])))
            for rank, (membership, time) in enumerate(self._ranks)
        ]
