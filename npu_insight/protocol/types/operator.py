"""The Operator page. Its figures are text: times in microseconds, but start times in milliseconds."""

import enum
import re

import msgspec

from npu_insight.errors import RequestError
from npu_insight.protocol.types.common import Filters, Wire
from npu_insight.protocol.types.compared import Compared, ComparedPageParams, ComparedParams

OTHERS = "Others"


class Group(enum.Enum):
    """Which operators a table lists, and what one of its rows stands for."""

    TYPE = "Operator Type"
    OPERATOR = "Operator"
    SHAPE = "Input Shape"
    COMMUNICATION_TYPE = "Communication Operator Type"
    COMMUNICATION = "Communication Operator"


class Level(enum.Enum):
    """Whether the profile has the operators' shapes."""

    BASIC = "l0"
    SHAPES = "l1"


class TopParams(ComparedParams, kw_only=True):
    """The `topK` costliest rows of a grouping; -1 asks for all."""

    group: Group = Group.TYPE
    top_k: int = -1


class OperatorFilter(Wire):
    """Keeps the rows whose column holds the value, in any letter case."""

    column_name: str
    value: str = ""


class OperatorPageParams(ComparedPageParams, kw_only=True):
    """One page of the `topK` costliest rows. Each filter is the JSON text of `{"columnName", "value"}`."""

    group: Group = Group.TYPE
    top_k: int = -1
    filters: Filters = msgspec.field(default_factory=list)

    def column_filters(self) -> list[OperatorFilter]:
        try:
            return [msgspec.json.decode(text, type=OperatorFilter) for text in self.filters]
        except msgspec.DecodeError as error:
            raise RequestError(f"bad filter: {error}") from None


class MemberParams(OperatorPageParams, kw_only=True):
    """Names one row of `operator/statistic`."""

    op_type: str = ""
    op_name: str = ""
    shape: str = ""
    acc_core: str = ""


class TimeShare(Wire):
    """One sector of a pie chart."""

    name: str
    duration: float


class TimeShares(Wire):
    """A pie chart, the largest sector first."""

    data: list[TimeShare]


class GroupRow(Wire):
    """The totals of a group of operators."""

    type: str = msgspec.field(default="", name="opType")
    name: str = msgspec.field(default="", name="opName")
    input_shapes: str = msgspec.field(default="", name="inputShape")
    core: str = msgspec.field(default="", name="accCore")
    count: str = "0"
    total_time: str = ""
    avg_time: str = ""
    max_time: str = ""
    min_time: str = ""


class GroupPage(Wire):
    """One page of groups."""

    total: int
    data: list[Compared[GroupRow]]


class OperatorRow(Wire):
    """One run of an operator. On the wire it has one more field for each of `pmuHeaders`."""

    name: str = ""
    type: str = ""
    core: str = msgspec.field(default="", name="accCore")
    start: str = msgspec.field(default="", name="startTime")
    duration: str = ""
    wait: str = msgspec.field(default="", name="waitTime")
    block_dim: str = msgspec.field(default="", name="blockNum")
    input_shapes: str = msgspec.field(default="", name="inputShape")
    input_types: str = msgspec.field(default="", name="inputType")
    input_formats: str = msgspec.field(default="", name="inputFormat")
    output_shapes: str = msgspec.field(default="", name="outputShape")
    output_types: str = msgspec.field(default="", name="outputType")
    output_formats: str = msgspec.field(default="", name="outputFormat")


class OperatorPage(Wire):
    """One page of operators."""

    total: int
    level: Level
    pmu_headers: list[str]
    data: list[Compared[OperatorRow]]


class MemberPage(Wire):
    """One page of the operators of a group."""

    total: int
    level: Level
    pmu_headers: list[str]
    data: list[OperatorRow]


class Exported(Wire):
    """Where a table was written. It is never cut short."""

    file_path: str
    exceeding_file_limit: bool = False


def metric_header(metric: str) -> str:
    """`aic_mac_time(us)` as `aic_mac_time_us_`."""
    return re.sub(r"\W", "_", metric.replace("%", "PCT"))
