"""The table of kernels, and its totals by type and core."""

from typing import Any

import numpy as np
import pyarrow as pa

from npu_insight.analysis.paging import page_slice
from npu_insight.analysis.rounding import hundredths
from npu_insight.analysis.views.totals import totals_by
from npu_insight.analysis.views.window import Window
from npu_insight.arrays.grouping import first_seen
from npu_insight.arrays.texts import codes, contains, equals, pick, sort_keys
from npu_insight.arrays.types import Array
from npu_insight.compute import compute
from npu_insight.errors import RequestError
from npu_insight.handlers.views.common import page_fields, scope_of, sorted_page, summary_fields
from npu_insight.importing.card import Card
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.timeline_lists import read_filters
from npu_insight.protocol.types.views import (
    FilterParams,
    KernelDetailsBody,
    KernelDetailsParams,
    KernelRow,
    KernelTotal,
    KernelTotalsBody,
)
from npu_insight.queries.events import kernels_touching
from npu_insight.queries.kernels import NOT_AVAILABLE, ListedKernels, listed_kernels

_COLUMNS = dict(
    zip(
        KernelRow.__struct_encode_fields__[1:],
        (
            *("name", "type", "core", "start", "duration", "wait", "task_id", "block_dim"),
            *("input_shapes", "input_types", "input_formats", "output_shapes", "output_types", "output_formats"),
        ),
        strict=True,
    )
)
"""The stored column behind each field of a row."""


@command("unit/kernelDetails")
async def kernel_details(workspace: Workspace, params: KernelDetailsParams) -> KernelDetailsBody:
    """The kernels, with their shapes, types and formats."""
    card, window, origin = await scope_of(workspace, params)
    kernels, cores = await _listed(card)

    def choose() -> KernelDetailsBody:
        kept = _filtered(kernels, params, window)
        if params.core_type:
            kept &= equals(kernels["core"], params.core_type)
        columns = {"duration": None} | {field: kernels[column] for field, column in _COLUMNS.items()}
        if params.order_by == "taskId":
            columns["taskId"] = kernels["task_id"].fill_null(np.iinfo(np.int64).max)
        page = sorted_page(params, columns, None if kept.all() else np.flatnonzero(kept))
        values = zip(page.tolist(), *(pick(kernels[column], page) for column in _COLUMNS.values()), strict=True)
        rows = [_row(origin, *row) for row in values]
        return KernelDetailsBody(rows, cores, **page_fields(params, int(np.count_nonzero(kept))))

    return await compute(len(kernels), choose)


@command("kernel/total/list")
async def kernel_totals(workspace: Workspace, params: FilterParams) -> KernelTotalsBody:
    """The count and time of the kernels of each type and core. With no `order`, they come as they first ran."""
    card, window, _ = await scope_of(workspace, params)
    kernels = (await _listed(card)).table

    def add_up() -> KernelTotalsBody:
        rows = np.flatnonzero(_filtered(kernels, params, window))
        rows = rows[np.argsort(sort_keys(kernels["start"])[rows], kind="stable")]
        group, first = first_seen(codes(kernels["type"])[rows].astype(np.int64) << 32 | codes(kernels["core"])[rows])
        totals = totals_by(group, sort_keys(kernels["duration"])[rows] / 1000)
        if params.order:
            kinds, cores = (sort_keys(kernels[column])[rows[first]] for column in ("type", "core"))
            columns = {"totalTime": totals.total, "type": kinds, "acceleratorCore": cores, "number": totals.calls}
            columns |= {"avgTime": totals.mean, "minTime": totals.least, "maxTime": totals.most}
            page = totals.take(sorted_page(params, columns, np.argsort(kinds, kind="stable")))
        else:
            page = totals.take(totals.code[page_slice(params.page, params.page_size)])
        names = (pick(kernels[column], rows[first[page.code]]) for column in ("type", "core"))
        data = [_total(*row) for row in zip(*names, *(column.tolist() for column in page[1:]), strict=True)]
        return KernelTotalsBody(data, **summary_fields(params, len(first)))

    return await compute(4 * len(kernels), add_up)


async def _listed(card: Card) -> ListedKernels:
    return await listed_kernels(card, tuple(_COLUMNS.values()))


def _filtered(kernels: pa.Table, params: FilterParams, window: Window) -> Array:
    kept = kernels_touching(kernels, window)
    for each in read_filters(params.filter_condition):
        if each.column_name not in _COLUMNS:
            raise RequestError(f"kernels have no column {each.column_name!r}")
        column = kernels[_COLUMNS[each.column_name]]
        kept &= contains(
            column.cast(pa.string()).fill_null(NOT_AVAILABLE) if pa.types.is_integer(column.type) else column,
            each.value,
        )
    return kept


def _row(origin: int, number: int, *values: Any) -> KernelRow:
    name, kind, core, start, duration, wait, task, blocks, *tensors = values
    times = start - origin, duration / 1000, (wait or 0) / 1000
    task = NOT_AVAILABLE if task is None else str(task)
    texts = (text or "" for text in tensors)
    return KernelRow(str(number + 1), name or "", kind or "", core or "", *times, task, blocks or 0, *texts)


def _total(kind: str | None, core: str | None, calls: int, total: float, least: float, most: float) -> KernelTotal:
    kind, core = kind or "", core or ""
    key = f"{len(kind.encode())}:{kind}|{len(core.encode())}:{core}"
    return KernelTotal(key, kind, core, total, calls, hundredths(total / calls), least, most)
