"""Reading a store: the one asynchronous boundary round SQLite."""

import contextlib
import itertools
import sqlite3
import sys
import zlib
from collections.abc import Awaitable, Callable, Hashable, Sequence
from pathlib import Path
from typing import TypeVar

import aiosqlite
import msgspec
import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import one_piece
from npu_insight.arrays.types import Array
from npu_insight.compute import BYTES_PER_ROW, compute
from npu_insight.errors import InputError, RequestError, StorageError
from npu_insight.storage.columns import unpack_array, unpack_column
from npu_insight.storage.format import chunk_key, unpack
from npu_insight.storage.health import Health
from npu_insight.storage.manifest import MANIFEST_ID, Manifest, immutable_uri
from npu_insight.storage.memo import Memo
from npu_insight.storage.table import Table

T = TypeVar("T")


class Store:
    """A finished import, which never changes. Without a file, it stands for data that was never collected."""

    def __init__(self, memo: Memo) -> None:
        self._memo = memo
        self._manifest = Manifest()
        self._path = Path()
        self._database: aiosqlite.Connection | None = None
        self.damaged = False

    @classmethod
    async def open(cls, path: Path, memo: Memo) -> "Store":
        store = cls(memo)
        store._path = path
        try:
            store._database = await aiosqlite.connect(immutable_uri(path), uri=True)
            (manifest,) = await store._fetch([MANIFEST_ID])
            # The memo is our cache, and thousands of stores may be open.
            await store._database.execute_fetchall("PRAGMA cache_size = -64")
            store._manifest = msgspec.msgpack.decode(manifest, type=Manifest)
        except BaseException as error:
            await store.close()
            if isinstance(error, sqlite3.Error):
                raise StorageError(f"cannot open the cached store {path}: {error}") from error
            raise
        return store

    async def close(self) -> None:
        self._memo.forget(self)
        database, self._database = self._database, None
        if database:
            await database.close()

    @property
    def health(self) -> Health:
        return self._manifest.health

    @property
    def span(self) -> tuple[int, int] | None:
        """The first and last time that the parser covered, in nanoseconds."""
        return self._manifest.span

    def has(self, what: Table | str) -> bool:
        """Whether the input gave this table or key, even if it then proved damaged."""
        name = what if isinstance(what, str) else what.name
        return name in self._manifest.tables or name in self._manifest.blobs or name in self._manifest.faults

    def rows(self, table: Table) -> int:
        layout = self._manifest.tables.get(table.name)
        return layout.rows if layout else 0

    async def memo(self, key: Hashable, make: Callable[[], Awaitable[T]]) -> T:
        """Something derived from this store, such as an index, computed once and kept while memory allows."""
        return await self._memo.get((self, key), make)

    async def table(self, table: Table, columns: Sequence[str] | None = None) -> pa.Table:
        """A whole table, or some of its columns, each in one piece. It has no rows if it was never collected."""
        self._check(table.name)
        if (layout := self._manifest.tables.get(table.name)) is None:
            return table.schema.empty_table().select(columns or table.schema.names)
        names = list(columns or layout.columns)
        found = {name: self._memo.peek((self, table, name)) for name in names}
        if missing := [name for name, column in found.items() if column is None]:
            keys = [chunk_key(table.name, name, index) for name in missing for index in range(layout.chunks)]
            packed = await self.blobs(keys)
            work = sum(map(len, packed)) // BYTES_PER_ROW
            for name, column in zip(missing, await compute(work, lambda: _join(packed, layout.chunks)), strict=True):
                self._memo.put((self, table, name), column)
                found[name] = column
        return pa.Table.from_arrays(list(found.values()), names)

    async def arrays(self, table: Table, *columns: str) -> list[Array]:
        """Whole columns as read-only numpy arrays."""
        return [column.to_numpy() for column in (await self.table(table, columns)).columns]

    async def chunks(self, table: Table, columns: Sequence[str], indexes: Sequence[int]) -> list[list[Array]]:
        """For each column, these chunks of it as numpy arrays. Chunk `i` starts at row `i * table.chunk_rows`."""
        self._check(table.name)
        keys = [[chunk_key(table.name, column, index) for index in indexes] for column in columns]
        found = {key: self._memo.peek((self, key)) for key in itertools.chain(*keys)}
        if missing := [key for key, chunk in found.items() if chunk is None]:
            packed = await self.blobs(missing)
            work = sum(map(len, packed)) // BYTES_PER_ROW
            chunks = await compute(work, lambda: list(map(unpack_array, packed)))
            for key, chunk in zip(missing, chunks, strict=True):
                self._memo.put((self, key), chunk)
                found[key] = chunk
        return [[found[key] for key in row] for row in keys]  # type: ignore[misc]

    async def between(self, table: Table, columns: Sequence[str], first: int, stop: int) -> list[Array]:
        """Columns from row `first` up to row `stop`. Only their chunks are read."""
        if first >= stop:
            return [np.empty(0, np.int64) for _ in columns]
        size = table.chunk_rows
        indexes = range(first // size, (stop - 1) // size + 1)
        cuts = [slice(max(0, first - index * size), stop - index * size) for index in indexes]
        found = await self.chunks(table, columns, indexes)
        return [np.concatenate([chunk[cut] for chunk, cut in zip(each, cuts, strict=True)]) for each in found]

    async def document(self, key: str, kind: type[T]) -> T | None:
        """What `StoreWriter.put_document` stored, or None if it was never collected."""

        async def decode() -> T:
            (packed,) = await self.blobs([key])
            return await compute(len(packed), lambda: msgspec.msgpack.decode(unpack(packed), type=kind))

        return await self.memo(("document", key), decode) if self.has(key) else None

    async def blobs(self, keys: Sequence[str]) -> list[bytes]:
        """What `StoreWriter.put_blob` stored under these keys, in one query. It is not kept in memory."""
        for key in keys:
            self._check(key)
        return await self._fetch([self._manifest.blobs[key] for key in keys]) if keys else []

    def _check(self, name: str) -> None:
        if name in self._manifest.faults:
            raise InputError(self._manifest.faults[name])

    async def _fetch(self, ids: list[int]) -> list[bytes]:
        if self._database is None:
            raise RequestError("the profile was closed")
        query = f"SELECT id, crc, data FROM blobs WHERE id IN ({','.join(map(str, ids))})"
        try:
            rows = await self._database.execute_fetchall(query)
        except sqlite3.DatabaseError as error:
            raise await self._discard(str(error)) from error
        found = {row[0]: row[2] for row in rows if isinstance(row[2], bytes) and zlib.crc32(row[2]) == row[1]}
        if not found.keys() >= set(ids):
            raise await self._discard("a checksum differs")
        return [found[row_id] for row_id in ids]

    async def _discard(self, cause: str) -> StorageError:
        if not self.damaged:
            self.damaged = True
            if sys.platform == "win32":  # it removes no file that is open
                await self.close()
            with contextlib.suppress(OSError):
                self._path.unlink()
        return StorageError(f"the cached store {self._path} is damaged ({cause}): open the profile again to rebuild it")


def _join(packed: list[bytes], chunks: int) -> list[pa.ChunkedArray]:
    """One column from each run of `chunks` packed chunks."""
    runs = (packed[first : first + chunks] for first in range(0, len(packed), chunks))
    return [pa.chunked_array([one_piece(pa.chunked_array(map(unpack_column, run)))]) for run in runs]
