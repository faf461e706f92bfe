from pathlib import Path

import pytest

from npu_insight.errors import InputError
from npu_insight.parsers.discovery import discover
from tests.inputs import small
from tests.inputs.profiler_db import write_database


def test_hosts_with_ranks_come_in_numeric_order_and_are_named_apart(tmp_path):
    for host, number in [("a", 10), ("a", 2), ("b", 2)]:
        small.rank(tmp_path / host, number)
    (tmp_path / "b/loop").symlink_to(tmp_path)
    assert [profile.rank_id for profile in discover(tmp_path).profiles] == ["2", "10", "2_2"]


def test_the_capture_inside_an_analysed_profile_is_not_a_second_card(tmp_path):
    folder = small.rank(tmp_path, 0)
    small.trace(folder / "PROF_1/mindstudio_profiler_output/msprof_20260101000000.json")
    assert len(discover(tmp_path).profiles) == 1


@pytest.mark.parametrize(
    ("present", "read"),
    [
        (["20260101000000", "20260202000000"], ["20260202000000"]),
        (["slice_10_20260101000002", "slice_2_20260101000001"], ["slice_2_20260101000001", "slice_10_20260101000002"]),
        (["20260101000000", "slice_0_20260202000000"], ["slice_0_20260202000000"]),
        (["slice_0_20260101000000", "slice_0_20260202000000"], ["slice_0_20260202000000"]),
    ],
)
def test_slices_are_joined_and_an_older_export_is_left_out(tmp_path, present, read):
    for name in present:
        small.trace(tmp_path / f"msprof_{name}.json")
    ((job,),) = [profile.jobs for profile in discover(tmp_path).profiles]
    assert [path.name for path in job.files] == [f"msprof_{name}.json" for name in read]


def test_each_device_of_a_capture_is_a_card(tmp_path):
    small.write(tmp_path / "mindstudio_profiler_output/op_summary_20260101000000.csv", small.KERNEL_HEADER)
    for device in (1, 0):
        (tmp_path / f"device_{device}").mkdir()
    assert [profile.jobs[0].options for profile in discover(tmp_path).profiles] == [{"device": 0}, {"device": 1}]


def test_an_absent_path_is_named(tmp_path):
    with pytest.raises(InputError, match="absent does not exist"):
        discover(tmp_path / "absent")


def test_whole_traces_in_one_folder_are_a_card_each(tmp_path):
    names = ["trace_view.json", "a.1.pt.trace.json", "b.1.pt.trace.json", "trace_0.json", "trace_1.json"]
    for name in [*names, "trace_1.json.gz"]:
        small.trace(tmp_path / name)
    small.write(tmp_path / "kernel_details.csv", small.KERNEL_HEADER)
    profiles = discover(tmp_path).profiles
    read = [[path.name for job in profile.jobs for path in job.files] for profile in profiles]
    assert read == [["kernel_details.csv", names[0]], *([name] for name in names[1:])]
    assert len({profile.identity for profile in profiles}) == 5


def test_folders_that_are_named_after_devices_are_one_card_each(tmp_path):
    for device in (0, 1):
        small.trace(tmp_path / f"device_{device}/trace_view.json")
    assert [profile.path.name for profile in discover(tmp_path).profiles] == ["device_0", "device_1"]


def test_an_export_away_from_its_capture_keeps_every_device(tmp_path):
    rows = "".join(f"{device},add,Add,AI_CORE,1,2\n" * 4000 for device in (0, 2, 10))
    header = "Device_id,Op Name,OP Type,Task Type,Task Start Time(us),Task Duration(us)\n"
    small.write(tmp_path / "op_summary_20260101000000.csv", header + rows)
    assert [profile.jobs[0].options["device"] for profile in discover(tmp_path).profiles] == [0, 2, 10]


def test_a_path_in_a_closed_folder_is_not_called_absent(tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="run: Permission denied"):
        patch.setattr(Path, "stat", refuse)
        discover(tmp_path / "run")


@pytest.mark.parametrize(("static_rows", "read"), [("", "database"), ("1\n", "text export")])
def test_the_format_with_more_memory_tables_is_read(tmp_path, static_rows, read):
    folder = write_database(small.rank(tmp_path, 5) / "ASCEND_PROFILER_OUTPUT").parent
    for name in ("operator_memory", "memory_record", "npu_module_mem"):
        small.write(folder / f"{name}.csv", "Size(KB)\n1\n")
    small.write(folder / "static_op_mem.csv", f"Size(KB)\n{static_rows}")
    (profile,) = discover(tmp_path).profiles
    assert f"read the {read}," in profile.health.lines()[0]
