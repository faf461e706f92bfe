"""The second pass: workers collect whole lanes from the pieces' files, and sort, stack and bind them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from npu_insight.joins import groups, lookup, take
from npu_insight.parsers.base import Context
from npu_insight.parsers.trace.gather import Gathered, Spill
from npu_insight.parsers.trace.pairing import link_flows, match_ends, pair_codes
from npu_insight.parsers.trace.rows import NO_ID, SLICE, Phase, Records
from npu_insight.storage.health import Health
from npu_insight.storage.timeline.arrange import Arranged, arrange
from npu_insight.storage.timeline.columns import Ints, to_coded
from npu_insight.storage.timeline.model import Slices
from npu_insight.storage.timeline.writer import Bound, TimelineWriter
from npu_insight.storage.writer import StoreWriter

BATCH_SLICES = 1 << 17
"""Lanes are handed to a worker until they have this many slices."""


class Batch(NamedTuple):
    """Some lanes, by their stored numbers, with the begins and the points of flows that lie on them."""

    spills: list[Spill]
    begins: Records
    """`POINT`s, each with the time of its end."""
    points: Records
    """Each with the `args` of the slice that it belongs to, if the trace is a simulator's."""
    simulation: bool


def write_gathered(gathered: Gathered, out: StoreWriter, context: Context, done: float) -> None:
    """Write the timeline. `done` is the progress so far."""
    gathered.enter_counters()
    writer = TimelineWriter(out, gathered.book.tree())
    numbers = np.full(gathered.book.keys, -1, np.int32)
    numbers[: len(writer.lane_numbers)] = writer.lane_numbers
    points = gathered.take_points()
    is_flow = points["phase"] >= Phase.FLOW_START
    begins, points = _close_begins(points[~is_flow], gathered, out.health), points[is_flow]
    begins["lane"], points["lane"] = numbers[begins["lane"]], numbers[points["lane"]]
    if (hidden := points["lane"] < 0).any():
        out.health.count("flow events on lanes without slices skipped", int(hidden.sum()), warn=False)
        points = points[~hidden]
    if gathered.book.simulation:
        points["args"] = _flag_slices(begins, points)

    spills = [spill._replace(lane=numbers[spill.lane]) for spill in gathered.spills]
    batch_of, count = _deal_lanes(spills, int(numbers.max(initial=0)) + 1)
    rows_of = {batch: rows for (batch,), rows in groups(batch_of[points["lane"]])}
    rows = [rows_of.get(batch, np.empty(0, np.int64)) for batch in range(count)]

    def batches() -> Iterator[Batch]:
        for batch in range(count):
            own = [_stretches(spill, batch_of[spill.lane] == batch) for spill in spills]
            chosen = begins[batch_of[begins["lane"]] == batch]
            yield Batch([each for each in own if len(each.lane)], chosen, points[rows[batch]], gathered.book.simulation)

    slices, written = np.full(len(points), -1), 0
    for batch, (arranged, bound) in enumerate(context.map(arrange_batch, batches())):
        writer.add_slices(arranged)
        slices[rows[batch]] = np.where(bound < 0, -1, bound + written)
        written += len(arranged.lane)
        context.progress(done + (1 - done) * (batch + 1) / (count + 1))
    texts = list(gathered.texts)
    _write_flows(writer, points, slices, texts, gathered.book.simulation, out.health)
    writer.finish(texts)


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


def _deal_lanes(spills: list[Spill], lanes: int) -> tuple[Ints, int]:
    """The batch of each lane, and how many batches there are."""
    slices = np.zeros(lanes, np.int64)
    for spill in spills:
        slices[spill.lane] += spill.slices
    dealt, batch_of = np.unique((slices.cumsum() - slices) // BATCH_SLICES, return_inverse=True)
    return batch_of, len(dealt)


def _stretches(spill: Spill, chosen: NDArray[np.bool_]) -> Spill:
    return spill._replace(lane=spill.lane[chosen], first=spill.first[chosen], slices=spill.slices[chosen])


def arrange_batch(batch: Batch) -> tuple[Arranged, Ints]:
    """Runs in a worker. Gives the slices, and the row on which each point of a flow lies."""
    slices, group = _load(batch.spills)
    if len(batch.begins) and slices.args is not None:
        slices.end[lookup(slices.args, batch.begins["args"])] = batch.begins["time"]
    arranged, _ = arrange(slices, group, instructions=batch.simulation)
    points = batch.points
    if batch.simulation:
        return arranged, lookup(arranged.args, points["args"])
    return arranged, arranged.bind(points["lane"], points["time"], points["phase"] == Phase.FLOW_START)


def _load(spills: list[Spill]) -> tuple[Slices, Ints]:
    """The slices in these stretches, and their groups. Those of a lane are in input order."""
    total = sum(int(spill.slices.sum()) for spill in spills)
    records, lane, codes = np.empty(total, SLICE), np.empty(total, np.int32), np.empty((total, 3), np.int32)
    stop = 0
    for spill in spills:
        start = stop
        with spill.path.open("rb", buffering=0) as stream:
            for first, count in zip(spill.first.tolist(), spill.slices.tolist(), strict=True):
                stream.seek(first * SLICE.itemsize)
                if stream.readinto(records[stop : (stop := stop + count)].data) != count * SLICE.itemsize:
                    raise OSError(f"the scratch file {spill.path} was cut short")
        records["args"][start:stop] += spill.args_base
        lane[start:stop] = np.repeat(spill.lane, spill.slices)
        shapes = np.frombuffer(spill.shapes_path.read_bytes(), np.int32).reshape(-1, 3)
        shapes.take(records["shape"][start:stop], axis=0, out=codes[start:stop], mode="clip")
    category, color, name = codes.T
    return Slices(lane, records["start"], records["end"], name, category, color, records["args"]), records["group"]


def _write_flows(
    writer: TimelineWriter, points: Records, slices: Ints, texts: list[str], simulation: bool, health: Health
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
        writer.add_flows(
            texts[code],
            *(Bound(lane[end], time[end], slices[rows[end]]) for end in (source, target)),
            flow_id=numbers,
            in_category=np.ones(len(source), np.bool_),
            in_details=np.ones(len(source), np.bool_),
            name=to_coded(name.astype(np.int32), [texts[each] for each in used.tolist()]),
        )
