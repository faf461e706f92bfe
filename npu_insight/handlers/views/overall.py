"""The overall metrics: where the device's time went."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from npu_insight.analysis.rounding import hundredths
from npu_insight.analysis.views.breakdown import COMMUNICATION, COMPUTING, EXPOSED, Share
from npu_insight.analysis.views.window import Window
from npu_insight.arrays.texts import contains, pick
from npu_insight.arrays.types import Array
from npu_insight.errors import RequestError
from npu_insight.handlers.views.common import page_fields, scope_of, sorted_page, summary_fields
from npu_insight.importing.card import Card
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import NoData, command
from npu_insight.protocol.types.views import (
    CategoryMember,
    CategoryParams,
    OverallBody,
    OverallDetailsBody,
    RangeParams,
    ShareRow,
)
from npu_insight.queries.breakdown import classified_kernels, group_operators, time_breakdown
from npu_insight.queries.events import timeline_of
from npu_insight.storage.tables.kernels import KERNELS


@command("systemView/overall")
async def overall(workspace: Workspace, params: RangeParams) -> OverallBody:
    """Computing by category, communication that computing did not hide by group, free time, and their sum."""
    card, window, _ = await scope_of(workspace, params)
    shares, ids = await time_breakdown(card, window), itertools.count()
    rows = [_row(share, 1, shares[-1].total, ids) for share in shares]
    body = OverallBody(rows, **summary_fields(params, len(rows)))
    if not rows:
        raise NoData(body)  # the front end takes an empty success for "still loading"
    return body


@command("systemView/overall/more/details")
async def overall_details(workspace: Workspace, params: CategoryParams) -> OverallDetailsBody:
    """The kernels in a category of computing, or the operators of a communication group."""
    card, window, origin = await scope_of(workspace, params)
    texts, name, start, duration = await _members(card, params.category_list, window)
    kept = np.flatnonzero(contains(texts, params.name)[name]) if params.name else np.arange(len(name))
    page = sorted_page(params, {"duration": duration, "startTime": start}, kept)
    values = zip(pick(texts, name[page]), (start[page] - origin).tolist(), duration[page].tolist(), strict=True)
    rows = [CategoryMember(number, text or "", time, length) for number, (text, time, length) in enumerate(values)]
    return OverallDetailsBody(rows, card.rank_id, **page_fields(params, len(kept)))


async def _members(card: Card, path: list[str], window: Window) -> tuple[pa.ChunkedArray, Array, Array, Array]:
    """Some texts, and for each member the row of its name among them, its start and its duration."""
    match path:
        case [top, *below] if top == COMPUTING:
            kernels = await classified_kernels(card, window)
            inside = kernels.under(tuple(below))
            names = (await card.table(KERNELS, ["name"]))["name"]
            # As in the original, a duration passes through microseconds, which may cost it a nanosecond.
            duration = (kernels.duration[inside] / 1000 * 1000).astype(np.int64)
            return names, kernels.row[inside], kernels.start[inside], duration
        case [top, group, *_] if top in (EXPOSED, COMMUNICATION):
            operators = await group_operators(card, group, window, exposed=top == EXPOSED)
            return (await timeline_of(card)).texts, operators.name, operators.start, operators.duration
    raise RequestError(f"the category {path} has no members")


def _row(share: Share, level: int, whole: float, ids: Iterator[int]) -> ShareRow:
    total = hundredths(share.total)
    figures: tuple[Any, Any, Any, Any] = ("-", "-", "-", "-")
    if share.most:
        figures = share.kernels, hundredths(share.total / share.kernels), share.least, share.most
    row = ShareRow(
        str(next(ids)), share.name, level, total, hundredths(total / whole * 100) if whole else 0.0, *figures
    )
    row.children = [_row(child, level + 1, whole, ids) for child in share.children]
    return row
