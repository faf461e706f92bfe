"""Sorting and paging lists of slices."""

import numpy as np

from npu_insight.analysis.paging import page_rows
from npu_insight.arrays.types import Array
from npu_insight.compute import compute
from npu_insight.handlers.timeline.view import View
from npu_insight.protocol.types.common import PageParams
from npu_insight.queries.search import name_ranks
from npu_insight.storage.timeline.reader import Timeline
from npu_insight.storage.timeline.slices import Slices

_LANE_COLUMNS = {"pid": "shown_pid", "tid": "shown_tid", "threadName": "thread_name"}


async def page_of(view: View, slices: Slices, params: PageParams) -> Slices:
    """The page that is asked for. Slices are in order of time unless another column is named."""
    keys = await sort_column(view.timeline, slices, params.order_by)
    work = len(slices) // (8 if params.page * params.page_size < len(slices) // 4 else 1)
    return slices[
        await compute(work, lambda: page_rows(keys, params.page, params.page_size, descending=params.descending))
    ]


async def sort_column(timeline: Timeline, slices: Slices, column: str) -> Array:
    """For each slice, a number that sorts as this column of a table does."""
    if column == "name":
        return (await name_ranks(timeline)).take(slices.name)
    if field := _LANE_COLUMNS.get(column):
        texts = [getattr(lane, field) for lane in timeline.lanes]
        ranks = {
            text: rank for rank, text in enumerate(sorted(set(texts), key=lambda it: (len(it) * it.isdecimal(), it)))
        }
        return np.array([ranks[text] for text in texts], np.intp).take(timeline.lane_numbers(slices.id))
    return {"duration": slices.duration, "depth": slices.depth}.get(column, slices.start)
