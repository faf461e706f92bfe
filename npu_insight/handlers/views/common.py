"""What the tables under the timeline share."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypedDict

from npu_insight.analysis.paging import page_rows
from npu_insight.analysis.views.window import ALWAYS, Window
from npu_insight.arrays.texts import sort_keys
from npu_insight.arrays.types import Rows
from npu_insight.handlers.timeline.view import View
from npu_insight.importing.card import Card
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.types.common import PageParams
from npu_insight.protocol.types.views import RangeParams


class Scope(NamedTuple):
    """The card and the absolute window that a request names, and the time that is 0 on the wire."""

    card: Card
    window: Window
    origin: int


async def scope_of(workspace: Workspace, params: RangeParams) -> Scope:
    view = await View.of(workspace, params)
    window = (
        ALWAYS if params.start_time == params.end_time else Window(*view.window(params.start_time, params.end_time))
    )
    return Scope(view.card, window, view.origin)


def sorted_page(params: PageParams, columns: Mapping[str, Any], among: Rows | None = None) -> Rows:
    """The rows of the page asked for. With no known `orderBy`, the first column sorts; only `ascend` sorts upwards."""
    # The front end names a column of start times by its label.
    column = columns.get(params.order_by.removesuffix("Label"), next(iter(columns.values())))
    descending = not params.order.lower().startswith("asc")
    return page_rows(sort_keys(column), params.page, params.page_size, descending=descending, among=among)


class PageFields(TypedDict):
    count: int
    page_size: int
    current_page: int


class SummaryFields(TypedDict):
    count: int
    page_size: int
    current: int


def page_fields(params: PageParams, count: int) -> PageFields:
    return {"count": count, "page_size": params.page_size, "current_page": params.page}


def summary_fields(params: PageParams, count: int) -> SummaryFields:
    return {"count": count, "page_size": params.page_size, "current": params.page}
