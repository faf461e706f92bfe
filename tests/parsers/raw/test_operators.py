import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_insight.parsers.raw.capture import Capture
from npu_insight.parsers.raw.clock import Clock
from npu_insight.parsers.raw.kernels import kernel_table
from npu_insight.storage.health import Health
from tests.inputs.raw_capture import ACL, HCCL, MODEL, NONE, RUNTIME, RawCapture, device_tick, ns, tensor

COUNTERS = [100, 2000, 300, 400, 4000, 600, 700, 70]


def kernels(made, folder, *columns):
    capture = Capture(made.write(folder, slice_bytes=1000), Health())
    rows = kernel_table(capture.host, capture.device(capture.devices[0])).to_pylist()
    return [tuple(row[name] for name in columns) for row in rows] if columns else rows


@pytest.mark.parametrize("chip", [1, 4, 5, 7, 15])
def test_each_chip_gives_the_operator_with_its_times_and_tensors(tmp_path, chip):
    made = RawCapture(chip)
    tensors = [tensor([2, 3])] * 5 + [tensor([], data_type=9), tensor([4], output=True, form=29 | 2 << 8)]
    made.operator("layer/add", 10, 100, 112.5, stream=3, task=9, blocks=6, tensors=tensors)
    made.operator("next", 20, 120, 121, stream=4, task=10)
    first, second = kernels(made, tmp_path)
    assert (
        first.items()
        >= {
            "name": "layer/add",
            "type": "Add",
            "core": "AI_CORE",
            "state": "dynamic",
            "stream_id": 3,
            "task_id": 9,
            "start": ns(100),
            "duration": 12_500,
            "block_dim": 6,
            "input_shapes": '"2,3;2,3;2,3;2,3;2,3;"',
            "input_types": "FLOAT16;" * 5 + "INT64",
            "output_formats": "FRACTAL_NZ:2",
        }.items()
    )
    assert (second["wait"], second["input_shapes"]) == (7_500, "N/A")


def test_level_0_has_names_alone_and_a_bare_kernel_is_named_after_itself(tmp_path):
    for level, expected in (0, ("N/A", "N/A")), (1, ("bare", "AI_VECTOR_CORE")):
        made = RawCapture(level=level)
        made.launch(5, 2, 1, "KERNEL_AIVEC", "bare")
        made.call(ACL, "aclrtLaunchKernel", 4, 6)
        made.ran(50, 60, 2, 1)
        assert kernels(made, tmp_path / str(level), "name", "type", "core") == [("bare", *expected)]


@given(st.lists(st.integers(0, 2), min_size=1, max_size=4), st.booleans())
def test_ids_that_wrap_keep_their_operators_even_after_a_late_flip(tmp_path_factory, lateness, loses_a_run):
    made, names, at = RawCapture(), [], 0
    for batch, late in enumerate([None, *lateness]):
        for place, task in enumerate([0, 1, 2, 3, 65534]):
            at += 10
            if place == late:
                made.flip(at - 2, at + 998, 2, task, batch)
                continue
            made.launch(at + 1, 2, task)
            made.node(at, at + 2, f"op{batch}.{task}", "Add")
            if not (loses_a_run and batch == 0):
                made.ran(at + 1000, at + 1005, 2, task)
                names.append((f"op{batch}.{task}",))
    assert kernels(made, tmp_path_factory.mktemp("run"), "name") == names


def test_a_driver_without_flips_pairs_repeated_ids_in_order(tmp_path):
    made = RawCapture(7, driver=1)
    made.operator("first", 10, 100, 101)
    made.operator("second", 20, 110, 111)
    assert kernels(made, tmp_path, "name") == [("first",), ("second",)]


