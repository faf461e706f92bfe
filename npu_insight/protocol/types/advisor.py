"""The advisors' findings."""

from typing import Generic, TypeVar

import msgspec

from npu_insight.protocol.types.common import Wire


class AdviceRow(Wire):
    """The first slice of a finding. Times are nanoseconds. `depth` is always 0: `unit/one/kernelDetail` gives it."""

    id: str
    rank_id: str
    start_time: int
    duration: int
    pid: str
    tid: str
    depth: int


class OperatorAdvice(AdviceRow):
    name: str
    note: str


class ApiAdvice(OperatorAdvice):
    origin_api: str = msgspec.field(name="originAPI")
    replace_api: str = msgspec.field(name="replaceAPI")


class FusionAdvice(OperatorAdvice):
    origin_op_list: str
    fused_op: str


class OptimizerAdvice(AdviceRow):
    origin_optimizer: str
    replace_optimizer: str


Row = TypeVar("Row", bound=AdviceRow)


class AdviceBody(Wire, Generic[Row]):
    """`count` is the number of findings on all pages."""

    count: int
    db_path: str
    data: list[Row]
