"""The blocks of memory that operators asked for."""

import math

import numpy as np

from npu_insight.analysis.paging import between
from npu_insight.analysis.rounding import KILOBYTE, MEGABYTE, MILLISECOND
from npu_insight.arrays.texts import contains, equals
from npu_insight.arrays.types import Array, Mask
from npu_insight.errors import RequestError
from npu_insight.handlers.baseline import memory_sources
from npu_insight.handlers.memory.listing import Contrast, Listing, answer, scaled, since, size_range
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.compared import field_named
from npu_insight.protocol.types.memory import (
    AllocationPage,
    AllocationParams,
    AllocationRow,
    Grouping,
    GroupingParams,
    SizeRange,
    allocation_headings,
)
from npu_insight.queries.memory import MemorySource
from npu_insight.storage.tables.memory import ALLOCATIONS

_TIMES = {"allocated_at": -math.inf, "released_at": math.inf, "active_released_at": math.inf}
_TOTALS = [name for name in ALLOCATIONS.schema.names if name.startswith(("allocation_", "release_"))]


@command("Memory/view/operator")
async def allocations(workspace: Workspace, params: AllocationParams) -> AllocationPage:
    """The blocks that operators held, or that changed hands, within a window of time."""
    if params.start_time > params.end_time != -1:
        raise RequestError("startTime is after endTime")
    listings = [await _listing(source, params.type) for source in await memory_sources(workspace, params)]
    return await answer(listings, params, _page, _compared_page)


@command("Memory/view/operatorSize")
async def allocation_sizes(workspace: Workspace, params: GroupingParams) -> SizeRange:
    """The bounds for the filter by size."""
    return size_range([await _listing(source, Grouping.OVERALL) for source in await memory_sources(workspace, params)])


async def _listing(source: MemorySource, grouping: Grouping) -> Listing[AllocationRow]:
    table, own = await source.table(ALLOCATIONS)
    if grouping is Grouping.STREAM:
        own = own & ~equals(table["stream"], "")
    figures = {
        "size": scaled(KILOBYTE, (await source.precision()).size_digits),
        **dict.fromkeys(_TIMES, since(source.origin)),
        **dict.fromkeys(["duration", "active_duration"], scaled(MILLISECOND, 3)),
        **dict.fromkeys(_TOTALS, scaled(MEGABYTE, 2)),
    }
    return Listing(AllocationRow, table, np.flatnonzero(own), ["name", "stream"], figures, _TIMES, numbered=True)


def _page(listing: Listing[AllocationRow], params: AllocationParams) -> AllocationPage:
    for column, text in params.filters.items():
        if (field := field_named(AllocationRow, column)) not in listing.texts:
            raise RequestError(f"column {column!r} is no text: filter it by a range")
        listing.keep(contains(listing.table[field], text))
    for column, (low, high) in params.range_filters.items():
        if (field := field_named(AllocationRow, column)) not in listing.figures:
            raise RequestError(f"column {column!r} has no range")
        listing.keep(between(listing.values(field), low, high))
    if _has_window(params):
        listing.keep(_in_window(listing.values("allocated_at"), listing.values("released_at"), params))
    return AllocationPage(len(listing.rows), listing.page(params), allocation_headings(compared=False))


def _compared_page(contrast: Contrast[AllocationRow], params: AllocationParams) -> AllocationPage:
    contrast.keep(contains(contrast.names(), params.search_name, match_case=True))
    contrast.keep(between(contrast.difference("size"), params.min_size, params.max_size))
    if _has_window(params):
        sides = zip(contrast.sides("allocated_at"), contrast.sides("released_at"), strict=True)
        ours, theirs = (_in_window(allocated, np.where(freed, freed, np.nan), params) for allocated, freed in sides)
        contrast.keep(ours & theirs)
    return AllocationPage(len(contrast.pairs), contrast.page(params), allocation_headings(compared=True))


def _has_window(params: AllocationParams) -> bool:
    return -1 not in (params.start_time, params.end_time)


def _in_window(allocated: Array, released: Array, params: AllocationParams) -> Mask:
    """NaN stands for a time before, or after, the capture."""
    start, end = params.start_time, params.end_time
    if params.only_changes:
        return between(allocated, start, end) | between(released, start, end)
    return ~(released < start) & ~(allocated > end)
