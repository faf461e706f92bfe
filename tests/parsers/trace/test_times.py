import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from npu_insight.parsers.trace.times import pack, read_times

NUMBERS = st.from_regex(r"-?[0-9]{1,15}(\.[0-9]{1,18})?(e-?[0-1])?", fullmatch=True).filter(
    lambda text: abs(Fraction(text)) < 4 * 10**15
)


def nanoseconds(*texts):
    times = read_times([pack([text.encode() for text in texts])])
    return [time if valid else None for time, valid in zip(times.rounded().tolist(), times.valid, strict=True)]


@settings(max_examples=50)
@given(st.lists(st.tuples(NUMBERS, st.booleans()), min_size=1, max_size=6))
def test_times_are_exact_to_the_nearest_nanosecond(numbers):
    texts = [f'"{text}"' if quoted else text for text, quoted in numbers]
    assert nanoseconds(*texts) == [math.floor(Fraction(text) * 1000 + Fraction(1, 2)) for text, _ in numbers]


def test_epoch_microseconds_keep_their_nanoseconds():
    assert nanoseconds("1718180920003154.317", '"1718180920003154.9995"', '"1718180920003154"', '" 7.5\\t"') == [
        1718180920003154317,
        1718180920003155000,
        1718180920003154000,
        7500,
    ]


@pytest.mark.parametrize(
    "text", ["", '""', "null", "true", '"soon"', '"1.2.3"', '"NaN"', "[1]", "1e30", "9" * 16, "1" + "0" * 16, '"."']
)
def test_what_is_no_time_leaves_its_neighbours_alone(text):
    assert nanoseconds("1.5", text, "2") == [1500, None, 2000]
    assert nanoseconds(text) == [None]
