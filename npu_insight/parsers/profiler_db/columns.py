"""Columns of a database: choosing rows, NULL in Arrow, and texts by id."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import to_arrow, to_texts, with_nulls
from npu_insight.arrays.grouping import distinct
from npu_insight.arrays.types import Array, Codes, Ints, Mask
from npu_insight.parsers.profiler_db.pages import NULL

Columns = dict[str, Array]


def select(columns: Columns, rows: Array) -> Columns:
    """The given rows of every column, by position or by mask."""
    if rows.dtype == bool and rows.all():
        return columns
    return {name: values[rows] for name, values in columns.items()}


def nullable(values: Array, missing: Mask | None = None) -> pa.Array:
    """An Arrow array that is null where `missing` says, or else where the database had NULL."""
    if missing is None:
        missing = np.isnan(values) if values.dtype.kind == "f" else values == NULL
    return with_nulls(values, ~missing)


def narrow(values: Ints) -> pa.Array:
    """As `nullable`, in half the bytes if the numbers allow it."""
    missing, short = values == NULL, values.astype(np.int32)
    return nullable(short if ((short == values) | missing).all() else values, missing)


class Dictionary:
    """Texts by id. An id's code is its position in `texts`, whose last entry is the empty text of unknown ids."""

    def __init__(self, texts: dict[int, str]) -> None:
        self._codes = {number: code for code, number in enumerate(texts)}
        self.texts = [*texts.values(), ""]

    def text(self, number: int) -> str:
        return self.texts[self._codes.get(number, -1)]

    def codes(self, ids: Ints) -> Codes:
        codes, places = self._distinct(ids)
        return np.array(codes, np.int32).take(places)

    def array(self, ids: Ints, *, nulls: bool = False) -> pa.Array:
        """The texts of these ids, dictionary-coded. With `nulls`, an empty text is null."""
        codes, places = self._distinct(ids)
        texts = [self.texts[code] for code in codes]
        missing = np.array([nulls and not text for text in texts], bool)
        indices = nullable(places, missing.take(places)) if missing.any() else to_arrow(places)
        return pa.DictionaryArray.from_arrays(indices, to_texts(texts), safe=False)

    def test(self, ids: Ints, predicate: Callable[[str], bool]) -> Mask:
        """Whether `predicate` holds for the text of each id."""
        codes, places = self._distinct(ids)
        return np.array([predicate(self.texts[code]) for code in codes], bool).take(places)

    def _distinct(self, ids: Ints) -> tuple[list[int], Codes]:
        (numbers, places), unknown = distinct(ids), len(self._codes)
        return [self._codes.get(number, unknown) for number in numbers.tolist()], places
