"""The layout of a store: a SQLite table of checksummed blobs, the first of which lists the others."""

import struct

import msgspec
import pyarrow as pa

from npu_insight.storage.health import Health

CREATE = "CREATE TABLE blobs (id INTEGER PRIMARY KEY, key TEXT NOT NULL, crc INTEGER NOT NULL, data BLOB NOT NULL)"
MANIFEST_ID = 0

_ZSTD = pa.Codec("zstd", compression_level=1)
_WRITING = pa.ipc.IpcWriteOptions(compression=_ZSTD, use_threads=False)
_READING = pa.ipc.IpcReadOptions(use_threads=False)
_SIZE = struct.Struct("<Q")


class Layout(msgspec.Struct):
    """The shape of one stored table."""

    columns: list[str]
    rows: int = 0
    chunks: int = 0


class Manifest(msgspec.Struct):
    """All that is known of a store once it is open."""

    blobs: dict[str, int] = {}
    tables: dict[str, Layout] = {}
    faults: dict[str, str] = {}
    """Why a table or blob that the input should have given cannot be had."""
    health: Health = msgspec.field(default_factory=Health)
    span: tuple[int, int] | None = None
    inputs: list[str] = []


def chunk_key(table: str, column: str, index: int) -> str:
    return f"{table}/{column}/{index}"


def pack(data: bytes | memoryview) -> bytes:
    """Compress bytes."""
    return _SIZE.pack(len(data)) + bytes(_ZSTD.compress(data, asbytes=True))


def unpack(packed: bytes) -> bytes:
    return bytes(_ZSTD.decompress(memoryview(packed)[_SIZE.size :], _SIZE.unpack_from(packed)[0], asbytes=True))


def pack_table(rows: pa.Table) -> bytes:
    """Serialise a table as a compressed Arrow stream."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema, options=_WRITING) as stream:
        stream.write_table(rows.combine_chunks())
    return bytes(sink.getvalue())


def unpack_table(packed: bytes) -> pa.Table:
    return pa.ipc.open_stream(packed, options=_READING).read_all()
