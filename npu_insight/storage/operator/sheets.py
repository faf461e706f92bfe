"""Lines and instructions, whose columns each file declares for itself, laid out for reading one core at a time."""

import enum
import functools
from collections.abc import Mapping

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from npu_insight.arrays.arrow import one_piece
from npu_insight.storage.format import pack_table, unpack_table
from npu_insight.storage.store import Store
from npu_insight.storage.writer import StoreWriter


class SheetKey(enum.StrEnum):
    """The two sheets of a profile."""

    LINES = "lines sheet"
    INSTRUCTIONS = "instructions sheet"


class Sheet(msgspec.Struct):
    """Describes a sheet. Its cells are numbers or JSON texts, and null where a row lacks the column."""

    cores: list[str]
    types: dict[str, int]
    """Each column's type code, as the file declares it. The 2024 layout declares none."""
    rows: int
    layers: int
    """How many cores have cells of their own; the others share the first's."""
    files: dict[str, tuple[int, int]] = {}
    """The first row and the number of rows of each source file's lines."""

    def layer(self, core: str) -> int:
        """Where a core's cells are. An unknown core stands for the first."""
        index = self.cores.index(core) if core in self.cores else 0
        return index if index < self.layers else 0


def write_sheet(out: StoreWriter, key: SheetKey, sheet: Sheet, shared: pa.Table, layers: list[pa.Table]) -> None:
    """Store the columns that are alike on all cores, and for each core the rest."""
    out.put_document(key, sheet)
    out.put_blob(f"{key}/shared", pack_table(shared))
    for index, layer in enumerate(layers):
        out.put_blob(f"{key}/{index}", pack_table(layer))


async def read_cells(store: Store, key: SheetKey, layer: int | str = "shared") -> pa.Table:
    """The shared columns, or those of one layer."""

    async def read() -> pa.Table:
        (packed,) = await store.blobs([f"{key}/{layer}"])
        return unpack_table(packed)

    return await store.memo((key, layer), read)


def _members(cells: pa.Table, titles: Mapping[str, str] = {}) -> list[pa.Array | pa.Scalar]:
    """The pieces of `,"title":value` for each column, to be joined row by row. `titles` renames columns."""
    pieces: list[pa.Array | pa.Scalar] = []
    for title, column in zip(cells.column_names, cells.columns, strict=True):
        label = _text(b"," + msgspec.json.encode(titles.get(title, title)) + b":")
        values = one_piece(column).cast(pa.large_string())
        pieces += [pc.fill_null(_join([label, values]), _NOTHING)] if values.null_count else [label, values]
    return pieces


def open_rows(shared: pa.Table, titles: Mapping[str, str] = {}) -> pa.Array:
    """For each row, the start of a JSON object with these columns. The first column has no nulls."""
    label, *rest = _members(shared, titles)
    return _join([_text(b"{" + label.as_py().encode()[1:]), *rest])


def close_rows(opened: pa.Array, layer: pa.Table) -> bytes:
    """A JSON array of the objects that `open_rows` began, with one core's columns added."""
    if not len(opened):
        return b"[]"
    _, offsets, data = _join([opened, *_members(layer), _END_OF_ROW]).buffers()
    return b"".join((b"[", memoryview(data)[: np.frombuffer(offsets, np.int64)[len(opened)] - 1], b"]"))


@functools.lru_cache(1024)
def _text(value: bytes) -> pa.Scalar:
    offsets = pa.py_buffer(np.array([0, len(value)], np.int64))
    return pa.Array.from_buffers(pa.large_string(), 1, [None, offsets, pa.py_buffer(value)])[0]


def _join(pieces: list[pa.Array | pa.Scalar]) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, _NOTHING)


_NOTHING = _text(b"")
_END_OF_ROW = _text(b"},")
