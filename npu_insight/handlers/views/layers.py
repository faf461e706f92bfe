"""The slices of one layer of the software stack: totals by name, and the plain list."""

import numpy as np

from npu_insight.analysis.rounding import hundredths
from npu_insight.arrays.texts import contains, matches
from npu_insight.arrays.types import Array
from npu_insight.compute import compute
from npu_insight.handlers.views.common import page_fields, scope_of, sorted_page
from npu_insight.importing.card import Card
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.views import LayerEvent, LayerParams, NameTotal, SystemViewBody, SystemViewTraceBody
from npu_insight.queries.events import own_lanes, threads, timeline_of
from npu_insight.queries.layers import name_totals
from npu_insight.queries.search import name_ranks
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.reader import Timeline
from npu_insight.storage.timeline.slices import Lane

_FRAMEWORK = (Layer.FRAMEWORK, Layer.PYTHON_STACK)
_LAYERS = {
    "python": _FRAMEWORK,
    "mindspore": _FRAMEWORK,
    "cann": (Layer.CANN,),
    "ascend hardware": (Layer.HARDWARE,),
    "hccl": (Layer.COMMUNICATION,),
    "communication": (Layer.COMMUNICATION,),
    "overlap analysis": (Layer.OVERLAP,),
}


@command("unit/systemView")
async def system_view(workspace: Workspace, params: LayerParams) -> SystemViewBody:
    """The count and time of each name in a layer."""
    card, window, _ = await scope_of(workspace, params)
    timeline = await timeline_of(card)
    totals = await name_totals(timeline, _lanes(card, timeline, params.layer), window)
    totals = totals.take(_wanted(timeline, params)[totals.code])
    # Communication is the sum of two parts: what computing hid, and what has a lane of its own.
    whole = int(totals.total[~matches(timeline.texts, "^Communication ?$")[totals.code]].sum())
    columns = {"totalTime": totals.total, "numberCalls": totals.calls, "avg": totals.mean}
    columns |= {"min": totals.least, "max": totals.most, "name": (await name_ranks(timeline))[totals.code]}
    page, digits = totals.take(sorted_page(params, columns)), timeline.traits.mean_digits
    rows = [
        NameTotal(
            name=timeline.names[code].rstrip(),
            time=hundredths(100 * total / whole) if whole else 0.0,
            total_time=total / 1000,
            number_calls=calls,
            avg=(2 * total * 10**digits + 1000 * calls) // (2000 * calls) / 10**digits,
            min=least / 1000,
            max=most / 1000,
        )
        for code, calls, total, least, most in zip(*(column.tolist() for column in page), strict=True)
    ]
    return SystemViewBody(rows, **page_fields(params, len(totals.code)))


@command("unit/systemViewTrace")
async def system_view_trace(workspace: Workspace, params: LayerParams) -> SystemViewTraceBody:
    """The slices of a layer."""
    card, window, origin = await scope_of(workspace, params)
    timeline = await timeline_of(card)
    slices = await timeline.all_slices(_lanes(card, timeline, params.layer), *window)

    ranks = await name_ranks(timeline)

    def choose() -> SystemViewTraceBody:
        found = slices[_wanted(timeline, params)[slices.name]] if params.search_name else slices
        names = ranks[found.name] if params.order_by == "name" else None
        page = found[sorted_page(params, {"startTime": found.start, "duration": found.duration, "name": names})]
        columns = (timeline.names[page.name], page.start - origin, page.duration / 1000)
        rows = [LayerEvent(name.rstrip(), *times) for name, *times in zip(*(c.tolist() for c in columns), strict=True)]
        return SystemViewTraceBody(rows, **page_fields(params, len(found)))

    return await compute(len(slices) // 4, choose)


def _lanes(card: Card, timeline: Timeline, layer: str) -> list[Lane]:
    if layers := _LAYERS.get(layer.lower()):
        return threads(card, timeline, *layers)
    processes = [lane for lane in own_lanes(card, timeline) if lane.process_name.lower() == layer.lower()]
    return list({lane.number: lane for each in processes for lane in timeline.below(each) if lane.slices}.values())


def _wanted(timeline: Timeline, params: LayerParams) -> Array:
    return contains(timeline.texts, params.search_name) if params.search_name else np.ones(len(timeline.texts), bool)
