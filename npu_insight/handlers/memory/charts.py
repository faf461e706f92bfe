"""Curves as the front end draws them: legends, a title, and rows of text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from npu_insight.analysis.memory_curves import Curve, Owner, Series
from npu_insight.analysis.paging import Rows
from npu_insight.analysis.rounding import Floats
from npu_insight.protocol.types.common import encoded
from npu_insight.protocol.types.memory import NO_VALUE

TIME_AXIS = "Time (ms)"
NODE_AXIS = "Node Index"

_MEASURES = {"allocated": "Allocated", "active": "Activated", "reserved": "Reserved"}
_LEGENDS = {
    Owner.OPERATORS: "Operators",
    Owner.PROCESS: "App",
    Owner.WORKSPACE: "Workspace",
    Owner.PTA: "PTA",
    Owner.GE: "GE",
}
_PEAKS = {Owner.OPERATORS: "Operator", Owner.PTA: "PTA", Owner.GE: "GE", Owner.PROCESS: "APP"}
_SIDES = (" of Compare", " of Baseline")

NO_STREAM_LEGENDS = [f"{_LEGENDS[Owner.OPERATORS]} {measure}" for measure in _MEASURES.values()]


def _decimals(thousandths: int) -> str:
    """As the original spells them: it prints two places wherever the second is 0 and the third is not."""
    digits = f".{thousandths:03}".rstrip("0").rstrip(".")
    return digits[:3] if digits[2:3] == "0" else digits


_DECIMALS = [_decimals(thousandths) for thousandths in range(1000)]


def legends(axis: str, curves: Sequence[Curve]) -> list[str]:
    """The names of the columns of one curve, or of two that were merged."""
    sides = _SIDES if len(curves) > 1 else ("",)
    return [axis, *(_legend(each) + side for curve, side in zip(curves, sides, strict=True) for each in curve.series)]


def _legend(series: Series) -> str:
    if series.owner is Owner.GRAPH:
        return "Size" if series.measure == "allocated" else "Total Size"
    if series.owner is Owner.STREAM:
        return f"{_MEASURES[series.measure]} of {series.stream}"
    return f"{_LEGENDS[series.owner]} {_MEASURES[series.measure]}"


def peak_title(curve: Curve) -> str:
    named = [series for series in curve.series if series.owner in _PEAKS and len(series.points)]
    parts = [f"{_PEAKS[series.owner]} {_MEASURES[series.measure]}: {series.peak:.2f}MB" for series in named]
    if named and named[0].owner not in (Owner.OPERATORS, Owner.PTA):
        parts.insert(0, "")  # the framework's place stays empty
    return "Peak Memory Usage: " + " | ".join(parts)


def time_lines(curve: Curve, points: Rows) -> Any:
    """The JSON of these points. Thousands of them are asked for with each zoom, so Arrow writes it."""
    if not len(points):
        return []
    decimals = pa.array(_DECIMALS)
    columns = [curve.x[points], *curve.values_at(points)]
    cells = [_cells(column, decimals) for column in columns]
    rows = pc.binary_join_element_wise(*cells, '","', null_handling="replace", null_replacement=NO_VALUE)
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), '"],["')[0].as_buffer()
    return encoded(b"".join([b'[["', text, b'"]]']))


def _cells(values: Floats, decimals: pa.Array) -> pa.Array:
    missing = np.isnan(values)
    whole, fraction = np.divmod(np.rint(np.where(missing, 0, np.abs(values)) * 1000).astype(np.int64), 1000)
    text = pc.binary_join_element_wise(pa.array(whole, mask=missing).cast(pa.string()), decimals.take(fraction), "")
    negative = values < 0
    return pc.if_else(negative, pc.binary_join_element_wise("-", text, ""), text) if negative.any() else text


def node_lines(curve: Curve) -> list[list[str]]:
    columns = [
        [NO_VALUE if np.isnan(size) else f"{size:z.2f}" for size in values.tolist()]
        for values in curve.values_at(np.arange(len(curve.x)))
    ]
    return [[f"{node:.0f}", *sizes] for node, *sizes in zip(curve.x.tolist(), *columns, strict=True)]
