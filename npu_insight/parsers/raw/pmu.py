"""The core counters of each operator."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from npu_insight.arrays.keys import as_of, ints, last_match, occurrence, pick
from npu_insight.arrays.types import Array, Floats, Ints, Mask
from npu_insight.errors import InputError
from npu_insight.parsers.raw import chips, codes
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.frequency import core_mhz
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.layout import Records
from npu_insight.parsers.raw.layouts.device import BLOCK_PMU, CORE_PMU, TASK_PMU, TASK_PMU_950, VECTOR_PMU
from npu_insight.parsers.raw.metrics import Counts, metrics, printed, quotient
from npu_insight.parsers.raw.operators import Operators
from npu_insight.parsers.raw.slices import read, read_kinds, select
from npu_insight.parsers.raw.task_ids import STREAM_MASK, unpack_ids
from npu_insight.parsers.raw.tasks import Tasks

ROWS_IN_CACHE = 1 << 13
OVERFLOW = 4
FFTS_CUBE, FFTS_PLUS, FFTS_MIXED_CUBE = 0, 4, 5
SUBTASK_CUBE, SUBTASK_MIXED_CUBE, SUBTASK_MIXED_VECTOR = 0, 6, 7
NOT_ON_CUBE = re.compile(r"vec|ub_(read|write)_bw(?!_scalar)|l0c_(read|write)_bw\(")
NOT_ON_VECTOR = re.compile(r"mac_|mte1_|fixpipe_|cube_fops|l1_|l0[ab]_|l0c_\w+_cube")
NOT_ON_310B = re.compile(r"vec_(?!exe)|(ub_read|ub_write|l0c_write)_bw\(")


@dataclass(frozen=True)
class Pmu:
    """Columns with a row per operator, under the vendor's names. Only the `measured` rows have values."""

    columns: dict[str, Array]
    measured: Mask


@dataclass(frozen=True)
class Side:
    """What the cube or the vector cores counted for each operator; zeros if they did not run it."""

    counters: NDArray[np.uint64]
    cycles: Ints
    time_us: Floats


def read_pmu(host: Host, device: Folder, tasks: Tasks, operators: Operators) -> Pmu:
    reader = _Reader(host, device, tasks, operators)
    if device.chip in chips.A950:
        measured, sides = reader.on_950()
    elif device.chip in chips.HWTS:
        measured, sides = reader.on_hwts()
    else:
        measured, sides = reader.on_ffts()
    if not measured.any():
        return Pmu({}, measured)
    columns = _one_core(device, *sides) if len(sides) == 1 else _two_cores(device, *sides)
    duration = (tasks.end - tasks.start if device.follows_cpp else tasks.span)[operators.task]
    columns |= _bounds(device, columns, duration)
    if device.chip in chips.A310B:
        columns |= {name: np.full(len(measured), np.nan) for name in columns if NOT_ON_310B.match(name)}
    return Pmu(columns, measured)