@pytest.mark.parametrize(
    ("expanded", "words", "ids"),
    [
        (False, (0x1000 | 0xE000 | 5, 0x0123), (5, 0xE123)),
        (False, (0x2000 | 0x234, 0xA007), (7, 0xA234)),
        (True, (0x8000 | 0x1234, 0x8000 | 3000), (3000, 0x9234)),
        (True, (0x3001, 9), (0x3001, 9)),
    ],
)
def test_packed_ids_are_unpacked(tmp_path, expanded, words, ids):
    made = RawCapture()
    made.host("unaging.compact.expand_stream_spec", RUNTIME, 1, 0, bytes([expanded]))
    made.launch(5, *ids, kernel="k")
    made.ran(50, 60, *words)
    assert kernels(made, tmp_path, "stream_id", "task_id") == [ids]


def test_a_950_takes_the_stream_from_the_host_and_the_core_from_the_counters(tmp_path):
    made = RawCapture(15)
    made.operator("simt", 10, 100, 110, stream=6, task=70_000)
    made.pmu(101, 109, 6, 70_000, 8000, [*COUNTERS, 0, 0], vector=True)
    columns = "stream_id", "task_id", "aiv_time(us)", "aiv_mte2_ratio", "aiv_mte2_time(us)", "aic_total_cycles"
    assert kernels(made, tmp_path, *columns) == [(6, 70_000, 8, 0.5, 4, 0)]


def test_pipe_metrics_follow_blocks_cores_and_the_frequency_of_the_moment(tmp_path):
    made = RawCapture()
    made.on_device("lpmFreqConv.data", 888, struct.pack("<IIQI", 1, 0, device_tick(150), 500))
    for task, begin in (1, 100), (2, 200), (3, 300):
        made.operator("mm", task * 10, begin, begin + 10, task=task, blocks=5)
        made.pmu(begin + 1, begin + 9, 2, task, 8000, COUNTERS, flags=4 * (task == 3))
    # 8000 cycles at 1000 MHz over 5 blocks, in 2 rounds on 4 cores; the third record overflowed.
    columns = "aicore_time(us)", "aic_mac_ratio", "aic_mac_time(us)", "aic_icache_miss_rate", "cube_utilization(%)"
    assert kernels(made, tmp_path, *columns) == [(3.2, 0.25, 0.8, 0.1, 20), (6.4, 0.25, 1.6, 0.1, 20), (None,) * 5]


@pytest.mark.parametrize(
    ("chip", "metrics", "events", "column", "value"),
    [
        (1, "PipeUtilization", None, "memory_bound", 2),
        (1, "Memory", "0x15,0x31", "l1_read_bw(GB/s)", round(2000 * 4096 / 8e-6 / 2**33, 3)),
        (4, "ArithmeticUtilization", "0x49,0x4a", "cube_fops", 100 * 8192 + 2000 * 16384),
        (7, "PipelineExecuteUtilization", "0x12c,0x49,0x4a", "mac_exe_ratio", 0.288),
        (5, "Custom:0x500,0x502", "0x500,0x502", "aic_r502", 2000),
    ],
)
def test_metric_sets(tmp_path, chip, metrics, events, column, value):
    made = RawCapture(chip, metrics=metrics, events=events)
    made.operator("mm", 10, 100, 110)
    made.pmu(101, 109, 2, 1, 8000, COUNTERS)
    assert kernels(made, tmp_path, column) == [(value,)]


def test_a_mixed_kernel_is_its_subtask_and_sums_the_blocks_of_its_other_core(tmp_path):
    made = RawCapture()
    about = {"core": "MIX_AIC", "launched": "KERNEL_MIX_AIC", "blocks": 2 | 2 << 16, "contexts": [0]}
    made.operator("mix", 20, 120, 140, **about)
    made.subtask(121, 139, 2, 1, 0, 6)
    made.pmu(122, 138, 2, 1, 9000, COUNTERS, context=0)
    for on_vector in True, True, False, True, True:
        made.pmu(122, 138, 2, 1, 5000, COUNTERS, vector=on_vector, context=0, block=True)
    columns = "start", "context_id", "mix_block_dim", "aic_total_cycles", "aiv_total_cycles", "aiv_time(us)"
    assert kernels(made, tmp_path, *columns) == [(ns(121), 0, 4, 9000, 20_000, 5)]


