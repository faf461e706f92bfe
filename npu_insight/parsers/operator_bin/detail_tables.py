"""Fills the documented tables from the detail blocks, with one spelling for all chips and layouts."""

from collections.abc import Iterator
from typing import Any

from npu_insight.storage.operator import details
from npu_insight.storage.operator.details import real, whole

Rows = Iterator[tuple[Any, ...]]
"""Rows with the columns of a table, in its order."""

_UNITS = {"0": "us", "1": "count", "2": "bytes", "3": "%", "4": "ops"}
_CORES = {"cube": "cube0", "vector": "vector0"}
_MIX_CORES = ("cube0", "vector0", "vector1")
_PIPE_SECTIONS = {"Pipe Cube": "cube0", "Pipe Vector Core0": "vector0", "Pipe Vector Core1": "vector1"}
_CACHES = {
    "l2 cache read": "L2 read",
    "l2 cache write": "L2 write",
    "l2 cache total": "L2",
    "icache total": "instruction",
}
_PATH_NUMBERS = {
    None: "0 GM L2, 1 L2 GM",
    "cube0": "2 L2 L1, 3 L1 L2, 4 GM/L1 L0A, 5 GM/L1 L0B, 6 L0A Cube, 7 L0B Cube, 8 Cube L0C, 9 L0C L1, 10 L0C L2, "
    "11 L0C Cube, 20 L2/UB L1, 21 L1 L0A, 22 L2/L1 L0B, 35 GM L0A, 36 GM L0B, 37 L1 L0A, 38 L1 L0B, 39 L0C FIXP, "
    "40 FIXP L2, 41 FIXP L1",
    "vector0": "12 L2 UB, 13 UB L2, 14 UB Vector, 15 Vector UB, 23 Vector L0C, 24 L0C Vector, 25 L2/L1 UB, "
    "42 FIXP UB, 44 L1 UB, 46 UB L1, 48 L2 DCache, 50 DCache L2, 52 Vector DCache, 54 DCache Vector",
    "vector1": "16 L2 UB, 17 UB L2, 18 UB Vector, 19 Vector UB, 43 FIXP UB, 45 L1 UB, 47 UB L1, 49 L2 DCache, "
    "51 DCache L2, 53 Vector DCache, 55 DCache Vector",
}
_PATHS = {
    number: (core, f"{origin} -> {target}")
    for core, paths in _PATH_NUMBERS.items()
    for number, origin, target in map(str.split, paths.split(","))
}


def _core(kind: str) -> str:
    return _CORES.get(kind, kind.lower())


def _nanoseconds(microseconds: str) -> int | None:
    value = real(microseconds)
    return None if value is None or abs(value) > 1e15 else round(value * 1000)


def _positive(text: str) -> int | None:
    value = whole(text)
    return value if value and value > 0 else None


def kernel_info(info: details.BaseInfo) -> Rows:
    counts = map(_positive, (info.block_dim, info.mix_block_dim, info.cur_freq, info.rated_freq))
    yield (
        info.name,
        info.soc,
        info.op_type,
        _nanoseconds(info.duration),
        *counts,
        whole(info.device_id),
        whole(info.pid),
    )


def block_times(info: details.BaseInfo) -> Rows:
    cores = _MIX_CORES if info.op_type == "mix" else (_core(info.op_type),)
    if isinstance(blocks := info.blocks, list):
        rows = [(row.block_id, row.duration) for row in blocks]
    else:
        numbered = blocks.head_name[:1] == ["Block ID"]
        first = sum(not title.endswith("s)") for title in blocks.head_name)
        rows = [(row.value[0] if numbered else "", row.value[first:]) for row in blocks.row if row.value]
    for block, durations in rows:
        for core, duration in zip(cores, map(_nanoseconds, durations), strict=False):
            if duration is not None:
                yield whole(block), core, duration


def compute_load(*documents: details.Workloads) -> Rows:
    for document in documents:
        for load in document.subblock_detail:
            yield whole(load.block_id), _core(load.block_type), load.name, real(load.value), _UNITS.get(load.unit)


def memory_paths(maps: details.MemoryMaps) -> Rows:
    for block in maps.core_memory_map:
        # The 2024 layout, which lacks the units' cycles, gives shares as fractions, and 0 for an unknown peak.
        for path in block.memory_unit:
            core, name = _PATHS.get(path.memory_path, (None, f"path {path.memory_path}"))
            core = core and ("aicore" if block.op_type == "AiCore" else core)
            share = real(path.peak_ratio)
            if share is not None and not (block.cube.cycle or block.vector.cycle):
                share = share * 100 or None
            requests, size = whole(path.request), _request_bytes(block.soc, name)
            moved = whole(str(requests * size)) if requests is not None and size else None
            yield whole(block.core_no), core, name, requests, moved, real(path.bandwidth), share


