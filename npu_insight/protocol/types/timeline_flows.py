"""Arrows between slices. Times are nanoseconds since the project's origin."""

import msgspec

from npu_insight.protocol.types.common import Wire
from npu_insight.protocol.types.timeline import LaneRef, WindowParams


class CategoryListBody(Wire):
    category: list[str]


class CategoryParams(WindowParams, kw_only=True):
    """With lanes in `metadataList`, only the arrows that have an end in the locked range on one of them."""

    category: str = ""
    metadata_list: list[LaneRef] = []
    lock_start_time: int = 0
    lock_end_time: int = 0


class ArrowEnd(Wire):
    pid: str
    tid: str
    timestamp: int
    depth: int
    rank_id: str


class Arrow(Wire):
    category: str
    source: ArrowEnd = msgspec.field(name="from")
    target: ArrowEnd = msgspec.field(name="to")


class CategoryBody(Wire):
    flow_detail_list: list[Arrow]


class FlowEnd(ArrowEnd):
    id: str
    name: str
    duration: int
    meta_type: str


class Flow(Wire):
    id: str
    title: str
    cat: str
    source: FlowEnd = msgspec.field(name="from")
    target: FlowEnd = msgspec.field(name="to")


class FlowGroup(Wire):
    cat: str
    flows: list[Flow]


class SliceFlowsBody(Wire):
    unit_all_flows: list[FlowGroup]
