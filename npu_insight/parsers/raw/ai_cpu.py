"""What a device's AI CPU reported of the communication that it drives."""

import numpy as np

from npu_insight.arrays.keys import ints
from npu_insight.arrays.types import Ints
from npu_insight.parsers.raw import chips
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.layout import Records
from npu_insight.parsers.raw.layouts import ai_cpu as layouts
from npu_insight.parsers.raw.slices import read_kinds
from npu_insight.parsers.raw.task_ids import unpack_ids


class Reports:
    """The records of `aicpu.data`, by kind."""

    def __init__(self, host: Host, device: Folder) -> None:
        self._host, self._device = host, device
        kinds = [layouts.AI_CPU_HCCL_TASKS, layouts.AI_CPU_HCCL_OP, layouts.AI_CPU_MAIN_STREAM_TASK]
        pairs, self.expansions, self.main_tasks, self.communication_turns, self.compute_turns = read_kinds(
            device, [*kinds, layouts.COMMUNICATION_TURN, layouts.COMPUTE_TURN]
        )
        entries = np.ascontiguousarray(pairs["entries"]).ravel()
        self.sent: Records = entries[entries["group"] != 0]
        """The tasks that the AI CPU sent to the device's streams, of which the host knows nothing."""

    def ids(self, records: Records, prefix: str = "") -> tuple[Ints, Ints]:
        """The stream and task id in each record. Where the task id has 32 bits, a 950 has room for the stream."""
        if self._device.chip in chips.A950 and records.dtype["task_word"].itemsize == 4:
            return ints(records["stream_word"]), ints(records["task_word"])
        return unpack_ids(self._host, self._device, records, prefix=prefix)
