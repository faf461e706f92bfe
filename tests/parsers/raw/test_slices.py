import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_insight.errors import InputError
from npu_insight.parsers.raw.dictionaries import Dictionaries
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.layouts.device import NPU_MODULE_MEM
from npu_insight.parsers.raw.layouts.host import API
from npu_insight.parsers.raw.slices import read
from tests.inputs.raw_capture import DEVICE_TICK, EPOCH, HOST_TICK, RawCapture


def calls(count):
    return b"".join(struct.pack("<HHIIIQQQ", 0x5A5A, 5000, 1, 1, 0, 10, 20, item) for item in range(count))


def folder_with(root, stream, slices, name="host"):
    folder = RawCapture().write(root / "PROF") / name
    for number, data in slices.items():
        (folder / "data" / f"{stream}.slice_{number}").write_bytes(data)
        (folder / "data" / f"{stream}.slice_{number}.done").write_text("filesize:0")
    return Folder(folder)


def counts(folder):
    return {name: remark.count for name, remark in folder.health.remarks.items()}


@given(st.integers(7, 200), st.integers(0, 3), st.integers(0, 79))
def test_every_whole_record_survives_slicing_aging_and_a_cut_tail(tmp_path_factory, size, aged, cut):
    data = calls(30)[: 1200 - cut]
    slices = {number: data[first : first + size] for number, first in enumerate(range(0, len(data), size))}
    kept = {number: part for number, part in slices.items() if number >= aged}
    folder = folder_with(tmp_path_factory.mktemp("run"), "aging.api_event.data", kept)
    whole = [item for item in range(30) if item * 40 >= aged * size and item * 40 + 40 <= len(data)]
    assert read(folder, API)["item"].tolist() == whole


def test_a_bad_magic_costs_one_record_and_is_counted_once(tmp_path):
    data = bytearray(calls(5))
    data[80] = 0
    folder = folder_with(tmp_path, "aging.api_event.data", {0: data + b"\x5a\x5a"})
    assert read(folder, API)["item"].tolist() == read(folder, API)["item"].tolist() == [0, 1, 3, 4]
    assert counts(folder) == {"incomplete records skipped": 1, "records with a bad magic number skipped": 1}


def test_no_record_is_made_from_the_two_sides_of_a_missing_slice(tmp_path):
    data = calls(8)
    folder = folder_with(tmp_path, "aging.api_event.data", {0: data[:100], 2: data[180:]})
    assert read(folder, API)["item"].tolist() == [0, 1, 5, 6, 7]
    assert counts(folder) == {"incomplete records skipped": 2, "slices missing or aged out": 1}


@pytest.mark.parametrize(("number", "part", "modules"), [(0, slice(60), [0, 1]), (3, slice(10, None), [1, 2])])
def test_without_a_magic_the_slice_number_tells_which_end_was_lost(tmp_path, number, part, modules):
    data = b"".join(struct.pack("<IIQQ", module, 0, 1, 2) for module in range(3))
    folder = folder_with(tmp_path, "npu_module_mem.data.0", {number: data[part]}, "device_0")
    assert read(folder, NPU_MODULE_MEM)["module"].tolist() == modules


def test_dictionary_keys_are_exact_and_the_last_line_wins(tmp_path):
    lines = {0: b"18446744073709551615:old\n7:a::b\nrubbish\n", 1: b"18446744073709551615:new\r\n"}
    folder = folder_with(tmp_path, "unaging.additional.hash_dic", lines)
    keys = np.array([2**64 - 1, 7, 2**64 - 2], np.uint64)
    assert Dictionaries(folder).names(keys).tolist() == ["new", "a::b", "18446744073709551614"]
    assert counts(folder) == {"unreadable dictionary lines skipped": 1}


def test_clocks_count_from_their_anchors_in_both_directions(tmp_path):
    device = RawCapture().write(tmp_path) / "device_0"
    log = device / "host_start.log.0"
    log.write_text(log.read_text().replace("cntvct_diff: 0", "cntvct_diff: 30"))
    folder = Folder(device)
    ticks = np.array([DEVICE_TICK - 5, DEVICE_TICK + 1], np.uint64)
    assert (folder.device_clock.wall(ticks) - EPOCH).tolist() == [300 - 100, 300 + 20]
    assert (folder.host_clock.wall(np.array([HOST_TICK + 7])) - EPOCH).tolist() == [300 + 70]


def test_a_host_without_a_frequency_counts_monotonic_nanoseconds(tmp_path):
    info = RawCapture().write(tmp_path) / "host/info.json"
    info.write_text(info.read_text().replace("100.000000", ""))
    assert Folder(info.parent).host_clock.wall(np.array([5 * 10**12 + 3])).tolist() == [EPOCH + 3]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [("start_info.0", "{", "start_info.0"), ("dev_start.log.0", "cntvct: x", "dev_start.log.0: cntvct")],
)
def test_damaged_metadata_is_named(tmp_path, name, text, cause):
    device = RawCapture().write(tmp_path) / "device_0"
    (device / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        _ = Folder(device).device_clock
