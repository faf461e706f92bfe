"""What the Operator page's tables share: their rows as text, alone or beside a baseline's."""

import abc
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from npu_insight.analysis.comparison import Pairs, pair_rows, rows_at
from npu_insight.analysis.operators import longest_rows
from npu_insight.analysis.paging import page_rows, page_slice
from npu_insight.arrays.grouping import group_codes
from npu_insight.arrays.texts import contains, sort_keys
from npu_insight.arrays.types import Array, Rows
from npu_insight.errors import RequestError
from npu_insight.protocol.types.common import Wire
from npu_insight.protocol.types.compared import field_named
from npu_insight.protocol.types.operator import OperatorPageParams

Cells = dict[str, list[str]]
"""Some rows, as a list of texts for each field."""


@dataclass(frozen=True)
class Query:
    """A request for rows, in the names of our columns. Without `order_by`, the costliest come first."""

    top: int | None = None
    filters: Sequence[tuple[str, str]] = ()
    order_by: str = ""
    descending: bool = True
    page: int = 1
    size: int = 1 << 62

    @classmethod
    def of(cls, params: OperatorPageParams, row: type[Wire]) -> "Query":
        filters = [(field_named(row, each.column_name), each.value) for each in params.column_filters()]
        order_by = field_named(row, params.order_by) if params.order_by else ""
        descending = params.descending or not (order_by and params.order)
        return cls(top_count(params.top_k), filters, order_by, descending, params.page, params.page_size)


def top_count(top_k: int) -> int | None:
    if top_k < -1:
        raise RequestError("topK is a number of rows, or -1 for all")
    return None if top_k == -1 else top_k


@dataclass
class Sheet(abc.ABC):
    """One card's table. Its columns are named like the fields of the row that goes on the wire."""

    table: pa.Table
    rows: Rows
    """Those that the page lists, in the order in which they pair with a baseline's."""

    COST: ClassVar[str]
    """The column by which rows are costly."""
    ABSENT: ClassVar[float]
    """What a figure counts as on the side of a comparison that lacks the row."""

    @property
    @abc.abstractmethod
    def identity(self) -> Sequence[str]:
        """The columns by which a row finds its partner."""

    @abc.abstractmethod
    def cells(self, rows: Rows) -> Cells:
        """These rows as text. An absent row is blank."""

    @abc.abstractmethod
    def contrast(self, field: str, ours: str, theirs: str) -> str:
        """What the row of differences shows in one cell."""

    def figures(self, field: str) -> Array:
        """A column as numbers that sort and subtract like its cells."""
        return sort_keys(self.table[field])

    def pairing_order(self, rows: Rows) -> Rows:
        return rows

    def is_text(self, field: str) -> bool:
        return bool(pa.types.is_dictionary(self.table[field].type))

    def matching(self, rows: Rows, filters: Sequence[tuple[str, str]]) -> Rows:
        for field, text in filters:
            if not self.is_text(field):
                raise RequestError("only columns of text can be filtered")
            rows = rows[contains(self.table[field], text)[rows]]
        return rows

    def select(self, query: Query) -> tuple[int, Rows]:
        """How many rows answer the query, and those of its page. Filters and order apply to the costliest rows."""
        rows = self.rows if query.top is None else longest_rows(self.figures(self.COST), self.rows, query.top)
        rows = self.matching(rows, query.filters)
        keys = self.figures(query.order_by or self.COST)
        return len(rows), page_rows(keys, query.page, query.size, descending=query.descending, among=rows)


@dataclass
class Comparison:
    """Two cards' tables, side by side."""

    ours: Sheet
    theirs: Sheet

    def select(self, query: Query) -> tuple[int, Pairs]:
        """How many pairs answer the query, and those of its page. `top` keeps the first pairs in the query's order."""
        pairs = self._pairs(query.filters)
        total = len(pairs.compare[: query.top])
        last_page = max(1, math.ceil(total / page_slice(1, query.size).stop))
        page = min(query.page, last_page)
        keys = self._keys(pairs, query.order_by or self.ours.COST)
        ties = np.arange(len(pairs))[:: -1 if query.descending else 1]
        lines = page_rows(keys, page, query.size, descending=query.descending, among=ties)
        return total, pairs[lines[: total - (page - 1) * query.size]]

    def cells(self, pairs: Pairs) -> tuple[Cells, Cells, Cells]:
        """Our rows, the baseline's and the differences."""
        ours, theirs = self.ours.cells(pairs.compare), self.theirs.cells(pairs.baseline)
        for field in ours | theirs:
            ours.setdefault(field, [""] * len(pairs))
            theirs.setdefault(field, [""] * len(pairs))
        contrast = self.ours.contrast
        differences = {
            field: [contrast(field, *cells) for cells in zip(ours[field], theirs[field], strict=True)] for field in ours
        }
        return ours, theirs, differences

    def _pairs(self, filters: Sequence[tuple[str, str]]) -> Pairs:
        sheets = self.ours, self.theirs
        rows = [sheet.pairing_order(sheet.matching(sheet.rows, filters)) for sheet in sheets]
        keys = [sheet.table.select(sheet.identity).take(own).columns for sheet, own in zip(sheets, rows, strict=True)]
        return pair_rows(*keys).within(*rows)

    def _keys(self, pairs: Pairs, field: str) -> Array:
        if self.ours.is_text(field):
            ours, theirs = self.ours.table[field], self.theirs.table[field]
            if field in self.ours.identity:
                return sort_keys(pairs.either(ours, theirs))
            return group_codes([rows_at(ours, pairs.compare), rows_at(theirs, pairs.baseline)])[0]
        difference = pairs.difference(self.ours.figures(field), self.theirs.figures(field), self.ours.ABSENT)
        return np.round(difference, 3)


def texts_at(table: pa.Table, rows: Rows) -> Cells:
    """Rows of a table of text. Null is blank."""
    taken = rows_at(table, rows)
    return {name: pc.fill_null(taken[name].cast(pa.string()), "").to_pylist() for name in taken.column_names}


def formatted(values: Array, spec: str) -> list[str]:
    """NaN is blank."""
    return ["" if math.isnan(value) else format(value, spec) for value in values.tolist()]


def records(cells: Cells, names: Mapping[str, str]) -> list[Any]:
    """The rows as objects, with the fields renamed."""
    keys = [names.get(field, field) for field in cells]
    return [dict(zip(keys, row, strict=True)) for row in zip(*cells.values(), strict=True)]
