"""The lane tree, and the slices that are drawn on it. Times are nanoseconds since the project's origin."""

from typing import Any, Literal

from npu_insight.protocol.types.common import CardParams, Params, Wire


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


class WindowParams(CardParams, kw_only=True):
    """A stretch of time on one card. Some commands call the card `cardId`, others `rankId`."""

    card_id: str = ""
    start_time: int = 0
    end_time: int = 0


class LaneRef(Params, kw_only=True):
    """Names a lane. In a search, it also gives the locked range on that lane."""

    pid: str = ""
    tid: str = ""
    rank_id: str = ""
    lock_start_time: int = 0
    lock_end_time: int = 0


class ThreadTracesParams(WindowParams, kw_only=True):
    """One lane, or with `threadIdList` several that are drawn as one."""

    process_id: str = ""
    thread_id: str = ""
    thread_id_list: list[str] = []
    is_hide_flag_events: bool = False


class DrawnSlice(Wire):
    id: str
    name: str
    start_time: int
    end_time: int
    duration: int
    depth: int
    thread_id: str
    cname: str


class ThreadTracesBody(Wire):
    """`data` has a list of slices for each depth."""

    data: list[list[DrawnSlice]]
    max_depth: int
    current_max_depth: int
    have_python_function: bool
    is_loading: bool = False


class SummaryParams(WindowParams, kw_only=True):
    process_id: str = ""
    meta_type: str = ""
    unit_type: str = ""


class Stretch(Wire):
    start_time: int
    duration: int


class SummaryBody(Wire):
    data: list[Stretch]


class CounterParams(WindowParams, kw_only=True):
    pid: str = ""
    thread_id: str = ""
    thread_name: str = ""


class Sample(Wire):
    timestamp: int
    value: dict[str, Any]


class CounterBody(Wire):
    data: list[Sample]


class SliceParams(CardParams, kw_only=True):
    """`id` is what `unit/threadTraces`, a search or a table gave."""

    id: str = ""


class SliceDetail(Wire, kw_only=True):
    """`args` is a JSON object, as text. The raw times are absolute."""

    title: str = ""
    duration: int = 0
    self_time: int = 0
    raw_start_time: str = "0"
    raw_end_time: str = "0"
    args: str = ""
    cat: str = ""
    input_shapes: str = ""
    input_data_types: str = ""
    input_formats: str = ""
    output_shapes: str = ""
    output_data_types: str = ""
    output_formats: str = ""
    attr_info: str = ""


class SliceDetailBody(Wire):
    data: SliceDetail
    empty_flag: bool = False


class RankOffsetParams(CardParams, kw_only=True):
    """The chosen slice, whose `startTime` is absolute. `alignType` is `LEFT` or `RIGHT`."""

    file_id: str = ""
    slice_name: str = ""
    meta_type: str = ""
    start_time: int = 0
    duration: int = 0
    align_type: Literal["LEFT", "RIGHT"] = "LEFT"


class RankOffset(Wire):
    rank_id: str
    offset: int
    process_id: list[str]


class RankOffsetBody(Wire):
    result: list[RankOffset]
    base_offset: int


class CurveParams(Params, kw_only=True):
    """`fileId` names the card and `x` the slices. Type 1 is their durations, and type 2 the gaps between them."""

    file_id: str = ""
    pid: str = ""
    tid: str = ""
    x: str = ""
    type: Literal[1, 2] = 1


class CurveBody(Wire):
    curve_name: str
    points: list[Stretch]
    average_duration: float
