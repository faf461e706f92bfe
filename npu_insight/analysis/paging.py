"""Paging, sorting and filtering by range, for every table."""

import numpy as np

from npu_insight.arrays.types import Array, Mask, Rows
from npu_insight.errors import RequestError


def page_slice(page: int, size: int) -> slice:
    """One page, counted from 1, of rows that are in order already."""
    if page < 1 or size < 1:
        raise RequestError(f"there is no page {page} of size {size}")
    return slice((page - 1) * size, page * size)


def page_rows(keys: Array, page: int, size: int, *, descending: bool = False, among: Rows | None = None) -> Rows:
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


def between(values: Array, low: float | None, high: float | None) -> Mask:
    """Both ends count. None leaves an end open."""
    return (values >= (-np.inf if low is None else low)) & (values <= (np.inf if high is None else high))
