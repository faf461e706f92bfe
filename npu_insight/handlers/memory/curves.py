"""Memory over time."""

from npu_insight.analysis.memory_curves import Curve, component_curve, merged, overall_curve, stream_curve
from npu_insight.compute import compute
from npu_insight.handlers.baseline import memory_sources
from npu_insight.handlers.memory import charts
from npu_insight.handlers.shown import shown_in
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.memory import CurveParams, Grouping, MemoryChart
from npu_insight.queries.memory import MemorySource

_BUILDERS = {Grouping.OVERALL: overall_curve, Grouping.STREAM: stream_curve, Grouping.COMPONENT: component_curve}


@command("Memory/view/memoryUsage")
async def memory_usage(workspace: Workspace, params: CurveParams) -> MemoryChart:
    """Memory over time: overall, by stream or by allocator. Many points are thinned, keeping every peak.

    `start` and `end` zoom in. A request that switches to another curve gets all of it, because the front end
    still sends the window of the curve before.
    """
    card = workspace.card(params.rank_id, params.db_path)
    wanted = (card.rank_id, card.db_path, params.type, params.is_compare)
    shown = shown_in(workspace)
    switched, shown.curve = shown.curve not in (None, wanted), wanted
    window = () if switched or params.start == params.end == 0 else (params.start, params.end or float("inf"))

    sides = await memory_sources(workspace, params)
    curves = [await source.curve(_BUILDERS[params.type]) for source in sides]
    curve = await _merged(sides, curves, params.type) if params.is_compare else curves[0]
    lines = await compute(len(curve.x) // 4, lambda: charts.time_lines(curve, curve.thinned(*window)))
    legends = charts.legends(charts.TIME_AXIS, curves)
    by_stream = params.type is Grouping.STREAM
    if by_stream and not curve.series:
        legends += charts.NO_STREAM_LEGENDS
    title = "" if by_stream or params.is_compare else charts.peak_title(curve)
    return MemoryChart(legends, lines, title, max(0, sides[0].origin - await workspace.origin(card)))


async def _merged(sides: list[MemorySource], curves: list[Curve], grouping: Grouping) -> Curve:
    points = sum(len(curve.x) for curve in curves)
    return await sides[0].store.memo((*sides, grouping), lambda: compute(points, lambda: merged(*curves)))
