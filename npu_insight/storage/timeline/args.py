"""The arguments of slices: compressed in blocks, and turned into JSON only when someone asks."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import orjson
import pyarrow as pa

from npu_insight.arrays.arrow import to_arrow
from npu_insight.arrays.types import Ints
from npu_insight.compute import compute
from npu_insight.storage.format import pack, pack_table, unpack, unpack_table
from npu_insight.storage.store import Store
from npu_insight.storage.writer import StoreWriter

BLOCK_SHIFT = 32
_BLOCK_ROWS = 1 << 14
_SMALL_DICTIONARY_BYTES = 1 << 15
_TEXTS, _TABLE = b"J", b"A"
_ROLES = b"roles"
_TOKEN = re.compile(rb'("[^"\\]*(?:\\.[^"\\]*)*")|(-?[0-9][0-9.eE+-]*)|\s+')


class Args(NamedTuple):
    """The arguments of one slice."""

    text: str
    """JSON; empty if the slice has none."""
    aside: dict[str, str]
    """Values that are shown apart from the rest, such as a kernel's shapes."""


def pack_texts(joined: bytes) -> bytes:
    """A block of JSON texts that are joined by NUL bytes, which JSON cannot hold."""
    return _TEXTS + pack(joined)


def row_numbers(first_block: int, rows: Ints) -> Ints:
    """The numbers that `ArgsWriter` gives to these rows of a table, or of texts, stored from this block on."""
    return (rows // _BLOCK_ROWS + first_block) << BLOCK_SHIFT | rows & _BLOCK_ROWS - 1


class ArgsWriter:
    """Stores arguments, and gives the numbers by which slices refer to them."""

    def __init__(self, out: StoreWriter, first_block: int = 0) -> None:
        self._out = out
        self.blocks = first_block

    def add_block(self, block: bytes) -> int:
        """Store a packed block, and give the number of its first row."""
        self._out.put_blob(_key(self.blocks), block)
        self.blocks += 1
        return (self.blocks - 1) << BLOCK_SHIFT

    def add_texts(self, texts: Sequence[bytes]) -> Ints:
        """JSON texts. Their numbers are shown as strings, exactly as written."""
        numbers = row_numbers(self.blocks, np.arange(len(texts)))
        for first in range(0, len(texts), _BLOCK_ROWS):
            self.add_block(pack_texts(b"\0".join(texts[first : first + _BLOCK_ROWS])))
        return numbers

    def add_table(self, rows: pa.Table, quoted: Collection[str] = (), aside: Collection[str] = ()) -> Ints:
        """A row becomes an object without its nulls. Numbers in the `quoted` columns are shown as strings."""
        numbers = row_numbers(self.blocks, np.arange(len(rows)))
        rows = rows.replace_schema_metadata({_ROLES: orjson.dumps([list(quoted), list(aside)])})
        for first in range(0, len(rows), _BLOCK_ROWS):
            self.add_block(_TABLE + pack_table(_trim_dictionaries(rows.slice(first, _BLOCK_ROWS))))
        return numbers


def _trim_dictionaries(rows: pa.Table) -> pa.Table:
    """Each block holds its own dictionaries, so a large one is cut to the entries that the block uses."""
    rows = rows.combine_chunks()
    for index, column in enumerate(rows.columns):
        if pa.types.is_dictionary(column.type) and column.chunk(0).dictionary.nbytes > _SMALL_DICTIONARY_BYTES:
            used = column.chunk(0).indices.dictionary_encode()
            trimmed = pa.DictionaryArray.from_arrays(used.indices, column.chunk(0).dictionary.take(used.dictionary))
            rows = rows.set_column(index, rows.column_names[index], trimmed)
    return rows


def _key(block: int) -> str:
    return f"args/{block}"


def has_block(store: Store, block: int) -> bool:
    """A report goes on without a store of arguments that failed to load."""
    return store.has(_key(block))


async def read_args(store: Store, numbers: Sequence[int] | Ints, *, shown: bool = True) -> list[Args]:
    """What these values of the slices' `args` column stand for. A trace's are left as written unless `shown`."""
    wanted: dict[int, list[int]] = {}
    for number in set(map(int, numbers)):
        wanted.setdefault(number >> BLOCK_SHIFT, []).append(number)
    wanted = {block: group for block, group in wanted.items() if has_block(store, block)}
    blocks = await store.blobs([_key(block) for block in wanted])

    def decode() -> list[Args]:
        found: dict[int, Args] = {}
        for block, group in zip(blocks, wanted.values(), strict=True):
            rows = [number % (1 << BLOCK_SHIFT) for number in group]
            found.update(zip(group, decode_args(block, rows, respell=shown), strict=True))
        return [found.get(int(number), Args("", {})) for number in numbers]

    return await compute(len(blocks) * _BLOCK_ROWS + len(numbers) * 100, decode)


async def read_block(store: Store, block: int) -> bytes | pa.Table:
    """All of a block as it was given: JSON texts that are joined by NUL bytes, or a table."""
    (packed,) = await store.blobs([_key(block)])
    return unpack(packed[1:]) if packed.startswith(_TEXTS) else unpack_table(packed[1:])


def decode_args(block: bytes, rows: Sequence[int], *, respell: bool = True) -> list[Args]:
    """These rows of a block."""
    if block.startswith(_TEXTS):
        joined = unpack(block[1:])
        ends = np.concatenate([[-1], np.flatnonzero(np.frombuffer(joined, np.uint8) == 0), [len(joined)]])
        texts = (joined[ends[row] + 1 : ends[row + 1]] for row in rows)
        return [Args((_TOKEN.sub(_respell, text) if respell else text).decode(errors="replace"), {}) for text in texts]
    table = unpack_table(block[1:])
    quoted, aside = map(set, orjson.loads(table.schema.metadata[_ROLES]))
    found = []
    for row in table.take(to_arrow(np.array(rows, np.int64))).to_pylist():
        shown = {key: str(value) if key in quoted else value for key, value in row.items() if value is not None}
        beside = {key: str(shown.pop(key)) for key in aside if key in shown}
        found.append(Args(orjson.dumps(shown).decode(), beside))
    return found


def _respell(token: re.Match[bytes]) -> bytes:
    """Drop blanks and needless escapes, and quote numbers, since a browser would round the long ones."""
    text, number = token.groups()
    if number:
        return b'"' + number + b'"'
    if text and (b"\\u" in text or b"\\/" in text):
        try:
            return orjson.dumps(orjson.loads(text))
        except orjson.JSONDecodeError:  # half of a surrogate pair can only be written as an escape
            pass
    return text or b""
