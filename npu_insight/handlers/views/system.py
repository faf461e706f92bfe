"""The AI Cores' frequency, the host's scheduler, and the tables of serving profiles."""

import numpy as np

from npu_insight.arrays.arrow import to_texts
from npu_insight.arrays.texts import contains
from npu_insight.errors import RequestError
from npu_insight.handlers.views.common import sorted_page, summary_fields
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.common import CardParams
from npu_insight.protocol.types.timeline_lists import read_filters
from npu_insight.protocol.types.views import (
    FilterParams,
    FrequencyBody,
    TableDataBody,
    TableNamesBody,
    TaskRow,
    TasksBody,
)
from npu_insight.queries.events import timeline_of
from npu_insight.queries.system import core_frequency, task_times


@command("expertAnalysis/AICoreFreq")
async def ai_core_frequency(workspace: Workspace, params: CardParams) -> FrequencyBody:
    """How far the AI Cores' frequency dropped. More than 5% is a problem."""
    card = workspace.card(params.rank_id, params.db_path)
    if (frequency := await core_frequency(card)) is None:
        return FrequencyBody(card.rank_id)
    by_path, lane = (await timeline_of(card)).traits.frequency_by_path, frequency.lane
    rank, thread = (card.db_path, "") if by_path else (card.rank_id, lane.thread_name)
    return FrequencyBody(rank, lane.process_id, thread, frequency.throttled, frequency.drop)


@command("systemView/systemViewFtraceStat")
async def ftrace_tasks(workspace: Workspace, params: FilterParams) -> TasksBody:
    """Each Linux task's time in each state, its context switches and its interrupts, by CPU."""
    tasks = [tuple(vars(task).values()) for task in await task_times(workspace.card(params.rank_id, params.db_path))]
    fields = TaskRow.__struct_encode_fields__
    values = {field: [task[index] for task in tasks] for index, field in enumerate(fields)}
    kept = np.ones(len(tasks), bool)
    for each in read_filters(params.filter_condition):
        if each.column_name not in values:
            raise RequestError(f"tasks have no column {each.column_name!r}")
        kept &= contains(to_texts(list(map(str, values[each.column_name]))), each.value)
    columns = {
        field: to_texts(cells) if field == "comm" else np.array(cells, np.int64) for field, cells in values.items()
    }
    page = sorted_page(params, {"running": None} | columns, np.flatnonzero(kept))
    return TasksBody([TaskRow(*map(str, tasks[row])) for row in page], **summary_fields(params, int(kept.sum())))


@command("tableData/nameList")
async def table_names(workspace: Workspace, params: CardParams) -> TableNamesBody:
    """The card's own extra tables. Only serving profiles have any, and those are not read, so there are none."""
    workspace.card(params.rank_id, params.db_path)
    return TableNamesBody([])


@command("tableData/detail")
async def table_data(workspace: Workspace, params: CardParams) -> TableDataBody:
    """A page of one of the tables of `tableData/nameList`; empty for a table that is not there."""
    workspace.card(params.rank_id, params.db_path)
    return TableDataBody(0, [], [])
