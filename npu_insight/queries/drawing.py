"""What is drawn for several lanes at once: their slices as one lane, or their busy time."""

from npu_insight.analysis.timeline.drawing import merge_lanes
from npu_insight.arrays.intervals import Intervals, union_all
from npu_insight.compute import compute
from npu_insight.storage.timeline.reader import Timeline
from npu_insight.storage.timeline.slices import Lane, Slices


async def merged_lanes(timeline: Timeline, lanes: list[Lane]) -> tuple[Slices, int]:
    """Whole lanes are merged, so that a slice keeps its depth as the window moves."""

    async def merge() -> tuple[Slices, int]:
        parts = await timeline.slices_by_lane(lanes)
        merged = await compute(4 * sum(map(len, parts)), lambda: merge_lanes(parts))
        return merged, int(merged.depth.max(initial=-1)) + 1

    return await timeline.store.memo(("merged", *(lane.number for lane in lanes)), merge)


async def started_within(timeline: Timeline, lane: Lane, busy: Intervals, start: int, end: int) -> Intervals:
    """The busy time of just the slices that start in the window. Only a stretch that crosses an edge is read."""
    starts, ends = busy
    first, stop = int(starts.searchsorted(start)), int(ends.searchsorted(end, "right"))
    edges = []
    if first and ends[first - 1] >= start:
        edges.append((start, min(end, int(ends[first - 1]))))
    if first <= stop < len(starts) and starts[stop] <= end:
        edges.append((int(starts[stop]), end))
    parts = [Intervals(starts[first:stop], ends[first:stop])]
    for low, high in edges:
        slices = await timeline.all_slices((each for each in timeline.below(lane) if each.summarised), low, high)
        begun = slices.start >= low
        parts.append(Intervals(slices.start[begun], slices.end[begun]))
    return await compute(sum(len(part[0]) for part in parts), lambda: union_all(parts)) if edges else parts[0]
