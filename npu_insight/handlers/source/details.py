"""The Details page, but for its memory graph and tables."""

import collections
import itertools

import msgspec
from msgspec.structs import replace

from npu_insight.analysis.details import levels, text_difference
from npu_insight.handlers.source.sides import baseline_store, open_store, read, read_both
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import NoData, command
from npu_insight.protocol.types import details as wire
from npu_insight.protocol.types.common import CardParams, encoded
from npu_insight.protocol.types.compared import Compared
from npu_insight.storage.operator import details
from npu_insight.storage.operator.details import real, whole
from npu_insight.storage.store import Store

_WORKLOADS = (details.ComputeChart, details.ComputeTable)

Metrics = tuple[int | float, ...]
"""A core's values, in the order of the fields of `wire.SubCore`."""


async def prepare(store: Store) -> None:
    for kind in (details.BaseInfo, details.CoreLoads, details.RoofCharts, details.StallCounts):
        await read(store, kind)
    await _workload_alone(store)


@command("source/details/baseInfo")
async def base_info(workspace: Workspace, params: wire.DetailsParams) -> wire.BaseInfoBody:
    """The kernel's name, launch and duration, and how long each block ran."""
    return wire.BaseInfoBody(*map(_kernel_info, await read_both(workspace, params, details.BaseInfo)))


def _kernel_info(info: details.BaseInfo) -> wire.KernelInfo:
    grid = info.blocks if isinstance(info.blocks, details.BlockGrid) else details.BlockGrid()
    blocks = wire.BlockTable(grid.head_name, grid.size, [wire.BlockRow(row.value) for row in grid.row])
    launch = info.block_dim, info.mix_block_dim, info.duration, info.device_id, info.pid
    return wire.KernelInfo(info.name, info.soc, info.op_type, *launch, blocks)


@command("source/details/computeworkload")
async def compute_workload(workspace: Workspace, params: wire.DetailsParams) -> wire.WorkloadBody:
    """The counters of the cube and vector units of each block. `result` is false if they were not collected."""
    store, baseline = await open_store(workspace, params), await baseline_store(workspace, params)
    if not any(store.has(kind.key) for kind in _WORKLOADS):
        raise NoData(wire.WorkloadBody([], wire.WorkloadList(), wire.WorkloadList()))
    if baseline and any(baseline.has(kind.key) for kind in _WORKLOADS):
        return await _workload(store, baseline)
    body: wire.WorkloadBody = encoded(await _workload_alone(store))
    return body


async def _workload_alone(store: Store) -> bytes:
    async def encode() -> bytes:
        return msgspec.json.encode(await _workload(store, None))

    return await store.memo("workload", encode)


async def _workload(store: Store, baseline: Store | None) -> wire.WorkloadBody:
    lists, blocks, nothing = [], set(), wire.WorkloadItem()
    for kind in _WORKLOADS:
        ours = await read(store, kind) or kind()
        items = [_workload_item(load) for load in ours.subblock_detail]
        blocks |= {item.block_id for item in items}
        if baseline:
            theirs = {_name(load): load for load in (await read(baseline, kind) or kind()).subblock_detail}
            lists.append(wire.WorkloadList([_beside(item, theirs.get(_name(item))) for item in items]))
        else:
            lists.append(wire.WorkloadList([Compared(item, nothing, nothing) for item in items], ours.advice))
    return wire.WorkloadBody(sorted(blocks, key=lambda block: (whole(block) or 0, block)), *lists)


def _name(load: details.Workload | wire.WorkloadItem) -> tuple[str, str, str]:
    return load.block_id, load.block_type, load.name


def _workload_item(load: details.Workload) -> wire.WorkloadItem:
    return wire.WorkloadItem(*_name(load), wire.WORKLOAD_UNITS.get(load.unit, ""), load.value, load.origin_value)


def _beside(ours: wire.WorkloadItem, load: details.Workload | None) -> Compared[wire.WorkloadItem]:
    if load is None:
        blank = wire.WorkloadItem(*_name(ours), ours.unit)
        return Compared(ours, blank, blank)
    theirs = _workload_item(load)
    value, origin = text_difference(ours.value, theirs.value), text_difference(ours.origin_value, theirs.origin_value)
    return Compared(ours, theirs, replace(theirs, value=value, origin_value=origin))


