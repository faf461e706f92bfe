"""Arranged slices, compressed and indexed. This is pure, so that it can run in any process."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import to_table
from npu_insight.arrays.grouping import run_bounds
from npu_insight.arrays.types import Codes, Ints
from npu_insight.storage.columns import pack_column
from npu_insight.storage.tables.timeline import SLICES
from npu_insight.storage.timeline.arrange import Arranged
from npu_insight.storage.timeline.indexes import Index, index_lanes


class Runs(NamedTuple):
    """The columns of `RUNS`."""

    lane: Codes
    first_slice: Ints
    slices: Ints
    start: Ints
    end: Ints


class Packed(NamedTuple):
    """Some whole lanes. `head` and `tail` are the slices that share a chunk with the lanes before and after."""

    head: Arranged
    chunks: list[list[bytes]]
    tail: Arranged
    runs: Runs
    depths: Codes
    """How many rows the slices of each run take."""
    names_and_busy: Index


def pack_lanes(slices: Arranged, first_row: int) -> Packed:
    """Pack one or more slices that will be stored from `first_row` on."""
    count, size = len(slices.lane), SLICES.chunk_rows
    cuts = np.arange(-first_row % size, count + 1, size)
    bounds = np.union1d(run_bounds(slices.lane), cuts)
    first = bounds[:-1]
    end = np.maximum.reduceat(slices.start + slices.duration, first)
    table = as_table(slices)
    chunks = [table.slice(cut, size) for cut in cuts[:-1].tolist()]
    head, tail = (cuts[0], cuts[-1]) if len(cuts) else (count, count)
    return Packed(
        Arranged._make(column[:head].copy() for column in slices),
        [list(map(pack_column, chunk.columns)) for chunk in chunks],
        Arranged._make(column[tail:].copy() for column in slices),
        Runs(slices.lane[first], first + first_row, np.diff(bounds), slices.start[first], end),
        np.maximum.reduceat(slices.depth, first) + 1,
        index_lanes(slices.lane, slices.start, slices.duration, slices.name, first_row),
    )


def as_table(slices: Arranged) -> pa.Table:
    return SLICES.conform(to_table(**slices._asdict()))
