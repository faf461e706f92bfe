"""The second pass: workers collect whole lanes from the pieces' files, and sort, stack and bind them."""

from typing import NamedTuple

import numpy as np

from npu_insight.arrays.arrow import to_coded
from npu_insight.arrays.grouping import groups, order_by_code
from npu_insight.arrays.joins import lookup, take
from npu_insight.arrays.types import Codes, Ints, Mask
from npu_insight.parsers.base import Context
from npu_insight.parsers.trace.gather import Gathered, Spill
from npu_insight.parsers.trace.pairing import link_flows, match_ends, pair_codes
from npu_insight.parsers.trace.rows import NO_ID, SLICE, Phase, Records
from npu_insight.storage.health import Health
from npu_insight.storage.timeline.arrange import Arranged, arrange
from npu_insight.storage.timeline.drafts import NewSlices
from npu_insight.storage.timeline.flows import FlowWriter
from npu_insight.storage.timeline.packing import Packed, pack_lanes
from npu_insight.storage.timeline.slices import Ends
from npu_insight.storage.timeline.writer import TimelineWriter
from npu_insight.storage.writer import StoreWriter

BATCH_SLICES = 1 << 16
"""Lanes are handed to a worker until they have this many slices."""


class Batch(NamedTuple):
    """Some lanes, by their stored numbers, with the begins and the points of flows that lie on them."""

    spills: list[Spill]
    first_row: int
    begins: Records
    """`POINT`s, each with the time of its end."""
    points: Records
    """Each with the `args` of the slice that it belongs to, if the trace is a simulator's."""
    simulation: bool


def write_gathered(gathered: Gathered, out: StoreWriter, context: Context, done: float) -> None:
    """Write the timeline. `done` is the progress so far."""
    gathered.enter_counters()
    simulation, texts = gathered.book.simulation, list(gathered.texts)
    writer = TimelineWriter(out, gathered.book.tree())
    numbers = np.full(gathered.book.keys, -1, np.int32)
    numbers[: len(writer.lane_numbers)] = writer.lane_numbers
    begins, points = _place_points(gathered, numbers, out.health)
    spills = [spill._replace(lane=numbers[spill.lane]) for spill in _stretches(gathered.spills, numbers >= 0)]
    batch_of, first_rows = _deal_lanes(spills, int(numbers.max(initial=0)) + 1)
    begin_rows, point_rows = (_rows_by_batch(batch_of[each["lane"]], len(first_rows)) for each in (begins, points))
    batches = (
        Batch(
            _stretches(spills, batch_of == n),
            first_row,
            begins.take(begin_rows[n]),
            points.take(point_rows[n]),
            simulation,
        )
        for n, first_row in enumerate(first_rows)
    )
    slices = np.full(len(points), -1)
    for number, (packed, bound) in enumerate(context.map(finish_batch, batches)):
        writer.add_packed(packed)
        slices[point_rows[number]] = bound
        context.progress(done + (1 - done) * (number + 1) / (len(first_rows) + 1))
    _write_flows(FlowWriter(out), points, slices, texts, simulation, out.health)
    writer.finish(texts)


def _place_points(gathered: Gathered, numbers: Codes, health: Health) -> tuple[Records, Records]:
    """The begins, and the points of flows, with the stored numbers of their lanes."""
    marks, points = gathered.take_points()
    begins = _close_begins(marks, gathered, health)
    begins["lane"], points["lane"] = numbers[begins["lane"]], numbers[points["lane"]]
    begins = begins.compress(begins["lane"] >= 0)
    if (hidden := points["lane"] < 0).any():
        health.count("flow events on lanes without slices skipped", int(hidden.sum()), warn=False)
        points = points.compress(~hidden)
    if gathered.book.simulation:
        points["args"] = _flag_slices(begins, points)
    return begins, points


