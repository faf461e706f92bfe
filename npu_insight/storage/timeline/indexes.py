"""What is worked out once, at import, so that a search or an overview need not read every slice."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import to_table
from npu_insight.arrays.grouping import extremes, run_bounds
from npu_insight.arrays.intervals import Intervals, sorted_union, union_all
from npu_insight.arrays.types import Array
from npu_insight.storage.table import Column, Part, Table
from npu_insight.storage.tables.timeline import SLICES
from npu_insight.storage.writer import StoreWriter

NAME_RUNS = Table(
    "name_runs",
    Part.TIMELINE,
    "A row for each name in each run, where a run is one lane's stretch within one chunk of slices.",
    (
        Column("lane", pa.int32(), "The lane."),
        Column("chunk", pa.int32(), "The chunk."),
        Column("name", pa.int32(), "The name, as a code."),
        Column("count", pa.int32(), "How many slices of the run have it."),
        Column("shortest", pa.int64(), "Their least duration.", "ns"),
        Column("longest", pa.int64(), "Their greatest duration.", "ns"),
        Column("first", pa.int64(), "Their earliest start.", "ns"),
        Column("last", pa.int64(), "Their latest start.", "ns"),
    ),
    public=False,
)

BUSY = Table(
    "busy",
    Part.TIMELINE,
    "The stretches in which anything ran below a process or label, sorted by that lane and by time.",
    (Column("start", pa.int64(), "When it began.", "ns"), Column("end", pa.int64(), "When it ended.", "ns")),
    chunk_rows=1 << 14,
    public=False,
)

BUSY_KEY = "timeline/busy"
"""A document that gives, by lane, the first row of `BUSY` and the row after the last."""


class Index(NamedTuple):
    """The index of some whole lanes."""

    name_runs: list[Array]
    """The columns of `NAME_RUNS`."""
    busy: dict[int, Intervals]
    """By lane."""


def index_lanes(lane: Array, start: Array, duration: Array, name: Array, first_row: int) -> Index:
    """Index columns of `SLICES` that hold one or more whole lanes and begin at `first_row` of the table."""
    size = SLICES.chunk_rows
    slots = np.empty(int(name.max()) + 1, np.intp)
    runs, busy = [], {}
    for first, stop in itertools.pairwise(run_bounds(lane).tolist()):
        number = int(lane[first])
        busy[number] = sorted_union(start[first:stop], start[first:stop] + duration[first:stop])
        for chunk in range((first_row + first) // size, (first_row + stop - 1) // size + 1):
            run = slice(max(first, chunk * size - first_row), min(stop, (chunk + 1) * size - first_row))
            ordered = np.sort(name[run])
            bounds = run_bounds(ordered)
            codes = ordered[bounds[:-1]]
            slots[codes] = np.arange(len(codes))
            slot = slots.take(name[run])
            place = np.full(len(codes), number), np.full(len(codes), chunk)
            limits = *extremes(slot, duration[run], len(codes)), *extremes(slot, start[run], len(codes))
            runs.append((*place, codes, np.diff(bounds), *limits))
    return Index([np.concatenate(column) for column in zip(*runs, strict=True)], busy)


def write_indexes(out: StoreWriter, lanes: pa.Table, parts: Sequence[Index]) -> None:
    """Store the indexes of all slices, given in order, once the table of `lanes` is finished."""
    for part in parts:
        out.append(NAME_RUNS, to_table(**dict(zip(NAME_RUNS.schema.names, part.name_runs, strict=True))))
    _write_busy(out, lanes, {lane: busy for part in parts for lane, busy in part.busy.items()})


def _write_busy(out: StoreWriter, lanes: pa.Table, own: dict[int, Intervals]) -> None:
    below: dict[int, list[Intervals]] = {}
    places: dict[int, tuple[int, int]] = {}
    found, written = [], 0
    # In display order a lane comes before those below it, so backwards every lane is complete when it is reached.
    for number, lane in reversed(list(enumerate(lanes.select(["parent", "kind", "summarised"]).to_pylist()))):
        parts = below.pop(number, [])
        if number in own and lane["summarised"]:
            parts.append(own[number])
        if not parts:
            continue
        busy = union_all(parts) if len(parts) > 1 else parts[0]
        below.setdefault(lane["parent"], []).append(busy)
        if lane["kind"] != "thread":
            places[number] = written, (written := written + len(busy[0]))
            found.append(busy)
    if found:
        start, end = (np.concatenate(column) for column in zip(*found, strict=True))
        out.append(BUSY, to_table(start=start, end=end))
    out.put_document(BUSY_KEY, places)
