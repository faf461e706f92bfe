import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_insight.analysis.kernel.matching import costs_as_in
from npu_insight.analysis.kernel.summary import Code, Spot
from npu_insight.reports.kernel.diff import compare_kernels
from npu_insight.reports.kernel.report import kernel_report
from tests.inputs import operator_bin as made

FIRST, SECOND = made.CORES
SLICES = [
    (FIRST, "MTE2", "MOV_OUT_TO_UB", 0, 4),
    (FIRST, "MTE2", "MOV_OUT_TO_UB", 2, 3),
    (FIRST, "VECTOR", "WAIT_FLAG", 0, 4),
    (FIRST, "VECTOR", "VADD", 4, 6),
    (FIRST, "CACHEMISS", "0x1000", 0, 50),
    (SECOND, "VECTOR", "VADD", 2, 10),
]


@pytest.fixture
def report(tmp_path, open_card):
    async def make(*blocks):
        return await kernel_report(await open_card(made.write(tmp_path, *blocks)))

    return make


@pytest.fixture
def compare(tmp_path, open_card):
    async def make(*runs):
        return await compare_kernels(
            [await open_card(made.write(tmp_path / str(i), *run)) for i, run in enumerate(runs)]
        )

    return make


def rows(report, key):
    return report.section(key).blocks[0].rows


async def test_counters(report):
    found = await report(*made.vector_blocks([100.0, 150.0], duration=160.0), made.roofline_block())
    assert (found.name, found.duration) == ("add", 160_000)
    assert found.summary.startswith("The kernel took 160 µs. On the vector cores, Vector is active for 56.0%")
    assert rows(found, "pipes")[1] == ["MTE2", "vector", 48.0, 60_000, 100, 16384]
    assert rows(found, "balance") == [["vector", 2, 100_000, 125_000, 150_000, "block 1 vector0"]]
    each, both = (pytest.approx(cores * 12.7157, rel=1e-4) for cores in (1, 2))
    assert rows(found, "memory") == [["L2 -> UB", each, 25.0, 12_800 * 128, both]]
    assert found.section("memory").blocks[1].metrics[0].value == 90.0
    table, plot = found.section("roofline").blocks
    assert table.rows == [["GM Read + Write", "GM/L2", "memory", 50.0, 4.0, 2.0]]
    assert [(series.x, series.y) for series in plot.series] == [([1, 10, 40], [1, 10, 10]), ([4], [2])]


async def test_a_simulator_run(report):
    found = await report(*made.simulator_blocks(slices=SLICES))
    assert found.duration == 12_000
    assert rows(found, "overlap") == [[FIRST, 10_000, 5_000, 6_000, 1_000, 20.0], [SECOND, 10_000, 0, 10_000, 0, None]]
    assert [row[:4] for row in rows(found, "pipes")] == [
        ["Vector", "vector", 80.0, 8_000],
        ["MTE2", "vector", 25.0, 2_500],
    ]
    assert rows(found, "lines")[0] == [f"{made.SOURCE}:2", 400, pytest.approx(100 * 400 / 520), "copy_in();"]
    assert [row[0] for row in rows(found, "instructions")] == ["MOV_OUT_TO_UB", "VADD", "MOV_UB_TO_OUT"]
    (listing,) = found.section("source").blocks
    assert [(line.number, line.values[:1]) for line in listing.lines] == [
        (1, []),
        (2, [400]),
        (3, [100]),
        (4, [20]),
        (5, []),
    ]


