import itertools
import math
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from npu_insight.analysis.comparison import ABSENT, pair_rows
from npu_insight.analysis.devices import on_device
from npu_insight.analysis.memory_curves import Curve, Owner, Series
from npu_insight.analysis.operators import totals
from npu_insight.analysis.paging import page_rows
from npu_insight.analysis.rounding import rounded
from npu_insight.arrays.texts import contains, sort_keys
from npu_insight.storage.tables.kernels import LABEL

TEXTS = st.lists(st.sampled_from(["", "a", "B", "ab", "a%", None]), max_size=30)


def labels(texts):
    return pa.chunked_array([pa.array(texts, pa.string()).cast(LABEL)])


def hundredths(thousandths):
    return float((Decimal(thousandths) / 1000).quantize(Decimal("0.01"), ROUND_HALF_UP))


@given(st.lists(st.sampled_from([-1.0, 0.0, 2.5, math.nan]), min_size=20), st.integers(1, 4), st.booleans())
def test_pages_are_a_stable_sort_with_nan_last(keys, size, descending):
    sign = -1 if descending else 1
    order = sorted(range(len(keys)), key=lambda row: math.inf if math.isnan(keys[row]) else sign * keys[row])
    pages = [page_rows(np.array(keys), page, size, descending=descending) for page in range(1, len(keys) + 2)]
    assert np.concatenate(pages).tolist() == order


@given(TEXTS, st.sampled_from(["", "b", "%", "_"]))
def test_text_sorts_and_is_searched_literally(texts, wanted):
    plain = [text or "" for text in texts]
    assert [plain[row] for row in np.argsort(sort_keys(labels(texts)))] == sorted(plain)
    assert contains(labels(texts), wanted).tolist() == [wanted in text.lower() for text in plain]


@given(TEXTS, TEXTS)
def test_the_nth_row_of_a_name_pairs_with_the_nth(ours, theirs):
    expected = []
    for name in sorted({text or "" for text in ours + theirs}):
        sides = [[row for row, text in enumerate(side) if (text or "") == name] for side in (ours, theirs)]
        expected += itertools.zip_longest(*sides, fillvalue=ABSENT)
    pairs = pair_rows([labels(ours)], [labels(theirs)])
    assert list(zip(pairs.compare.tolist(), pairs.baseline.tolist(), strict=True)) == expected


@given(st.lists(st.integers(-(10**10), 10**10).map(lambda number: 5 * number)))
def test_a_decimal_half_rounds_away_from_zero(thousandths):
    assert rounded(np.array(thousandths) / 1000, 2).tolist() == list(map(hundredths, thousandths))


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 10**9))))
def test_totals(runs):
    kernels = {"type": labels([kind for kind, _ in runs]), "duration": pa.array([ns for _, ns in runs], pa.int64())}
    found = totals(pa.table(kernels), ["type"]).to_pylist()
    assert sorted(row["type"] for row in found) == sorted({kind for kind, _ in runs})
    assert all(first["total_time"] >= second["total_time"] for first, second in itertools.pairwise(found))
    for row in found:
        times = [ns for kind, ns in runs if kind == row["type"]]
        expected = [len(times), *map(hundredths, (sum(times), max(times), min(times)))]
        assert [row[name] for name in ("count", "total_time", "max_time", "min_time")] == expected


@given(st.integers(0, 2**32), st.integers(0, 400), st.integers(0, 600))
def test_thinning_keeps_the_extremes_of_every_series_in_a_window(seed, low, width):
    random = np.random.default_rng(seed)
    sparse = random.random(500) < 0.05
    masks = sparse, ~sparse, np.zeros(500, bool)
    series = [Series(Owner.GE, "reserved", np.flatnonzero(mask), random.random(mask.sum())) for mask in masks]
    curve = Curve(np.arange(500.0), series)
    points = curve.thinned(low, low + width, buckets=7)
    assert len(set(points)) == len(points) <= 7 * 4
    assert all(low <= point <= low + width for point in points)
    for each, drawn in zip(series, curve.values_at(points), strict=True):
        inside = each.values[(each.points >= low) & (each.points <= low + width)]
        assert not len(inside) or (np.nanmin(drawn), np.nanmax(drawn)) == (inside.min(), inside.max())


def test_a_device_that_the_table_lacks_gets_all_rows():
    ids = pa.chunked_array([[4, 5, None]], pa.int32())
    assert on_device(ids, "5").tolist() == [False, True, False]
    assert on_device(ids, "0").all() and on_device(ids, "").all()
