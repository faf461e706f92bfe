"""The array code of the timeline, against plain loops."""

import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from npu_insight.analysis.timeline import drawing
from npu_insight.analysis.timeline.arrows import Arrows, thin_arrows
from npu_insight.analysis.timeline.drawing import merge_lanes, thin_samples, thin_slices
from npu_insight.analysis.timeline.selection import covered_time, self_times, totals
from npu_insight.storage.timeline.depths import assign_depths
from npu_insight.storage.timeline.slices import Ends, Flows, Slices

events = st.lists(st.tuples(st.integers(0, 200), st.integers(0, 60), st.integers(0, 3)), max_size=40)


def lane(rows, first_id=0):
    start, duration, name = np.array(sorted(rows, key=lambda row: row[0]), np.int64).reshape(-1, 3).T.copy()
    return Slices(np.arange(len(start)) + first_id, start, duration, assign_depths(start, start + duration), name)


@given(events, st.integers(-10, 270), st.integers(0, 100))
def test_a_window_holds_what_overlaps_or_touches_it(rows, start, width):
    slices = lane(rows)
    expected = [i for i in range(len(slices)) if slices.start[i] <= start + width and slices.end[i] >= start]
    assert slices.within(start, start + width).id.tolist() == expected


@given(events, st.integers(0, 100), st.integers(1, 30))
def test_the_longest_slice_of_each_step_is_drawn(rows, start, step):
    slices = lane(rows).within(start, start + 1000 * step)
    expected = []
    for depth in sorted(set(slices.depth.tolist())):
        groups, limit = [[]], start + step
        for row in np.flatnonzero(slices.depth == depth):
            if slices.start[row] > limit:
                groups.append([])
                limit = slices.start[row] + step
            groups[-1].append((slices.duration[row], slices.id[row]))
        expected += [max(group)[1] for group in groups if group]
    assert thin_slices(slices, start, start + 1000 * step).id.tolist() == expected


@given(events, events)
def test_merged_slices_never_cover_each_other(first, second):
    merged = merge_lanes([lane(first), lane(second, 100)])
    assert len(merged) == len(first) + len(second)
    for a, b in itertools.combinations(range(len(merged)), 2):
        assert merged.depth[a] != merged.depth[b] or merged.end[a] <= merged.start[b]


@given(events)
def test_self_time_leaves_out_whole_slices_one_level_down(rows):
    slices = lane(rows)
    expected = [
        duration - slices.duration[(slices.depth == depth + 1) & (slices.start >= start) & (slices.end <= end)].sum()
        for start, end, duration, depth in zip(slices.start, slices.end, slices.duration, slices.depth, strict=True)
    ]
    assert self_times(slices).tolist() == expected


@given(events, st.integers(0, 200), st.integers(0, 100))
def test_covered_time_counts_each_instant_once(rows, start, width):
    instants = {time for begin, duration, _ in rows for time in range(begin, begin + duration)}
    assert covered_time(lane(rows), start, start + width) == len(instants & set(range(start, start + width)))


@given(events, events)
def test_totals_by_name(first, second):
    found = totals([lane(first), lane(second)], 0, None, by_depth=True)
    assert {total.name for total in found} == {row[2] for row in first + second}
    for total in found:
        durations = [duration for _, duration, name in first + second if name == total.name]
        assert (total.occurrences, total.duration) == (len(durations), sum(durations))
        assert (total.shortest, total.longest) == (min(durations), max(durations))
        assert total.lanes == [i for i, rows in enumerate([first, second]) if any(r[2] == total.name for r in rows)]


def test_a_thinned_counter_keeps_its_peaks_and_its_ends():
    values = np.random.default_rng(1).random((100_000, 1))
    values[31_337], values[77_001] = 9, -9
    rows = thin_samples(values)
    assert len(rows) <= drawing.COUNTER_SAMPLES + 2
    assert {0, 31_337, 77_001, 99_999} <= set(rows.tolist())
    assert (np.diff(rows) >= 0).all()


def arrows(rows):
    connection, begin, finish = np.array(rows, np.int64).reshape(-1, 3).T
    zero, yes = np.zeros(len(begin), np.int32), np.ones(len(begin), bool)
    return Arrows.of(Flows(Ends(zero, begin, zero), Ends(zero + 1, finish, zero), connection, yes, yes), yes)


@given(
    st.lists(st.tuples(st.integers(0, 300), st.integers(0, 90)), max_size=30), st.integers(0, 200), st.integers(1, 40)
)
def test_an_arrow_is_drawn_if_either_end_is_first_in_its_step(rows, start, step):
    rows = [(number, begin, begin + length) for number, (begin, length) in enumerate(sorted(rows))]
    firsts = set()
    for column in (1, 2):
        steps = {row[column] // step: row[0] for row in sorted(rows, key=lambda row: row[column])[::-1]}
        firsts.update(steps.values())
    expected = [number for number, _, finish in rows if number in firsts and finish >= start]
    assert thin_arrows(arrows(rows), start, start + 500 * step, 0).tolist() == expected


def test_a_fan_keeps_arrows_that_end_a_step_apart():
    fan = arrows([(7, 0, time) for time in (100, 104, 108, 112, 116, 200, 203)])
    assert fan.target.time[thin_arrows(fan, 0, 10_000, 0)].tolist() == [100, 112, 200]
