"""Lays out a plot for the HTML page's SVG."""

import math
from collections.abc import Callable
from typing import NamedTuple

from npu_insight.reports import units
from npu_insight.reports.document import Axis, Plot, Series

WIDTH, HEIGHT = 880, 320
LEFT, RIGHT, TOP, BOTTOM = 84, WIDTH - 30, 12, HEIGHT - 46
COLOURS = 8
_TICKS = 6


class Scale(NamedTuple):
    place: Callable[[float], float]
    ticks: list[tuple[float, str]]
    title: str


class Mark(NamedTuple):
    x: float
    y: float
    label: str


class Drawn(NamedTuple):
    style: str
    colour: int
    name: str
    path: str
    marks: list[Mark]


class Chart(NamedTuple):
    x: Scale
    y: Scale
    series: list[Drawn]
    legend: dict[str, int]
    bar_width: float


def chart(plot: Plot) -> Chart | None:
    """None if it has no point that its axes can show."""
    points = [_points(series, plot) for series in plot.series]
    if not (every := [point for each in points for point in each]):
        return None
    bars = max((len(series.x) for series in plot.series if series.style == "bars"), default=0)
    xs = [point[0] for point in every]
    margins = [min(xs) - 0.6, max(xs) + 0.6] if bars and not plot.x.log else []
    x = _scale(plot.x, xs + margins, LEFT, RIGHT, tight=True)
    y = _scale(plot.y, [point[1] for point in every] + ([] if plot.y.log else [0]), BOTTOM, TOP, tight=False)
    legend = {name: place % COLOURS for place, name in enumerate(dict.fromkeys(each.name for each in plot.series))}
    drawn = []
    for series, own in zip(plot.series, points, strict=True):
        marks = [Mark(x.place(across), y.place(up), label) for across, up, label in own]
        step = "H{0}V{1}" if series.style == "steps" else "L{0} {1}"
        path = "".join((step if place else "M{0} {1}").format(*mark) for place, mark in enumerate(marks))
        drawn.append(Drawn(series.style, legend[series.name], series.name, path, marks))
    drawn.sort(key=lambda each: each.style == "points")
    return Chart(x, y, drawn, legend, round(min(48, max(1, 0.7 * (RIGHT - LEFT) / (bars + 1))), 1))


def _points(series: Series, plot: Plot) -> list[tuple[float, float, str]]:
    labels = series.labels or [series.name] * len(series.x)
    return [
        (x, y, f"{label}: {units.show(x, plot.x.unit)}, {units.show(y, plot.y.unit)}")
        for x, y, label in zip(series.x, series.y, labels, strict=False)
        if _fits(x, plot.x) and _fits(y, plot.y)
    ]


def _fits(value: float, axis: Axis) -> bool:
    """Near the ends of a float's range, where only damaged figures lie, ticks cannot be computed."""
    return (1e-100 < abs(value) < 1e100 or value == 0) and (value > 0 or not axis.log)


def _scale(axis: Axis, values: list[float], first: int, last: int, *, tight: bool) -> Scale:
    low, high = float(min(values)), float(max(values))
    if axis.log:
        low, high = math.log10(low), math.log10(high)
        if not tight or high - low < 2:
            low, high = math.floor(low), math.floor(high) + 1
        ticks = [10.0**power for power in range(math.ceil(low), math.floor(high) + 1, math.ceil((high - low) / 9))]
    else:
        high = high if high > low else low + max(1, abs(low))
        step = _step((high - low) / _TICKS, axis.unit, whole=not axis.unit and high - low > 1)
        high = high if tight else math.ceil(high / step) * step
        ticks = [count * step for count in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]

    def place(value: float) -> float:
        return round(first + (last - first) * ((math.log10(value) if axis.log else value) - low) / (high - low), 1)

    known = axis.unit in ("ns", "bytes", "%")
    title = f"{axis.name} ({axis.unit})" if axis.unit and not known else axis.name
    return Scale(place, [(place(tick), _tick(tick, axis.unit if known else "", ticks[-1])) for tick in ticks], title)


def _step(least: float, unit: str, *, whole: bool) -> float:
    if unit == "bytes":
        return float(2 ** math.ceil(math.log2(least)))
    decade = 10.0 ** math.floor(math.log10(least))
    return max(float(whole), next(decade * factor for factor in (1, 2, 5, 10, 20) if decade * factor >= least))


def _tick(value: float, unit: str, highest: float) -> str:
    if unit != "ns":
        return f"{value:g}%" if unit == "%" else units.show(value, unit)
    name, scale = units.time_unit(highest)
    return f"{value / scale:,g} {name}"
