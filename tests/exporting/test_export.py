import csv
import io
import json
from decimal import Decimal

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_insight.errors import InputError, RequestError
from npu_insight.exporting import lines
from npu_insight.exporting.parquet import export_tables
from npu_insight.exporting.sheets import duration
from npu_insight.exporting.vendor import export_captures
from npu_insight.storage.health import Health
from tests.inputs.processes import cli
from tests.inputs.raw_capture import ACL, RawCapture, training


def rows(folder, kind):
    (path,) = folder.glob(f"{kind}_[0-9]*.csv")
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_the_command_writes_the_vendors_files_and_leaves_the_capture_alone(tmp_path):
    capture, out = training().write(tmp_path / "PROF_1"), tmp_path / "out"
    before = sorted(capture.rglob("*"))
    done = cli("export", str(capture), "--out", str(out))
    assert sorted(done.stdout.splitlines()) == sorted(map(str, out.iterdir()))
    assert sorted(capture.rglob("*")) == before
    matmul, collective, add = (
        dict(zip(rows(out, "op_summary")[0], r, strict=True)) for r in rows(out, "op_summary")[1:]
    )
    assert (
        matmul.items()
        >= {
            "Task Start Time(us)": "1767225600000100.000\t",
            "Task Duration(us)": "20.000",
            "Input Shapes": '"8,16"',
            "Context ID": "N/A",
            "aic_total_cycles": "40000",
            "aic_mac_ratio": "0.250",
        }.items()
    )
    assert (collective["Task ID"], collective["Task Type"], add["aic_mac_ratio"]) == ("N/A", "COMMUNICATION", "N/A")
    assert rows(out, "op_statistic")[1:] == [
        ["0", "MatMul", "AI_CORE", "1", "20", "20", "20", "20", "66.667"],
        ["0", "Add", "AI_VECTOR_CORE", "1", "10", "10", "10", "10", "33.333"],
    ]
    assert [row[1:3] for row in rows(out, "task_time")[1:]] == [
        ["matmul_kernel", "AI_CORE"],
        ["N/A", "MEMCPY_ASYNC"],
        ["add_kernel", "AI_VECTOR_CORE"],
    ]
    assert ["host", "node", "launch", "8.000", "3", "2.667", "2.000", "4.000", "0.889"] in rows(out, "api_statistic")
    assert rows(out, "npu_mem")[1] == ["0", "Device", "1", "2", "3", "1767225600000050.000\t"]
    assert rows(out, "operator_memory")[2][1:5] == ["add", "0.500", "1767225600000019.000\t", "0.000"]
    assert rows(out, "static_op_mem")[1] == ["host", "TOTAL", "0", "1", "0", "4294967295", "1.5"]


def test_names_stay_text_in_csv_and_json(tmp_path):
    made, name = RawCapture(), '=HYPERLINK("a,b") \\ é'
    made.operator(name, 10, 100, 110)
    export_captures(made.write(tmp_path / "PROF"), tmp_path / "out", Health())
    assert rows(tmp_path / "out", "op_summary")[1][4] == "'" + name
    (timeline,) = (tmp_path / "out").glob("*.json")
    assert name in [event["name"] for event in json.loads(timeline.read_bytes())]


def test_devices_share_files_unless_their_columns_differ(tmp_path):
    made = RawCapture(devices=(0, 1))
    for device in 0, 1:
        made.device = device
        made.operator("op", 10 + 10 * made.device, 100, 110)
    made.pmu(101, 109, 2, 1, 80, [1])
    files = export_captures(made.write(tmp_path / "PROF"), tmp_path / "out", Health())
    assert [row[0] for row in rows(tmp_path / "out", "task_time")] == ["Device_id", "0", "1"]
    assert [file.name[:18] for file in files if "summary" in file.name] == ["op_summary_slice_0", "op_summary_slice_1"]


def test_several_captures_get_a_folder_each_and_nothing_is_replaced(tmp_path):
    for rank in "ab":
        training().write(tmp_path / "runs" / rank / "PROF_1")
    first, second = (export_captures(tmp_path / "runs", tmp_path / "out", Health()) for _ in range(2))
    assert {file.parent.name for file in first} == {"0_PROF_1", "1_PROF_1"}
    assert len(list((tmp_path / "out").glob("*/*"))) == len(first) + len(second)


def test_a_failed_export_leaves_no_file(tmp_path):
    (training().write(tmp_path / "PROF") / "device_0/dev_start.log.0").unlink()
    with pytest.raises(InputError, match=r"dev_start\.log\.0"):
        export_captures(tmp_path / "PROF", tmp_path / "out", Health())
    assert list((tmp_path / "out").iterdir()) == []
    with pytest.raises(InputError, match="no raw capture"):
        export_captures(tmp_path / "out", tmp_path / "other", Health())


def test_parquet_holds_our_tables(tmp_path):
    capture = training().write(tmp_path / "PROF")
    export_tables(capture, tmp_path / "out", Health())
    assert pq.read_table(tmp_path / "out/kernels.parquet")["duration"].to_pylist() == [20_000, 20_000, 10_000]
    assert "AscendCL@aclnnMatmul" in pq.read_table(tmp_path / "out/slices.parquet")["name"].to_pylist()
    assert tmp_path / "all/slice_args.parquet" in export_tables(capture, tmp_path / "all", Health(), args=True)
    with pytest.raises(RequestError, match="exists already"):
        export_tables(capture, tmp_path / "out", Health())


@given(st.lists(st.integers(-(2**62), 2**62) | st.integers(-1100, 1100), max_size=40))
def test_nanoseconds_are_printed_exactly_and_in_order(values):
    file = io.BytesIO()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BATCH_ROWS", 3)
        lines.write_lines(file, [duration(np.array(values, np.int64)), "\n"])
    assert file.getvalue().decode().splitlines() == [f"{Decimal(value).scaleb(-3):.3f}" for value in values]


@pytest.mark.parametrize(("chip", "count"), [(5, "1"), (7, "2")])
def test_calls_from_before_the_collection_count_where_the_vendor_counts_them(tmp_path, chip, count):
    made = RawCapture(chip)
    made.call(ACL, "aclrtMalloc", -20, -10)
    made.call(ACL, "aclrtMalloc", 10, 20)
    export_captures(made.write(tmp_path / "PROF_1"), tmp_path / "out", Health())
    titles, row = rows(tmp_path / "out", "api_statistic")
    assert row[titles.index("Count")] == count
