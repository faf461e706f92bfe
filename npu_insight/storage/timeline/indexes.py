"""What is worked out once, at import, so that a search or an overview need not read every slice."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from npu_insight.storage.table import Column, Part, Table
from npu_insight.storage.tables.timeline import SLICES
from npu_insight.storage.writer import StoreWriter

Ints = NDArray[Any]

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


def write_indexes(out: StoreWriter, lanes: pa.Table, start: Ints, duration: Ints, name: Ints) -> None:
    """Index the columns of `SLICES`, which are laid out as the finished table `lanes` says."""
    rows = lanes.to_pylist()
    _write_name_runs(out, rows, start, duration, name)
    _write_busy(out, rows, start, duration)


def join_stretches(start: Ints, end: Ints, gap: int = 0) -> tuple[Ints, Ints]:
    """The union of intervals that are sorted by start. Those at most `gap` apart become one."""
    if not len(start):
        return start, end
    reach = np.maximum.accumulate(end)
    last = np.flatnonzero(start[1:] - reach[:-1] > gap)
    return np.concatenate([start[:1], start[last + 1]]), np.concatenate([reach[last], reach[-1:]])


def join_all(parts: list[tuple[Ints, Ints]], gap: int = 0) -> tuple[Ints, Ints]:
    """The union of several sorted lists of intervals."""
    start, end = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(start, kind="stable")
    return join_stretches(start[order], end[order], gap)


def _write_name_runs(out: StoreWriter, lanes: list[dict[str, Any]], start: Ints, duration: Ints, name: Ints) -> None:
    slots = np.empty(int(name.max(initial=0)) + 1, np.intp)
    size, found = SLICES.chunk_rows, []
    for number, lane in enumerate(lanes):
        if not lane["slices"]:
            continue
        first, stop = lane["first_slice"], lane["first_slice"] + lane["slices"]
        for chunk in range(first // size, (stop - 1) // size + 1):
            run = slice(max(first, chunk * size), min(stop, (chunk + 1) * size))
            ordered = np.sort(name[run])
            codes = ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]
            slots[codes] = np.arange(len(codes))
            slot = slots[name[run]]
            place = np.full(len(codes), number), np.full(len(codes), chunk)
            extremes = *_extremes(slot, duration[run], len(codes)), *_extremes(slot, start[run], len(codes))
            found.append((*place, codes, np.bincount(slot), *extremes))
    if found:
        columns = [np.concatenate(column) for column in zip(*found, strict=True)]
        out.append(NAME_RUNS, pa.table(columns, NAME_RUNS.schema.names))


def _extremes(slot: Ints, values: Ints, slots: int) -> tuple[Ints, Ints]:
    least, greatest = np.full(slots, np.iinfo(np.int64).max), np.full(slots, np.iinfo(np.int64).min)
    np.minimum.at(least, slot, values)
    np.maximum.at(greatest, slot, values)
    return least, greatest


def _write_busy(out: StoreWriter, lanes: list[dict[str, Any]], start: Ints, duration: Ints) -> None:
    below: dict[int, list[tuple[Ints, Ints]]] = {}
    places: dict[int, tuple[int, int]] = {}
    found, written = [], 0
    # In display order a lane comes before those below it, so backwards every lane is complete when it is reached.
    for number, lane in reversed(list(enumerate(lanes))):
        parts = below.pop(number, [])
        if lane["slices"] and lane.get("summarised") is not False:
            rows = slice(lane["first_slice"], lane["first_slice"] + lane["slices"])
            parts.append(join_stretches(start[rows], start[rows] + duration[rows]))
        if not parts:
            continue
        busy = join_all(parts) if len(parts) > 1 else parts[0]
        below.setdefault(lane["parent"], []).append(busy)
        if lane["kind"] != "thread":
            places[number] = written, (written := written + len(busy[0]))
            found.append(busy)
    if found:
        out.append(BUSY, pa.table([np.concatenate(column) for column in zip(*found, strict=True)], BUSY.schema.names))
    out.put_document(BUSY_KEY, places)
