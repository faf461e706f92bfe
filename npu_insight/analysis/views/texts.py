"""Columns of text, asked about once for each distinct text."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from npu_insight.analysis.paging import per_text
from npu_insight.storage.timeline.columns import to_arrow
from npu_insight.storage.timeline.slices import Ints


def matches(column: Any, pattern: str) -> Ints:
    """Which rows the regular expression is found in."""
    return per_text(column, lambda texts: pc.match_substring_regex(texts, pattern))


def places(column: Any, texts: pa.Array) -> Ints:
    """For each row, where its text is among `texts`, or -1."""
    return per_text(column, lambda own: pc.index_in(own, value_set=texts).fill_null(-1))


def codes(column: Any) -> Ints:
    """Small numbers that are equal where the texts are."""
    return per_text(column, lambda texts: texts.dictionary_encode().indices)


def pick(column: Any, rows: Ints) -> list[Any]:
    """A few rows as Python values."""
    taken = column.take(to_arrow(rows))
    values: list[Any] = (taken.cast(pa.string()) if pa.types.is_dictionary(taken.type) else taken).to_pylist()
    return values


def used(column: Any) -> list[str]:
    """The distinct texts of a dictionary column that are not empty, in order."""
    return sorted(filter(None, column.unique().cast(pa.string()).to_pylist()))
