"""Paging, sorting and filtering, for every table. A column is a numpy array or an Arrow one."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from npu_insight.errors import RequestError

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]


def page_slice(page: int, size: int) -> slice:
    """One page, counted from 1, of rows that are in order already."""
    if page < 1 or size < 1:
        raise RequestError(f"there is no page {page} of size {size}")
    return slice((page - 1) * size, page * size)


def page_rows(keys: NDArray[Any], page: int, size: int, *, descending: bool = False, among: Rows | None = None) -> Rows:
    """The rows of one page when all rows, or those `among`, are sorted by the numbers `keys`.

    Rows that tie keep their order, and NaN comes last in either direction.
    """
    if among is not None:
        return among[page_rows(keys[among], page, size, descending=descending)]
    wanted = page_slice(page, size)
    signed = (-keys if keys.dtype.kind == "f" else ~keys) if descending else keys
    if wanted.stop < len(keys) // 4:
        rows = np.flatnonzero(~(signed > np.partition(signed, wanted.stop - 1)[wanted.stop - 1]))
        return rows[np.argsort(signed[rows], kind="stable")[wanted]]
    return np.argsort(signed, kind="stable")[wanted]


def sort_keys(column: Any) -> NDArray[Any]:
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


def between(values: NDArray[Any], low: float | None, high: float | None) -> Mask:
    """Both ends count. None leaves an end open."""
    return (values >= (-np.inf if low is None else low)) & (values <= (np.inf if high is None else high))


def per_text(column: Any, function: Callable[[pa.Array], pa.Array]) -> NDArray[Any]:
    """An Arrow function's result for each row of a text column, computed once for each text of a dictionary."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if not pa.types.is_dictionary(column.type):
        return np.asarray(function(column.fill_null("")))
    texts, codes = column.dictionary, column.indices
    if column.null_count:
        texts, codes = pa.concat_arrays([texts, pa.nulls(1, texts.type)]), codes.fill_null(len(texts))
    results = np.asarray(function(texts.fill_null("")))
    if results.dtype == bool and np.count_nonzero(results) <= 1:  # comparing is several times as fast as looking up
        return np.asarray(np.asarray(codes) == (int(results.argmax()) if results.any() else -1))
    return results.take(np.asarray(codes))
