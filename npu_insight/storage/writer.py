"""Filling a store."""

import sqlite3
import zlib
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import msgspec
import pyarrow as pa

from npu_insight.storage.columns import pack_column
from npu_insight.storage.format import CREATE, chunk_key, pack
from npu_insight.storage.manifest import MANIFEST_ID, Layout, Manifest
from npu_insight.storage.table import Table
from npu_insight.text import encodable

_PACKING_COLUMNS = 32
"""How many chunks may wait to be compressed, on other threads, while the parser goes on."""
_MAX_PIECES = 64
"""Each append costs as much as there are pieces waiting, so many small ones are joined."""


class StoreWriter:
    """What a parser writes to. The file has no journal: it is trusted only once finished and renamed."""

    def __init__(self, path: Path, inputs: list[str]) -> None:
        self._manifest = Manifest(inputs=list(map(encodable, inputs)))
        self.health = self._manifest.health
        self._pending: dict[Table, pa.Table] = {}
        self._packer = ThreadPoolExecutor(2, thread_name_prefix="pack")
        self._packing: deque[tuple[str, Future[bytes]]] = deque()
        self._database = sqlite3.connect(path)
        self._database.executescript(
            f"PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {CREATE}"
        )

    def append(self, table: Table, rows: pa.Table) -> None:
        """Add rows to a table. Whole chunks are not kept, so a large table can be streamed. Leave `rows` unchanged."""
        rows = table.conform(rows)
        self._manifest.tables.setdefault(table.name, Layout(rows.column_names))
        if table in self._pending:
            rows = pa.concat_tables([self._pending[table], rows])
        whole = len(rows) - len(rows) % table.chunk_rows
        for first in range(0, whole, table.chunk_rows):
            self._put_chunk(table, rows.slice(first, table.chunk_rows))
        left = rows.slice(whole)
        self._pending[table] = left.combine_chunks() if left.column(0).num_chunks > _MAX_PIECES else left

    def append_packed(self, table: Table, columns: Sequence[bytes]) -> None:
        """Add one whole chunk that a worker packed: `pack_column` of each declared column, in order."""
        if len(self._pending.get(table, ())):
            raise ValueError(f"rows of {table.name} are waiting for their chunk to fill")
        layout = self._manifest.tables.setdefault(table.name, Layout(table.schema.names))
        for column, packed in zip(layout.columns, columns, strict=True):
            self.put_blob(chunk_key(table.name, column, layout.chunks), packed)
        layout.chunks += 1
        layout.rows += table.chunk_rows

    def put_blob(self, key: str, data: bytes) -> None:
        """Store bytes as they are; `storage.format` has the means to compress them."""
        self._insert(len(self._manifest.blobs) + 1, key, data)
        self._manifest.blobs[key] = len(self._manifest.blobs) + 1

    def put_document(self, key: str, value: object) -> None:
        """Store a msgspec struct, or anything else that msgspec can encode."""
        self.put_blob(key, pack(msgspec.msgpack.encode(value)))

    def fail(self, what: Table | str, message: str, *, also: Sequence[Table | str] = ()) -> None:
        """Make reading a table or key, and those in `also`, an error with this message. The rest of the store works."""
        names = [each if isinstance(each, str) else each.name for each in (what, *also)]
        self._manifest.faults |= dict.fromkeys(names, encodable(message))
        self.health.count(f"{names[0]} not loaded", 1, message)

    def cover(self, start: int, end: int) -> None:
        """Widen the store's span of time, in nanoseconds, to include this one."""
        known = self._manifest.span or (start, end)
        self._manifest.span = (int(min(known[0], start)), int(max(known[1], end)))

    def complete(self, table: Table) -> None:
        """Take no more rows of a table, so that its last chunk is compressed now and its memory freed."""
        rows = self._pending.pop(table)
        if len(rows) or not self._manifest.tables[table.name].chunks:
            self._put_chunk(table, rows)

    def finish(self) -> None:
        for table in list(self._pending):
            self.complete(table)
        self._put_packed(leave=0)
        self._insert(MANIFEST_ID, "manifest", msgspec.msgpack.encode(self._manifest))
        self._database.commit()

    def close(self) -> None:
        self._packer.shutdown(cancel_futures=True)
        self._database.close()

    def _put_chunk(self, table: Table, rows: pa.Table) -> None:
        layout = self._manifest.tables[table.name]
        for column in layout.columns:
            key = chunk_key(table.name, column, layout.chunks)
            self._packing.append((key, self._packer.submit(pack_column, rows[column])))
        layout.chunks += 1
        layout.rows += len(rows)
        self._put_packed(leave=_PACKING_COLUMNS)

    def _put_packed(self, leave: int) -> None:
        while len(self._packing) > leave:
            key, packed = self._packing.popleft()
            self.put_blob(key, packed.result())

    def _insert(self, row_id: int, key: str, data: bytes) -> None:
        if key in self._manifest.blobs:
            raise ValueError(f"{key} is stored already")
        self._database.execute("INSERT INTO blobs VALUES (?, ?, ?, ?)", (row_id, key, zlib.crc32(data), data))
