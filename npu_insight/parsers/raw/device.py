"""What one device ran, decoded once for its timeline and its tables."""

from functools import cached_property

import numpy as np

from npu_insight.arrays.types import Ints
from npu_insight.parsers.raw import codes
from npu_insight.parsers.raw.ai_cpu import Reports
from npu_insight.parsers.raw.ai_cpu_communication import AiCpuCommunication
from npu_insight.parsers.raw.communication import read_communication
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.operators import find_operators
from npu_insight.parsers.raw.tasks import read_tasks
from npu_insight.parsers.raw.text import Text


class Device:
    """A device's tasks, with the operators and the communication among them."""

    def __init__(self, host: Host, folder: Folder) -> None:
        self.folder = folder
        self.reports = Reports(host, folder)
        self.tasks = read_tasks(host, folder, self.reports)
        self.operators = find_operators(host, folder, self.tasks)
        self._driven = AiCpuCommunication(host, folder, self.tasks, self.operators, self.reports)
        self.communication = self._driven.added_to(read_communication(host, folder, self.tasks))

    def computing(self) -> Ints:
        """The tasks of the operators that compute, as opposed to those that only carry communication."""
        carries = self.operators.about.name.test(lambda name: name.endswith(("AivKernel", "AicpuKernel")))
        return self.operators.task[~(carries | self._driven.on_own_streams())]

    @cached_property
    def operator_of_task(self) -> Ints:
        """Each task's row among the operators, or -1."""
        rows = np.full(len(self.tasks), -1)
        rows[self.operators.task] = np.arange(len(self.operators))
        return rows

    @cached_property
    def task_types(self) -> Text:
        """For each task, the core that its operator ran on, or else the kind of task."""
        core = self.operators.about.core.pick(self.operator_of_task)
        return core.replaced(core.among(codes.NOT_AVAILABLE), self.tasks.type)
