"""The vendor's CSV files of tasks, operators and calls, column by column."""

import numpy as np
import pyarrow as pa

from npu_insight.arrays.keys import grouped, last_match
from npu_insight.arrays.types import Array, Floats, Ints
from npu_insight.exporting.sheets import Sheet, cells, duration, instant, metric
from npu_insight.parsers.raw import chips, codes
from npu_insight.parsers.raw.capture import Capture
from npu_insight.parsers.raw.device import Device
from npu_insight.parsers.raw.metrics import quotient
from npu_insight.parsers.raw.text import Text
from npu_insight.storage.tables.kernels import KERNELS

OP_SUMMARY = {
    "Device_id": ("device_id", cells),
    "Model ID": ("model_id", cells),
    "Task ID": ("task_id", cells),
    "Stream ID": ("stream_id", cells),
    "Op Name": ("name", cells),
    "OP Type": ("type", cells),
    "OP State": ("state", cells),
    "Task Type": ("core", cells),
    "Task Start Time(us)": ("start", instant),
    "Task Duration(us)": ("duration", duration),
    "Task Wait Time(us)": ("wait", duration),
    "Block Num": ("block_dim", cells),
    "Mix Block Num": ("mix_block_dim", cells),
    "HF32 Eligible": ("hf32", cells),
    "Input Shapes": ("input_shapes", cells),
    "Input Data Types": ("input_types", cells),
    "Input Formats": ("input_formats", cells),
    "Output Shapes": ("output_shapes", cells),
    "Output Data Types": ("output_types", cells),
    "Output Formats": ("output_formats", cells),
    "Context ID": ("context_id", cells),
}
ONLY_WITH_SUBTASKS = ("Mix Block Num", "Context ID")


def op_summary(device: Device, kernels: pa.Table) -> Sheet:
    hidden = () if device.folder.chip in chips.STARS else ONLY_WITH_SUBTASKS
    sheet = {title: spell(kernels[name]) for title, (name, spell) in OP_SUMMARY.items() if title not in hidden}
    return sheet | {name: metric(kernels[name]) for name in kernels.column_names if name not in KERNELS.schema.names}


def task_time(device: Device) -> Sheet:
    """A task with a subtask 0, as a mixed kernel has, is listed as that subtask."""
    tasks = device.tasks
    key, is_first = [tasks.run.stream, tasks.batch, tasks.run.task], tasks.run.context == 0
    rows = is_first | (last_match([column[is_first] for column in key], key) < 0)
    tasks = tasks[rows]
    return {
        "Device_id": cells(np.full(len(tasks), device.folder.device)),
        "kernel_name": cells(tasks.launch.kernel),
        "kernel_type": cells(device.task_types[rows]),
        "stream_id": cells(tasks.run.stream),
        "task_id": cells(tasks.run.task),
        "task_time(us)": duration(tasks.end - tasks.start),
        "task_start(us)": instant(tasks.start),
        "task_stop(us)": instant(tasks.end),
    }


def op_statistic(device: Device) -> Sheet:
    """Operators of no known type are not listed, but count towards the whole."""
    about, task = device.operators.about, device.operators.task
    counted = (device.tasks.start[task] > device.folder.started) & ~about.core.among(*codes.CARRIER_CORES)
    kind, core = about.type[counted].compact(), about.core[counted].compact()
    totals = _Totals(device.tasks.span[task[counted]] / 1000, kind.codes, core.codes)
    kind, core = kind[totals.first], core[totals.first]
    rows = np.argsort(-totals.sum, kind="stable")
    rows = rows[~(kind.among(codes.NOT_AVAILABLE) | core.among("WRITE_BACK", "INVALID"))[rows]]
    return _shares(device, {"OP Type": cells(kind[rows]), "Core Type": cells(core[rows])}, totals, rows)


def communication_statistic(device: Device) -> Sheet:
    operators = device.communication.collectives
    operators = operators[operators.start >= device.folder.started]
    kind = operators.type.compact()
    totals = _Totals((operators.end - operators.start) / 1000, kind.codes)
    rows = np.argsort(-totals.sum, kind="stable")[: 0 if kind.values == [codes.NOT_AVAILABLE] else None]
    return _shares(device, {"OP Type": cells(kind[totals.first[rows]])}, totals, rows)


def api_statistic(capture: Capture) -> Sheet:
    """Where the vendor exports with Python, calls from before collection began are counted too."""
    host, calls, slices = capture.host.folder, capture.host.calls, capture.calls.slices
    if host.follows_cpp:
        calls, spans = calls[capture.calls.connections], (slices.end - slices.start).astype(np.float64)
    else:
        spans = host.host_clock.span(calls.begin, calls.end)
    name = calls.name.compact()
    totals = _Totals(spans / 1000, -calls.level, name.codes)
    return {
        "Device_id": cells(Text.repeated("host", len(totals.first))),
        "Level": cells(Text.coded(codes.LEVELS, calls.level[totals.first])),
        "API Name": cells(name[totals.first]),
        "Time(us)": metric(totals.sum),
        "Count": cells(totals.count),
        "Avg(us)": metric(totals.mean),
        "Min(us)": metric(totals.least),
        "Max(us)": metric(totals.most),
        "Variance": metric(totals.variance),
    }


class _Totals:
    """The statistics of the values in each group."""

    def __init__(self, values: Floats, *key: Array) -> None:
        group, self.first = grouped(*key)
        self.count = np.bincount(group)
        self.sum = np.bincount(group, values).astype(np.float64)
        self.mean = self.sum / self.count
        self.variance = np.bincount(group, (values - self.mean[group]) ** 2) / self.count
        self.least, self.most = values[self.first], values[self.first]
        np.minimum.at(self.least, group, values)
        np.maximum.at(self.most, group, values)


def _shares(device: Device, names: Sheet, totals: _Totals, rows: Ints) -> Sheet:
    return {
        "Device_id": cells(np.full(len(rows), device.folder.device)),
        **names,
        "Count": cells(totals.count[rows]),
        "Total Time(us)": metric(totals.sum[rows]),
        "Min Time(us)": metric(totals.least[rows]),
        "Avg Time(us)": metric(totals.mean[rows]),
        "Max Time(us)": metric(totals.most[rows]),
        "Ratio(%)": metric(100 * quotient(totals.sum[rows], totals.sum.sum())),
    }