async def test_the_trace_of_one_core(tmp_path, open_card):
    names = [
        {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": n}} for pid, n in ((1, "MTE2"), (2, "VECTOR"))
    ]
    slices = [{"ph": "X", "name": "OP", "pid": pid, "tid": 1, "ts": pid, "dur": 2} for pid in (1, 2)]
    (tmp_path / "trace.json").write_text(json.dumps({"profilingType": "op", "traceEvents": names + slices}))
    found = await kernel_report(await open_card(tmp_path / "trace.json"))
    assert rows(found, "overlap") == [["core", 3_000, 2_000, 2_000, 1_000, 50.0]]


async def test_a_run_that_recorded_nothing(report):
    info = {"name": "", "op_type": "vector", "duration": 0.0, "block_dim": "", "cur_freq": ""}
    found = await report(made.block(5, info), made.block(8, {"core_memory_map": []}))
    assert (found.duration, found.findings, found.sections, found.facts) == (None, [], [], [])
    assert "recorded nothing" in found.summary


async def test_a_file_cut_short_is_reported_from_its_whole_blocks(report):
    found = await report(b"".join(made.vector_blocks())[:-50])
    assert (found.duration, [section.key for section in found.sections]) == (100_000, ["balance", "memory"])


async def test_a_diff_leads_with_the_cause_and_keeps_the_regression(compare):
    before = made.vector_blocks([150.0], transfers=1000, mte2=70_000)
    found = await compare(before, made.vector_blocks([100.0], transfers=100, mte2=20_000, conflicts=5_000))
    assert found.durations == [150_000, 100_000]
    assert found.cause == (
        "The cause is far fewer, larger MTE2 transfers (1,000 → 100 a core, 1.6 KiB → 16 KiB each): "
        "that pipe is active for 50 µs less. Vector work is unchanged."
    )
    assert {c.name: c.change for c in found.changes if c.change} == {"MTE2": -50_000, "UB bank conflicts": 5_000}


async def test_the_same_work_in_more_blocks_than_cores_is_no_less_work(compare):
    halves = {"vector": 35_000, "scalar": 2_500, "mte2": 30_000, "mte3": 5_000, "transfers": 50, "requests": 6_400}
    found = await compare(made.vector_blocks([100.0] * 40), made.vector_blocks([50.0] * 80, duration=100.0, **halves))
    assert found.cause == "It runs as 80 blocks, not 40."
    assert {change.change for change in found.changes} == {0}


async def test_a_diff_does_not_blame_a_pipe_that_did_not_change(compare):
    found = await compare(made.vector_blocks([100.0]), made.vector_blocks([200.0]))
    assert found.cause.startswith("No pipe accounts for that")


async def test_what_was_not_collected_is_no_change(compare):
    found = await compare([made.block(5, {"duration": 0.0})], made.vector_blocks())
    assert (found.durations, found.changes, found.cause) == ([None, 100_000], [], "")


async def test_three_runs_under_the_roof(compare):
    found = await compare(*([made.roofline_block(performance)] for performance in (1.0, 2.0, 3.0)))
    table, plot = next(section for section in found.sections if section.key == "roofline").blocks
    assert table.rows[0][2:] == [25.0, 50.0, 75.0, "+50.0 points"]
    assert (plot.series[1].y, plot.series[1].labels) == ([1.0, 2.0, 3.0], ["A", "B", "C"])


async def test_lines_are_followed_through_an_edit(compare):
    slices = [(FIRST, "VECTOR", "VADD", 0, 52)]
    edited = "// A new comment.\n" + made.TEXT.replace("copy_in()", "copy_in_bulk()")
    after = made.simulator_blocks(((10, 30), (50, 50), (0, 20)), text=edited, first_line=3, slices=slices)
    found = await compare(made.simulator_blocks(slices=slices), after)
    lines = [(c.name, c.times, c.detail) for c in found.changes if c.group == "line"]
    assert lines == [(f"{made.SOURCE}:3", [40_000, 4_000], "copy_in_bulk();")]


TEXTS = st.lists(st.sampled_from("abcdef"), max_size=12)


@given(TEXTS, TEXTS)
def test_following_lines_loses_and_merges_nothing(old, new):
    spots = [Spot("/old/k.cpp", n + 1, "", n + 1, 0.0) for n in range(len(old))]
    costs = costs_as_in(Code(lines=spots, sources={"/old/k.cpp": old}), Code(sources={"/new/k.cpp": new}))
    assert sorted(costs.values()) == [spot.cost for spot in spots]
    assert all(file == "/new/k.cpp" and line <= len(new) for file, line in costs)
