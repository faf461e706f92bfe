"""Columns of text, asked about once for each distinct text."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from npu_insight.arrays.arrow import one_piece, to_arrow
from npu_insight.arrays.types import Array, Mask


def matches(column: Any, pattern: str) -> Mask:
    """Which rows the regular expression is found in."""
    return per_text(column, lambda texts: pc.match_substring_regex(texts, pattern))


def places(column: Any, texts: pa.Array) -> Array:
    """For each row, where its text is among `texts`, or -1."""
    return per_text(column, lambda own: pc.index_in(own, value_set=texts).fill_null(-1))


def codes(column: Any) -> Array:
    """Small numbers that are equal where the texts are."""
    return per_text(column, lambda texts: texts.dictionary_encode().indices)


def pick(column: Any, rows: Array) -> list[Any]:
    """A few rows as Python values."""
    taken = column.take(to_arrow(rows))
    values: list[Any] = (taken.cast(pa.string()) if pa.types.is_dictionary(taken.type) else taken).to_pylist()
    return values


def used(column: Any) -> list[str]:
    """The distinct texts of a dictionary column that are not empty, in order."""
    return sorted(filter(None, column.unique().cast(pa.string()).to_pylist()))


def sort_keys(column: Any) -> Array:
    """Numbers that sort as the column does. Equal texts get equal numbers; null is empty text, or 0."""
    if isinstance(column, np.ndarray):
        return column
    if pa.types.is_dictionary(column.type) or pa.types.is_string(column.type):
        return per_text(column, lambda texts: pc.rank(texts, tiebreaker="dense").cast(pa.int32()))
    return np.asarray(column.fill_null(0) if column.null_count else column)


def contains(column: Any, text: str, *, match_case: bool = False) -> Mask:
    """Which rows hold the literal `text`."""
    return per_text(column, lambda texts: pc.match_substring(texts, text, ignore_case=not match_case))


def one_of(column: Any, wanted: Sequence[str]) -> Mask:
    return per_text(column, lambda texts: pc.is_in(texts, pa.array(wanted, pa.string())))


def equals(column: Any, text: str) -> Mask:
    return per_text(column, lambda texts: pc.equal(texts, text))


def per_text(column: Any, function: Callable[[pa.Array], pa.Array]) -> Array:
    """An Arrow function's result for each row of a text column, computed once for each text of a dictionary."""
    column = one_piece(column)
    if not pa.types.is_dictionary(column.type):
        return np.asarray(function(column.fill_null("")))
    texts, codes = column.dictionary, column.indices
    if column.null_count:
        texts, codes = pa.concat_arrays([texts, pa.nulls(1, texts.type)]), codes.fill_null(len(texts))
    results = np.asarray(function(texts.fill_null("")))
    if results.dtype == bool and np.count_nonzero(results) <= 1:  # comparing is several times as fast as looking up
        return np.asarray(np.asarray(codes) == (int(results.argmax()) if results.any() else -1))
    return results.take(np.asarray(codes))
