"""Communication as slices: for each group, a lane of its operators and a lane for each plane of their tasks."""

from collections.abc import Iterator

import numpy as np

from npu_insight.arrays.grouping import groups, starts_of_runs
from npu_insight.arrays.keys import order_by
from npu_insight.arrays.types import Floats, Ints, Mask
from npu_insight.parsers.raw import codes
from npu_insight.parsers.raw.call_lanes import CallLanes
from npu_insight.parsers.raw.communication import Transfers
from npu_insight.parsers.raw.device import Device
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.layout import Records
from npu_insight.parsers.raw.metrics import quotient
from npu_insight.parsers.raw.tasks import Tasks
from npu_insight.parsers.raw.text import Text
from npu_insight.parsers.raw.tracks import COMMUNICATION, Column, Slices, Track, device_process

YES_NO = {0: "no", 1: "yes"}
RDMA_PAYLOAD = 1
TASKS_AFTER_PAYLOAD, TASKS_AFTER_SENT_PAYLOAD = 4, 2
"""A transfer by RDMA is over only with the notifications that follow it: fewer of them in a send or receive."""


def communication_lanes(host: Host, device: Device, calls: CallLanes) -> Iterator[Track]:
    operators, transfers = device.communication.operators, device.communication.transfers
    titles = [_titles(host, each.group, each.is_fused) for each in (transfers, operators)]
    planes = np.concatenate([transfers.plane, np.full(len(operators), -1)])
    first_thread, names = _threads(Text.joined(titles).compact(), planes)
    process = device_process(device.folder, "Communication", COMMUNICATION)
    args: dict[str, Column] = {
        "rank_size": operators.ranks,
        "connection_id": operators.connection,
        "model id": operators.model,
        "data_type": operators.data_type,
        "alg_type": operators.algorithm,
        "count": operators.count,
        "relay": Text.coded(YES_NO, operators.relay_retry & 1),
        "retry": Text.coded(YES_NO, operators.relay_retry >> 1 & 1),
    }
    thread = first_thread[len(transfers) :]
    slices = Slices(process, thread, names.__getitem__, operators.name, operators.start, operators.end, args)
    yield slices
    yield calls.flows_to(slices, operators.connection)

    shown = (transfers.plane >= 0) & (not host.folder.is_level_0)
    transfers, thread = transfers[shown], (first_thread[: len(transfers)] + transfers.plane + 1)[shown]
    tasks, infos = device.tasks[transfers.task], device.communication.infos[transfers.info]
    name = host.names.names(infos["name"])
    args = _transfer_args(tasks, infos, name, _bandwidths(transfers, tasks, infos))
    yield Slices(process, thread, names.__getitem__, name, tasks.start, tasks.end, args)


def _titles(host: Host, group: Text, is_fused: Mask) -> Text:
    """The name of each row's lane of operators. A group's fused collectives have lanes of their own."""
    named = group.map(lambda hashed: "" if hashed == codes.NOT_AVAILABLE else f"Group {host.names.name(int(hashed))} ")
    return named.followed_by(Text(is_fused.astype(np.int32), ["Communication", "Aicpu Communication"]))


def _threads(group: Text, plane: Ints) -> tuple[Ints, dict[int, str]]:
    """The thread of the operators of each row's group, and the names of all threads."""
    first_thread, names, free = np.zeros(len(group.values), np.int64), {}, 0
    for (code,), rows in sorted(groups(group.codes), key=lambda each: each[1][0]):
        planes = np.unique(plane[rows].clip(0)).tolist()
        first_thread[code], names[free] = free, group.values[code]
        names |= {free + 1 + number: f"Plane {number}" for number in planes}
        free += max(planes) + 2
    return first_thread[group.codes], names


def _transfer_args(tasks: Tasks, infos: Records, name: Text, bandwidth: Floats) -> dict[str, Column]:
    return {
        "notify_id": Text.named(str, infos["notify"]),
        "duration estimated(us)": infos["estimated_us"],
        "stream id": tasks.run.stream,
        "task id": tasks.run.task,
        "context id": tasks.run.context,
        "task type": name,
        "src rank": infos["local_rank"],
        "dst rank": infos["remote_rank"],
        "transport type": Text.coded(codes.TRANSPORTS, infos["transport"]),
        "size(Byte)": infos["bytes"],
        "data type": Text.coded(codes.HCCL_DATA_TYPES, infos["data_type"]),
        "link type": Text.coded(codes.LINKS, infos["link"]),
        "bandwidth(GB/s)": bandwidth,
        "model id": tasks.launch.model,
    }


def _bandwidths(transfers: Transfers, tasks: Tasks, infos: Records) -> Floats:
    """Bytes per ns. Consecutive RDMA payloads share one figure, which runs until their last notification."""
    bandwidth = quotient(infos["bytes"], tasks.span)
    order = order_by(transfers.operator, transfers.plane)
    lane = np.cumsum(starts_of_runs(transfers.operator[order], transfers.plane[order]))
    is_payload = infos["rdma"][order] == RDMA_PAYLOAD
    first = np.flatnonzero(starts_of_runs(lane, is_payload))
    lengths = np.diff(first, append=len(order))
    is_direct = transfers.operator_name.test(lambda name: "send" in name.lower() or "receive" in name.lower())
    last = first + lengths - 1 + np.where(is_direct[order[first]], TASKS_AFTER_SENT_PAYLOAD, TASKS_AFTER_PAYLOAD)
    last = last.clip(max=len(order))
    closed = is_payload[first] & (np.append(lane, 0)[last] == lane[first])
    if closed.any():
        elapsed = np.append(tasks.end[order], 0)[last] - tasks.start[order[first]]
        shared = quotient(np.add.reduceat(infos["bytes"][order], first), elapsed)
        bandwidth[order] = np.where(np.repeat(closed, lengths), np.repeat(shared, lengths), bandwidth[order])
    return bandwidth