@command("source/details/interCoreLoadAnalysis")
async def core_load(workspace: Workspace, params: wire.DetailsParams) -> wire.CoreLoadBody:
    """Each physical core's cycles, traffic and L2 hit rate. `result` is false if they were not collected."""
    ours, theirs = await read_both(workspace, params, details.CoreLoads)
    if ours.op_detail is None:
        raise NoData(wire.CoreLoadBody())
    peers = collections.defaultdict(list)
    for core in ours.op_detail:
        for part in core.core_detail:
            peers[part.subcore_type].append(_metrics(part))
    scales = {
        kind: [dict(zip(values, levels(values), strict=True)) for values in zip(*rows, strict=True)]
        for kind, rows in peers.items()
    }
    baseline = {(core_id, name): _metrics(part) for core_id, parts in _cores(theirs) for name, part in parts}
    cores = [
        wire.Core(core_id, [_sub_core(name, part, scales, baseline.get((core_id, name))) for name, part in parts])
        for core_id, parts in _cores(ours)
    ]
    return wire.CoreLoadBody(ours.soc, ours.op_type, ours.advice, cores)


def _cores(loads: details.CoreLoads) -> list[tuple[int, list[tuple[str, details.SubCoreLoad]]]]:
    """Each physical core with its named parts. A vector kernel's file lists vector cores, two to a physical core."""
    cores = [(whole(core.core_id) or 0, core.core_detail) for core in loads.op_detail or ()]
    if loads.op_type == "vector":
        singles = [parts[:1] for _, parts in sorted(cores, key=lambda core: core[0])]
        numbered = [[replace(part, subcore_id=str(i % 2)) for part in parts] for i, parts in enumerate(singles)]
        cores = [(i // 2, list(itertools.chain(*numbered[i : i + 2]))) for i in range(0, len(numbered), 2)]
    return [(n, [(f"{part.subcore_type}{whole(part.subcore_id) or 0}", part) for part in parts]) for n, parts in cores]


def _metrics(part: details.SubCoreLoad) -> Metrics:
    simt = part.simt_vf_instructions
    cycles, throughput, issued = (
        max(0, whole(text) or 0) for text in (part.cycles, part.throughput, simt.instructions)
    )
    return cycles, throughput, real(part.l2_hit_rate) or 0.0, issued, real(simt.instruction_per_cycle) or 0.0


def _sub_core(
    name: str, part: details.SubCoreLoad, scales: dict[str, list[dict[float, int]]], baseline: Metrics | None
) -> wire.SubCore:
    metrics = []
    for index, (value, scale) in enumerate(zip(_metrics(part), scales[part.subcore_type], strict=True)):
        sides = Compared(value, baseline[index], value - baseline[index]) if baseline else Compared(value, 0, 0)
        metrics.append(wire.CoreMetric(sides, scale[value]))
    metrics[-1].level = 0  # instructions per cycle are shown, but never ranked
    return wire.SubCore(name, *metrics)


@command("source/details/roofline")
async def roofline(workspace: Workspace, params: CardParams) -> wire.RooflineBody:
    """The kernel's position under each memory and compute roof."""
    store = await open_store(workspace, params)
    roofs = await read(store, details.RoofCharts)
    if roofs is None or roofs.multiple_rooflines is None:
        return wire.RooflineBody()
    info = await read(store, details.BaseInfo) or details.BaseInfo()
    charts = [wire.RooflineChart(chart.title, [*map(_roofline, chart.rooflines)]) for chart in roofs.multiple_rooflines]
    return wire.RooflineBody(info.soc, roofs.advice, charts)


def _roofline(roof: details.Roof) -> wire.Roofline:
    point = roof.point if len(roof.point) == 2 else []
    return wire.Roofline(roof.bw, roof.bw_name, roof.computility, roof.computility_name, point, roof.ratio)


@command("source/queryTopWarpStallReason")
async def stall_reasons(workspace: Workspace, params: wire.DetailsParams) -> wire.StallReasonsBody:
    """How often PC sampling found a warp stalled, by reason."""
    ours, theirs = (
        {name: count for name, text in counts.top_stall_reason_table.items() if (count := whole(text)) is not None}
        for counts in await read_both(workspace, params, details.StallCounts)
    )
    rows = []
    for name in ours and ours | theirs:
        now, before = ours.get(name, 0), theirs.get(name, 0)
        rows.append(Compared(*(wire.StallReason(name, value) for value in (now, before, now - before))))
    return wire.StallReasonsBody("count", rows)