def _request_bytes(chip: str, path: str) -> int | None:
    if chip == "310P" or path not in ("L2 -> UB", "UB -> L2", "L2 -> L1", "L1 -> L2", "L0C -> L2"):
        return None
    return 256 if (chip, path) == ("910B", "L2 -> L1") else 128


def _cells(grids: details.MemoryGrids) -> Iterator[tuple[details.BlockGrids, str, str, dict[str, str]]]:
    """Each row of each grid, with its values by column."""
    for block in grids.table_per_block:
        for grid in block.table_detail:
            for row in grid.row or ():
                yield block, grid.table_name, row.name, dict(zip(grid.header_name[1:], row.value, strict=False))


def memory_metrics(grids: details.MemoryGrids) -> Rows:
    for block, section, name, values in _cells(grids):
        number = whole(block.block_id)
        yield from ((number, section, name, metric, real(value)) for metric, value in values.items())


def caches(grids: details.MemoryGrids) -> Rows:
    for block, section, name, values in _cells(grids):
        if section == "Cache" and (cache := _CACHES.get(name.lower())):
            yield whole(block.block_id), cache, whole(values.get("hit", "")), whole(values.get("miss", ""))


def pipes(maps: details.MemoryMaps, grids: details.MemoryGrids, *loads: details.Workloads) -> Rows:
    """The compute pipes come from the memory graph or else the chart, and the others from the memory table."""
    active = {key: (cycles, total) for key, cycles, total in (*_charted_units(*loads), *_mapped_units(maps))}
    issued = {
        (load.block_id, _core(load.block_type), _unit_of(load)): whole(load.value)
        for load in _all_active(*loads)
        if load.unit == "1"
    }
    totals = {(block, core): total for (block, core, _), (_, total) in active.items()}
    for (block_id, core, pipe), (cycles, total) in active.items():
        yield whole(block_id), core, pipe, issued.get((block_id, core, pipe)), cycles, None, total
    for block, section, pipe, values in _cells(grids):
        if section.startswith("Pipe"):
            core = _PIPE_SECTIONS.get(section) or _core(block.table_op_type)
            count, cycles, wait = (whole(values.get(name, "")) for name in ("instructions", "cycle", "wait cycles"))
            count = None if pipe == "Scalar" else count
            yield whole(block.block_id), core, pipe, count, cycles, wait, totals.get((block.block_id, core))


Activity = Iterator[tuple[tuple[str, str, str], int | None, int | None]]


def _all_active(*documents: details.Workloads) -> Iterator[details.Workload]:
    loads = (load for document in documents for load in document.subblock_detail)
    return (load for load in loads if "all active" in load.name.lower().replace("_", " "))


def _unit_of(load: details.Workload) -> str:
    return "Cube" if load.name.startswith("Cube") or load.block_type.startswith("cube") else "Vector"


def _charted_units(*documents: details.Workloads) -> Activity:
    for load in _all_active(*documents):
        if load.unit == "3":
            cycles, share = whole(load.origin_value), real(load.value)
            total = whole(str(cycles / share * 100)) if cycles and share else None
            yield (load.block_id, _core(load.block_type), _unit_of(load)), cycles, total


def _mapped_units(maps: details.MemoryMaps) -> Activity:
    for block in maps.core_memory_map:
        for core, use in zip(_MIX_CORES, (block.cube, block.vector, block.vector1), strict=True):
            if use.cycle:
                key = (block.core_no, "aicore" if block.op_type == "AiCore" else core, core[:-1].title())
                yield key, whole(use.cycle), whole(use.total_cycles)


def core_load(loads: details.CoreLoads) -> Rows:
    for core in loads.op_detail or ():
        for part in core.core_detail:
            counts = whole(part.cycles), whole(part.throughput), real(part.l2_hit_rate)
            simt = whole(part.simt_vf_instructions.instructions)
            yield whole(core.core_id), part.subcore_type + part.subcore_id, *counts, simt


def rooflines(charts: details.RoofCharts) -> Rows:
    for chart in charts.multiple_rooflines or ():
        for roof in chart.rooflines:
            point = map(real, roof.point if len(roof.point) == 2 else ("", ""))
            share = real(roof.ratio)
            limits = real(roof.bw), roof.computility_name, real(roof.computility)
            yield chart.title, roof.bw_name, *limits, *point, share and share * 100


def stall_reasons(counts: details.StallCounts) -> Rows:
    return ((reason, whole(count)) for reason, count in counts.top_stall_reason_table.items())
