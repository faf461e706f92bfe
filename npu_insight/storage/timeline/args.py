"""The arguments of slices: compressed in blocks, and turned into JSON only when someone asks."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa

from npu_insight.arrays.arrow import to_arrow
from npu_insight.arrays.grouping import groups
from npu_insight.arrays.types import Array, Ints
from npu_insight.compute import compute
from npu_insight.errors import InputError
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


async def _packed_blocks(store: Store, blocks: Iterable[int]) -> list[bytes]:
    keys = list(map(_key, blocks))
    if not all(map(store.has, keys)):  # a report goes on without a part that failed
        raise InputError("the slices' arguments were not loaded")
    return await store.blobs(keys)


async def read_args(store: Store, numbers: Sequence[int] | Ints, *, shown: bool = True) -> list[Args]:
    """What these values of the slices' `args` column stand for. A trace's are left as written unless `shown`."""
    blocks = await _blocks_of(store, np.asarray(numbers, np.int64))

    def decode() -> list[Args]:
        found = [Args("", {})] * len(numbers)
        for block, places, rows in blocks:
            for place, args in zip(places.tolist(), decode_args(block, rows, respell=shown), strict=True):
                found[place] = args
        return found

    return await compute(len(blocks) * _BLOCK_ROWS + len(numbers) * 100, decode)


async def read_fields(store: Store, numbers: Ints, fields: Sequence[Collection[str]]) -> list[Array]:
    """Some arguments of many slices, as arrays of objects with None where a slice has none.

    A field is given as the keys, in lower case, under which exporters write it.
    """
    blocks = await _blocks_of(store, numbers)

    def decode() -> list[Array]:
        found = [np.full(len(numbers), None) for _ in fields]
        for block, places, rows in blocks:
            for column, values in zip(found, _decode_fields(block, rows, fields), strict=True):
                column[places] = np.fromiter(values, object, len(rows))
        return found

    return await compute(len(blocks) * _BLOCK_ROWS + len(numbers) * 100, decode)


async def _blocks_of(store: Store, numbers: Ints) -> list[tuple[bytes, Ints, Ints]]:
    """Each block that some of the numbers point into, with their places and their rows."""
    wanted = {block: places for (block,), places in groups(numbers >> BLOCK_SHIFT) if block >= 0}
    blocks = zip(await _packed_blocks(store, wanted), wanted.values(), strict=True)
    return [(block, places, numbers[places] % (1 << BLOCK_SHIFT)) for block, places in blocks]


async def read_block(store: Store, block: int) -> bytes | pa.Table:
    """All of a block as it was given: JSON texts that are joined by NUL bytes, or a table."""
    (packed,) = await _packed_blocks(store, [block])
    return unpack(packed[1:]) if packed.startswith(_TEXTS) else unpack_table(packed[1:])


def decode_args(block: bytes, rows: Sequence[int] | Ints, *, respell: bool = True) -> list[Args]:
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


def parse_args(text: str) -> dict[str, Any]:
    """The members of a JSON object, with their keys in lower case."""
    try:
        members = orjson.loads(text)
    except orjson.JSONDecodeError:
        return {}
    return {key.lower(): value for key, value in members.items()} if isinstance(members, dict) else {}


def _decode_fields(block: bytes, rows: Ints, fields: Sequence[Collection[str]]) -> Iterator[Iterable[Any]]:
    if block.startswith(_TEXTS):
        objects = [parse_args(args.text) for args in decode_args(block, rows, respell=False)]
        for keys in fields:
            yield [next((each[key] for key in keys if key in each), None) for each in objects]
        return
    table = unpack_table(block[1:])
    for keys in fields:
        name = next((name for name in table.column_names if name.lower() in keys), None)
        yield table[name].take(to_arrow(rows)).to_pylist() if name else itertools.repeat(None)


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
