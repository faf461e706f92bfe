"""The Operator page's tables, a page at a time."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from npu_insight.analysis.comparison import ABSENT
from npu_insight.arrays.texts import equals
from npu_insight.arrays.types import Rows
from npu_insight.compute import compute
from npu_insight.errors import RequestError
from npu_insight.handlers.baseline import compared_cards
from npu_insight.handlers.operator.sheets import Comparison, Query, Sheet, records
from npu_insight.handlers.operator.tables import SINGLE_GROUPS, OperatorSheet, group_sheet, operator_sheet
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.common import Wire
from npu_insight.protocol.types.compared import Compared, wire_names
from npu_insight.protocol.types.operator import (
    Group,
    GroupPage,
    GroupRow,
    MemberPage,
    MemberParams,
    OperatorPage,
    OperatorPageParams,
    OperatorRow,
)

_ROWS_OF_WORK_PER_LINE = 1000


@command("operator/statistic")
async def statistic(workspace: Workspace, params: OperatorPageParams) -> GroupPage:
    """Count, total, mean, longest and shortest time for each operator type, or each name and input shape."""
    _require_totals(params.group)
    sheets = [await group_sheet(card, params.group) for card in compared_cards(workspace, params)]
    query = Query.of(params, GroupRow)
    total, _, lines = await compute(_work(sheets, query), lambda: _page(sheets, query, GroupRow))
    return GroupPage(total, lines)


@command("operator/details")
async def details(workspace: Workspace, params: OperatorPageParams) -> OperatorPage:
    """Single runs of operators, with their shapes and PMU metrics. The nth run of a name pairs with the baseline's."""
    sheets = [await operator_sheet(workspace, card, params.group) for card in compared_cards(workspace, params)]
    query = Query.of(params, OperatorRow)
    total, rows, lines = await compute(_work(sheets, query), lambda: _page(sheets, query, OperatorRow))
    headers = sorted({name for sheet in sheets for name in sheet.metrics.column_names})
    return OperatorPage(total, sheets[0].level(rows), headers, lines)


@command("operator/more_info")
async def more_info(workspace: Workspace, params: MemberParams) -> MemberPage:
    """The runs that make up one row of `operator/statistic`."""
    _require_totals(params.group)
    sheet = await operator_sheet(workspace, workspace.card(params.rank_id, params.db_path), params.group)
    query = Query.of(params, OperatorRow)
    return await compute(_work([sheet], query), lambda: _members(sheet, params, query))


def _members(sheet: OperatorSheet, params: MemberParams, query: Query) -> MemberPage:
    by_shape = params.group is Group.SHAPE
    wanted = {"name": params.op_name, "input_shapes": params.shape} if by_shape else {"type": params.op_type}
    if params.acc_core and params.group is not Group.COMMUNICATION_TYPE:
        wanted["core"] = params.acc_core
    for field, text in wanted.items():
        sheet.rows = sheet.rows[equals(sheet.table[field], text)[sheet.rows]]
    total, rows = sheet.select(dataclasses.replace(query, top=None))
    lines = records(sheet.cells(rows), wire_names(OperatorRow))
    return MemberPage(total, sheet.level(rows), sheet.metrics.column_names, lines)


def _page(sheets: Sequence[Sheet], query: Query, row: type[Wire]) -> tuple[int, Rows, list[Compared[Any]]]:
    """How many lines there are, which of the card's rows are on the page, and the page."""
    names = wire_names(row)
    if len(sheets) == 1:
        total, rows = sheets[0].select(query)
        return total, rows, [Compared(each, row(), row()) for each in records(sheets[0].cells(rows), names)]
    comparison = Comparison(*sheets)
    total, pairs = comparison.select(query)
    sides = [records(cells, names) for cells in comparison.cells(pairs)]
    return total, pairs.compare[pairs.compare != ABSENT], [Compared(*line) for line in zip(*sides, strict=True)]


def _work(sheets: Sequence[Sheet], query: Query) -> int:
    rows = sum(len(sheet.table) for sheet in sheets)
    return max(rows, min(rows, query.size) * _ROWS_OF_WORK_PER_LINE) * len(sheets)


def _require_totals(group: Group) -> None:
    if group in SINGLE_GROUPS:
        raise RequestError(f"group {group.value!r} has no totals: ask operator/details")
