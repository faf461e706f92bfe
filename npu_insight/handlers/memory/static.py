"""The planned memory of static graphs."""

import numpy as np
import pyarrow as pa

from npu_insight.analysis.memory_curves import STATIC_TOTAL, merged, static_curve
from npu_insight.analysis.paging import between
from npu_insight.analysis.rounding import KILOBYTE, MEGABYTE
from npu_insight.arrays.texts import contains, equals, sort_keys
from npu_insight.arrays.types import Array, Mask
from npu_insight.compute import compute
from npu_insight.handlers.baseline import memory_sources
from npu_insight.handlers.memory import charts
from npu_insight.handlers.memory.listing import Contrast, Listing, answer, scaled, size_range
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.memory import (
    Chart,
    GraphParams,
    SizeRange,
    StaticPage,
    StaticParams,
    StaticRow,
    static_headings,
)
from npu_insight.queries.memory import MemorySource
from npu_insight.storage.tables.memory import STATIC_MEMORY

_ROWS_OF_WORK_PER_NODE = 50


@command("Memory/view/staticOpMemoryGraph")
async def static_graph(workspace: Workspace, params: GraphParams) -> Chart:
    """What a static graph holds at each of its nodes, beside its planned total. By default, the first graph."""
    sides = await memory_sources(workspace, params)
    graph_id = params.graph_id or next(iter(await sides[0].graph_ids()), "")
    tables = [await _blocks(source, graph_id, params.model_name) for source in sides]

    def draw() -> Chart:
        curves = [static_curve(table) for table in tables]
        curve = merged(*curves) if params.is_compare else curves[0]
        return Chart(charts.legends(charts.NODE_AXIS, curves), charts.node_lines(curve))

    return await compute(sum(map(len, tables)) * _ROWS_OF_WORK_PER_NODE, draw)


@command("Memory/view/staticOpMemoryList")
async def static_list(workspace: Workspace, params: StaticParams) -> StaticPage:
    """The blocks of a static graph."""
    listings = [await _listing(source, params.graph_id) for source in await memory_sources(workspace, params)]
    return await answer(listings, params, _page, _compared_page)


@command("Memory/view/staticOpMemorySize")
async def static_sizes(workspace: Workspace, params: GraphParams) -> SizeRange:
    """The bounds for a static graph's filter by size."""
    return size_range([await _listing(source, params.graph_id) for source in await memory_sources(workspace, params)])


async def _blocks(source: MemorySource, graph_id: str, model: str = "") -> pa.Table:
    table = await source.store.table(STATIC_MEMORY)
    for column, wanted in (("graph_id", graph_id), ("model", model)):
        table = table.filter(equals(table[column], wanted)) if wanted else table
    return table


async def _listing(source: MemorySource, graph_id: str) -> Listing[StaticRow]:
    table = await _blocks(source, graph_id)
    rows = np.flatnonzero(~equals(table["name"], STATIC_TOTAL))
    figures = {"first_node": sort_keys, "last_node": sort_keys, "size": scaled(MEGABYTE, 2)}
    return Listing(StaticRow, table, rows, ["name", "device"], figures, {})


def _page(listing: Listing[StaticRow], params: StaticParams) -> StaticPage:
    listing.keep(contains(listing.table["name"], params.search_name))
    listing.keep(between(sort_keys(listing.table["size"]) / KILOBYTE, params.min_size, params.max_size))
    listing.keep(_touches(listing.values("first_node"), listing.values("last_node"), params))
    return StaticPage(len(listing.rows), listing.page(params), static_headings(compared=False))


def _compared_page(contrast: Contrast[StaticRow], params: StaticParams) -> StaticPage:
    contrast.keep(contains(contrast.names(), params.search_name, match_case=True))
    sizes = [sort_keys(side.table["size"]) for side in (contrast.ours, contrast.theirs)]
    growth = contrast.pairs.difference(sizes[0], sizes[1])
    contrast.keep(between(growth / KILOBYTE, params.min_size, params.max_size))
    sides = zip(contrast.sides("first_node"), contrast.sides("last_node"), strict=True)
    ours, theirs = (_touches(first, last, params) for first, last in sides)
    contrast.keep(ours & theirs)
    return StaticPage(len(contrast.pairs), contrast.page(params, ["device"]), static_headings(compared=True))


def _touches(first: Array, last: Array, params: StaticParams) -> Mask:
    start, end = params.start_node_index, params.end_node_index
    if start < 0 or end < 0:
        return np.ones(len(first), bool)
    return between(first, start, end) | between(last, start, end)
