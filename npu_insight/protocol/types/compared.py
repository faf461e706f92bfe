"""Rows of a table that can be compared with a baseline."""

import functools
from typing import Generic, TypeVar

import msgspec

from npu_insight.errors import RequestError
from npu_insight.protocol.types.common import CardParams, PageParams, Wire

Row = TypeVar("Row")


class Compared(Wire, Generic[Row]):
    """A row, the baseline's row and their difference. Without a comparison, the last two are blank."""

    compare: Row
    baseline: Row
    diff: Row


class ComparedParams(CardParams, kw_only=True):
    """Names a card, and says whether to compare it with the baseline."""

    is_compare: bool = False


class ComparedPageParams(PageParams, kw_only=True):
    """One page of a table, alone or compared with the baseline."""

    is_compare: bool = False


@functools.cache
def wire_names(row: type[Wire]) -> dict[str, str]:
    """The wire's name for each field of a row."""
    return {field.name: field.encode_name for field in msgspec.structs.fields(row)}


def field_named(row: type[Wire], column: str) -> str:
    """The field of a row that a request names, to sort or filter by."""
    for field, name in wire_names(row).items():
        if name == column:
            return field
    raise RequestError(f"there is no column {column!r}; there are {', '.join(wire_names(row).values())}")
