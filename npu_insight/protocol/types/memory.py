"""The Memory page. Times are milliseconds since the card's first memory record."""

import enum

import msgspec

from npu_insight.protocol.types.common import CardParams, Wire
from npu_insight.protocol.types.compared import Compared, ComparedPageParams, ComparedParams, wire_names

UNKNOWN = "Unknown"
NO_TIME = "N/A"
NO_PARTNER = "NA"
NO_VALUE = "NULL"


class Grouping(enum.Enum):
    """How a curve splits the memory up."""

    OVERALL = "Overall"
    STREAM = "Stream"
    COMPONENT = "Component"


class GraphKind(enum.Enum):
    """`static` if there are static graphs; their page shows any dynamic memory as well."""

    DYNAMIC = "dynamic"
    STATIC = "static"


class Framework(enum.Enum):
    """Whose allocator wrote the records."""

    PYTORCH = "Pytorch"
    MINDSPORE = "MindSpore"


class MemoryKind(Wire):
    """Whether a card has static graphs, and which."""

    type: GraphKind
    graph_id: list[str]


class MemoryFramework(Wire):
    """The card's framework."""

    type: Framework


class GroupingParams(ComparedParams, kw_only=True):
    """`Stream` leaves out the blocks that belong to no stream."""

    type: Grouping = Grouping.OVERALL


class CurveParams(GroupingParams, kw_only=True):
    """A curve, and a window of it."""

    start: float = 0
    end: float = 0


class Chart(Wire):
    """A row of `lines` is one point: its place on the axis, then the megabytes of each series, or `NULL`."""

    legends: list[str]
    lines: list[list[str]]


class MemoryChart(Chart):
    """The title names the peaks. The axis starts `rankOffsetNs` after the timeline's."""

    title: str
    rank_offset_ns: int


class SizeRange(Wire):
    """Whole kilobytes that enclose every block's size, or every difference of sizes."""

    min_size: float
    max_size: float


class BlockParams(ComparedPageParams, kw_only=True):
    """One page of blocks of memory, by name and by size in kilobytes."""

    search_name: str = ""
    min_size: float | None = None
    max_size: float | None = None
    desc: bool = False

    @property
    def descending(self) -> bool:
        return super().descending if self.order else self.desc


class AllocationParams(BlockParams, kw_only=True):
    """`filters` and `rangeFilters` apply to one card's table; `searchName` and the sizes to a comparison."""

    type: Grouping = Grouping.OVERALL
    start_time: float = -1
    end_time: float = -1
    only_changes: bool = msgspec.field(default=False, name="isOnlyShowAllocatedOrReleasedWithinInterval")
    filters: dict[str, str] = msgspec.field(default_factory=dict)
    range_filters: dict[str, tuple[float, float]] = msgspec.field(default_factory=dict)


class AllocationRow(Wire):
    """A block that an operator asked for. Its size is in kilobytes, and the totals are in megabytes."""

    id: str = ""
    name: str = UNKNOWN
    size: float = 0.0
    allocated_at: str = msgspec.field(default="", name="allocationTime")
    released_at: str = msgspec.field(default="", name="releaseTime")
    active_released_at: str = msgspec.field(default="", name="activeReleaseTime")
    duration: float = 0.0
    active_duration: float = 0.0
    allocation_allocated: float = msgspec.field(default=0.0, name="allocationTotalAllocated")
    allocation_reserved: float = msgspec.field(default=0.0, name="allocationTotalReserved")
    allocation_active: float = msgspec.field(default=0.0, name="allocationTotalActive")
    release_allocated: float = msgspec.field(default=0.0, name="releaseTotalAllocated")
    release_reserved: float = msgspec.field(default=0.0, name="releaseTotalReserved")
    release_active: float = msgspec.field(default=0.0, name="releaseTotalActive")
    stream: str = msgspec.field(default="", name="streamPtr")


class Heading(Wire, omit_defaults=True):
    """A column, and what the front end lets users do with it."""

    name: str
    key: str
    sortable: bool
    searchable: bool
    range_filterable: bool
    min: int | None = None
    max: int | None = None


