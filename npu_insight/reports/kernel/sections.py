"""The sections of a kernel's report. Each has no blocks if its data was not collected."""

import collections

from npu_insight.analysis.kernel.summary import Kernel, RoofPoint, Spot
from npu_insight.reports.document import (
    AnyBlock,
    Axis,
    Field,
    Line,
    Listing,
    Metric,
    Metrics,
    Plot,
    Section,
    Series,
)
from npu_insight.reports.layout import listed, sections

TOP = 30
_LISTED_FILES = 8
_LISTED_LINES = 100
_CONTEXT = 3


def kernel_sections(kernel: Kernel) -> list[Section]:
    return sections(
        ("pipes", "Pipes", _pipes(kernel)),
        ("balance", "Balance between cores", _balance(kernel)),
        ("overlap", "Overlap of transfers and compute", _overlap(kernel)),
        ("memory", "Memory", _memory(kernel)),
        ("roofline", "Roofline", _roofline(kernel)),
        ("lines", "Hottest lines", _lines(kernel)),
        ("instructions", "Hottest instructions", _instructions(kernel)),
        ("stalls", "Stall reasons", _stalls(kernel)),
        ("source", "Source", _source(kernel)),
    )


def nanoseconds(microseconds: float | None) -> int | None:
    return None if microseconds is None else round(microseconds * 1000)


def _each(kernel: Kernel) -> str:
    """What the counters are for."""
    return "a block" if kernel.blocks_a_core > 1 else "a core"


def _pipes(kernel: Kernel) -> list[AnyBlock]:
    fields = [Field("Pipe"), Field("Cores"), Field("Active", "%", bar=True), Field(f"Time {_each(kernel)}", "ns")]
    fields += [Field(f"Instructions {_each(kernel)}"), Field("Mean transfer", "bytes", minor=True)]
    uses = sorted(kernel.pipes, key=lambda use: (use.kind not in kernel.critical_kinds, -use.share))
    rows = ((u.pipe, u.kind, u.share, nanoseconds(u.busy), u.instructions, u.transfer_bytes) for u in uses)
    return listed(fields, list(rows), TOP, brief=4)


def _balance(kernel: Kernel) -> list[AnyBlock]:
    fields = [Field("Cores"), Field("Count"), *(Field(name, "ns") for name in ("Fastest", "Mean", "Slowest"))]
    rows, series = [], []
    for cores in kernel.cores:
        name, slowest = cores.slowest
        times = [round(time * 1000.0) for time in cores.times.values()]
        rows.append((cores.kind, len(times), min(times), nanoseconds(cores.mean), nanoseconds(slowest), name))
        series.append(Series(cores.kind, list(range(len(times))), list(times), "bars", list(cores.times)))
    plots = [Plot(Axis(f"{each.name} core"), Axis("Time", "ns"), [each]) for each in series if len(each.x) > 1]
    return [*listed([*fields, Field("Slowest core")], rows, brief=2), *plots]


def _overlap(kernel: Kernel) -> list[AnyBlock]:
    fields = [Field("Core"), *(Field(name, "ns") for name in ("Time", "Transfer", "Compute", "Both"))]
    rows = []
    for core in sorted(kernel.overlap, key=lambda core: (not min(core.transfer, core.compute), -core.span)):
        possible = min(core.transfer, core.compute)
        times = map(nanoseconds, (core.span, core.transfer, core.compute, core.both))
        rows.append((core.core, *times, 100 * core.both / possible if possible else None))
    return listed([*fields, Field("Of the possible", "%", bar=True)], rows, brief=1)


def hit_rates(kernel: Kernel) -> list[Metric]:
    """The whole of L2 first."""
    caches = sorted(kernel.caches.values(), key=lambda cache: cache.cache)
    return [Metric(f"{c.cache.replace('instruction', 'Instruction cache')} hit rate", c.hit_rate, "%") for c in caches]


def _memory(kernel: Kernel) -> list[AnyBlock]:
    fields = [Field("Path"), Field(f"Rate {_each(kernel)}", "GB/s"), Field("Of its peak", "%", bar=True)]
    fields += [Field(f"Data {_each(kernel)}", "bytes"), Field("All cores", "GB/s")]
    paths = sorted(kernel.paths, key=lambda use: (-(use.peak_share or 0), -use.bandwidth))
    rows = [(use.path, use.bandwidth, use.peak_share, use.bytes, use.total) for use in paths]
    blocks = listed(fields, rows, brief=2)
    return [*blocks, Metrics(hit_rates(kernel), brief=1)] if kernel.caches else blocks