class _Reader:
    """Finds each operator's records. Each way gives which operators have one, and the sides."""

    def __init__(self, host: Host, device: Folder, tasks: Tasks, operators: Operators) -> None:
        self.host, self.device, self.operators = host, device, operators
        self.runs = tasks.run[operators.task]
        self.on_core = ~operators.about.core.among("AI_CPU", "HCCL_AI_CPU", "DSA", "DSA_SQE", "DVPP")

    def on_hwts(self) -> tuple[Mask, list[Side]]:
        """These records hold no time: the nth of a task belongs to its nth run."""
        records = np.concatenate(read_kinds(self.device, [CORE_PMU, VECTOR_PMU]))
        key = [records["stream"] & STREAM_MASK, records["task"]]
        ran = [self.runs.stream, np.where(self.on_core, self.runs.task, -1)]
        rows = last_match([*key, occurrence(*key)], [*ran, occurrence(*ran)])
        return rows >= 0, [self._side(records, rows, "ai_core_num", self.device.hardware("aic_frequency"))]

    def on_ffts(self) -> tuple[Mask, list[Side]]:
        records, blocks = read_kinds(self.device, [TASK_PMU, BLOCK_PMU])
        records = self._without_overflow(records)
        rows = self._first_records(records, np.ones(len(records), bool))
        mhz = core_mhz(self.device, pick(ints(records["end"]), rows, 0))
        if self.device.chip in chips.A310B:
            return rows >= 0, [self._side(records, rows, "ai_core_num", mhz)]
        kind, subtask = records["ffts_word"] >> 13, records["subtask_type"]
        mixed_cube = (kind == FFTS_MIXED_CUBE) | (kind == FFTS_PLUS) & (subtask == SUBTASK_MIXED_CUBE)
        mixed_vector = (kind == FFTS_PLUS) & (subtask == SUBTASK_MIXED_VECTOR)
        is_cube = pick(mixed_cube | (kind == FFTS_CUBE) | (kind == FFTS_PLUS) & (subtask == SUBTASK_CUBE), rows, False)
        cube = self._side(records, np.where(is_cube, rows, -1), "ai_core_num", mhz)
        vector = self._side(records, np.where(is_cube, -1, rows), "aiv_num", mhz)
        on_vector = (blocks["ffts_word"] & 1) == 1
        self._add_blocks(cube, select(blocks, ~on_vector), pick(mixed_vector, rows, False), "ai_core_num", mhz)
        self._add_blocks(vector, select(blocks, on_vector), pick(mixed_cube, rows, False), "aiv_num", mhz)
        return rows >= 0, [cube, vector]

    def on_950(self) -> tuple[Mask, list[Side]]:
        """A mixed kernel has a record from each kind of core."""
        records = self._without_overflow(read(self.device, TASK_PMU_950))
        time_us = self.device.device_clock.span(records["begin"], records["end"]) / 1000
        cube, vector = (self._first_records(records, (records["core_kind"] & 1) == kind) for kind in (0, 1))
        sides = [Side(*_counted(records, rows), pick(time_us, rows, 0)) for rows in (cube, vector)]
        return (cube >= 0) | (vector >= 0), sides

    def _without_overflow(self, records: Records) -> Records:
        sound = (records["flags"] & OVERFLOW) == 0
        self.device.health.count("core counter records that overflowed skipped", int(np.count_nonzero(~sound)))
        return select(records, sound)

    def _owners(self, records: Records) -> Ints:
        """Each record's operator: the latest run of its task to have started by the time that it ended."""
        stream, task = unpack_ids(self.host, self.device, records)
        ran, key = [self.runs.task], [task]
        if self.device.chip not in chips.A950:
            ran, key = [self.runs.stream, *ran], [stream, *key]
        if self.device.chip in chips.A910B:
            context = np.where(records["ffts_word"] >> 13 == FFTS_PLUS, ints(records["context"]), codes.NONE)
            # Numbering `NONE` as -1 keeps the key narrow.
            ran, key = [*ran, self.runs.context.astype(np.int32)], [*key, context.astype(np.int32)]
        return as_of(ran, self.runs.begin, key, records["end"])

    def _first_records(self, records: Records, wanted: Mask) -> Ints:
        owners = self._owners(records)
        chosen = np.flatnonzero(wanted & pick(self.on_core, owners, False))
        rows = np.full(len(self.runs), len(records))
        np.minimum.at(rows, owners[chosen], chosen)
        return np.where(rows < len(records), rows, -1)

    def _side(self, records: Records, rows: Ints, cores: str, mhz: Floats | float) -> Side:
        counters, cycles = _counted(records, rows)
        return Side(counters, cycles, self._core_time(cycles, self.operators.blocks, cores, mhz))

    def _add_blocks(self, side: Side, blocks: Records, mixed: Mask, cores: str, mhz: Floats) -> None:
        """The second kind of core of a mixed kernel reports block by block."""
        if not len(blocks):
            return
        owners, mix_blocks = self._owners(blocks), self.operators.mix_blocks
        counted = pick(mixed, owners, False) & (occurrence(owners) < pick(mix_blocks, owners, 0))
        np.add.at(side.counters.T, owners[counted], blocks["counters"][counted])
        np.add.at(side.cycles, owners[counted], ints(blocks["cycles"][counted]))
        side.time_us[mixed] = self._core_time(side.cycles, mix_blocks, cores, mhz)[mixed]

    def _core_time(self, cycles: Ints, blocks: Ints, cores: str, mhz: Floats | float) -> Floats:
        """The cycles of an average block, times the rounds that the cores need for all the blocks."""
        return quotient(cycles, blocks * mhz) * np.ceil(quotient(blocks, self.device.hardware(cores)))


