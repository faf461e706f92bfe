"""Communication that the AI CPU drives: collectives that it expands for the host, and those fused into kernels (MC2).

Either kind is a kernel on the AI CPU, which sends tasks to the streams of its group.
"""

from dataclasses import dataclass, replace

import numpy as np

from npu_insight.arrays.grouping import groups, item_places
from npu_insight.arrays.keys import as_of, grouped, ints, last_match, nearest, occurrence, pick
from npu_insight.arrays.types import Ints, Mask
from npu_insight.parsers.raw import chips, codes
from npu_insight.parsers.raw.ai_cpu import Reports
from npu_insight.parsers.raw.communication import (
    Communication,
    CommunicationOperators,
    Transfers,
    numbered_names,
    spans,
)
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.layout import Records
from npu_insight.parsers.raw.layouts.host import HCCL_INFO
from npu_insight.parsers.raw.layouts.host_details import MC2_COMM_INFO
from npu_insight.parsers.raw.operators import Operators
from npu_insight.parsers.raw.rows import Rows
from npu_insight.parsers.raw.tasks import Tasks
from npu_insight.parsers.raw.text import Text

FIRST_TASK, LAST_TASK = 0, 1
OPENING_TASKS = ("C_CORE_SQE", "CONDITION_SQE")
"""The kinds of task with which a fused collective starts on its main stream."""


@dataclass(frozen=True)
class Drivers(Rows):
    """The kernels that drive communication, in order of their starts."""

    operator: Ints
    group: Ints
    """The bits of the group's hash."""
    start: Ints
    """With `end`, the time within which its tasks end."""
    end: Ints
    is_expansion: Mask
    relay_retry: Ints