def test_a_loaded_model_runs_many_times_for_one_launch(tmp_path):
    made = RawCapture()
    made.event(MODEL, "ModelLoad", -90, 7)
    made.operator("conv", -80, 100, 110)
    made.event(MODEL, "ModelLoad", -70, 7)
    made.ran(200, 215, 2, 1)
    made.ran(-50, -40, 2, 1)
    assert kernels(made, tmp_path, "name", "model_id", "duration") == [("conv", 7, 10_000), ("conv", 7, 15_000)]


@pytest.mark.parametrize("newer", [b"", bytes(16)])
def test_a_captured_graph_describes_its_operators_in_records_of_either_age(tmp_path, newer):
    made = RawCapture()
    for task, name in enumerate(["a", "b"]):
        made.launch(5 + task, 9, task, "KERNEL_AIVEC", "kernel")
        made.ran(50 + task * 10, 55 + task * 10, 9, task)
        head = struct.pack("<6I2Q", 33, 0, 9, task, 2, 8, made.hash(name), made.hash("Cast")) + newer
        tensors = struct.pack("<II", 0, task + 1) + tensor([0x5A5A]) * (task + 1)
        made.host("unaging.variable.capture_op_info", RUNTIME, 1, 5, head + tensors)
    expected = [("a", "Cast", 33, '"23130"'), ("b", "Cast", 33, '"23130;23130"')]
    assert kernels(made, tmp_path, "name", "type", "model_id", "input_shapes") == expected


def test_a_collective_spans_its_master_tasks_and_is_numbered_in_its_group(tmp_path):
    made = RawCapture()
    for nth in 0, 1:
        at, begin = 10 + 20 * nth, 100 + 100 * nth
        for task, (role, length) in enumerate([("master", 5), ("master", 20), ("slave", 50)]):
            made.launch(at + 2 + task * 3, 7, nth * 3 + task, "MEMCPY_ASYNC")
            made.transfer(at + 2.5 + task * 3, "Memcpy", "world")
            made.call(HCCL, role, at + 1 + task * 3, at + 3 + task * 3, "hcom_allReduce_")
            made.ran(begin + task * 10, begin + task * 10 + length, 7, nth * 3 + task)
        made.collective(at, at + 15, "hcom_allReduce_", "world")
    group = str(made.hash("world"))[-3:]
    assert kernels(made, tmp_path, "name", "start", "duration", "communication", "stream_id", "model_id") == [
        (f"hcom_allReduce__{group}_{nth}_1", ns(100 + 100 * nth), 30_000, True, None, NONE) for nth in (0, 1)
    ]


@given(st.integers(10**12, 2 * 10**16), st.lists(st.integers(0, 10**11), min_size=1, max_size=5))
def test_times_of_a_910b_are_rounded_as_a_sum_of_their_digits(uptime, ticks):
    expected = [0.0] * len(ticks)
    for row, tick in enumerate(ticks):
        for place, digit in enumerate(str(uptime + 20 * tick)[::-1]):
            expected[row] += int(digit) * 10.0**place
    assert Clock(50, 0, uptime, 0).monotonic_by_digits(np.array(ticks)).tolist() == expected


def test_a_310b_is_bound_by_a_vector_ratio_that_it_does_not_show(tmp_path):
    made = RawCapture(7)
    made.operator("add", 10, 100, 120)
    made.pmu(101, 119, 2, 1, 10_000, [5000, 2000, 0, 0, 4000, 0, 1, 1])
    assert kernels(made, tmp_path, "vec_ratio", "memory_bound") == [(None, 0.8)]


@pytest.mark.parametrize(("chip", "has_l2"), [(1, False), (4, False), (7, False), (5, True)])
def test_only_a_910b_measures_its_l2_bandwidth(tmp_path, chip, has_l2):
    made = RawCapture(chip, metrics="Memory", events="0x15,0x16,0x31,0x32,0xf,0x10,0x12,0x13")
    made.operator("add", 10, 100, 120)
    made.pmu(101, 119, 2, 1, 10_000, COUNTERS)
    assert any("l2_read_bw" in column for column in kernels(made, tmp_path)[0]) == has_l2
