import contextlib

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from npu_insight.storage.tables.timeline import SLICES
from npu_insight.storage.timeline.args import ArgsWriter
from npu_insight.storage.timeline.binding import bind_sources, bind_targets
from npu_insight.storage.timeline.depths import assign_depths
from npu_insight.storage.timeline.drafts import NewEnds, NewFlows, NewLane, NewSamples, NewSlices
from npu_insight.storage.timeline.ties import order_ties
from npu_insight.storage.timeline.writer import write_timeline
from npu_insight.storage.writer import StoreWriter
from tests.inputs.trace_text import pick, read_back

A = np.array


@st.composite
def lanes(draw):
    """Starts and ends: from sparse to piled high, some nested and some of no length."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    count, longest = draw(st.sampled_from([0, 1, 2, 7, 64, 300])), draw(st.sampled_from([1, 4, 30, 1000]))
    start = np.sort(rng.integers(0, 200, count))
    if draw(st.booleans()):
        return start, start + rng.integers(0, longest, count)
    block = 2 ** rng.integers(0, 7, count)
    return start, (start // block + 1) * block


def first_fit(intervals):
    ends, depths = [], []
    for start, end in intervals:
        depth = next((depth for depth, busy in enumerate(ends) if busy <= start), len(ends))
        ends[depth : depth + 1] = [end]
        depths.append(depth)
    return depths


@settings(max_examples=200)
@given(lanes())
def test_a_slice_takes_the_lowest_free_depth(lane):
    assert assign_depths(*lane).tolist() == first_fit(zip(*lane, strict=True))


@given(lanes(), lanes())
def test_ordering_ties_moves_only_equal_starts_of_one_lane(first, second):
    start = np.concatenate([first[0], second[0]])
    order = order_ties(start, np.unique([0, len(first[0]), len(start)]))
    assert start[order].tolist() == start.tolist()
    assert sorted(order[: len(first[0])]) + sorted(order[len(first[0]) :]) == list(range(len(start)))


def test_ties_take_the_order_that_gcc_s_sort_leaves():
    order = order_ties(np.arange(20) // 4, A([0, 20]))
    assert order.tolist() == [1, 2, 3, 0, 4, 5, 6, 7, 10, 11, 9, 8, 12, 13, 14, 15, 16, 17, 18, 19]


def test_a_group_is_placed_as_one():
    assert assign_depths(A([0, 1, 2, 6, 8]), A([1, 3, 3, 8, 9]), A([5, 0, 0, 5, 0])).tolist() == [0, 1, 2, 0, 0]


@settings(max_examples=100)
@given(lanes())
def test_flows_bind_to_the_slices_that_a_search_finds(lane):
    start, end = lane
    times, rows = np.arange(-1, 260), range(len(start))
    exact = [next((row for row in rows if start[row] == time), None) for time in times]
    holding = [max(np.flatnonzero((start <= time) & (time <= end)), default=-1) for time in times]
    assert bind_sources(start, end, times).tolist() == [
        h if e is None else e for e, h in zip(exact, holding, strict=True)
    ]
    assert bind_targets(start, times).tolist() == [min(np.flatnonzero(start >= time), default=-1) for time in times]


@contextlib.contextmanager
def writing(path):
    with contextlib.closing(StoreWriter(path, [])) as out:
        yield out
        out.finish()


def test_a_timeline_from_arrays(tmp_path):
    counter = NewLane("counter", series=["a", "b"], samples=NewSamples(A([50, 0]), A([[1, 2], [3, 4]]), 0))
    tree = [NewLane("process", children=[NewLane("thread", 4, children=[NewLane("thread", 0)]), counter])]
    table = pa.table({"n": [1, None], "m": [2, 3], "stack": pa.array(["x" * 40_000, "y"]).dictionary_encode()})
    with writing(tmp_path / "store") as out:
        args = ArgsWriter(out)
        numbers = np.concatenate([args.add_table(table, ["n"], ["stack"]), args.add_texts([b'{"k": 1.0}']), [-1]])
        slices = NewSlices(A([0, 4, 4, 4]), A([7, 5, 2, 2]), A([8, 6, 9, 3]), A([0, 1, 2, 1]), args=numbers)
        flows = [
            NewFlows("z", NewEnds(A([1])), NewEnds(A([0])), A([9]), in_details=False),
            NewFlows("a", NewEnds(lane=A([4]), time=A([8])), NewEnds(lane=A([0]), time=A([6]))),
        ]
        write_timeline(out, tree, ["f", "g", "f"], slices, flows)
    timeline = read_back(tmp_path / "store")
    assert pick(timeline.lanes, "parent", "first_slice", "slices", "max_depth") == [
        (-1, 0, 0, 0),
        (0, 0, 3, 2),
        (1, 3, 1, 1),
        (0, 4, 0, 0),
    ]
    assert pick(timeline.slices, "name", "start", "depth", "args", "aside") == [
        ("f", 2, 0, '{"k":"1.0"}', {}),
        ("g", 2, 1, "", {}),
        ("g", 5, 1, '{"m":3}', {"stack": "y"}),
        ("f", 7, 0, '{"n":"1","m":2}', {"stack": "x" * 40_000}),
    ]
    assert pick(timeline.flows, "category", "from_slice", "from_time", "to_slice", "to_time", "in_details") == [
        ("a", 0, 8, 3, 6, True),
        ("z", 2, 5, 3, 7, False),
    ]
    assert pick(timeline.counters, "time", "series", "value") == [(0, 0, 3), (0, 1, 4), (50, 0, 1), (50, 1, 2)]
    assert timeline.span == (0, 50)


def test_runs_end_with_lanes_and_with_chunks(tmp_path):
    size = SLICES.chunk_rows
    start = np.arange(size + 10)
    with writing(tmp_path / "store") as out:
        slices = NewSlices((start >= 4).astype(np.int32), start, start + 1, np.zeros(len(start), np.int32))
        write_timeline(out, [NewLane("thread", 0), NewLane("thread", 1)], ["op"], slices)
    assert pick(read_back(tmp_path / "store").runs, "lane", "first_slice", "slices", "start", "end") == [
        (0, 0, 4, 0, 4),
        (1, 4, size - 4, 4, size),
        (1, size, 10, size, size + 10),
    ]
