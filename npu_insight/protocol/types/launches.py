"""The time from a Python call to the launch of its kernel. Times are nanoseconds."""

from npu_insight.protocol.types.common import PageSize, Wire
from npu_insight.protocol.types.views import RangeParams


class LaunchParams(RangeParams, kw_only=True):
    """`pathType` is `all`, `ACLOP` or `ACLNN`; `sortField` is any time of a record."""

    page_size: PageSize = 100
    path_type: str = "all"
    op_name: str = ""
    sort_field: str = "endToEndTime"
    sort_order: str = "desc"


class Link(Wire, omit_defaults=True):
    """A slice on the way to the device, or with `missingReason` the lack of one."""

    role: str
    name: str
    start_time: int
    duration: int
    pid: str = ""
    tid: str = ""
    id: str = ""
    missing_reason: str = ""


class LaunchRecord(Wire, omit_defaults=True):
    """A launch, or with `children` a call that made several. A time that is unknown is absent."""

    id: str
    op_name: str
    path_type: str
    is_parent: bool
    status: str
    diagnostic: str
    highlight_slices: list[Link]
    prepare_time: int | None = None
    python_api_time: int | None = None
    enqueue_time: int | None = None
    queue_time: int | None = None
    pipeline2_time: int | None = None
    launch_time: int | None = None
    end_to_end_time: int | None = None
    children: list["LaunchRecord"] = []


class LaunchesBody(Wire):
    """The counts are of the records at the top, on all pages."""

    records: list[LaunchRecord]
    total_count: int
    normal_count: int
    fallback_count: int
    incomplete_count: int
    launch_match_rate: float
