"""Writing a timeline: all at once with `write_timeline`, or some lanes at a time with `TimelineWriter`."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import to_coded, to_table, to_texts
from npu_insight.arrays.grouping import is_sorted
from npu_insight.storage.tables.timeline import COUNTERS, LANES, NAMES, RUNS, SLICES
from npu_insight.storage.timeline.arrange import Arranged, arrange
from npu_insight.storage.timeline.drafts import NewEnds, NewFlows, NewLane, NewSamples, NewSlices, flatten
from npu_insight.storage.timeline.flows import FlowWriter
from npu_insight.storage.timeline.indexes import Index, write_indexes
from npu_insight.storage.timeline.packing import Packed, as_table, pack_lanes
from npu_insight.storage.timeline.slices import Ends
from npu_insight.storage.writer import StoreWriter


class TimelineWriter:
    """Takes slices in order of lane, and then must be finished."""

    def __init__(self, out: StoreWriter, lanes: Sequence[NewLane]) -> None:
        self._out = out
        self._lanes = list(flatten(lanes))
        keys = {lane.key: number for number, (lane, _) in enumerate(self._lanes) if lane.key is not None}
        self.lane_numbers = np.full(max(keys, default=-1) + 1, -1, np.int32)
        """The stored number of the lane with each key."""
        self.lane_numbers[list(keys)] = list(keys.values())
        self._slices = np.zeros(len(self._lanes), np.int64)
        self._depths = np.zeros(len(self._lanes), np.int32)
        self._indexed: list[Index] = []

    def add_slices(self, slices: Arranged) -> None:
        """Add whole lanes, which come after those added before."""
        if len(slices.lane):
            self.add_packed(pack_lanes(slices, int(self._slices.sum())))

    def add_packed(self, packed: Packed) -> None:
        """`add_slices` for lanes that were packed elsewhere."""
        self._out.append(SLICES, as_table(packed.head))
        for chunk in packed.chunks:
            self._out.append_packed(SLICES, chunk)
        self._out.append(SLICES, as_table(packed.tail))
        runs = packed.runs
        self._out.append(RUNS, to_table(**runs._asdict()))
        self._out.cover(runs.start.min(), runs.end.max())
        np.add.at(self._slices, runs.lane, runs.slices)
        np.maximum.at(self._depths, runs.lane, packed.depths)
        self._indexed.append(packed.names_and_busy)

    def finish(self, names: Sequence[str]) -> None:
        """Write the counters, the lanes and the names, of which the first must be empty."""
        self._out.append(NAMES, to_table(text=to_texts(names)))
        rows, first_slice, first_value = [], 0, 0
        for number, (lane, parent) in enumerate(self._lanes):
            slices = int(self._slices[number])
            samples = self._add_samples(number, lane.samples) if lane.samples else 0
            rows.append(
                vars(lane)
                | {
                    "parent": parent,
                    "layer": lane.layer.value,
                    "shown_pid": lane.shown_pid or lane.process_id,
                    "shown_tid": lane.shown_tid or lane.thread_id,
                    "max_depth": int(self._depths[number]),
                    "first_slice": first_slice,
                    "slices": slices,
                    "first_value": first_value,
                    "samples": samples,
                }
            )
            first_slice, first_value = first_slice + slices, first_value + samples * len(lane.series)
        lanes = pa.Table.from_pylist(rows, LANES.schema)
        self._out.append(LANES, lanes)
        write_indexes(self._out, lanes, self._indexed)

    def _add_samples(self, lane: int, samples: NewSamples) -> int:
        if not len(samples.time):
            return 0
        count, ordered = len(samples.time), is_sorted(samples.time)
        order = slice(None) if ordered else np.argsort(samples.time, kind="stable")
        values = np.asarray(samples.values, np.float64).reshape(count, -1)
        decimals = np.asarray(samples.decimals, np.int8)
        decimals = decimals.reshape(values.shape) if decimals.size == values.size else decimals
        rows = to_table(
            lane=np.full(values.size, lane, np.int32),
            time=np.repeat(samples.time[order], values.shape[1]),
            series=np.tile(np.arange(values.shape[1], dtype=np.int32), count),
            value=values[order].ravel(),
            decimals=np.broadcast_to(decimals, values.shape)[order].ravel(),
        )
        self._out.append(COUNTERS, rows)
        self._out.cover(samples.time.min(), samples.time.max())
        return count


def write_timeline(
    out: StoreWriter, lanes: Sequence[NewLane], names: Sequence[str], slices: NewSlices, flows: Sequence[NewFlows] = ()
) -> None:
    """Write a whole timeline that is in memory. `names` may repeat a text, and `flows` a category."""
    writer = TimelineWriter(out, lanes)
    known = {"": 0}
    codes = np.array([known.setdefault(name, len(known)) for name in names], np.int32)
    slices = slices._replace(
        lane=writer.lane_numbers[slices.lane],
        name=codes[slices.name],
        category=None if slices.category is None else codes[slices.category],
        color=None if slices.color is None else codes[slices.color],
    )
    if (slices.lane < 0).any():
        raise ValueError("a slice is on a lane that is not in the tree")
    arranged, order = arrange(slices)
    writer.add_slices(arranged)
    stored_row = np.empty_like(order)
    stored_row[order] = np.arange(len(order))

    def bind(ends: NewEnds, is_source: bool) -> Ends:
        if ends.slice is not None:
            rows = stored_row[ends.slice]
            return Ends(arranged.lane[rows], arranged.start[rows] if ends.time is None else ends.time, rows)
        assert ends.lane is not None and ends.time is not None
        lane = writer.lane_numbers[ends.lane]
        return Ends(lane, ends.time, arranged.bind(lane, ends.time, np.full(len(lane), is_source)))

    flow_writer, unnamed = FlowWriter(out), -1
    for category in sorted({part.category for part in flows}):
        parts = [part for part in flows if part.category == category]
        columns = []
        for number, part in enumerate(parts):
            source = bind(part.source, True)
            count = len(source.time)
            ids = np.arange(unnamed, (unnamed := unnamed - count), -1) if part.ids is None else part.ids
            extras = (np.broadcast_to(value, count) for value in (np.int32(number), part.in_category, part.in_details))
            columns.append((*source, *bind(part.target, False), ids, *extras))
        *ends, ids, name, in_category, in_details = map(np.concatenate, zip(*columns, strict=True))
        flow_writer.add(
            category,
            Ends(*ends[:3]),
            Ends(*ends[3:]),
            flow_id=ids,
            name=to_coded(name, [part.name for part in parts]),
            in_category=in_category,
            in_details=in_details,
        )
    writer.finish(list(known))
