"""From a row of a table to its slice on the timeline."""

import numpy as np

from npu_insight.analysis.views.locate import TOLERANCE_NS
from npu_insight.analysis.views.window import ALWAYS
from npu_insight.arrays.texts import equals, pick
from npu_insight.errors import RequestError
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.views import CommunicationLocationBody, LocateParams, LocationBody, OperatorNameParams
from npu_insight.queries.events import beginning_near, threads, timeline_of
from npu_insight.storage.tables.kernels import KERNELS
from npu_insight.storage.tables.timeline import Layer


@command("unit/one/kernelDetail")
async def locate_slice(workspace: Workspace, params: LocateParams) -> LocationBody:
    """The lane, row and id of the slice of this name that begins nearest to `timestamp`, within 500 ns."""
    card = workspace.card(params.rank_id, params.db_path)
    timeline, time = await timeline_of(card), params.timestamp + await workspace.origin(card)
    if not ALWAYS.start < time < ALWAYS.end:
        return LocationBody(card.rank_id)
    found = await beginning_near(timeline, params.name, time, TOLERANCE_NS)
    if not len(found):
        return LocationBody(card.rank_id)
    misses = np.abs(found.duration - float(params.duration)), np.abs(found.start - time)
    best = found[np.lexsort(misses)[:1]]
    (lane,) = timeline.lanes_of(best.id)
    duration = int(best.duration[0]) if timeline.traits.locates_duration else 0
    return LocationBody(card.rank_id, str(best.id[0]), int(best.depth[0]), duration, lane.thread_id, lane.process_id)


@command("unit/kernelDetail")
async def locate_communication(workspace: Workspace, params: OperatorNameParams) -> CommunicationLocationBody:
    """The slice of the communication operator of this name, its training step, and the ranks of its group."""
    card = workspace.card(params.rank_id, params.db_path)
    timeline = await timeline_of(card)
    found = await timeline.matching(timeline.named(params.name), threads(card, timeline, Layer.COMMUNICATION))
    if not len(found):
        raise RequestError(f"card {card.rank_id} has no communication operator {params.name!r}")
    (lane,) = timeline.lanes_of(found.id[:1])
    kernels = await card.table(KERNELS, ["name", "step_id"])
    steps = pick(kernels["step_id"], np.flatnonzero(equals(kernels["name"], params.name))[:1])
    return CommunicationLocationBody(
        rank_id=card.rank_id,
        id=str(found.id[0]),
        depth=int(found.depth[0]),
        duration=int(found.duration[0]),
        thread_id=lane.thread_id,
        pid=lane.process_id,
        step="".join(str(step) for step in steps if step is not None),
        group=f"({', '.join(lane.rank_list)})" if lane.rank_list else "",
        start_time=int(found.start[0]) - await workspace.origin(card),
    )
