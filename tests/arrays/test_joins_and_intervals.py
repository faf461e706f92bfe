import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from npu_insight.arrays.grouping import distinct, groups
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


@quick
@given(keys, keys, st.sampled_from([-(2**62), -5, 2**40]), st.sampled_from([1, 2**20]))
def test_lookup_in_keys_that_are_sorted_sparse_or_far_from_zero(known, wanted, shift, stride):
    known, wanted = ([key * stride + shift if 0 <= key < 10 else key for key in side] for side in (known, wanted))
    for order in (known, sorted(known)):
        expected = [order.index(key) if key in order else -1 for key in wanted]
        assert lookup(ints(order), ints(wanted)).tolist() == expected


@quick
@given(keys)
def test_distinct_keys_are_in_order_and_give_back_each_key(values):
    found, places = distinct(ints(values))
    assert (found.tolist(), found[places].tolist()) == (sorted(set(values)), values)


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
