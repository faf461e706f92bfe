"""Collective communication: the operators that the host called, and the device tasks that carried them out."""

from dataclasses import dataclass

import numpy as np

from npu_insight.arrays.grouping import starts_of_runs
from npu_insight.arrays.keys import grouped, ints, last_match, occurrence, order_by, pick
from npu_insight.arrays.types import Ints, Mask
from npu_insight.parsers.raw import codes
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.layout import Layout, Records
from npu_insight.parsers.raw.layouts.host import HCCL_INFO, HCCL_OP_INFO, NODE_BASIC_INFO
from npu_insight.parsers.raw.rows import Rows
from npu_insight.parsers.raw.tasks import Tasks
from npu_insight.parsers.raw.text import Text


@dataclass(frozen=True)
class CommunicationOperators(Rows):
    """A row for each run of an operator."""

    name: Text
    type: Text
    group: Text
    """The group's hash in decimal, or `N/A`."""
    start: Ints
    end: Ints
    model: Ints
    connection: Ints
    ranks: Ints
    data_type: Text
    algorithm: Text
    count: Ints
    relay_retry: Ints
    """Bit 0 if it was relayed through another rank, and bit 1 if it was retried."""
    is_fused: Mask
    """Whether the AI CPU ran it for a kernel that computes meanwhile (MC2)."""


@dataclass(frozen=True)
class Transfers(Rows):
    """The tasks of the operators, in the order of their launches."""

    task: Ints
    """The row among the device's tasks."""
    operator: Ints
    """The same for the tasks of one run of an operator."""
    operator_name: Text
    group: Text
    info: Ints
    """The row of its `hccl_info` record, or -1."""
    plane: Ints
    """-1 without such a record."""
    is_fused: Mask


@dataclass(frozen=True)
class Communication:
    operators: CommunicationOperators
    transfers: Transfers
    infos: Records

    @property
    def collectives(self) -> CommunicationOperators:
        """The operators that the host called. A fused one is listed in the tables as its kernel."""
        return self.operators[~self.operators.is_fused]


def read_communication(host: Host, device: Folder, tasks: Tasks) -> Communication:
    infos = host.read(HCCL_INFO)
    rows, info = _described_tasks(host, tasks, infos)
    tasks = tasks[rows]
    node, launch = tasks.launch.node_call, tasks.launch
    details, detail = _of_nodes(host, HCCL_OP_INFO, node)
    group = Text.named(str, infos["group"]).pick(info)
    group = group.replaced(info < 0, Text.named(str, details["group"]).pick(detail)).compact()
    run = occurrence(node, tasks.run.stream, tasks.run.task, tasks.batch, tasks.run.context) + 1
    operator, first = grouped(node, run)
    called = host.calls.item_name[node]
    master = host.calls.type_name[launch.communication_call].among("master")
    start, end = spans(tasks[master], operator[master], len(first))
    basics, basic = _of_nodes(host, NODE_BASIC_INFO, node[first])
    operators = CommunicationOperators(
        numbered_names(device, tasks, called, group, run, first),
        host.names.names(basics["type_name"]).pick(basic),
        group[first],
        start,
        end,
        launch.model[first],
        node[first],
        pick(ints(infos["ranks"]), info[first]),
        Text.coded(codes.HCCL_DATA_TYPES, details["data_type"]).pick(detail[first]),
        host.names.names(details["algorithm_name"]).pick(detail[first]),
        pick(ints(details["count"]), detail[first]),
        pick(ints(details["relay_retry"]), detail[first], 0),
        np.zeros(len(first), bool),
    )
    plane = ints(pick(infos["plane"].astype(np.int32), info))
    transfers = Transfers(rows, operator, called, group, info, plane, np.zeros(len(rows), bool))
    return Communication(operators[end >= start], transfers, infos)


def spans(main: Tasks, operator: Ints, operators: int) -> tuple[Ints, Ints]:
    """An operator spans its tasks on the main stream. One that has none ends before it starts."""
    start, end = np.full(operators, np.iinfo(np.int64).max), np.zeros(operators, np.int64)
    np.minimum.at(start, operator, main.start)
    np.maximum.at(end, operator, main.end)
    return start, end


def numbered_names(device: Folder, tasks: Tasks, called: Text, group: Text, run: Ints, rows: Ints) -> Text:
    """The names of these tasks' operators, each with its group, its place in the group and its run."""
    columns = (called, group, _ordinals(device, tasks, group, called), run)
    parts = zip(*(column[rows].tolist() for column in columns), strict=True)
    return Text.of([f"{name}_{hashed[-3:]}_{nth}_{times}" for name, hashed, nth, times in parts])


def _described_tasks(host: Host, tasks: Tasks, infos: Records) -> tuple[Ints, Ints]:
    """The rows of the communication tasks, in the order of their launches, and the rows of their records."""
    rows = np.flatnonzero((tasks.launch.communication_call >= 0) & (tasks.launch.node_call >= 0))
    rows = rows[np.argsort(tasks.launch.tick[rows], kind="stable")]
    call, owners = tasks.launch.communication_call[rows], host.at(codes.COMMUNICATION_LEVEL).owners(infos)
    info = last_match([owners, infos["context"]], [call, tasks.run.context[rows]])
    is_undescribed = (last_match([owners], [call]) < 0) & ~tasks.has_subtasks[rows]
    kept = (info >= 0) | is_undescribed
    return rows[kept], info[kept]


def _of_nodes(host: Host, layout: Layout, node: Ints) -> tuple[Records, Ints]:
    """The records of a kind, and the row that belongs to each node call."""
    records = host.read(layout) if len(node) else np.empty(0, layout.dtype)
    return records, last_match([host.at(codes.NODE_LEVEL).owners(records)], [node])


def _ordinals(device: Folder, tasks: Tasks, group: Text, called: Text) -> Ints:
    """For each task, how many operators of its group were called before its own since collection began."""
    series = ints(group.codes) * 2 + called.test(lambda name: "AicpuKernel" in name)
    is_new = (occurrence(series, tasks.launch.node_call, tasks.start > device.started) == 0) & (
        tasks.start > device.started
    )
    order = order_by(series)
    seen = np.cumsum(is_new[order])
    before = np.maximum.accumulate((seen - is_new[order]) * starts_of_runs(series[order]))
    ordinal = np.empty_like(seen)
    ordinal[order] = seen - before - 1
    return ordinal
