"""Comparison with a baseline: which row goes with which."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from npu_insight.analysis.paging import Rows, sort_keys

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

    def difference(self, compare: NDArray[Any], baseline: NDArray[Any], absent: float = 0) -> NDArray[Any]:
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


def group_codes(columns: Sequence[Any]) -> tuple[Rows, int]:
    """Number the distinct rows of some columns, in their order. Gives each row's number, and how many there are."""
    codes, count = _dense(sort_keys(columns[0]))
    for column in columns[1:]:
        more, width = _dense(sort_keys(column))
        codes, count = _dense(codes * width + more)
    return codes, count


def values_at(values: NDArray[Any], rows: Rows, absent: float = 0) -> NDArray[Any]:
    """`values[rows]`, where some of the rows may be `ABSENT`."""
    return np.where(rows == ABSENT, absent, values[rows] if len(values) else 0)


def rows_at(table: Any, rows: Rows) -> Any:
    """`take` from an Arrow table or column, with nulls for the rows that are `ABSENT`."""
    return table.take(pa.array(rows, mask=rows == ABSENT))


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, np.ndarray):
        return np.concatenate([first, second])
    return pa.chunked_array([*first.chunks, *second.cast(first.type).chunks], first.type)


def _dense(keys: NDArray[Any]) -> tuple[Rows, int]:
    if len(keys) and keys.dtype.kind == "i" and keys.min() >= 0 and keys.max() <= 4 * len(keys):
        numbers = np.cumsum(np.bincount(keys) > 0)
        return (numbers - 1)[keys], int(numbers[-1])
    distinct, codes = np.unique(keys, return_inverse=True)
    return codes, len(distinct)
