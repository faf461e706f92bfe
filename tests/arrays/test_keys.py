import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from npu_insight.arrays import keys
from npu_insight.arrays.grouping import distinct
from npu_insight.parsers.raw.text import Text

# Two columns of such values do not fit one word.
values = st.sampled_from([-(2**63), -1, 0, 1, 2, 2**40, 2**63 - 1])
rows = st.lists(st.tuples(values, values, values), max_size=12)


def columns(table):
    return list(np.array(table, np.int64).reshape(-1, 3).T)


@given(rows, rows)
def test_as_of_finds_the_latest_row_of_the_key(table, wanted):
    *key, time = columns(table)
    *sought, when = columns(wanted)
    expected = [
        max(
            ((row[2], at) for at, row in enumerate(table) if row[:2] == want[:2] and row[2] <= want[2]), default=(0, -1)
        )
        for want in wanted
    ]
    assert keys.as_of(key, time, sought, when).tolist() == [at for _, at in expected]


@given(rows, rows)
def test_last_match_order_and_occurrence_agree_with_python(table, wanted):
    last = {row: at for at, row in enumerate(table)}
    assert keys.last_match(columns(table), columns(wanted)).tolist() == [last.get(row, -1) for row in wanted]
    assert keys.order_by(*columns(table)).tolist() == sorted(range(len(table)), key=table.__getitem__)
    assert keys.occurrence(*columns(table)).tolist() == [table[:at].count(row) for at, row in enumerate(table)]


def test_a_rare_value_in_a_long_column_keeps_its_name():
    codes = np.zeros(50_000, np.int64)
    codes[7] = 9
    texts = Text.named(str, codes).tolist()
    assert (texts[7], texts.count("0")) == ("9", 49_999)


@given(st.integers(1, 40), st.lists(st.tuples(st.integers(0, 19_999), values), max_size=5))
def test_distinct_finds_rare_values_among_common_ones(common, rare):
    column = np.arange(20_000) % common + 5
    for row, value in rare:
        column[row] = value
    found, places = distinct(column)
    assert found.tolist() == sorted(set(column.tolist()))
    assert (found[places] == column).all()


def test_distinct_keeps_the_type_of_its_keys():
    for column in (
        np.array([2**64 - 1, 2**64 - 3, 2**64 - 1], np.uint64),
        np.array([2**63, 2**63 - 1], np.uint64),
        np.array([2**64 - 1, 0], np.uint64),
        np.array([127, -128] * 50, np.int8),
        np.array([b"b", b"a", b"b"]),
    ):
        found, places = distinct(column)
        assert (found.tolist(), found[places].tolist()) == (sorted(set(column.tolist())), column.tolist())
