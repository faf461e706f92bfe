"""A table over all the profiles under a path, as one Arrow table or as a stream."""

import functools
from collections.abc import AsyncIterator, Iterator
from typing import TypeVar

import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import to_arrow, to_coded
from npu_insight.background import run_blocking
from npu_insight.importing.card import Card
from npu_insight.queries.members import Member, Members, rank_number
from npu_insight.queries.tables import declared, parts_behind, user_table

T = TypeVar("T")

RANK = "rank"
_BATCH_ROWS = 1 << 17


def blocking(items: AsyncIterator[T]) -> Iterator[T]:
    """An asynchronous generator's items, for blocking code."""

    async def step() -> list[T]:
        async for item in items:
            return [item]
        return []

    try:
        while found := run_blocking(step()):
            yield found.pop()
    except GeneratorExit:
        run_blocking(items.aclose())  # type: ignore[attr-defined]
        raise


class RankedTable:
    """One table of every member. Each scan reads it afresh, a rank at a time."""

    def __init__(self, members: Members, name: str, *, with_metrics: bool = True) -> None:
        self._members = members
        self._table = declared(name)
        self._with_metrics = with_metrics
        self._numbered = all(member.label == rank_number(member.profile) for member in members.members)
        self._ranked = self._numbered or len(members.members) > 1
        self.failure: BaseException | None = None
        """What ended a scan. A reader in another library passes on only its text."""

    @functools.cached_property
    def schema(self) -> pa.Schema:
        """The rank, the declared columns, and then those that any rank adds."""
        rank_type = pa.int64() if self._numbered else pa.dictionary(pa.int32(), pa.string())
        fields = {RANK: pa.field(RANK, rank_type)} if self._ranked else {}
        schemas = [self._table.schema]
        if self._table.open and self._with_metrics:
            schemas += [rows.schema for _, rows in self._each()]
        for schema in schemas:
            fields |= {field.name: field for field in schema if field.name not in fields}
        return pa.schema(fields.values())

    def read(self) -> pa.Table:
        """All rows, with text as plain strings."""
        plain = pa.schema(
            field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field
            for field in self.schema
        )
        return pa.Table.from_batches([batch.cast(plain) for batch in self._batches()], plain)

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self.schema, self._batches()).__arrow_c_stream__(requested_schema)

    def _each(self) -> Iterator[tuple[Member, pa.Table]]:
        async def read(card: Card) -> pa.Table:
            return await user_table(card, self._table.name)

        return blocking(self._members.each(read, parts_behind(self._table)))

    def _batches(self) -> Iterator[pa.RecordBatch]:
        try:
            for member, rows in self._each():
                for batch in rows.to_batches(_BATCH_ROWS):
                    columns = [self._column(field, batch, member) for field in self.schema]
                    yield pa.RecordBatch.from_arrays(columns, schema=self.schema)
        except (Exception, KeyboardInterrupt) as error:
            self.failure = error
            raise

    def _column(self, field: pa.Field, batch: pa.RecordBatch, member: Member) -> pa.Array:
        if field.name == RANK and self._ranked:
            if self._numbered:
                return to_arrow(np.full(len(batch), int(member.label), np.int64))
            return to_coded(np.zeros(len(batch), np.int32), [member.label])
        if field.name in batch.schema.names:
            return batch[field.name].cast(field.type)
        return pa.nulls(len(batch), field.type)
