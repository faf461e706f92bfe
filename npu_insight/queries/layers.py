"""Totals by name over whole lanes."""

from collections.abc import Sequence

import numpy as np

from npu_insight.analysis.views.totals import Totals, merged, totals_by
from npu_insight.analysis.views.window import ALWAYS, Window
from npu_insight.arrays.types import Array
from npu_insight.compute import compute
from npu_insight.storage.tables.timeline import RUNS, SLICES
from npu_insight.storage.timeline.reader import Timeline
from npu_insight.storage.timeline.slices import Lane


async def name_totals(timeline: Timeline, lanes: Sequence[Lane], window: Window = ALWAYS) -> Totals:
    """The durations of the slices that touch the window, by the code of their name.

    The totals of each run of slices are kept, so a new window reads only the runs that its ends cut through.
    """
    store = timeline.store
    lane, start, end = await store.arrays(RUNS, "lane", "start", "end")
    runs = np.flatnonzero(timeline.lane_mask(lanes)[lane] & window.touches(start, end))
    inside = window.holds(start[runs], end[runs])
    known: dict[int, Totals] = await store.memo((name_totals, *(each.number for each in lanes)), _nothing_yet)
    new = [run for run in runs[inside].tolist() if run not in known]
    known.update(zip(new, await _run_totals(timeline, new, ALWAYS), strict=True))
    parts = [known[run] for run in runs[inside].tolist()] + await _run_totals(timeline, runs[~inside].tolist(), window)
    return await compute(sum(len(part.code) for part in parts), lambda: merged(parts))


async def _nothing_yet() -> dict[int, Totals]:
    return {}


async def _run_totals(timeline: Timeline, runs: list[int], window: Window) -> list[Totals]:
    firsts, counts = await timeline.store.arrays(RUNS, "first_slice", "slices")
    chunk, offset = np.divmod(firsts[runs], SLICES.chunk_rows)
    columns = ["name", "duration"] if window is ALWAYS else ["name", "duration", "start"]
    chunks = await timeline.store.chunks(SLICES, columns, chunk.tolist())

    def add_up(first: int, count: int, *whole: Array) -> Totals:
        name, duration, *starts = (column[first : first + count] for column in whole)
        kept = window.touches(starts[0], starts[0] + duration) if starts else slice(None)
        return totals_by(name[kept], duration[kept])

    return await compute(int(counts[runs].sum()) // 2, lambda: list(map(add_up, offset, counts[runs], *chunks)))
