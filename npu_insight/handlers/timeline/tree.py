"""A card's lanes, as the front end is told of them."""

from npu_insight.importing.card import Card
from npu_insight.protocol.types.timeline import CardMetadata, LaneMetadata, LaneUnit, ThreadGroup, Unit
from npu_insight.queries.events import timeline_of
from npu_insight.storage.timeline.slices import Lane

_NO_MODEL = (None, 0xFFFF_FFFF)


async def lane_tree(card: Card, alias: str) -> Unit:
    """The card with all its lanes, once its timeline has loaded."""
    timeline = await timeline_of(card)

    def units(parent: Lane | None) -> list[LaneUnit]:
        return [LaneUnit(lane.kind, _metadata(card, lane), units(lane)) for lane in timeline.children(parent)]

    return Unit("card", CardMetadata(card.rank_id, alias), units(None))


async def thread_groups(card: Card) -> list[ThreadGroup]:
    """The card's streams, by the model that they ran."""
    groups: dict[tuple[str, str], list[str]] = {}
    for lane in (await timeline_of(card)).lanes:
        if lane.model_id not in _NO_MODEL:
            groups.setdefault((str(lane.model_id), lane.process_id), []).append(lane.thread_id)
    return [ThreadGroup(card.rank_id, process, sorted(threads)) for (_, process), threads in sorted(groups.items())]


def _metadata(card: Card, lane: Lane) -> LaneMetadata:
    return LaneMetadata(
        card_id=card.rank_id,
        process_id=lane.process_id,
        process_name=lane.process_name,
        label=lane.label,
        thread_id=lane.thread_id,
        thread_name=lane.thread_name,
        group_name_value=lane.group_name,
        rank_list=lane.rank_list,
        meta_type=lane.meta_type,
        max_depth=lane.shown_depth,
        data_type=lane.series,
    )
