"""Counts, sums and extremes by group."""

import math
from typing import NamedTuple

import numpy as np

from npu_insight.storage.timeline.slices import Ints


class Totals(NamedTuple):
    """A row for each group that has members, in order of its code."""

    code: Ints
    calls: Ints
    total: Ints
    least: Ints
    most: Ints

    def take(self, rows: Ints) -> "Totals":
        return Totals(*(column[rows] for column in self))

    @property
    def mean(self) -> Ints:
        mean: Ints = self.total / self.calls
        return mean


def totals_by(codes: Ints, values: Ints) -> Totals:
    """`codes` are small and not negative. Floats are added in the order given."""
    codes = codes.astype(np.intp, copy=False)
    calls = np.bincount(codes)
    total = np.zeros(len(calls), values.dtype)
    least, most = (np.full_like(total, bound) for bound in (values.max(initial=0), values.min(initial=0)))
    np.add.at(total, codes, values)
    np.minimum.at(least, codes, values)
    np.maximum.at(most, codes, values)
    present = np.flatnonzero(calls)
    return Totals(present, calls[present], total[present], least[present], most[present])


def first_seen(keys: Ints) -> tuple[Ints, Ints]:
    """A code for each key, counted in order of first appearance, and the row where each code first appears."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[inverse], first[order]


def rounded(value: float, digits: int = 2) -> float:
    """As the tables show a figure: a half is rounded up."""
    scale = 10**digits
    return math.floor(value * scale + 0.5) / scale  # type: ignore[no-any-return]
