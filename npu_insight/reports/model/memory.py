"""A model's memory: its curve, its peak, and what is alive there."""

from collections.abc import Awaitable
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from npu_insight.analysis.memory_curves import Curve, Owner, overall_curve
from npu_insight.analysis.rounding import MEGABYTE, MILLISECOND
from npu_insight.arrays.arrow import to_arrow
from npu_insight.arrays.grouping import group_codes
from npu_insight.arrays.texts import pick, sort_keys
from npu_insight.errors import InputError
from npu_insight.importing.card import Card
from npu_insight.queries.memory import MemorySource
from npu_insight.reports.document import Series
from npu_insight.storage.tables.memory import ALLOCATIONS, MODULE_MEMORY

T = TypeVar("T")

_BUCKETS = 250
_ROUNDING = 500
"""A curve's times are off by up to this many nanoseconds."""
_OWNERS = {Owner.OPERATORS: "Operators", Owner.PROCESS: "Process", Owner.WORKSPACE: "Workspace"}
_COLUMNS = ("name", "size", "allocated_at", "released_at", "allocation_allocated")


class Holder(NamedTuple):
    """The blocks of one operator, or the most that a component reserved."""

    name: str
    blocks: int
    size: int


class Memory(NamedTuple):
    """Sizes are bytes, and times are nanoseconds from the start of the capture."""

    curves: list[Series] = []
    allocated: int | None = None
    reserved: int | None = None
    peak_at: int | None = None
    alive: list[Holder] = []
    components: list[Holder] = []


async def _unless_damaged(reading: Awaitable[T], nothing: T) -> T:
    """The import's health already names a damaged table."""
    try:
        return await reading
    except InputError:
        return nothing


async def read_memory(card: Card) -> Memory:
    source = await MemorySource.of(card)
    no_blocks = ALLOCATIONS.schema.empty_table(), np.empty(0, bool)
    blocks, own = await _unless_damaged(source.table(ALLOCATIONS, _COLUMNS), no_blocks)
    curve = await _unless_damaged(source.curve(overall_curve), Curve(np.empty(0), []))
    peaks = (await _unless_damaged(source.component_peaks(1), MODULE_MEMORY.schema.empty_table())).to_pylist()
    components = _largest_first([Holder(row["component"] or "", 1, round(row["reserved"])) for row in peaks])
    origin = min(source.origin, card.span[0]) if card.span else source.origin
    memory = _at_peak(curve, source.origin, blocks.filter(to_arrow(own)), origin)
    return memory._replace(components=components)


def _at_peak(curve: Curve, curve_origin: int, blocks: pa.Table, origin: int) -> Memory:
    """The peak is the curve's or, without one, the highest total that was noted with a block."""
    curves = _curves(curve, curve_origin - origin)
    series = {each.measure: each for each in curve.series if each.owner is Owner.OPERATORS and each.peak > 0}
    reserved = round(series["reserved"].peak * MEGABYTE) if "reserved" in series else None
    if used := series.get("allocated"):
        peak, at = used.peak * MEGABYTE, curve_origin + round(curve.x[used.points[used.values.argmax()]] * MILLISECOND)
    elif (totals := sort_keys(blocks["allocation_allocated"])).any():
        peak, at = totals.max(), max(origin, int(sort_keys(blocks["allocated_at"])[totals.argmax()]))
    else:
        return Memory(curves, reserved=reserved)
    return Memory(curves, round(peak), reserved, at - origin, _alive(blocks, at + _ROUNDING))


def _curves(curve: Curve, shift: int) -> list[Series]:
    """The process is sampled for the whole capture, which would squeeze the operators' curves into a corner."""
    used = [each.points for each in curve.series if each.owner is Owner.OPERATORS and len(each.points) > 1]
    low, high = curve.x[used[0][[0, -1]]] if used else (-np.inf, np.inf)
    points, found = np.sort(curve.thinned(low, high, _BUCKETS)), []
    for series, values in zip(curve.series, curve.values_at(points), strict=True):
        known = ~np.isnan(values)
        if series.measure != "active" and series.peak > 0 and known.any():
            x, y = np.round(curve.x[points[known]] * MILLISECOND + shift), np.round(values[known] * MEGABYTE)
            found.append(Series(f"{_OWNERS[series.owner]}, {series.measure}", x.tolist(), y.tolist(), "steps"))
    return found


def _alive(blocks: pa.Table, time: int) -> list[Holder]:
    kept = np.asarray(blocks["released_at"].is_null(), bool) | (sort_keys(blocks["released_at"]) > time)
    blocks = blocks.filter(to_arrow(kept & (sort_keys(blocks["allocated_at"]) <= time)))
    if not len(blocks):
        return []
    codes, _ = group_codes([blocks["name"]])
    names = [name or "(unnamed)" for name in pick(blocks["name"], np.unique(codes, return_index=True)[1])]
    sizes = np.bincount(codes, np.abs(sort_keys(blocks["size"]))).round().astype(np.int64)
    return _largest_first(list(map(Holder, names, np.bincount(codes).tolist(), sizes.tolist())))


def _largest_first(holders: list[Holder]) -> list[Holder]:
    return sorted(holders, key=lambda holder: -holder.size)
