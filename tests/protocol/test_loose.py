import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_insight import handlers
from npu_insight.errors import RequestError
from npu_insight.protocol.loose import read_params
from npu_insight.protocol.registry import COMMANDS
from npu_insight.protocol.types.common import PageParams, Params


class Lane(Params):
    pid: str = ""


class Sample(Params):
    name: str
    start_time: int = 7
    size: float | None = None
    lanes: list[Lane] = []
    types: list[str] = []


def test_absent_values_take_their_defaults():
    raw = {"name": "a", "startTime": "", "size": [], "lanes": None, "unknown": 1}
    assert read_params(raw, Sample) == Sample("a")


def test_numbers_and_text_stand_for_one_another():
    raw = {"name": 12, "startTime": "3.9", "size": "2.5", "lanes": [{"pid": 4}], "types": "Add"}
    assert read_params(raw, Sample) == Sample("12", 3, 2.5, [Lane("4")], ["Add"])
    assert read_params({"name": "a", "startTime": 0}, Sample).start_time == 0


@pytest.mark.parametrize(
    ("raw", "cause"),
    [({}, "name"), ({"name": {"a": 1}}, "name"), ({"name": "a", "startTime": "soon"}, "startTime"), (3, "object")],
)
def test_an_error_names_the_field(raw, cause):
    with pytest.raises(RequestError, match=cause):
        read_params(raw, Sample)


def test_pages_and_orders_have_two_spellings():
    first, second = (read_params(raw, PageParams) for raw in ({"current": "2"}, {"currentPage": 3, "order": "DESC"}))
    assert (first.page, first.descending, second.page, second.descending) == (2, False, 3, True)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(), lambda inner: st.lists(inner, max_size=3)
)


@given(JSON)
def test_any_value_in_any_field_is_taken_or_refused(value):
    handlers.load()
    for command in COMMANDS.values():
        for name in command.params.__struct_encode_fields__:
            with contextlib.suppress(RequestError):
                assert isinstance(read_params({name: value}, command.params), command.params)


@pytest.mark.parametrize(
    ("command", "field", "sized", "limit"),
    [
        ("unit/systemView", "pageSize", int, 10_000),
        ("unit/kernelE2ETime", "pageSize", int, 10_000),
        ("unit/systemView", "searchName", lambda n: "a" * n, 65_536),
        ("Memory/view/operator", "filters", lambda n: {"name": "a" * n}, 65_536),
        ("parse/cards", "cards", lambda n: ["a"] * n, 65_536),
        ("operator/details", "filters", lambda n: ["{}"] * n, 64),
        ("unit/eventView", "filterCondition", lambda n: ["{}"] * n, 64),
        ("unit/kernelDetails", "filterCondition", lambda n: ["{}"] * n, 64),
    ],
)
def test_a_parameter_past_its_limit_is_refused(command, field, sized, limit):
    handlers.load()
    read_params({field: sized(limit)}, COMMANDS[command].params)
    with pytest.raises(RequestError, match=f"{limit}|{limit:,}"):
        read_params({field: sized(limit + 1)}, COMMANDS[command].params)
