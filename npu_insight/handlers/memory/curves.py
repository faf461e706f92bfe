"""Memory over time."""

import functools

from npu_insight.analysis.memory_curves import component_curve, merged, overall_curve, stream_curve
from npu_insight.compute import compute
from npu_insight.handlers.baseline import compared_cards
from npu_insight.handlers.memory import charts
from npu_insight.handlers.screen import screen_of
from npu_insight.importing.card import Card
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
    screen = screen_of(workspace)
    switched, screen.curve = screen.curve not in (None, wanted), wanted
    window = () if switched or params.start == params.end == 0 else (params.start, params.end or float("inf"))

    cards = compared_cards(workspace, params)
    sides = [await MemorySource.of(each) for each in cards]
    shifts = [await _process_shift(workspace, *side) for side in zip(cards, sides, strict=True)]
    curves = [await side.curve(_BUILDERS[params.type], shift) for side, shift in zip(sides, shifts, strict=True)]
    curve = curves[0]
    if params.is_compare:
        merge = functools.partial(compute, sum(len(each.x) for each in curves), lambda: merged(*curves))
        curve = await sides[0].store.memo((*sides, *shifts, params.type), merge)
    lines = await compute(max(len(curve.x), curve.cells) // 4, lambda: charts.time_lines(curve, curve.thinned(*window)))
    legends = charts.legends(charts.TIME_AXIS, curves)
    by_stream = params.type is Grouping.STREAM
    if by_stream and not curve.series:
        legends += charts.NO_STREAM_LEGENDS
    title = "" if by_stream or params.is_compare else charts.peak_title(curve)
    return MemoryChart(legends, lines, title, max(0, sides[0].origin - await workspace.origin(card)))


async def _process_shift(workspace: Workspace, card: Card, source: MemorySource) -> int:
    if not (await source.precision()).process_on_run_clock:
        return 0
    return max(0, source.origin - await workspace.origin(card) - workspace.offset(card))