def _counted(records: Records, rows: Ints) -> tuple[NDArray[np.uint64], Ints]:
    counters = np.zeros((len(rows), *records.dtype["counters"].shape), np.uint64)
    cycles, found = np.zeros(len(rows), np.int64), np.flatnonzero(rows >= 0)
    for some in np.array_split(found, len(found) // ROWS_IN_CACHE + 1):
        counters[some], cycles[some] = records["counters"][rows[some]], records["cycles"][rows[some]]
    return counters.T, cycles


def _metrics(device: Folder, side: Side, prefix: str) -> dict[str, Floats]:
    listed = str(device.sample.get(f"{prefix}_profiling_events") or "")
    try:
        events = [int(event, 16) for event in listed.split(",") if event.strip()][: len(side.counters)]
    except ValueError:
        raise InputError(f"{device.file('sample.json')}: {prefix}_profiling_events is not a list of codes") from None
    metric_set, mhz = str(device.sample.get(f"{prefix}_metrics")), device.hardware("aic_frequency")

    def of_rows(rows: slice) -> dict[str, Floats]:
        counts = Counts(events, side.counters[:, rows], side.cycles[rows], side.time_us[rows])
        return metrics(device.chip, metric_set, counts, mhz)

    columns = {name: np.zeros(len(side.cycles)) for name in of_rows(slice(0))}
    for first in range(0, len(side.cycles), ROWS_IN_CACHE):
        rows = slice(first, first + ROWS_IN_CACHE)
        for name, values in of_rows(rows).items() if side.cycles[rows].any() else ():
            columns[name][rows] = values
    return columns


def _one_core(device: Folder, side: Side) -> dict[str, Array]:
    found = {name: values for name, values in _metrics(device, side, "ai_core").items() if not name.startswith("l2_")}
    return {"aicore_time(us)": side.time_us, "total_cycles": side.cycles, **found}


def _two_cores(device: Folder, cube: Side, vector: Side) -> dict[str, Array]:
    on_cube, on_vector = _metrics(device, cube, "ai_core"), _metrics(device, vector, "aiv")
    return {
        "aicore_time(us)": cube.time_us,
        "aic_total_cycles": cube.cycles,
        **{f"aic_{name}": values for name, values in on_cube.items() if not NOT_ON_CUBE.match(name)},
        "aiv_time(us)": vector.time_us,
        "aiv_total_cycles": vector.cycles,
        **{f"aiv_{name}": values for name, values in on_vector.items() if not NOT_ON_VECTOR.match(name)},
    }


def _bounds(device: Folder, columns: dict[str, Array], duration: Array) -> dict[str, Floats]:
    """What limits each operator. Like the vendor's, these start from the ratios as they are printed."""
    bounds = {}
    for suffix in "_ratio", "_exe_ratio":
        if {f"mte2{suffix}", f"mac{suffix}", f"vec{suffix}"} <= columns.keys():
            moving, mac, vec = (printed(columns[pipe + suffix]) for pipe in ("mte2", "mac", "vec"))
            bounds["memory_bound"] = quotient(moving, np.maximum(mac, vec))
    for prefix in "", "aic_":
        if f"{prefix}mac_ratio" in columns:
            capacity = device.hardware("aic_frequency") * device.hardware("ai_core_num") * duration / 1000
            counts = device.follows_cpp | (printed(columns[f"{prefix}mac_ratio"]) > 0)
            bounds["cube_utilization(%)"] = 100 * quotient(columns[f"{prefix}total_cycles"] * counts, capacity)
    return bounds
