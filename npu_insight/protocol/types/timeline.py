"""The lane tree, and the slices that are drawn on it. Times are nanoseconds since the project's origin."""

from npu_insight.protocol.types.common import Wire


class CardMetadata(Wire):
    card_id: str
    card_alias: str


class LaneMetadata(Wire):
    card_id: str
    process_id: str
    process_name: str
    label: str
    thread_id: str
    thread_name: str
    group_name_value: str
    rank_list: list[str]
    meta_type: str
    max_depth: int
    data_type: list[str]


class LaneUnit(Wire):
    """A `process`, `label`, `thread` or `counter`."""

    type: str
    metadata: LaneMetadata
    children: list["LaneUnit"]


class Unit(Wire):
    """A card, at the top of its lanes."""

    type: str
    metadata: CardMetadata
    children: list[LaneUnit]


class ThreadGroup(Wire):
    """Streams of one model, which the front end offers to merge."""

    card_id: str
    process_id: str
    thread_ids: list[str]
