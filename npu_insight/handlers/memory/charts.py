"""Curves as the front end draws them: legends, a title, and rows of text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from npu_insight.analysis.memory_curves import Curve, Owner, Series
from npu_insight.arrays.types import Floats, Rows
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


def _words(texts: Any) -> NDArray[np.uint32]:
    """Texts of up to four bytes as numbers, filled up with zero bytes."""
    return np.asarray(texts, "S4").view(np.uint32)


_GROUP = 10_000
_DECIMALS = _words([_decimals(thousandths) for thousandths in range(1000)])
_FIRST_DIGITS = _words(np.arange(_GROUP))
_LATER_DIGITS = _words(np.strings.zfill(_FIRST_DIGITS.view("S4"), 4))
_OPEN, _BETWEEN, _CLOSE, _MINUS, _NULL = _words(['["', '","', '"],', "-", NO_VALUE])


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
    """The JSON of these points. Each zoom asks for thousands, so it is put together from arrays of words."""
    words: list[Any] = []
    for values in (curve.x[points], *curve.values_at(points)):
        words += [_BETWEEN if words else _OPEN, *_spelled(values)]
    rows = np.stack(np.broadcast_arrays(*words, _CLOSE), axis=1)
    return encoded(b"[" + rows.tobytes().translate(None, b"\0")[:-1] + b"]")


def _spelled(values: Floats) -> list[NDArray[np.uint32]]:
    """Each number's sign, groups of digits and decimals."""
    present = ~np.isnan(values)
    whole, fraction = np.divmod(np.rint(np.where(present, np.abs(values), 0) * 1000).astype(np.int64), 1000)
    words, shown = [np.where(present, _DECIMALS[fraction], _NULL)], present
    while shown.any():
        whole, digits = np.divmod(whole, _GROUP)
        words.append(np.where(whole > 0, _LATER_DIGITS[digits], _FIRST_DIGITS[digits]) * shown)
        shown = whole > 0
    if (negative := values < 0).any():
        words.append(negative * _MINUS)
    return words[::-1]


def node_lines(curve: Curve) -> list[list[str]]:
    columns = [
        [NO_VALUE if np.isnan(size) else f"{size:z.2f}" for size in values.tolist()]
        for values in curve.values_at(np.arange(len(curve.x)))
    ]
    return [[f"{node:.0f}", *sizes] for node, *sizes in zip(curve.x.tolist(), *columns, strict=True)]
