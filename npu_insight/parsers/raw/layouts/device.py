"""Device records that tasks, their counters, steps, frequency and memory are built from.

`stream_word` and `task_word` hold a stream and a task id between them; `task_ids.py` unpacks them.
"""

import numpy as np

from npu_insight.parsers.raw import chips
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.layout import (
    STARS_MAGIC,
    Field,
    Layout,
    Tag,
    device_file,
    fields,
    func,
    stars_fields,
    track_fields,
)

_IDS: dict[str, Field] = {"stream_word": ("<u2", 4), "task_word": ("<u2", 6)}
_SPAN: dict[str, Field] = {"begin": ("<u8", 112), "end": ("<u8", 120)}


def _is_task_based(folder: Folder) -> bool:
    return not folder.is_sample_based


def _log(name: str, size: int, tag: Tag, on: frozenset[int], **payload: Field) -> Layout:
    dtype = stars_fields(size, **_IDS, tick=("<u8", 8), **payload)
    return Layout(name, device_file("stars_soc.data"), dtype, STARS_MAGIC, tag, on)


def _pmu(name: str, tag: Tag, on: frozenset[int], **payload: Field) -> Layout:
    dtype = stars_fields(128, **_IDS, **payload, **_SPAN)
    return Layout(name, device_file("ffts_profile.data"), dtype, STARS_MAGIC, tag, on, _is_task_based)


def _track(name: str, number: int, on: frozenset[int] = chips.ALL - chips.MINI, **payload: Field) -> Layout:
    dtype = track_fields(40, tick=("<u8", 8), **payload)
    return Layout(name, device_file("ts_track.data"), dtype, tag=Tag("tag", [number]), chips=on)


TASK_LOG = _log("task_log", 64, func(0, 1), chips.FFTS, queue=("<u2", 18))
TASK_LOG_950 = _log("task_log_950", 32, func(0, 1), chips.A950, queue=("<u2", 18))
SUBTASK_LOG = _log(
    "subtask_log",
    64,
    func(34, 35),
    chips.FFTS,
    subtask_type=("u1", 16),
    context=("<u2", 18),
    ffts_word=("<u2", 20),
    thread=("<u2", 22),
)
HWTS_LOG = Layout(
    "hwts_log",
    r"hwts\.(?:aiv_)?data\.\d+",
    fields(64, word=("u1", 0), task_type=("u1", 1), task=("<u2", 6), tick=("<u8", 8), stream=("<u4", 16)),
    tag=Tag("word", [0, 1], mask=7),
    chips=chips.HWTS,
)

TASK_PMU = _pmu(
    "task_pmu",
    func(40),
    chips.FFTS,
    subtask_type=("u1", 16),
    flags=("u1", 17),
    context=("<u2", 18),
    ffts_word=("<u2", 20),
    cycles=("<u8", 32),
    counters=("(8,)<u8", 48),
)
BLOCK_PMU = _pmu(
    "block_pmu",
    func(41),
    chips.FFTS,
    subtask_type=("u1", 16),
    context=("<u2", 18),
    ffts_word=("<u2", 20),
    sub_block=("<u2", 28),
    block=("<u2", 30),
    cycles=("<u8", 32),
    counters=("(8,)<u8", 48),
)
_PMU_950: dict[str, Field] = {
    "cycles": ("<u8", 8),
    "context_kind": ("u1", 16),
    "flags": ("u1", 17),
    "core_kind": ("u1", 20),
    "core": ("u1", 21),
    "sub_block": ("<u2", 24),
    "block": ("<u2", 26),
    "counters": ("(10,)<u8", 32),
}
TASK_PMU_950 = _pmu("task_pmu_950", func(42), chips.A950, **_PMU_950)
BLOCK_PMU_950 = _pmu("block_pmu_950", func(41), chips.A950, **_PMU_950)
_HWTS_PMU = fields(
    128, word=("u1", 0), task=("<u2", 6), cycles=("<u8", 16), counters=("(8,)<u8", 32), stream=("<u4", 96)
)
CORE_PMU = Layout("core_pmu", device_file("aicore.data"), _HWTS_PMU, chips=chips.HWTS, when=_is_task_based)
VECTOR_PMU = Layout("vector_pmu", device_file("aiVectorCore.data"), _HWTS_PMU, chips=chips.HWTS, when=_is_task_based)

_STEP: dict[str, Field] = {"index": ("<u8", 16), "model": ("<u8", 24)}
STEP_TRACE = _track(
    "step_trace",
    10,
    chips.ALL - chips.MINI - chips.A950,
    **_STEP,
    stream=("<u2", 32),
    task=("<u2", 34),
    marker=("<u2", 36),
)
STEP_TRACE_950 = _track(
    "step_trace_950", 10, chips.A950, **_STEP, marker=("<u2", 32), stream=("<u2", 34), task=("<u4", 36)
)
TASK_STATE = _track("task_state", 12, stream=("<u2", 16), task=("<u2", 18), task_type=("<u2", 20), state=("u1", 22))
TASK_FLIP = _track("task_flip", 14, stream=("<u2", 16), flip=("<u2", 18), task_type=("<u2", 20), task=("<u2", 22))
BLOCK_COUNT = _track("block_count", 15, stream_word=("<u2", 16), task_word=("<u2", 18), blocks=("<u4", 20))

_READINGS: Field = (np.dtype((fields(16, tick=("<u8", 0), value=("<u4", 8)), 55)), 8)
FREQUENCY = Layout("frequency", device_file("lpmFreqConv.data"), fields(888, count=("<u4", 0), readings=_READINGS))
POWER_INFO = Layout(
    "power_info", device_file("lpmInfoConv.data"), fields(888, count=("<u4", 0), kind=("<u4", 4), readings=_READINGS)
)

NPU_MEM = Layout(
    "npu_mem",
    r"npu_mem\.(?:data|app)\.\d+",
    fields(32, time_us=("<u4", 0), is_device=("<u4", 4), time=("<u8", 8), ddr=("<u8", 16), hbm=("<u8", 24)),
)
NPU_MODULE_MEM = Layout(
    "npu_module_mem",
    device_file("npu_module_mem.data"),
    fields(24, module=("<u4", 0), tick=("<u8", 8), bytes=("<i8", 16)),
)
