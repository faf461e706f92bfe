"""The tables under the timeline. A `startTime` or `timestamp` is nanoseconds since the project's origin."""

from typing import Literal

from npu_insight.protocol.types.common import CardParams, Filters, PageParams, Wire


class RangeParams(PageParams, kw_only=True):
    """A page about a range of time. Equal `startTime` and `endTime` mean the whole profile."""

    start_time: int = 0
    end_time: int = 0


class FilterParams(RangeParams, kw_only=True):
    """Each `filterCondition` is the JSON text of `{"columnName": ..., "value": ...}`."""

    filter_condition: Filters = []


class Page(Wire, kw_only=True):
    """`count` is the number of rows on all pages."""

    count: int
    page_size: int
    current_page: int


class SummaryPage(Wire, kw_only=True):
    """`count` is the number of rows on all pages."""

    count: int
    page_size: int
    current: int
    is_loading: bool = False


class LayerParams(RangeParams, kw_only=True):
    """`layer` is `Python`, `CANN`, `Ascend Hardware`, `HCCL`, `Overlap Analysis`, or any other process's name."""

    layer: str = ""
    search_name: str = ""


class NameTotal(Wire):
    """Microseconds; `time` is the percentage of all rows' time."""

    name: str
    time: float
    total_time: float
    number_calls: int
    avg: float
    min: float
    max: float


class SystemViewBody(Page):
    system_view_details: list[NameTotal]


class LayerEvent(Wire):
    """`duration` is microseconds."""

    name: str
    start_time: int
    duration: float


class SystemViewTraceBody(Page):
    system_view_details: list[LayerEvent]


class KernelDetailsParams(FilterParams, kw_only=True):
    core_type: str = ""


class KernelRow(Wire):
    """`duration` and `waitTime` are microseconds."""

    id: str
    name: str
    type: str
    accelerator_core: str
    start_time: int
    duration: float
    wait_time: float
    task_id: str
    block_num: int
    input_shapes: str
    input_data_types: str
    input_formats: str
    output_shapes: str
    output_data_types: str
    output_formats: str


class KernelDetailsBody(Page):
    kernel_details: list[KernelRow]
    accelerator_core_list: list[str]


class KernelTotal(Wire):
    """Microseconds."""

    key: str
    type: str
    accelerator_core: str
    total_time: float
    number: int
    avg_time: float
    min_time: float
    max_time: float


class KernelTotalsBody(SummaryPage):
    data: list[KernelTotal]


class LocateParams(CardParams, kw_only=True):
    """`duration`, in nanoseconds, decides between slices that begin together."""

    name: str = ""
    timestamp: int = 0
    duration: int = 0


class LocationBody(Wire):
    """`id` is empty if there is no such slice."""

    rank_id: str
    id: str = ""
    depth: int = 0
    duration: int = 0
    thread_id: str = ""
    pid: str = ""
    step: str = ""
    group: str = ""


class OperatorNameParams(CardParams, kw_only=True):
    name: str = ""


class CommunicationLocationBody(LocationBody):
    start_time: int = 0


class ShareRow(Wire, omit_defaults=True):
    """Microseconds; `ratio` is the percentage of the end-to-end time. A part not made of kernels has `-` for theirs."""

    id: str
    name: str
    level: int
    total_time: float
    ratio: float
    nums: int | Literal["-"]
    avg: float | Literal["-"]
    min: float | Literal["-"]
    max: float | Literal["-"]
    children: list["ShareRow"] = []


class OverallBody(SummaryPage):
    data: list[ShareRow]


class CategoryParams(RangeParams, kw_only=True):
    """`categoryList` is the path to a row of the summary."""

    category_list: list[str] = []
    name: str = ""


class CategoryMember(Wire):
    """`duration` is nanoseconds, and `id` the row's place on its page."""

    id: int
    name: str
    timestamp: int
    duration: int
    pid: str = ""
    tid: str = ""


class OverallDetailsBody(Page):
    same_operators_details: list[CategoryMember]
    rank_id: str


class CopyTotal(Wire, omit_defaults=True):
    """A stream's copies, or at level 2 those of one direction. Sizes are bytes, and times nanoseconds."""

    key: str
    name: str
    level: int
    number: int
    total_size: int
    avg_size: float
    min_size: int
    max_size: int
    total_time: float
    avg_time: float
    min_time: float
    max_time: float
    children: list["CopyTotal"] = []


class CopyTotalsBody(SummaryPage):
    data: list[CopyTotal]


class Copy(Wire):
    """Nanoseconds and bytes."""

    id: str
    name: str
    timestamp: int
    duration: int
    size: int


class CopiesBody(Page):
    same_operators_details: list[Copy]


class FrequencyBody(Wire):
    """`percent` is how far the lowest frequency lies under the highest; `pid` and `tid` name the counter's lane."""

    rank_id: str
    pid: str = ""
    tid: str = ""
    has_problem: bool = False
    percent: int = 0


class TableName(Wire):
    name: str
    description: str


class TableNamesBody(Wire):
    layers: list[TableName]


class TableColumn(Wire):
    name: str
    type: str
    key: str


class TableDataBody(Wire):
    total_num: int
    table_data: list[dict[str, str]]
    column_attr: list[TableColumn]


class TaskRow(Wire, rename=None):
    """Whole numbers as text. Times are nanoseconds."""

    comm: str
    pid: str
    cpu: str
    runnable: str
    running: str
    sleeping: str
    context_switch_count: str
    soft_irq_count: str
    soft_irq_duration: str
    hard_irq_count: str
    hard_irq_duration: str


class TasksBody(SummaryPage):
    data: list[TaskRow]
