"""Summarises the hardware counters of a kernel."""

import collections
import statistics
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

import msgspec
import pyarrow as pa

from npu_insight.analysis.kernel.summary import CacheUse, CoreTimes, Kernel, PathUse, PipeUse, RoofPoint
from npu_insight.storage.table import Table
from npu_insight.storage.tables import operator as tables

K = TypeVar("K", bound=Hashable)
Row = dict[str, Any]

TABLES = (
    tables.KERNEL_INFO,
    tables.BLOCK_TIMES,
    tables.PIPES,
    tables.COMPUTE_LOAD,
    tables.MEMORY_PATHS,
    tables.CACHES,
    tables.CACHE_LINES,
    tables.ROOFLINES,
    tables.STALL_REASONS,
)

CARRIED = {("vector", "MTE2"): "L2 -> UB", ("vector", "MTE3"): "UB -> L2", ("cube", "MTE2"): "L2 -> L1"}
"""The path on which each transfer pipe of each kind of core moves its data."""


def summarise(found: Mapping[Table, pa.Table]) -> Kernel:
    """`found` holds each of `TABLES`."""
    rows = {table: found[table].to_pylist() for table in TABLES}
    info = rows[tables.KERNEL_INFO][0] if rows[tables.KERNEL_INFO] else {}
    kernel = msgspec.convert(info | {"duration": (info.get("duration") or 0) / 1000 or None}, Kernel)
    kernel.cores = _core_times(rows[tables.BLOCK_TIMES])
    kernel.paths = _paths(rows[tables.MEMORY_PATHS])
    kernel.pipes = _pipes(rows[tables.PIPES], kernel)
    kernel.caches = _caches(rows[tables.CACHES] or [row | {"cache": "L2"} for row in rows[tables.CACHE_LINES]])
    kernel.conflict_share = _conflict_share(rows[tables.COMPUTE_LOAD], rows[tables.PIPES])
    kernel.roofs = _roofs(rows[tables.ROOFLINES])
    stalls = collections.Counter(
        {row["reason"]: row["samples"] for row in rows[tables.STALL_REASONS] if row["samples"]}
    )
    kernel.stalls = dict(stalls.most_common())
    return kernel


def grouped(rows: Iterable[Row], key: Callable[[Row], K]) -> dict[K, list[Row]]:
    groups = collections.defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def _kind(row: Row) -> str:
    return str(row["core"]).rstrip("0123456789")


def _mean(rows: list[Row], column: str) -> float | None:
    values = [row[column] for row in rows if row[column] is not None]
    return statistics.fmean(values) if values else None


def _sum(rows: list[Row], column: str) -> float:
    return sum(row[column] or 0.0 for row in rows)


def _core_times(rows: list[Row]) -> list[CoreTimes]:
    return [
        CoreTimes(kind, {f"block {row['block'] or 0} {row['core']}": row["duration"] / 1000 for row in group})
        for kind, group in grouped((row for row in rows if row["duration"] > 0), _kind).items()
    ]


def _paths(rows: list[Row]) -> list[PathUse]:
    return [
        PathUse(path, bandwidth, _mean(group, "peak_share"), _mean(group, "bytes"), _sum(group, "bandwidth"))
        for path, group in grouped(rows, lambda row: row["path"]).items()
        if (bandwidth := _mean(group, "bandwidth"))
    ]


def _pipes(rows: list[Row], kernel: Kernel) -> list[PipeUse]:
    moved = {use.path: use.bytes for use in kernel.paths}
    counted = (row for row in rows if row["cycles"] is not None and row["total_cycles"])
    uses = []
    for (kind, pipe), group in grouped(counted, lambda row: (_kind(row), row["pipe"])).items():
        if share := sum(row["cycles"] for row in group) / sum(row["total_cycles"] for row in group):
            cores, count = kernel.times(kind), _mean(group, "instructions")
            size = moved.get(CARRIED.get((kind, pipe), ""))
            busy = share * cores.mean if cores else None
            uses.append(PipeUse(kind, pipe, 100 * share, busy, count, size / count if size and count else None))
    return sorted(uses, key=lambda use: (use.kind, -use.share))


def _caches(rows: list[Row]) -> dict[str, CacheUse]:
    counted = (row for row in rows if row["hits"] is not None and row["misses"] is not None)
    uses = [
        CacheUse(cache, sum(row["hits"] for row in group), sum(row["misses"] for row in group))
        for cache, group in grouped(counted, lambda row: row["cache"]).items()
    ]
    return {use.cache: use for use in uses if use.hits + use.misses > 0}


def _conflict_share(counters: list[Row], pipes: list[Row]) -> float | None:
    names = ("bank conflict block", "bank group conflict block")
    lost = [row["value"] for row in counters if row["name"].lower().endswith(names) and row["value"] is not None]
    total = sum(row["total_cycles"] or 0 for row in pipes if row["pipe"] == "Vector")
    return 100 * sum(lost) / total if lost and total else None


def _roofs(rows: list[Row]) -> list[RoofPoint]:
    """A unit that did no work has no point, and a path that moved nothing has no intensity."""
    numbers = ("bandwidth", "peak", "intensity", "performance")
    return [msgspec.convert(row, RoofPoint) for row in rows if all((row[name] or 0) > 0 for name in numbers)]
