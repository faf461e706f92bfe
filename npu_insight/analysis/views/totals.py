"""Counts, sums and extremes by group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from npu_insight.arrays.types import Array


class Totals(NamedTuple):
    """A row for each group that has members, in order of its code."""

    code: Array
    calls: Array
    total: Array
    least: Array
    most: Array

    def take(self, rows: Array) -> "Totals":
        return Totals(*(column[rows] for column in self))

    @property
    def mean(self) -> Array:
        mean: Array = self.total / self.calls
        return mean


def totals_by(codes: Array, values: Array) -> Totals:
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
