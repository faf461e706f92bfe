"""The slices that share a name: lined up across cards, or as a curve."""

import numpy as np

from npu_insight.errors import InputError, RequestError
from npu_insight.handlers.timeline.view import View
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import Reply, command
from npu_insight.protocol.types.timeline import (
    CurveBody,
    CurveParams,
    RankOffset,
    RankOffsetBody,
    RankOffsetParams,
    Stretch,
)
from npu_insight.storage.timeline.slices import Slices


@command("timeline/rankOffset")
async def rank_offset(workspace: Workspace, params: RankOffsetParams) -> Reply[RankOffsetBody]:
    """The offsets that line up the chosen slice with the same occurrence of its name on every other loaded card."""
    base = await View.of_card(workspace, workspace.card(params.rank_id, params.db_path or params.file_id))
    slices = await _occurrences(base, params)
    chosen = np.flatnonzero((slices.start == params.start_time) & (slices.duration == params.duration))
    if not len(chosen):
        raise RequestError(f"card {base.card.rank_id} has no slice {params.slice_name!r} at {params.start_time}")
    place, base_offset = int(chosen[0]), workspace.offset(base.card)
    found, missed = [], []
    for card in (card for card in workspace.all_cards() if card is not base.card and card.loads):
        try:
            view = await View.of_card(workspace, card)
        except InputError:
            missed.append(f"{card.rank_id} (not loaded)")
            continue
        others = await _occurrences(view, params)
        if len(others) <= place:
            missed.append(f"{card.rank_id} (has {len(others)})")
            continue
        offset = _edge(others, place, params) - _edge(slices, place, params) + base_offset
        found.append(RankOffset(card.rank_id, offset, _processes(view, others, params)))
    warning = f"occurrence {place + 1} of {params.slice_name!r} is missing on: {', '.join(missed)}" if missed else ""
    if not found:
        raise RequestError(warning or "no other card is loaded")
    return Reply(RankOffsetBody(found, base_offset), warning)


@command("create/curve")
async def curve(workspace: Workspace, params: CurveParams) -> CurveBody:
    """How the duration of one name's slices on a lane, or the gap after each, changes over the run."""
    view = await View.of_card(workspace, workspace.card(params.file_id))
    lane = view.timeline.thread(params.pid, params.tid)
    if lane is None:
        raise RequestError(f"card {view.card.rank_id} has no lane {params.tid!r} in process {params.pid!r}")
    slices = await view.timeline.matching(view.timeline.named(params.x), [lane])
    start, duration, kind = slices.start, slices.duration, ""
    if params.type == 2:
        gaps = slices.start[1:] - slices.end[:-1]
        start, duration, kind = slices.end[:-1][gaps > 0], gaps[gaps > 0], "_bubble"
    points = list(map(Stretch, (start - view.origin).tolist(), duration.tolist()))
    return CurveBody(f"{params.x}{kind}_{lane.number}_curve", points, float(duration.mean()) if points else 0.0)


async def _occurrences(view: View, params: RankOffsetParams) -> Slices:
    """The slices of this name on lanes of this family, in order of time."""
    lanes = [lane for lane in view.timeline.lanes if params.meta_type in ("", lane.meta_type)]
    slices = await view.timeline.matching(view.timeline.named(params.slice_name), lanes)
    return slices[np.argsort(slices.start, kind="stable")]


def _edge(slices: Slices, place: int, params: RankOffsetParams) -> int:
    return int(slices.start[place] + (slices.duration[place] if params.align_type == "RIGHT" else 0))


def _processes(view: View, slices: Slices, params: RankOffsetParams) -> list[str]:
    """The processes to shift: all that have this family of lanes or, where families are not told, this name."""
    lanes = [lane for lane in view.timeline.lanes if lane.slices and view.told_type(lane) == params.meta_type != ""]
    named = (view.timeline.lanes[number] for number in np.unique(view.timeline.lane_numbers(slices.id)).tolist())
    return sorted({lane.process_id for lane in lanes or named})