def _close_begins(marks: Records, gathered: Gathered, health: Health) -> Records:
    """The begins, each with the time of its end. One that never ends lasts to the end of the trace."""
    # The key of a Python stack is that of its thread plus 1.
    ends = match_ends(marks, marks["lane"] // 2, by_id=gathered.book.simulation)
    begins = marks.compress(marks["phase"] == Phase.BEGIN)
    if gathered.span:
        begins["time"] = take(marks["time"], ends, marks["time"].max(initial=gathered.span[1]))
    health.count("slices without an end drawn to the end of the trace", int((ends < 0).sum()))
    health.count("end events without a begin skipped", len(marks) - len(begins) - int((ends >= 0).sum()))
    return begins


def _flag_slices(begins: Records, points: Records) -> Ints:
    """A simulator's flow has the id of the flags that it joins."""
    flags = begins[begins["id"] != NO_ID]
    both = np.concatenate([flags, points])
    key = pair_codes(both["id"], both["lane"])
    return take(flags["args"], lookup(key[: len(flags)], key[len(flags) :]), -1)


def _deal_lanes(spills: list[Spill], lanes: int) -> tuple[Ints, list[int]]:
    """The batch of each lane, -1 if it has no slices, and the first stored row of each batch."""
    slices, batch_of = np.zeros(lanes, np.int64), np.full(lanes, -1)
    for spill in spills:
        slices[spill.lane] += spill.slices
    first_rows = (slices.cumsum() - slices)[slices > 0]
    _, leaders, batch_of[slices > 0] = np.unique(first_rows // BATCH_SLICES, return_index=True, return_inverse=True)
    return batch_of, first_rows[leaders].tolist()


def _rows_by_batch(batch: Ints, count: int) -> list[Ints]:
    return np.split(order_by_code(batch + 1), np.bincount(batch + 1, minlength=count + 1).cumsum()[:-1])[1:]


def _stretches(spills: list[Spill], lanes: Mask) -> list[Spill]:
    return [
        spill._replace(lane=spill.lane[chosen], first=spill.first[chosen], slices=spill.slices[chosen])
        for spill in spills
        if (chosen := lanes[spill.lane]).any()
    ]


def finish_batch(batch: Batch) -> tuple[Packed, Ints]:
    """Runs in a worker. Gives the lanes, and the stored slice on which each point of a flow lies, or -1."""
    arranged, points = _arrange(batch), batch.points
    if batch.simulation:
        rows = lookup(arranged.args, points["args"])
    else:
        rows = arranged.bind(points["lane"], points["time"], points["phase"] == Phase.FLOW_START)
    return pack_lanes(arranged, batch.first_row), np.where(rows < 0, -1, rows + batch.first_row)


def _arrange(batch: Batch) -> Arranged:
    slices, group = _load(batch.spills)
    if len(batch.begins) and slices.args is not None:
        slices.end[lookup(slices.args, batch.begins["args"])] = batch.begins["time"]
    return arrange(slices, group, instructions=batch.simulation)[0]


def _load(spills: list[Spill]) -> tuple[NewSlices, Ints]:
    """The slices in these stretches, and their groups. Those of a lane are in input order."""
    total = sum(int(spill.slices.sum()) for spill in spills)
    records, lane, codes = np.empty(total, SLICE), np.empty(total, np.int32), np.empty((total, 3), np.int32)
    stop, buffer = 0, records.view(np.uint8).data
    for spill in spills:
        start = stop
        with spill.path.open("rb", buffering=0) as stream:
            for first, count in zip(spill.first.tolist(), spill.slices.tolist(), strict=True):
                stream.seek(first * SLICE.itemsize)
                if (
                    stream.readinto(buffer[stop * SLICE.itemsize : (stop := stop + count) * SLICE.itemsize])
                    != count * SLICE.itemsize
                ):
                    raise OSError(f"the scratch file {spill.path} was cut short")
        records["args"][start:stop] += spill.args_base
        lane[start:stop] = np.repeat(spill.lane, spill.slices)
        shapes = np.frombuffer(spill.shapes_path.read_bytes(), np.int32).reshape(-1, 3)
        shapes.take(records["shape"][start:stop], axis=0, out=codes[start:stop], mode="clip")
    category, color, name = codes.T
    return NewSlices(lane, records["start"], records["end"], name, category, color, records["args"]), records["group"]


def _write_flows(
    writer: FlowWriter, points: Records, slices: Ints, texts: list[str], simulation: bool, health: Health
) -> None:
    first_id = 0
    for (code,), rows in sorted(groups(points["category"]), key=lambda group: texts[group[0][0]]):
        lane, time, ids = points["lane"][rows], points["time"][rows], points["id"][rows]
        source, target = link_flows(ids, time, points["phase"][rows])
        met = np.zeros(len(rows), np.bool_)
        met[source] = met[target] = True
        health.count("flow events without a partner skipped", len(rows) - int(met.sum()), warn=False)
        # Only the simulator's ids are shown. Elsewhere, two categories may use one id for different flows.
        numbers = ids[source] if simulation else first_id + np.cumsum(np.diff(ids[source], prepend=0) != 0)
        first_id += len(source) + 1
        used, name = np.unique(points["name"][rows[source]], return_inverse=True)
        writer.add(
            texts[code],
            *(Ends(lane[end], time[end], slices[rows[end]]) for end in (source, target)),
            flow_id=numbers,
            in_category=np.ones(len(source), np.bool_),
            in_details=np.ones(len(source), np.bool_),
            name=to_coded(name.astype(np.int32), [texts[each] for each in used.tolist()]),
        )
