import json
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_insight.errors import InputError
from npu_insight.parsers.base import Listing
from npu_insight.parsers.operator_bin import code, columns
from npu_insight.parsers.operator_bin.blocks import index_blocks
from npu_insight.parsers.operator_bin.find import find
from npu_insight.parsers.operator_bin.registers import Access, lay_out
from npu_insight.storage.health import Health
from npu_insight.storage.tables import operator as tables
from tests.inputs import operator_bin as made


async def rows(card, table, *names):
    return [tuple(row.values()) for row in (await card.table(table, names or None)).to_pylist()]


@pytest.mark.parametrize("content", [b"", b"short", b"\x7fELF" + bytes(range(256)), b'{"traceEvents": []}'])
def test_a_file_that_is_no_profile_is_refused_by_name(tmp_path, content):
    (tmp_path / "a.bin").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.bin is not a kernel profile"):
        find(Listing(tmp_path, ["a.bin"], [], named=True))


def test_other_binaries_in_a_folder_are_left_alone(tmp_path):
    made.write(tmp_path, *made.simulator_blocks())
    profiles = find(Listing(tmp_path, ["aicore_binary.bin", "visualize_data.bin"], []))
    assert [profile.path.name for profile in profiles] == ["visualize_data.bin"]


@given(st.data())
def test_a_cut_anywhere_keeps_exactly_the_whole_blocks(tmp_path_factory, data):
    contents = {5: b"12345", 6: b"1234", 7: b"123456"}
    blocks = [made.block(kind, content) for kind, content in contents.items()]
    size = data.draw(st.integers(12, sum(map(len, blocks))))
    path, health = made.write(tmp_path_factory.mktemp("cut"), b"".join(blocks)[:size]), Health()
    with path.open("rb") as file:
        whole = {block.type: block.read(file) for block in index_blocks(path, health) if not block.missing}
    assert whole == {kind: contents[kind] for kind, end in ((5, 17), (6, 36), (7, 54)) if size >= end}
    assert bool(health.remarks) == (size not in (20, 36, 56))


async def test_a_length_beyond_the_file_fails_only_its_block(tmp_path, open_card):
    huge = struct.pack("<QBBBB", 2**63, 13, 0, 0x5A, 0x5A) + b"{}"
    card = await open_card(made.write(tmp_path, *made.vector_blocks([10.0]), huge))
    assert await rows(card, tables.KERNEL_INFO, "name", "duration") == [("add", 10_000)]
    with pytest.raises(InputError, match=r"roofline block of .*cut short"):
        await card.table(tables.ROOFLINES)


async def test_unknown_and_repeated_blocks_are_counted(tmp_path, open_card):
    blocks = made.block(99, b"?"), made.block(5, {"name": "first"}), made.block(5, {"name": "second"}), bytes(20)
    card = await open_card(made.write(tmp_path, *blocks))
    assert await rows(card, tables.KERNEL_INFO, "name") == [("first",)]
    counts = {name: remark.count for name, remark in card.health().remarks.items()}
    assert counts == {"unknown blocks skipped": 1, "repeated blocks skipped": 1, "bytes of the file not read": 20}


@pytest.mark.parametrize("content", [b"{", b"[1]", b'{"Instructions": 5}', b'{"x":' + b"[" * 100_000])
async def test_a_damaged_block_leaves_the_others(tmp_path, open_card, content):
    card = await open_card(made.write(tmp_path, *made.simulator_blocks()[:3], made.block(4, content)))
    assert await rows(card, tables.LINES, "line", "cycles") == [(2, 400), (3, 100), (4, 20)]
    with pytest.raises(InputError, match="cannot read the instructions block of"):
        await card.table(tables.INSTRUCTIONS)


@pytest.mark.parametrize("declared", [True, False])
async def test_both_layouts_fill_the_same_tables(tmp_path, open_card, declared):
    card = await open_card(made.write(tmp_path, *made.simulator_blocks(declared=declared)))
    assert await rows(card, tables.INSTRUCTIONS, "address", "pipe", "file", "line", "cycles", "executed") == [
        (0x1000, "MTE2", made.SOURCE, 2, 400, 2),
        (0x1004, "VECTOR", made.SOURCE, 3, 100, 2),
        (0x1008, "MTE3", made.SOURCE, 4, 20, 1),
    ]
    first, second = made.CORES
    expected = [(first, 2, 100), (first, 3, 50), (second, 2, 300), (second, 3, 50), (second, 4, 20)]
    assert await rows(card, tables.LINE_CORES, "core", "line", "cycles") == expected
    assert await rows(card, tables.SOURCE_FILES) == [(made.SOURCE, made.TEXT)]


async def test_totals_leave_out_what_does_not_apply_and_do_not_overflow(tmp_path, open_card):
    samples = {"Percent": 1.5, "Details": {"IBuf_Empty": 3, "Others": 0}}
    instructions = [
        {"Address": "0x0", "Process Bytes": [-1, -1], "Cycles": [127, 127], "L2Cache Hit Rate": [-1.0, 40.0]},
        {"Address": "0x4", "Process Bytes": [-1, 64], "Stall Sampling(Not Issue)": samples},
    ]
    types = {"Process Bytes": 1, "Cycles": 1, "L2Cache Hit Rate": 4, "Stall Sampling(Not Issue)": 100}
    card = await open_card(made.write(tmp_path, made.instructions_block(instructions, types)))
    totals = await rows(card, tables.INSTRUCTIONS, "bytes", "cycles", "l2_hit_rate", "stalled_samples")
    assert totals == [(None, 254, 40.0, None), (64, None, None, 3)]
    assert await rows(card, tables.INSTRUCTION_STALLS) == [(4, "IBuf_Empty", 3)]


