"""Every layout, against bytes that `struct` packs from the documented format."""

import re
import struct
from pathlib import Path

import numpy as np
import pytest

from npu_insight.parsers.raw.catalogue import LAYOUTS, read_kind, unknown_streams
from npu_insight.parsers.raw.folder import Folder
from tests.inputs.raw_capture import RawCapture, tensor

SHORTHAND = {"HOST": "magic level type thread length tick", "STARS": "word magic", "TRACK": "mode tag length"}
SHORTHAND |= {"READINGS": "QII" * 55}
TEXT = re.sub(
    "|".join(SHORTHAND), lambda word: SHORTHAND[word[0]], Path(__file__).with_name("documented_layouts.txt").read_text()
)
DOCUMENTED = {name: rest for name, *rest in map(str.split, TEXT.replace("\n ", " ").splitlines()[1:])}
SAMPLES = {"B": 0x80, "H": 0x8100, "I": 0x8203_0400, "L": 0x8203_0400, "Q": 0x8506_0708_090A_0B00}
SAMPLES |= {"i": -(2**30), "q": -(2**62), "d": 0.5}


def items(form):
    """A different value for each item of the format, with every byte in use."""
    codes = [
        each for n, code in re.findall(r"(\d*)(\D)", form) for each in ([n] if code == "s" else code * int(n or 1))
    ]
    return [SAMPLES[code] + n % 127 if code in SAMPLES else b"text %d" % n for n, code in enumerate(codes)]


def flat(value):
    if isinstance(value, np.void):
        return [item for name in value.dtype.names for item in flat(value[name])]
    return [item for each in value for item in flat(each)] if value.ndim else [value.item()]


def decode(name, form):
    values = items(form)
    return np.frombuffer(struct.pack(f"<{form}", *values), LAYOUTS[name].dtype)[0], values


def read(folder, chip, name, streams):
    capture = RawCapture(chip)
    capture.streams.update(streams)
    place = Folder(capture.write(folder, slice_bytes=50) / next(iter(streams)).partition("/")[0])
    return [record for _, records in read_kind(place, LAYOUTS[name]) for record in records]


def test_every_layout_is_tested_and_in_the_manual():
    assert set(LAYOUTS) == {*DOCUMENTED, "biu_flow", "biu_cycles", "ccu_channels"}
    manual = (Path(__file__).parents[3] / "docs/raw-records.md").read_text("utf-8")
    assert [name for name in LAYOUTS if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_layout_has_its_size_and_its_fields(name):
    size, form, *fields = DOCUMENTED[name]
    assert LAYOUTS[name].dtype.itemsize == struct.calcsize(f"<{form}") == int(size)
    record, values = decode(name, form)
    assert {field.partition("=")[0] for field in fields} == set(record.dtype.names)
    index = -1
    for field, _, place in (field.partition("=") for field in fields):
        index = int(place or index + 1)
        found = flat(record[field])
        if field == "readings" and name != "low_power":  # a word of padding follows each
            assert found == [value for n, value in enumerate(values[index:]) if n % 3 != 2]
        elif field == "entries":  # each is 33 items, of which some are reserved
            assert found == [values[index + first + n] for first in (0, 33) for n in range(24) if n != 14]
        else:
            assert found == values[index : index + len(found)], field


def test_ccu_channels_lie_in_padded_blocks():
    record, words = decode("ccu_channels", "704I")
    for channel, first in {0: 0, 11: 55, 12: 64, 119: 631, 120: 646, 121: 651, 123: 661, 124: 678, 127: 693}.items():
        assert flat(record[f"channel_{channel}"]) == [
            words[first + 1] << 32 | words[first],
            *words[first + 2 : first + 5],
        ]


def test_24_bit_and_12_bit_counters(tmp_path):
    wide, narrow = [0xABCDE0 + n for n in range(6)], [0xF00 + n for n in range(20)]
    flow = struct.pack("<HH18sQH", 1, 2, b"".join(value.to_bytes(3, "little") for value in wide), 2**50, 3)
    cycles = sum(value << 12 * n for n, value in enumerate(narrow)).to_bytes(30, "little") + struct.pack("<H", 0x8001)
    cube = bytes(32) + b"".join(flow[n : n + 8] + cycles[n : n + 8] for n in range(0, 32, 8))
    streams = {"device_0/data/instr.group_0_aic.0": cube * 2, "device_0/data/instr.group_0_aiv1.0": bytes(32) + cycles}
    assert LAYOUTS["biu_flow"].dtype.itemsize == LAYOUTS["biu_cycles"].dtype.itemsize == 32
    assert [flat(each) for each in read(tmp_path / "a", 5, "biu_flow", streams)] == [[1, 2, *wide, 2**50, 3]] * 2
    expected = [*narrow[:6], 0x8001_F0F_F0E_F08_F07]
    assert [flat(each) for each in read(tmp_path / "b", 5, "biu_cycles", streams)] == [expected] * 3


def test_the_310s_track_is_walked_by_length(tmp_path):
    def state(task):
        return struct.pack("<BBHLHHHHQLL", 1, 3, 32, 0, 0, 1, 2, task, 99, 0, 0)

    other = struct.pack("<BBH", 1, 4, 112).ljust(112, b"\3")
    found = read(
        tmp_path, 0, "task_state_310", {"device_0/data/ts_track.data.0": state(7) + other + state(8) + b"\0" * 9}
    )
    assert [record["task"] for record in found] == [7, 8]


@pytest.mark.parametrize(("size", "name"), [(184, "short_scheduler_sample"), (304, "scheduler_sample")])
def test_the_size_of_scheduler_samples_is_told_by_their_marks(tmp_path, size, name):
    streams = {"device_0/data/tscpu.data.0": (b"\xab" * 4).ljust(size, b"\0") * 3}
    kinds = ("short_scheduler_sample", "scheduler_sample")
    assert {kind: len(read(tmp_path / kind, 1, kind, streams)) for kind in kinds} == dict.fromkeys(kinds, 0) | {name: 3}


def test_captured_operators_of_both_lengths(tmp_path):
    def record(form, *middle):
        body = struct.pack(form, 1, 0, 3, 4, 0, 8, 55, 66, *middle, 1, 1) + tensor([2, 3])
        return struct.pack("<HHIIIQ", 0x5A5A, 5000, 0, 0, len(body), 9) + body

    streams = {"host/data/unaging.variable.capture_op_info": record("<6I2Q2I") + record("<6I4Q2I", 77, 0)}
    found = read(tmp_path, 5, "capture_op_info_variable", streams)
    assert [(each["name"], each["attributes"], each["hf32"]) for each in found] == [(55, 0, 1), (55, 77, 1)]


def test_files_of_an_unknown_kind_or_of_another_chip_are_named(tmp_path):
    capture = RawCapture(5)
    for kind in ("hbm.data", "nic.data", "novel.data", "ub.data"):
        capture.on_device(kind, 128, b"")
    assert unknown_streams(Folder(capture.write(tmp_path) / "device_0")) == ["novel.data.0", "ub.data.0"]
