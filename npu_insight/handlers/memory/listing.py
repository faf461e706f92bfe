"""What the Memory page's tables share: figures in the page's units, alone or beside a baseline's."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa

from npu_insight.analysis.comparison import ABSENT, Pairs, pair_rows, rows_at
from npu_insight.analysis.paging import page_rows, page_slice
from npu_insight.analysis.rounding import KILOBYTE, MILLISECOND, rounded
from npu_insight.arrays.texts import sort_keys
from npu_insight.arrays.types import Array, Floats, Mask, Rows
from npu_insight.compute import compute
from npu_insight.protocol.types.common import PageParams, Wire
from npu_insight.protocol.types.compared import Compared, field_named
from npu_insight.protocol.types.memory import NO_PARTNER, NO_TIME, SizeRange

Row = TypeVar("Row", bound=Wire)
Request = TypeVar("Request")
Page = TypeVar("Page")

Figure = Callable[[pa.ChunkedArray], Array]
"""Turns a stored column into the numbers that the page shows."""


def scaled(unit: float, digits: int) -> Figure:
    return lambda column: rounded(sort_keys(column) / unit, digits)


def since(origin: int) -> Figure:
    """Milliseconds, or NaN for a time that lies outside the capture."""

    def figure(column: pa.ChunkedArray) -> Floats:
        elapsed = np.asarray(column.fill_null(origin - 1)) - origin
        return rounded(np.where(elapsed < 0, np.nan, elapsed / MILLISECOND), 3)

    return figure


@dataclass
class Listing(Generic[Row]):
    """One card's table. Its columns are named like the fields of `row`, the first text being a row's name."""

    row: type[Row]
    table: pa.Table
    rows: Rows
    """Those that are listed."""
    texts: Sequence[str]
    figures: Mapping[str, Figure]
    times: Mapping[str, float]
    """The figures that go on the wire as text, and what each sorts as where it is not known."""
    numbered: bool = False
    """Whether a row has an `id`."""

    def values(self, field: str) -> Array:
        return self.figures[field](self.table[field])

    def keep(self, mask: Mask) -> None:
        self.rows = self.rows[mask[self.rows]]

    def page(self, params: PageParams) -> list[Compared[Row]]:
        field = field_named(self.row, params.order_by) if params.order_by else ""
        if field in self.figures or field in self.texts:
            keys = self._keys(field)
            rows = page_rows(keys, params.page, params.page_size, descending=params.descending, among=self.rows)
        else:
            rows = self.rows[page_slice(params.page, params.page_size)]
        return [Compared(each, self.row(), self.row()) for each in self.shown(rows)]

    def shown(self, rows: Rows) -> list[Row]:
        """These rows as they go on the wire. An absent one is blank."""
        present = rows[rows != ABSENT]
        taken = self.table.take(present)
        cells = {field: taken[field].cast(pa.string()).to_pylist() for field in self.texts}
        cells |= {field: figure(taken[field]).tolist() for field, figure in self.figures.items()}
        for field in self.times:
            cells[field] = [NO_TIME if math.isnan(time) else repr(time) for time in cells[field]]
        if self.numbered:
            cells["id"] = list(map(str, present.tolist()))
        found = iter(rows_of(self.row, cells))
        blank = self.row(**dict.fromkeys(self.times, NO_PARTNER))
        return [blank if row == ABSENT else next(found) for row in rows.tolist()]

    def _keys(self, field: str) -> Array:
        if field in self.texts:
            return sort_keys(self.table[field])
        values = self.values(field)
        return np.where(np.isnan(values), self.times[field], values) if field in self.times else values


@dataclass
class Contrast(Generic[Row]):
    """Two cards' tables side by side. What one side lacks counts as 0."""

    ours: Listing[Row]
    theirs: Listing[Row]
    pairs: Pairs

    @classmethod
    def of(cls, ours: Listing[Row], theirs: Listing[Row]) -> "Contrast[Row]":
        names = [[side.table[side.texts[0]].take(side.rows)] for side in (ours, theirs)]
        return cls(ours, theirs, pair_rows(*names).within(ours.rows, theirs.rows))

    def names(self) -> pa.ChunkedArray:
        return self._either(self.ours.texts[0])

    def sides(self, field: str) -> list[Array]:
        """A figure for each pair: ours and the baseline's."""
        both = (self.ours, self.pairs.compare), (self.theirs, self.pairs.baseline)
        return [np.nan_to_num(side.figures[field](rows_at(side.table[field], rows))) for side, rows in both]

    def difference(self, field: str) -> Array:
        ours, theirs = self.sides(field)
        return rounded(ours - theirs, 3) if ours.dtype.kind == "f" else np.asarray(ours - theirs)

    def keep(self, mask: Mask) -> None:
        self.pairs = self.pairs[mask]

    def page(self, params: PageParams, labels: Sequence[str] = ()) -> list[Compared[Row]]:
        """The rows of differences have a name, the figures and the texts in `labels`."""
        field = field_named(self.ours.row, params.order_by) if params.order_by else ""
        lines: Rows | slice = page_slice(params.page, params.page_size)
        if field in self.ours.figures or field in self.ours.texts:
            keys = sort_keys(self._either(field)) if field in self.ours.texts else self.difference(field)
            lines = page_rows(keys, params.page, params.page_size, descending=params.descending)
        page = dataclasses.replace(self, pairs=self.pairs[lines])
        sides = self.ours.shown(page.pairs.compare), self.theirs.shown(page.pairs.baseline), page._differences(labels)
        return [Compared(*line) for line in zip(*sides, strict=True)]

    def _differences(self, labels: Sequence[str]) -> list[Row]:
        cells = {field: self._either(field).to_pylist() for field in (self.ours.texts[0], *labels)}
        cells |= {field: self.difference(field).tolist() for field in self.ours.figures}
        for field in self.ours.times:
            cells[field] = [f"{time:.3f}" for time in cells[field]]
        return rows_of(self.ours.row, cells)

    def _either(self, field: str) -> pa.ChunkedArray:
        return self.pairs.either(self.ours.table[field], self.theirs.table[field])


async def answer(
    listings: Sequence[Listing[Row]],
    params: Request,
    alone: Callable[[Listing[Row], Request], Page],
    compared: Callable[[Contrast[Row], Request], Page],
) -> Page:
    """A page of one card's table, or of its comparison with the baseline's."""
    rows = sum(len(listing.table) for listing in listings)
    if len(listings) == 1:
        return await compute(rows, lambda: alone(listings[0], params))
    return await compute(4 * rows, lambda: compared(Contrast.of(*listings), params))


def rows_of(row: type[Row], cells: Mapping[str, list[Any]]) -> list[Row]:
    """Rows from a list of values for each field. A missing text leaves its field at the default."""
    lines = (zip(cells, values, strict=True) for values in zip(*cells.values(), strict=True))
    return [row(**{field: value for field, value in line if value not in (None, "")}) for line in lines]


def size_range(listings: Sequence[Listing[Any]]) -> SizeRange:
    """The bounds of one table's sizes, or of any of its sizes less any of the baseline's."""
    sizes = [sort_keys(each.table["size"])[each.rows] / KILOBYTE for each in listings]
    (low, high), *baseline = [(each.min(), each.max()) if len(each) else (0, 0) for each in sizes]
    for their_low, their_high in baseline:
        low, high = low - their_high, high - their_low
    return SizeRange(float(math.floor(low)), float(math.ceil(high)))