class AiCpuCommunication:
    """Joins the AI CPU's reports to a device's tasks."""

    def __init__(self, host: Host, device: Folder, tasks: Tasks, operators: Operators, reports: Reports) -> None:
        self._device, self._tasks, self._operators, self._reports = device, tasks, operators, reports
        self._host, self._groups = host, host.read(MC2_COMM_INFO)

    def on_own_streams(self) -> Mask:
        """Which operators ran on a stream that the AI CPU keeps for communication."""
        if not len(self._groups):
            return np.zeros(len(self._operators), bool)
        return np.isin(self._tasks.run.stream[self._operators.task], self._groups["stream"])

    def added_to(self, hosted: Communication) -> Communication:
        """The host's communication, and then that of the AI CPU."""
        sent = self._reports.sent
        if not len(self._groups):
            self._count_lost(len(sent), "the capture has no mc2_comm_info")
            return hosted
        main = self._reported_tasks(self._reports.main_tasks)
        drivers, described = self._drivers(main), self._reported_tasks(sent)
        task, driver = self._driven_tasks(drivers)
        info = last_match([described], [task])
        self._count_lost(len(sent) - len(np.unique(info[info >= 0])), "they ran within none of its kernels")
        if len(sent):
            task, driver, info = (column[info >= 0] for column in (task, driver, info))
        is_first = np.isin(task, main[self._reports.main_tasks["kind"] == FIRST_TASK])
        opens = is_first | self._tasks.run.type[task].among(*OPENING_TASKS)
        is_main, plane = _planes(drivers[driver], self._tasks.run.stream[task], opens)
        transfers = Transfers(
            task,
            driver + hosted.transfers.operator.max(initial=-1) + 1,
            self._operators.about.name[drivers.operator[driver]],
            _group_names(drivers)[driver],
            np.where(info >= 0, info + len(hosted.infos), -1),
            np.where(info >= 0, plane, -1),
            ~drivers.is_expansion[driver],
        )
        fused = self._fused_operators(drivers, task[is_main], driver[is_main])
        return Communication(
            CommunicationOperators.joined([self._with_retries(hosted.operators, drivers), fused]),
            Transfers.joined([hosted.transfers, transfers]),
            _with_infos(hosted.infos, sent),
        )

    def _count_lost(self, number: int, reason: str) -> None:
        self._device.health.count("tasks of the AI CPU left out of the communication", number, reason)

    def _reported_tasks(self, records: Records) -> Ints:
        """The task that each record names. Ids repeat, so it is the run that is nearest in time."""
        run, (stream, task) = self._tasks.run, self._reports.ids(records)
        if self._device.chip in chips.A950:
            return nearest([run.task], run.begin, [task], ints(records["tick"]))
        return nearest([run.stream, run.task], run.begin, [stream, task], ints(records["tick"]))

    def _drivers(self, main: Ints) -> Drivers:
        about, reports = self._operators.about, self._reports
        drives = self.on_own_streams() | about.name.test(lambda name: name.endswith("AicpuKernel"))
        rows = np.flatnonzero(drives & ~about.name.among("hcomAicpuInit") & ~about.core.among(*codes.CARRIER_CORES))
        kernels = self._tasks[self._operators.task[rows]]
        group = pick(ints(self._groups["group"]), last_match([self._groups["stream"]], [kernels.run.stream]), 0)
        expanding = self._reporting(kernels, reports.expansions)
        expansion = last_match([expanding], [np.arange(len(rows))])
        group = np.where(expansion >= 0, pick(ints(reports.expansions["group"]), expansion), group)
        # An expanded collective outlasts its kernel, which only sends the tasks: it names the first and the last.
        marking = np.where(main >= 0, self._reporting(kernels, reports.main_tasks, "ai_cpu_"), -1)
        first, last = (
            pick(main, last_match([marking, reports.main_tasks["kind"]], [np.arange(len(rows)), rows * 0 + kind]))
            for kind in (FIRST_TASK, LAST_TASK)
        )
        start = np.where(first >= 0, pick(self._tasks.start, first), kernels.start)
        end = np.where(last >= 0, pick(self._tasks.end, last), kernels.end)
        is_expansion = np.isin(kernels.run.stream, kernels.run.stream[expansion >= 0])
        return Drivers(
            rows, group, start, end, is_expansion, pick(ints(reports.expansions["relay_retry"]), expansion, 0)
        )

    def _reporting(self, kernels: Tasks, records: Records, prefix: str = "") -> Ints:
        """The kernel that wrote each record: the run of its task that was going on."""
        (stream, task), tick, run = self._reports.ids(records, prefix), ints(records["tick"]), kernels.run
        is_950 = self._device.chip in chips.A950
        row = as_of([run.task if is_950 else run.stream], run.begin, [task if is_950 else stream], tick)
        return np.where(tick <= pick(run.end, row), row, -1)

    def _driven_tasks(self, drivers: Drivers) -> tuple[Ints, Ints]:
        """The tasks on the groups' streams, in order of their ends, and the driver within whose time each ended."""
        known, tasks = self._groups, self._tasks
        record, nth = item_places(np.minimum(ints(known["count"]), known.dtype["streams"].shape[0]))
        streams, found = known["streams"][record, nth], [np.empty((2, 0), np.int64)]
        for (group,), rows in groups(drivers.group):
            rows = rows[np.argsort(drivers.end[rows], kind="stable")]
            task = np.flatnonzero(np.isin(tasks.run.stream, streams[ints(known["group"])[record] == group]))
            driver = np.append(rows, -1)[np.searchsorted(drivers.end[rows], tasks.end[task])]
            found.append(np.stack([task, driver])[:, (driver >= 0) & (drivers.start[driver] <= tasks.end[task])])
        task, driver = np.concatenate(found, axis=1)
        order = np.argsort(tasks.end[task], kind="stable")
        return task[order], driver[order]

    def _with_retries(self, hosted: CommunicationOperators, drivers: Drivers) -> CommunicationOperators:
        """Only the AI CPU knows whether a collective that it expanded was relayed or retried."""
        drivers = drivers[drivers.is_expansion]
        launch = self._tasks.launch[self._operators.task[drivers.operator]]
        call = self._host.at(codes.NODE_LEVEL).outermost(launch.thread, launch.tick)
        row = last_match([call, occurrence(call)], [hosted.connection, occurrence(hosted.connection)])
        return replace(hosted, relay_retry=np.where(row >= 0, pick(drivers.relay_retry, row), hosted.relay_retry))

    def _fused_operators(self, drivers: Drivers, main_task: Ints, driver: Ints) -> CommunicationOperators:
        """A fused collective spans its tasks on the main stream. The host has an operator for an expanded one."""
        start, end = spans(self._tasks[main_task], driver, len(drivers))
        operators, group = self._operators[drivers.operator], _group_names(drivers)
        kernels, unknown = self._tasks[operators.task], np.full(len(drivers), codes.NONE)
        run = occurrence(kernels.run.stream, kernels.batch, kernels.run.task) + 1
        names = numbered_names(self._device, kernels, operators.about.name, group, run, np.arange(len(drivers)))
        absent, is_fused = Text.repeated(codes.NOT_AVAILABLE, len(drivers)), ~drivers.is_expansion
        empty = int(np.count_nonzero(is_fused & (end < start)))
        self._device.health.count("fused collectives without tasks left out of the communication", empty)
        fused = CommunicationOperators(
            *(names, operators.about.type, group, start, end, operators.model, kernels.launch.connection),
            ranks=unknown,
            data_type=absent,
            algorithm=absent,
            count=unknown,
            relay_retry=drivers.relay_retry,
            is_fused=is_fused,
        )
        return fused[is_fused & (end >= start)]


def _group_names(drivers: Drivers) -> Text:
    return Text.named(str, drivers.group.view(np.uint64)).replaced(drivers.group == 0, codes.NOT_AVAILABLE)


def _planes(drivers: Drivers, stream: Ints, opens: Mask) -> tuple[Mask, Ints]:
    """Which tasks are on their group's main stream, and their planes. `drivers` has a row for each task.

    The main stream comes first, then the others as they appear. Plane 0 of an expansion holds the host's tasks.
    """
    rows, openers = np.arange(len(stream)), np.flatnonzero(opens)
    is_main = stream == pick(stream[openers], as_of([drivers.group[openers]], openers, [drivers.group], rows))
    others = rows[~is_main]
    lane, first = grouped(drivers.group[others], stream[others])
    appearance, place = np.argsort(first), np.empty_like(first)
    place[appearance] = occurrence(drivers.group[others[first[appearance]]])
    plane = drivers.is_expansion.astype(np.int64)
    plane[others] += place[lane] + 1
    return is_main, plane


def _with_infos(infos: Records, sent: Records) -> Records:
    """The AI CPU describes a task by the same fields as the host does."""
    joined = np.zeros(len(infos) + len(sent), HCCL_INFO.dtype)
    joined[: len(infos)] = infos
    for field in set(sent.dtype.names or ()) & set(joined.dtype.names or ()):
        joined[field][len(infos) :] = sent[field]
    return joined
