"""Comparison with a baseline: which row goes with which."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from npu_insight.arrays.grouping import group_codes
from npu_insight.arrays.types import Array, Rows

ABSENT = -1


@dataclass(frozen=True)
class Pairs:
    """For each line of a comparison, its row on either side, or `ABSENT`."""

    compare: Rows
    baseline: Rows

    def __len__(self) -> int:
        return len(self.compare)

    def __getitem__(self, lines: Any) -> "Pairs":
        return Pairs(self.compare[lines], self.baseline[lines])

    def within(self, compare: Rows, baseline: Rows) -> "Pairs":
        """The same pairs, where they were made from just these rows of two larger tables."""
        return Pairs(values_at(compare, self.compare, ABSENT), values_at(baseline, self.baseline, ABSENT))

    def difference(self, compare: Array, baseline: Array, absent: float = 0) -> Array:
        """One column less the baseline's, with `absent` for a side that has no row."""
        return np.asarray(values_at(compare, self.compare, absent) - values_at(baseline, self.baseline, absent))

    def either(self, compare: pa.ChunkedArray, baseline: pa.ChunkedArray) -> pa.ChunkedArray:
        """A column from whichever side has the row."""
        rows = np.where(self.compare == ABSENT, self.baseline + len(compare), self.compare)
        return _joined(compare, baseline).take(rows)


def pair_rows(compare: Sequence[Any], baseline: Sequence[Any]) -> Pairs:
    """Pair the rows of two tables by their key columns: the nth row with a key goes with the other side's nth.

    The pairs are in the order of their keys.
    """
    codes, count = group_codes([_joined(ours, theirs) for ours, theirs in zip(compare, baseline, strict=True)])
    sides = np.split(codes, [len(compare[0])])
    counts = [np.bincount(side, minlength=count) for side in sides]
    lines = np.maximum(*counts)
    placed = np.full((2, lines.sum()), ABSENT, np.intp)
    for rows, side, own in zip(placed, sides, counts, strict=True):
        unfilled_before = np.cumsum(lines - own) - (lines - own)
        rows[np.arange(len(side)) + np.repeat(unfilled_before, own)] = np.argsort(side, kind="stable")
    return Pairs(placed[0], placed[1])


def values_at(values: Array, rows: Rows, absent: float = 0) -> Array:
    """`values[rows]`, where some of the rows may be `ABSENT`."""
    return np.where(rows == ABSENT, absent, values[rows] if len(values) else 0)


def rows_at(table: Any, rows: Rows) -> Any:
    """`take` from an Arrow table or column, with nulls for the rows that are `ABSENT`."""
    return table.take(pa.array(rows, mask=rows == ABSENT))


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, np.ndarray):
        return np.concatenate([first, second])
    return pa.chunked_array([*first.chunks, *second.cast(first.type).chunks], first.type)