async def test_the_detail_blocks_become_numbers(tmp_path, open_card):
    cache = [{"Cacheline Id": i, "Hit": {"Value": [i, 1.0]}, "Miss": {"Value": [0, 0.0]}} for i in range(2)]
    extras = made.roofline_block(), made.block(14, {"Cacheline Records": cache})
    card = await open_card(made.write(tmp_path, *made.vector_blocks([100.0], peak="NA"), *extras))
    assert await rows(card, tables.BLOCK_TIMES) == [(0, "vector0", 100_000)]
    assert await rows(card, tables.PIPES, "pipe", "instructions", "cycles", "total_cycles") == [
        ("Vector", 5000, 70_000, 100_000),
        ("MTE2", 100, 60_000, 100_000),
        ("MTE3", 10, 10_000, 100_000),
        ("Scalar", None, 5_000, 100_000),
    ]
    assert await rows(card, tables.MEMORY_PATHS) == [(0, "vector0", "L2 -> UB", 12_800, 1_638_400, 15.258789, None)]
    assert await rows(card, tables.CACHES) == [(0, "L2 read", 900, 100), (0, "L2", 900, 100)]
    assert await rows(card, tables.ROOFLINES) == [("GM/L2", "GM Read + Write", 1.0, "Vec_FP32", 10.0, 4.0, 2.0, 50.0)]
    assert await rows(card, tables.CACHE_LINES) == [(1, 1, 0)]


@pytest.mark.parametrize(
    ("info", "expected"),
    [
        ({"op_type": "vector", "block_detail": [{"block_id": 3, "duration": [1.5]}]}, [(3, "vector0", 1500)]),
        (
            {"op_type": "AiCore", "block_detail": {"head_name": ["Core Type", "Duration (μs)"]}},
            [(None, "aicore", 2000)],
        ),
        (
            {"op_type": "mix", "mix_block_detail": {"head_name": ["Block ID", "Cube0 (μs)", "V0 (μs)", "V1 (μs)"]}},
            [(0, "cube0", 2000), (0, "vector1", 3000)],
        ),
    ],
)
async def test_block_times_of_each_chip_and_layout(tmp_path, open_card, info, expected):
    values = {"AiCore": ["AiCore", "2.0"], "mix": ["0", "2.0", "NA", "3.0"]}.get(info["op_type"])
    if values:
        next(grid for grid in info.values() if isinstance(grid, dict))["row"] = [{"value": values}]
    assert await rows(await open_card(made.write(tmp_path, made.block(5, info))), tables.BLOCK_TIMES) == expected


NUMBERS = st.integers(-(2**63), 2**63 - 1)
CELLS = st.lists(st.none() | NUMBERS | st.lists(NUMBERS, max_size=3), min_size=1, max_size=6)


@given(CELLS, st.sampled_from([(",", ":"), (", ", ": ")]))
def test_a_core_gets_its_own_number_or_else_the_first(cells, separators):
    instructions = [{"Address": "0x0"} | ({} if cell is None else {"N": cell}) for cell in cells]
    content = {"Instructions": instructions, "Instructions Dtype": {"Instructions": {"N": 1}}}
    grid = code.read_instructions(json.dumps(content, separators=separators).encode()).grids["N"]
    lists = [cell if isinstance(cell, list) else [cell] for cell in cells]
    for core in range(4):
        expected = [values[core if core < len(values) else 0] if values else None for values in lists]
        assert grid.layer(core).to_pylist() == expected


def test_one_long_row_cannot_multiply_the_memory(monkeypatch):
    monkeypatch.setattr(columns, "MAX_CELLS", 100)
    with pytest.raises(ValueError, match="more than the limit"):
        columns.read_numbers([b"[1]"] * 20 + [b"[1,2,3,4,5]"], int)


def test_a_register_keeps_its_track_and_a_freed_track_is_used_again():
    accesses = [[("R1", 2), ("R2", 4)], [("R2", 0), ("R1", 0)], [("R2", 0)], [("R3", 1), ("R2", 0)], [("R4", 1)]]
    tracks = lay_out([Access(name, 1, length) for name, length in row] for row in accesses)
    assert [[(s.name, s.progress, s.length) for s in row] for row in tracks] == [
        [("R1", 0, 2), ("R2", 0, 4)],
        [("R1", 1, 2), ("R2", 2, 4)],
        [("", 0, 0), ("R2", 2, 4)],
        [("R3", 0, 1), ("R2", 1, 4)],
        [("R4", 0, 1)],
    ]


def test_one_row_cannot_widen_all_others_without_end():
    assert columns.read_numbers([json.dumps([1] * 1024).encode(), None], int).layers == 1024
    with pytest.raises(ValueError, match="1,025 cores, and the limit is 1,024"):
        columns.read_numbers([json.dumps([1] * 1025).encode(), None], int)
    assert len(list(lay_out([Access(f"R{i}", 1, 2)] for i in range(512)))[-1]) == 512
    with pytest.raises(ValueError, match="more than 512 registers"):
        list(lay_out([Access(f"R{i}", 1, 2)] for i in range(513)))
