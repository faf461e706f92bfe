"""Counts, sums and extremes by group."""

import math
from collections.abc import Sequence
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
    """`codes` are not negative. Floats are added in the order given."""
    return _by_code(Totals(codes, np.ones(len(codes), np.int64), values, values, values))


def merged(parts: Sequence[Totals]) -> Totals:
    """The totals of all the parts' members."""
    if not parts:
        return Totals(*np.empty((5, 0), np.int64))
    return _by_code(Totals(*map(np.concatenate, zip(*parts, strict=True))))


def _by_code(rows: Totals) -> Totals:
    size = int(rows.code.max(initial=-1)) + 1
    if size > 4 * len(rows.code):
        codes, place = np.unique(rows.code, return_inverse=True)
    else:
        codes, place = np.arange(size), rows.code.astype(np.intp, copy=False)
    calls, total = np.zeros(len(codes), np.int64), np.zeros(len(codes), rows.total.dtype)
    least, most = np.full_like(total, rows.least.max(initial=0)), np.full_like(total, rows.most.min(initial=0))
    np.add.at(calls, place, rows.calls)
    np.add.at(total, place, rows.total)
    np.minimum.at(least, place, rows.least)
    np.maximum.at(most, place, rows.most)
    return Totals(codes, calls, total, least, most).take(np.flatnonzero(calls))


def first_seen(keys: Ints) -> tuple[Ints, Ints]:
    """A code for each key, counted in order of first appearance, and the row where each code first appears."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[inverse], first[order]


def rounded(value: float) -> float:
    """To two decimals, as the tables show a figure: a half is rounded up."""
    return math.floor(value * 100 + 0.5) / 100
