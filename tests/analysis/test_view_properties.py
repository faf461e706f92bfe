"""The array algorithms of the advisors and views, each beside a plain loop."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from npu_insight.analysis.advice.rules import Rule
from npu_insight.analysis.advice.sequences import find_sequences
from npu_insight.analysis.views.communication import time_inside
from npu_insight.analysis.views.launches import enclosing, launches_inside
from npu_insight.analysis.views.locate import nearest
from npu_insight.analysis.views.totals import merged, totals_by
from npu_insight.arrays.arrow import to_texts
from npu_insight.arrays.intervals import union
from npu_insight.storage.timeline.slices import Slices

SPANS = st.lists(st.tuples(st.integers(-20, 40), st.integers(0, 30)), max_size=20, unique=True)


def columns(pairs):
    return np.array(pairs, np.int64).reshape(-1, 2).T


def slices(spans):
    start, duration = columns(spans)
    return Slices(np.arange(len(spans)), start, duration, 0 * start, 0 * start)


def holds(outer, inner):
    return outer[0] <= inner[0] and sum(inner) <= sum(outer)


@given(SPANS, SPANS)
def test_the_enclosing_slice_is_the_last_to_begin(outer, inner):
    def best(span):
        found = [row for row, each in enumerate(outer) if holds(each, span)]
        return max(found, key=lambda row: (outer[row][0], -outer[row][1]), default=-1)

    assert enclosing(slices(outer), slices(inner)).tolist() == list(map(best, inner))


@given(SPANS, SPANS)
def test_each_call_is_paired_with_its_launches(calls, launches):
    expected = [
        (call, launch)
        for call, span in enumerate(calls)
        for launch in [launches.index(each) for each in sorted(launches) if holds(span, each)] or [-1]
    ]
    assert list(zip(*launches_inside(slices(calls), slices(launches)), strict=True)) == expected


@given(SPANS, SPANS)
def test_time_inside_counts_covered_nanoseconds(stretches, spans):
    covered = {time for start, length in stretches for time in range(start, start + length)}
    found = time_inside(union(slices(stretches).start, slices(stretches).end), slices(spans))
    assert found.tolist() == [len(covered & set(range(start, start + length))) for start, length in spans]


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), max_size=40))
def test_sequences_are_found_within_a_thread(calls):
    calls.sort(key=lambda call: call[0])
    rules = [Rule(("a", "b|c")), Rule(("b",)), Rule(("a|b", "a", "a"))]
    expected = [
        (first, first + len(rule.steps) - 1, number)
        for first, (thread, _) in enumerate(calls)
        for number, rule in enumerate(rules)
        if len(run := [name for each, name in calls[first:] if each == thread]) >= len(rule.steps)
        and all("abcd"[name] in step for name, step in zip(run, rule.steps, strict=False))
    ]
    thread, name = columns(calls)
    assert list(zip(*find_sequences(rules, to_texts(list("abcd")), name, thread), strict=True)) == expected


EVENTS = st.lists(st.tuples(st.integers(0, 3000), st.integers(0, 2)), max_size=15)


@given(EVENTS, EVENTS)
def test_the_nearest_event_has_the_name_and_is_near(events, wanted):
    for (time, name), row in zip(wanted, nearest(*columns(events), *columns(wanted)), strict=True):
        gaps = [abs(when - time) for when, each in events if each == name and abs(when - time) <= 500]
        assert (row >= 0) == bool(gaps)
        assert not gaps or (abs(events[row][0] - time), events[row][1]) == (min(gaps), name)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(-5, 1 << 55)), max_size=30))
def test_totals_are_exact(rows):
    members = {code: [value for each, value in rows if each == code] for code in sorted({code for code, _ in rows})}
    expected = [(code, len(each), sum(each), min(each), max(each)) for code, each in members.items()]
    halves = [totals_by(*columns(half)) for half in (rows[::2], rows[1::2])]
    assert list(zip(*merged(halves), strict=True)) == expected
