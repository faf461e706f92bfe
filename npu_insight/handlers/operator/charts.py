"""The Operator page's pie charts."""

import numpy as np
import pyarrow as pa

from npu_insight.analysis.operators import longest_rows
from npu_insight.analysis.rounding import MICROSECOND, rounded
from npu_insight.arrays.grouping import group_codes
from npu_insight.arrays.types import Floats
from npu_insight.compute import compute
from npu_insight.handlers.operator.sheets import texts_at, top_count
from npu_insight.handlers.operator.tables import COMMUNICATION_GROUPS, SINGLE_GROUPS, group_sheet
from npu_insight.importing.card import Card
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.operator import OTHERS, Group, TimeShare, TimeShares, TopParams
from npu_insight.queries.kernels import operator_rows
from npu_insight.storage.tables.kernels import KERNELS

MAX_SECTORS = 50


@command("operator/category")
async def category(workspace: Workspace, params: TopParams) -> TimeShares:
    """The time of the costliest operators or groups. Past 50 sectors, the last is `Others`."""
    rows, times = await _costliest(workspace.card(params.rank_id, params.db_path), params.group, params.top_k)
    cells = texts_at(rows, np.arange(min(len(rows), MAX_SECTORS)))
    if params.group is Group.SHAPE:
        names = [f"{name}[{shape}]" for name, shape in zip(cells["name"], cells["input_shapes"], strict=True)]
    else:
        names = cells["name" if params.group in SINGLE_GROUPS else "type"]
    shares = [TimeShare(*share) for share in zip(names, times[:MAX_SECTORS].tolist(), strict=True)]
    if len(rows) > MAX_SECTORS:
        shares[-1] = TimeShare(OTHERS, round(float(times[MAX_SECTORS - 1 :].sum()), 2))
    return TimeShares(shares)


@command("operator/compute_unit")
async def compute_unit(workspace: Workspace, params: TopParams) -> TimeShares:
    """The time of the costliest computing operators or groups, by the kind of core that ran them."""
    group = Group.SHAPE if params.group in COMMUNICATION_GROUPS else params.group
    rows, times = await _costliest(workspace.card(params.rank_id, params.db_path), group, params.top_k)
    return await compute(len(rows), lambda: _by_core(rows.select(["core"]), times))


def _by_core(cores: pa.Table, times: Floats) -> TimeShares:
    codes, count = group_codes(cores.columns)
    example = np.zeros(count, np.intp)
    example[codes] = np.arange(len(codes))
    shares = zip(texts_at(cores, example)["core"], rounded(np.bincount(codes, times), 2).tolist(), strict=True)
    return TimeShares(sorted((TimeShare(*share) for share in shares), key=lambda share: -share.duration))


async def _costliest(card: Card, group: Group, top_k: int) -> tuple[pa.Table, Floats]:
    """The costliest rows' labels, and their times in microseconds."""
    count = top_count(top_k)
    if group not in SINGLE_GROUPS:
        groups = (await group_sheet(card, group)).table[:count]
        return groups.select(["name", "type", "input_shapes", "core"]), groups["total_time"].to_numpy()
    listed = await operator_rows(card, communication=group in COMMUNICATION_GROUPS)
    kernels = await card.table(KERNELS, ["name", "core", "duration"])
    times = await compute(len(kernels) // 4, lambda: rounded(kernels["duration"].to_numpy() / MICROSECOND, 2))
    top = await compute(len(listed), lambda: longest_rows(times, listed, count))
    return kernels.select(["name", "core"]).take(top), times[top]
