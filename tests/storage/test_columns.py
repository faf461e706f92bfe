import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_insight.storage.columns import pack_column, unpack_array, unpack_column


@st.composite
def integer_columns(draw):
    """Any values, or a walk of small steps that may wrap round."""
    kind = np.iinfo(draw(st.sampled_from([np.int32, np.int64])))
    anywhere = st.integers(kind.min, kind.max) | st.sampled_from([kind.min, kind.max])
    if draw(st.booleans()):
        return np.array(draw(st.lists(anywhere)), kind.dtype)
    step = 2 ** draw(st.integers(0, 30))
    return np.cumsum([draw(anywhere), *draw(st.lists(st.integers(-step, step)))], dtype=kind.dtype)


@given(integer_columns())
def test_integers_come_back_exactly(values):
    packed = pack_column(pa.array(values))
    found = unpack_array(packed)
    assert (found.dtype, found.tolist(), found.flags.writeable) == (values.dtype, values.tolist(), False)
    assert unpack_column(packed).equals(pa.array(values))


@pytest.mark.parametrize(
    "column",
    [
        pa.array([1, None, 3]),
        pa.array([0.5, 2.0]),
        pa.array([True, False]),
        pa.array(["a", None, "a"]).dictionary_encode(),
        pa.array(range(9)).slice(4, 3),
    ],
)
def test_other_columns_come_back_from_any_pieces(column):
    assert unpack_column(pack_column(pa.chunked_array([column[:1], column[1:]]))).equals(column)


def test_times_take_the_room_of_their_steps():
    times = 1_750_000_000_000_000_000 + np.random.default_rng(1).integers(0, 60_000, 10_000).cumsum()
    assert len(pack_column(pa.array(times))) < 2.1 * len(times)
