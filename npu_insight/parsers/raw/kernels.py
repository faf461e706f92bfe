"""The kernel table: a device's operators and its communication operators, in order of their starts."""

import numpy as np
import pyarrow as pa

from npu_insight.arrays.keys import pick
from npu_insight.arrays.types import Array
from npu_insight.parsers.raw import chips, codes
from npu_insight.parsers.raw.columns import Partial, arrow_table
from npu_insight.parsers.raw.device import Device
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.metrics import printed
from npu_insight.parsers.raw.pmu import read_pmu
from npu_insight.parsers.raw.text import Text

HIDDEN_CORES = ("WRITE_BACK", "INVALID", "HCCL_AI_CPU")


def kernel_table(host: Host, device: Device) -> pa.Table:
    """Rows of `KERNELS`. The kernels of a communication operator give way to it, unless they ran on vector cores."""
    operators, collectives = device.operators, device.communication.collectives
    pmu = read_pmu(host, device.folder, device.tasks, operators)  # first, as its records take the most memory
    about, run = operators.about, device.tasks.run
    is_carrier = about.core.among("COMMUNICATION") & ~about.name.test(lambda name: name.endswith("AivKernel"))
    listed = np.flatnonzero(~(about.core.among(*HIDDEN_CORES) | is_carrier))
    start = np.concatenate([device.tasks.start[operators.task[listed]], collectives.start])
    end = np.concatenate([device.tasks.end[operators.task[listed]], collectives.end])
    order = np.argsort(start, kind="stable")
    start, end = start[order], end[order]
    operator = np.concatenate([listed, np.full(len(collectives), -1)])[order]
    collective = (order - len(listed)).clip(-1)
    computes, task = operator >= 0, pick(operators.task, operator)
    core = about.core.pick(operator, "COMMUNICATION")
    context = pick(run.context, task, codes.NONE)
    columns: dict[str, Array | Text | Partial] = {
        "device_id": np.full(len(order), device.folder.device, np.int32),
        "model_id": np.where(computes, pick(operators.model, operator), pick(collectives.model, collective)),
        "stream_id": Partial(pick(run.stream, task), computes),
        "task_id": Partial(pick(run.task, task), computes),
        "context_id": Partial(context, context != codes.NONE),
        "name": about.name.pick(operator).replaced(~computes, collectives.name.pick(collective)),
        "type": about.type.pick(operator).replaced(~computes, collectives.type.pick(collective)),
        "state": about.state.pick(operator),
        "core": core,
        "communication": core.among("COMMUNICATION"),
        "start": start,
        "duration": end - start,
        "wait": np.concatenate([start[:1] * 0, (start[1:] - end[:-1]).clip(0)]),
        "block_dim": pick(operators.blocks, operator, 0),
        "mix_block_dim": Partial(pick(operators.mix_blocks, operator), computes & (device.folder.chip in chips.STARS)),
        "hf32": about.hf32.pick(operator),
        **about.tensors.pick(operator).columns(),
    }
    measured = pick(pmu.measured, operator, False)
    zeros = np.zeros(len(order))
    for name in list(pmu.columns):
        values = pmu.columns.pop(name)
        values = printed(values.take(operator)) if values.any() else zeros
        columns[name] = Partial(values, measured & ~np.isnan(values))
    return arrow_table(columns)
