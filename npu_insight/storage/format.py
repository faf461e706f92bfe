"""The layout of a store: a SQLite table of checksummed blobs, the first of which lists the others."""

import struct

import pyarrow as pa

CREATE = "CREATE TABLE blobs (id INTEGER PRIMARY KEY, key TEXT NOT NULL, crc INTEGER NOT NULL, data BLOB NOT NULL)"

_ZSTD = pa.Codec("zstd", compression_level=1)
_WRITING = pa.ipc.IpcWriteOptions(compression=_ZSTD, use_threads=False)
_READING = pa.ipc.IpcReadOptions(use_threads=False)
_SIZE = struct.Struct("<Q")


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


def unpack_table(packed: bytes | memoryview) -> pa.Table:
    return pa.ipc.open_stream(packed, options=_READING).read_all()