class AllocationPage(Wire):
    """One page of blocks."""

    total_num: int
    operator_detail: list[Compared[AllocationRow]]
    column_attr: list[Heading]


class ComponentRow(Wire):
    """A component's peak, in megabytes, and when it first got there."""

    component: str = UNKNOWN
    time: str = msgspec.field(default="", name="timestamp")
    reserved: float = msgspec.field(default=0.0, name="totalReserved")
    device: str = ""


class TypedHeading(Wire):
    """A column, and whether it is a `string` or a `number`."""

    name: str
    type: str
    key: str


class ComponentPage(Wire):
    """One page of components."""

    total_num: int
    component_detail: list[Compared[ComponentRow]]
    column_attr: list[TypedHeading]


class GraphParams(ComparedParams, kw_only=True):
    """Names a static graph."""

    graph_id: str = ""
    model_name: str = ""


class StaticParams(BlockParams, kw_only=True):
    """One page of a static graph's blocks: those that begin or end between two nodes, if these are given."""

    graph_id: str = ""
    start_node_index: int = -1
    end_node_index: int = -1


class StaticRow(Wire):
    """A block of a static graph. Its size is in megabytes."""

    device: str = msgspec.field(default="", name="deviceId")
    name: str = msgspec.field(default="", name="opName")
    first_node: int = msgspec.field(default=0, name="nodeIndexStart")
    last_node: int = msgspec.field(default=0, name="nodeIndexEnd")
    size: float = 0.0


class StaticPage(Wire):
    """One page of a static graph's blocks."""

    total_num: int
    operator_detail: list[Compared[StaticRow]]
    column_attr: list[Heading]


class AllocatorParams(CardParams, kw_only=True):
    """Names a row of `Memory/view/operator`."""

    id: int
    name: str = ""


class AllocatingSlice(Wire):
    """Where a slice is on the timeline. Its times are nanoseconds."""

    id: str
    rank_id: str
    process_id: str
    thread_id: str
    meta_type: str
    depth: int
    start_time: int
    duration: int


_SOURCE = Heading("Source", "source", False, False, False)
_ALLOCATION_TITLES = {
    "name": "Name",
    "size": "Size(KB)",
    "allocated_at": "Allocation Time(ms)",
    "released_at": "Release Time(ms)",
    "active_released_at": "Active Release Time(ms)",
    "duration": "Duration(ms)",
    "active_duration": "Active Duration(ms)",
    **{
        f"{moment}_{total}": f"{moment.title()} Total {total.title()}(MB)"
        for moment in ("allocation", "release")
        for total in ("allocated", "reserved", "active")
    },
    "stream": "Stream",
}
_STATIC_TITLES = ("Device ID", "Name", "Node Index Start", "Node Index End", "Size(MB)")


def allocation_headings(compared: bool) -> list[Heading]:
    headings = [_SOURCE] * compared
    for field, title in _ALLOCATION_TITLES.items():
        searchable, ranged = field == "name" and not compared, field not in ("name", "stream") and not compared
        bounds = (-(1 << 31), (1 << 31) - 1) if field == "size" else ()
        headings.append(Heading(title, wire_names(AllocationRow)[field], True, searchable, ranged, *bounds))
    return headings


def static_headings(compared: bool) -> list[Heading]:
    keys = wire_names(StaticRow).values()
    headings = [Heading(title, key, True, False, False) for title, key in zip(_STATIC_TITLES, keys, strict=True)]
    return headings[:2] + [_SOURCE] * compared + headings[2:]


def component_headings(compared: bool) -> list[TypedHeading]:
    keys = wire_names(ComponentRow)
    return [
        TypedHeading("Component", "string", keys["component"]),
        *[TypedHeading(_SOURCE.name, "string", _SOURCE.key)] * compared,
        TypedHeading("Peak Memory Reserved(MB)", "number", keys["reserved"]),
        TypedHeading("Timestamp(ms)", "number", keys["time"]),
    ]
