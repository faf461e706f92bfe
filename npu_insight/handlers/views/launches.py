"""The time from a Python call to the launch of its kernel."""

import numpy as np

from npu_insight.analysis.paging import page_slice
from npu_insight.analysis.views.latency import NO_LAUNCH, Latencies, Record, Stage, Status, Tree
from npu_insight.analysis.views.launches import Chains, Role
from npu_insight.arrays.texts import contains
from npu_insight.compute import compute
from npu_insight.handlers.views.common import scope_of
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.launches import LaunchesBody, LaunchParams, LaunchRecord, Link
from npu_insight.queries.events import timeline_of
from npu_insight.queries.launches import launch_latencies
from npu_insight.storage.timeline.reader import Timeline

_TIMES = slice(LaunchRecord.__struct_fields__.index("prepare_time"), -1)
_FIELDS = dict(zip(Stage, LaunchRecord.__struct_fields__[_TIMES], strict=True))
_STAGES = dict(zip(LaunchRecord.__struct_encode_fields__[_TIMES], Stage, strict=True))
_PATHS = ("ACLNN", "ACLOP")
_MISSING = {
    Role.PYTHON_CALL: "missing parent python call",
    Role.ENQUEUE: "missing enqueue",
    Role.DEQUEUE: "missing dequeue",
    Role.LAUNCH: "missing launch",
}


@command("unit/kernelE2ETime")
async def kernel_launches(workspace: Workspace, params: LaunchParams) -> LaunchesBody:
    """Each launch's time in Python, in the task queue and in CANN, grouped under the calls that made several."""
    card, window, origin = await scope_of(workspace, params)
    timeline, latencies = await timeline_of(card), await launch_latencies(card, window)
    return await compute(8 * len(latencies.chains), lambda: _page(timeline, latencies, params, origin))


def _page(timeline: Timeline, latencies: Latencies, params: LaunchParams, origin: int) -> LaunchesBody:
    if params.path_type != "all":
        latencies = latencies[np.array([path == params.path_type for path in _PATHS]).take(latencies.chains.compiled)]
    stage = _STAGES.get(params.sort_field, Stage.END_TO_END)
    latencies = latencies.sorted_by(stage, descending=not params.sort_order.lower().startswith("asc"))
    tree, wanted = Tree(latencies), contains(timeline.texts, params.op_name)
    found = tree.named(wanted)
    records = [tree.record(number, wanted) for number in found[page_slice(params.page, params.page_size)].tolist()]
    normal, fallback, incomplete = np.bincount(tree.status[found], minlength=len(Status)).tolist()
    rows = [_record(timeline, latencies.chains, record, origin) for record in records]
    return LaunchesBody(rows, len(found), normal, fallback, incomplete, normal / max(1, len(found)))


def _record(timeline: Timeline, chains: Chains, record: Record, origin: int) -> LaunchRecord:
    ids, start, end, name = (part[:, record.chain] for part in (chains.slice, chains.start, chains.end, chains.name))
    found = [role for role in record.roles if ids[role] >= 0]
    columns = (timeline.names[name[found]], start[found] - origin, (end - start)[found], ids[found])
    links = [
        Link(role.name, text, time, duration, lane.process_id, lane.thread_id, str(number))
        for role, lane, text, time, duration, number in zip(
            found, timeline.lanes_of(ids[found]), *(column.tolist() for column in columns), strict=True
        )
    ]
    is_parent = Role.LAUNCH not in record.roles
    for role, reason in _MISSING.items():
        if not is_parent and role not in found:
            reason = NO_LAUNCH if record.status is Status.FALLBACK else reason
            links.append(Link(role.name, role.name, 0, 0, missing_reason=reason))
    row = LaunchRecord(
        id=f"{found[-1].name}:{ids[found[-1]]}",
        op_name=timeline.names[record.name],
        path_type=_PATHS[int(chains.compiled[record.chain])],
        is_parent=is_parent,
        status=record.status.name.lower(),
        diagnostic=record.diagnostic,
        highlight_slices=links,
        children=[_record(timeline, chains, child, origin) for child in record.children],
    )
    for stage, time in record.times.items():
        setattr(row, _FIELDS[stage], time)
    return row
