"""Paging, sorting and filtering, for every table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from npu_insight.errors import RequestError


def page_rows(keys: NDArray[Any], page: int, size: int, *, descending: bool = False) -> NDArray[np.intp]:
    """The rows of one page, counted from 1, when sorted by the numbers `keys`. Rows that tie keep their order."""
    if page < 1 or size < 1:
        raise RequestError(f"there is no page {page} of size {size}")
    first, stop = (page - 1) * size, page * size
    signed = -keys if descending else keys
    if stop < len(keys) // 4:
        rows = np.flatnonzero(signed <= np.partition(signed, stop - 1)[stop - 1])
        return rows[np.argsort(signed[rows], kind="stable")[first:stop]]
    return np.argsort(signed, kind="stable")[first:stop]
