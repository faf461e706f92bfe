"""Which operators cost the time. The functions take columns of the kernel table."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from npu_insight.analysis.paging import page_rows
from npu_insight.analysis.rounding import MICROSECOND, rounded
from npu_insight.arrays.grouping import group_codes
from npu_insight.arrays.intervals import Intervals, Overlap, overlap
from npu_insight.arrays.texts import sort_keys
from npu_insight.arrays.types import Array, Mask, Rows

BY_TYPE = ("type", "core")
BY_SHAPE = ("name", "input_shapes", "core")


def totals(kernels: pa.Table, keys: Sequence[str]) -> pa.Table:
    """A row for each group of kernels that agree in `keys`, the costliest first.

    It has the group's first kernel's columns, and `count`, `total_time`, `avg_time`, `max_time` and `min_time`, in
    microseconds to two decimals.
    """
    codes, groups = group_codes([kernels[key] for key in keys])
    nanoseconds = kernels["duration"].to_numpy()
    times = nanoseconds / MICROSECOND
    total = np.bincount(codes, nanoseconds) / MICROSECOND
    count = np.bincount(codes)
    first, longest, shortest = np.full(groups, len(codes)), np.full(groups, -np.inf), np.full(groups, np.inf)
    np.minimum.at(first, codes, np.arange(len(codes)))
    np.maximum.at(longest, codes, times)
    np.minimum.at(shortest, codes, times)
    order = np.argsort(-total, kind="stable")
    figures = {"total_time": total, "avg_time": total / count, "max_time": longest, "min_time": shortest}
    rows = kernels.drop_columns("duration").take(first[order]).append_column("count", pa.array(count[order]))
    for name, values in figures.items():
        rows = rows.append_column(name, pa.array(rounded(values[order], 2)))
    return rows


def longest_rows(times: Array, among: Rows, count: int | None) -> Rows:
    """The `count` longest of these kernels, the longest first. None asks for all."""
    count = len(among) if count is None else count
    return page_rows(times, 1, count, descending=True, among=among) if count else among[:0]


def communicates(kernels: pa.Table) -> Mask:
    """Which kernels are communication operators. Where a format does not say, none is."""
    flags = kernels["communication"]
    return np.asarray(flags.fill_null(False) if flags.null_count else flags, bool)


def kernel_overlap(kernels: pa.Table) -> Overlap:
    """How a device spent its time, from the `start`, `duration` and `communication` of its kernels."""
    start, talks = sort_keys(kernels["start"]), communicates(kernels)
    end = start + sort_keys(kernels["duration"])
    return overlap(Intervals(start[~talks], end[~talks]), Intervals(start[talks], end[talks]), Intervals(start, end))