def roof_plots(runs: dict[str, list[RoofPoint]]) -> list[AnyBlock]:
    """A plot for each chart: the last run's roofs, and each run's points, labelled with its name."""
    charts: dict[str, dict[str, list[tuple[str, RoofPoint]]]] = {}
    for label, roofs in runs.items():
        for roof in roofs:
            charts.setdefault(roof.chart, {}).setdefault(roof.path, []).append((label, roof))
    plots: list[AnyBlock] = []
    for chart, paths in charts.items():
        marks = [x for points in paths.values() for _, p in points for x in (p.intensity, p.peak / p.bandwidth)]
        left, right, series = min(marks) / 4, max(marks) * 4, []
        for path, points in paths.items():
            roof = points[-1][1]
            corner = roof.peak / roof.bandwidth
            series.append(Series(path, [left, corner, right], [left * roof.bandwidth, roof.peak, roof.peak]))
            x, y = [p.intensity for _, p in points], [p.performance for _, p in points]
            series.append(Series(path, x, y, "points", [label or path for label, _ in points]))
        axes = Axis("Intensity", "Ops/byte", log=True), Axis("Performance", "TOps/s", log=True)
        plots.append(Plot(*axes, series, title=chart))
    return plots


def _roofline(kernel: Kernel) -> list[AnyBlock]:
    fields = [Field("Nearest roof"), Field("Chart", minor=True), Field("Bound by"), Field("Reached", "%", bar=True)]
    fields += [Field("Intensity", "Ops/byte", minor=True), Field("Performance", "TOps/s")]
    roofs = sorted(kernel.roofs, key=lambda roof: -roof.roof_share)
    rows = ((r.path, r.chart, r.bound, r.roof_share, r.intensity, r.performance) for r in roofs)
    return [*listed(fields, list(rows), TOP, brief=1), *roof_plots({"": roofs})]


def _cost_fields(kernel: Kernel) -> list[Field]:
    return [Field(kernel.code.unit.capitalize()), Field("Share", "%", bar=True)]


def _lines(kernel: Kernel) -> list[AnyBlock]:
    rows = ((spot.place, spot.cost, spot.share, spot.text) for spot in kernel.code.lines)
    return listed([Field("Line"), *_cost_fields(kernel), Field("Source")], list(rows), TOP, brief=3)


def _instructions(kernel: Kernel) -> list[AnyBlock]:
    fields = [Field("Instruction"), Field("Pipe"), *_cost_fields(kernel), Field("Address", minor=True), Field("Line")]
    rows = (
        (s.text, s.pipe, s.cost, s.share, None if s.address is None else hex(s.address), s.place if s.file else None)
        for s in kernel.code.instructions
    )
    return listed(fields, list(rows), TOP, brief=2)


def _stalls(kernel: Kernel) -> list[AnyBlock]:
    total = sum(kernel.stalls.values())
    rows = ((reason, samples, 100 * samples / total) for reason, samples in kernel.stalls.items())
    return listed([Field("Reason"), Field("Samples"), Field("Share", "%", bar=True)], list(rows), TOP, brief=2)


def _source(kernel: Kernel) -> list[AnyBlock]:
    """The files with the dearest lines, cut down to the surroundings of those lines."""
    files: dict[str, dict[int, Spot]] = collections.defaultdict(dict)
    for spot in kernel.code.lines:
        if spot.file in kernel.code.sources:
            files[spot.file][spot.line] = spot
    listings: list[AnyBlock] = []
    for file, spots in list(files.items())[:_LISTED_FILES]:
        text = kernel.code.sources[file]
        near = {line + step for line in list(spots)[:_LISTED_LINES] for step in range(-_CONTEXT, _CONTEXT + 1)}
        lines = [
            Line(n, text[n - 1], [spots[n].cost, spots[n].share] if n in spots else [])
            for n in sorted(near)
            if 0 < n <= len(text)
        ]
        listings.append(Listing(_cost_fields(kernel), lines, title=file))
    return listings
