"""The expert views: what to change in a model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from npu_insight.analysis.advice.rules import Rule
from npu_insight.arrays.arrow import to_texts
from npu_insight.arrays.texts import sort_keys
from npu_insight.arrays.types import Array
from npu_insight.compute import compute
from npu_insight.handlers.views.common import scope_of, sorted_page
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.advisor import AdviceBody, ApiAdvice, FusionAdvice, OperatorAdvice, OptimizerAdvice, Row
from npu_insight.protocol.types.views import RangeParams
from npu_insight.queries import advice
from npu_insight.queries.advice import Advice, Advisor
from npu_insight.queries.events import timeline_of
from npu_insight.storage.timeline.reader import Timeline

_Place = tuple[str, str, int, int, str, str, int]
"""The fields of `AdviceRow`."""


@command("advisor/aicpu_operator")
async def aicpu_operator(workspace: Workspace, params: RangeParams) -> AdviceBody[OperatorAdvice]:
    """Kernels on AI CPU that have an equivalent operator, take an unsupported data type, or take 20 µs or more."""
    return await _answer(workspace, params, advice.ai_cpu_operators, _operator)


@command("advisor/aclnn_operator")
async def aclnn_operator(workspace: Workspace, params: RangeParams) -> AdviceBody[OperatorAdvice]:
    """Kernels of the aclnn operators that ran 20 times or more."""
    return await _answer(workspace, params, advice.aclnn_operators, _operator)


@command("advisor/operatorDispatch")
async def operator_dispatch(workspace: Workspace, params: RangeParams) -> AdviceBody[OperatorAdvice]:
    """Calls that compile an operator as they run it, if the range holds 20 or more."""
    return await _answer(workspace, params, advice.operator_dispatches, _operator)


@command("advisor/affinity_api")
async def affinity_api(workspace: Workspace, params: RangeParams) -> AdviceBody[ApiAdvice]:
    """Runs of framework calls that one call made for the NPU can replace."""
    return await _answer(workspace, params, advice.affinity_apis, _api)


@command("advisor/affinity_optimizer")
async def affinity_optimizer(workspace: Workspace, params: RangeParams) -> AdviceBody[OptimizerAdvice]:
    """Steps of the optimizers that have a fused version for the NPU."""
    return await _answer(workspace, params, advice.affinity_optimizers, _optimizer)


@command("advisor/operator_fusion")
async def operator_fusion(workspace: Workspace, params: RangeParams) -> AdviceBody[FusionAdvice]:
    """Runs of kernels that one fused operator can replace. As in the original, a page past the last has count 0."""
    body = await _answer(workspace, params, advice.operator_fusions, _fusion)
    return body if body.data else AdviceBody(0, body.db_path, [])


def _operator(place: _Place, name: str, rule: Rule) -> OperatorAdvice:
    return OperatorAdvice(*place, name, rule.note)


def _api(place: _Place, name: str, rule: Rule) -> ApiAdvice:
    return ApiAdvice(*place, name, rule.note, ", ".join(rule.steps), rule.replacement)


def _optimizer(place: _Place, name: str, rule: Rule) -> OptimizerAdvice:
    return OptimizerAdvice(*place, name, rule.replacement)


def _fusion(place: _Place, name: str, rule: Rule) -> FusionAdvice:
    return FusionAdvice(*place, name, rule.note, ", ".join(rule.steps), rule.replacement)


async def _answer(
    workspace: Workspace, params: RangeParams, advisor: Advisor, make: Callable[[_Place, str, Rule], Row]
) -> AdviceBody[Row]:
    card, window, origin = await scope_of(workspace, params)
    found, timeline = await advisor(card, window), await timeline_of(card)
    page = found[await compute(len(found), lambda: sorted_page(params, _columns(found, timeline, params.order_by)))]
    columns = (page.slice, page.start - origin, page.duration, page.rule)
    rows = []
    for name, number, start, duration, rule in zip(page.name.to_pylist(), *(c.tolist() for c in columns), strict=True):
        place = "", card.rank_id, start, duration, "", "", 0
        if number >= 0:
            (lane,) = timeline.lanes_of(np.array([number]))
            place = str(number), card.rank_id, start, duration, lane.process_id, lane.thread_id, 0
        rows.append(make(place, name or "", page.rules[rule]))
    return AdviceBody(len(found), card.db_path, rows)


def _columns(found: Advice, timeline: Timeline, order_by: str) -> dict[str, Any]:
    columns = {"duration": found.duration, "startTime": found.start, "name": found.name, "originOptimizer": found.name}
    if order_by in ("pid", "tid"):
        ids = [lane.process_id if order_by == "pid" else lane.thread_id for lane in timeline.lanes]
        located = found.slice >= 0
        ranks: Array = np.full(len(found), -1)
        ranks[located] = sort_keys(to_texts(ids))[timeline.lane_numbers(found.slice[located])]
        columns[order_by] = ranks
    return columns
