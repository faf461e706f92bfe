import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from npu_insight.arrays.grouping import groups
from npu_insight.arrays.intervals import Intervals, overlap
from npu_insight.arrays.joins import lookup

quick = settings(max_examples=100, derandomize=True, deadline=None)
keys = st.lists(st.integers(0, 9)) | st.lists(st.sampled_from([-(2**63), -1, 0, 3, 2**40, 2**63 - 1]))
spans = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 6)), max_size=6)


def ints(values):
    return np.array(values, np.int64)


def moments(intervals):
    return [time for start, end in zip(*intervals, strict=True) for time in range(start, end)]


@quick
@given(keys, keys)
def test_lookup_finds_the_first_equal_key(known, wanted):
    assert lookup(ints(known), ints(wanted)).tolist() == [known.index(key) if key in known else -1 for key in wanted]


def test_groups_come_in_key_order_and_keep_row_order():
    found = [(key, rows.tolist()) for key, rows in groups(ints([2, 1, 2, 2]), ints([5, 9, 4, 5]))]
    assert found == [((1, 9), [1]), ((2, 4), [2]), ((2, 5), [0, 3])]
    assert list(groups(ints([]))) == []


@quick
@given(spans, spans, spans)
def test_overlap_equals_set_arithmetic(first, second, third):
    given_ = [Intervals(ints([s for s, _ in x]), ints([s + n for s, n in x])) for x in (first, second, third)]
    computing, communication, others = (set(moments(intervals)) for intervals in given_)
    busy = computing | communication
    whole = set(range(min(busy | others), max(busy | others) + 1)) if busy else set()
    expected = [computing, communication, communication - computing, whole - busy]
    assert [moments(intervals) for intervals in overlap(*given_)] == [sorted(times) for times in expected]
