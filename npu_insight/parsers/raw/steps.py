"""The iterations of models and the training steps that a device marked."""

from collections.abc import Iterator

import numpy as np

from npu_insight.arrays.keys import as_of, ints, occurrence, order_by, pick
from npu_insight.arrays.types import Ints, Mask
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.layout import Records
from npu_insight.parsers.raw.layouts.device import STEP_TRACE, STEP_TRACE_950
from npu_insight.parsers.raw.runs import paired
from npu_insight.parsers.raw.slices import read
from npu_insight.parsers.raw.text import Text
from npu_insight.parsers.raw.tracks import Slices, hardware_process

MODEL_START, MODEL_END, FORWARD_START, BACKWARD_END, ITERATION_END = range(5)
ALL_REDUCE, GET_NEXT, STEP_START, STEP_END = 10000, 20000, 60000, 60001
FIRST_THREAD = 70000


def step_records(device: Folder) -> Records:
    return read(device, STEP_TRACE if STEP_TRACE.streams(device) else STEP_TRACE_950)


def step_lanes(device: Folder) -> Iterator[Slices]:
    """A lane for each model: its iterations, and within them the phases that were marked."""
    records = step_records(device)
    records = records[order_by(records["model"], records["tick"])]
    marker, model, time = ints(records["marker"]), ints(records["model"]), device.device_clock.wall(records["tick"])

    def slices(title: str, category: str, first: Ints, last: Ints, *numbers: Ints) -> Slices:
        name = Text.named(title.format, *numbers) if numbers else Text.repeated(title, len(first))
        args = {"Iteration ID": numbers[0]} if numbers else {}
        args[f"{category}(us)"] = (time[last] - time[first]) / 1000
        thread = ints(model[first].astype(np.int32)) + FIRST_THREAD
        return Slices(hardware_process(device), thread, _lane_name, name, time[first], time[last], {**args}, category)

    def marked(low: int, high: int, *key: Ints) -> tuple[Ints, Ints]:
        """An even marker opens an interval, and an odd one closes it."""
        rows = np.flatnonzero((marker >= low) & (marker < high))
        first, last = paired([model[rows], *(column[rows] for column in key)], time[rows], marker[rows] % 2 == 1)
        return rows[first], rows[last]

    opens, closes = _iterations(marker, model)
    number = occurrence(model[opens]) + 1
    yield slices("Iteration {}", "Iteration Time", opens, closes, number)
    first, last = marked(STEP_START, STEP_END + 1, ints(records["index"]))
    yield slices("Iteration {}", "Iteration Time", first, last, ints(records["index"][first]))

    forward, backward = (_last_within(marker == kind, opens, closes) for kind in (FORWARD_START, BACKWARD_END))
    both = (forward >= 0) & (backward >= forward)
    yield slices("FP_BP Time {}", "FP_BP Time", forward[both], backward[both], number[both])
    yield slices("Iteration Refresh {}", "Iteration Refresh", backward[both], closes[both], number[both])
    first, last = marked(ALL_REDUCE, GET_NEXT, ints(records["stream"]))
    iteration = pick(number, as_of([model[opens]], opens, [model[first]], first), 0)
    nth = np.arange(len(first)) if device.follows_cpp else occurrence(model[first], iteration)
    yield slices("Reduce_{}_{}", "Reduce", first, last, iteration, nth)
    yield slices("GetNext", "GetNext Time", *marked(GET_NEXT, STEP_START, ints(records["stream"]), marker // 2))


def _iterations(marker: Ints, model: Ints) -> tuple[Ints, Ints]:
    """A model's run is one iteration, unless it loops on the device and marks the end of each."""
    rows = np.flatnonzero(np.isin(marker, (MODEL_START, MODEL_END, ITERATION_END)))
    first, last = rows[:-1], rows[1:]
    is_whole_run = (marker[first] == MODEL_START) & (marker[last] == MODEL_END)
    is_loop = (marker[first] != MODEL_END) & (marker[last] == ITERATION_END)
    kept = (is_whole_run | is_loop) & (model[first] == model[last])
    return first[kept], last[kept]


def _last_within(wanted: Mask, opens: Ints, closes: Ints) -> Ints:
    latest = np.maximum.accumulate(np.where(wanted, np.arange(len(wanted)), -1))[closes]
    return np.where(latest > opens, latest, -1)


def _lane_name(tid: int) -> str:
    return f"Step Trace(Model ID:{(tid - FIRST_THREAD) % 2**32})"
