"""The memory graph and the memory tables of the Details page."""

from typing import TypeVar

from msgspec.structs import astuple, replace

from npu_insight.analysis.details import count_difference, text_difference
from npu_insight.handlers.source.sides import read, read_both
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types import details as wire
from npu_insight.protocol.types.compared import Compared
from npu_insight.storage.operator import details
from npu_insight.storage.store import Store

Rate = TypeVar("Rate", wire.CacheRate, wire.UnitRate)

_NO_LINK = wire.MemoryLink()
_NO_LINK_DIFFERENCE = wire.MemoryLink(display=None)
_NO_ROW = wire.MemoryRow()


async def prepare(store: Store) -> None:
    await read(store, details.MemoryMaps)
    await read(store, details.MemoryGrids)


@command("source/details/memoryGraph")
async def memory_graph(workspace: Workspace, params: wire.BlockParams) -> wire.MemoryGraphBody:
    """The traffic between one block's memories, its L2 hits, and how busy its units were."""
    ours, theirs = (
        [block for block in maps.core_memory_map if block.core_no == params.block_id]
        for maps in await read_both(workspace, params, details.MemoryMaps)
    )
    if not theirs:
        return wire.MemoryGraphBody([_graph(block, None) for block in ours])
    other = theirs[-1]
    block = ours[-1] if ours else details.MemoryMap(other.core_no, other.op_type, other.soc)
    return wire.MemoryGraphBody([_graph(replace(block, advice=[]), other)])


def _graph(ours: details.MemoryMap, theirs: details.MemoryMap | None) -> wire.MemoryGraph:
    return wire.MemoryGraph(
        ours.core_no,
        ours.op_type,
        ours.soc,
        list(dict.fromkeys(ours.advice)),
        _links(ours.memory_unit, theirs.memory_unit if theirs else []),
        _rates(wire.CacheRate, ours.l2_cache, theirs and theirs.l2_cache),
        _rates(wire.UnitRate, ours.vector, theirs and theirs.vector),
        _rates(wire.UnitRate, ours.vector1, theirs and theirs.vector1),
        _rates(wire.UnitRate, ours.cube, theirs and theirs.cube),
    )


def _rates(kind: type[Rate], ours: details.Record, theirs: details.Record | None) -> Compared[Rate]:
    now = astuple(ours)
    before = astuple(theirs) if theirs else ()
    return Compared(kind(*now), kind(*before), kind(*map(text_difference, now, before)))


def _links(ours: list[details.MemoryPath], theirs: list[details.MemoryPath]) -> list[Compared[wire.MemoryLink]]:
    """The open profile's paths, and then those that only the baseline has."""
    unmatched = {path.memory_path: _link(path) for path in theirs}
    links = []
    for link in map(_link, ours):
        other = unmatched.pop(link.memory_path, None)
        links.append(Compared(link, other or _NO_LINK, _link_difference(link, other) if other else _NO_LINK_DIFFERENCE))
    return links + [Compared(_NO_LINK, other, _NO_LINK) for other in unmatched.values()]


def _link(path: details.MemoryPath) -> wire.MemoryLink:
    rates = path.request, path.request_suffix, path.bandwidth, path.bandwidth_suffix, path.peak_ratio
    return wire.MemoryLink(path.memory_path, *rates, path.display == "1")


def _link_difference(ours: wire.MemoryLink, theirs: wire.MemoryLink) -> wire.MemoryLink:
    return replace(
        ours,
        request=count_difference(ours.request, theirs.request),
        bandwidth=text_difference(ours.bandwidth, theirs.bandwidth),
        peak_ratio=text_difference(ours.peak_ratio, theirs.peak_ratio),
    )


@command("source/details/memoryTable")
async def memory_table(workspace: Workspace, params: wire.BlockParams) -> wire.MemoryTableBody:
    """The requests, throughput and hits of each memory of one block, and the activity of its transfer pipes."""
    ours, theirs = (
        [block for block in grids.table_per_block if block.block_id == params.block_id]
        for grids in await read_both(workspace, params, details.MemoryGrids)
    )
    baseline = {grid.table_name: grid for block in theirs for grid in block.table_detail if grid.row is not None}
    tables = []
    for block in ours or [details.BlockGrids(other.block_id, other.table_op_type) for other in theirs[:1]]:
        grids = [grid for grid in block.table_detail if grid.row is not None]
        sections = [_section(grid, baseline.get(grid.table_name), params.is_compared) for grid in grids]
        tables.append(wire.MemoryTables(block.block_id, block.table_op_type, [*dict.fromkeys(block.advice)], sections))
    return wire.MemoryTableBody(tables)


def _section(ours: details.MemoryGrid, theirs: details.MemoryGrid | None, compared: bool) -> wire.MemorySection:
    rows = [wire.MemoryRow(row.name, row.value) for row in ours.row or ()]
    if not compared:
        sides = [Compared(row, _NO_ROW, _NO_ROW) for row in rows]
        return wire.MemorySection(ours.table_name, ours.header_name, ours.size, sides)
    baseline = {row.name: row.value for row in (theirs and theirs.row) or ()}
    size = [str(len(ours.header_name)), str(len(rows))] if theirs else ours.size
    return wire.MemorySection(ours.table_name, ours.header_name, size, [_beside(r, baseline.get(r.name)) for r in rows])


def _beside(ours: wire.MemoryRow, theirs: list[str] | None) -> Compared[wire.MemoryRow]:
    dashes = ["-"] * len(ours.value)
    differences = list(map(text_difference, ours.value, theirs or ()))
    baseline = wire.MemoryRow(ours.name, dashes if theirs is None else theirs)
    return Compared(ours, baseline, wire.MemoryRow(ours.name, differences + dashes[len(differences) :]))
