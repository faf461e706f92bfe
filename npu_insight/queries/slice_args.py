"""The arguments of all slices as JSON texts, made a block at a time with array operations."""

import itertools

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from npu_insight.arrays.arrow import to_arrow, to_table, to_texts
from npu_insight.arrays.grouping import run_bounds
from npu_insight.importing.card import Card
from npu_insight.storage.table import Part
from npu_insight.storage.tables.timeline import SLICES
from npu_insight.storage.timeline.args import BLOCK_SHIFT, read_block

_NOTHING, _OPEN, _CLOSE = to_texts(["", "{", "}"])


async def all_args(card: Card) -> pa.Table:
    """`id` and `args` of each slice that has arguments, in the order of storage."""
    store = await card.store(Part.ARGS)
    (numbers,) = await (await card.store(SLICES.part)).arrays(SLICES, "args")
    ids = np.argsort(numbers, kind="stable")[np.count_nonzero(numbers < 0) :]
    blocks, rows = np.divmod(numbers[ids], 1 << BLOCK_SHIFT)
    bounds, parts = run_bounds(blocks).tolist(), [to_table(id=ids[:0], args=to_texts([]))]
    for first, end in itertools.pairwise(bounds):
        block = await read_block(store, int(blocks[first]))
        texts = (_split(block) if isinstance(block, bytes) else _objects(block)).take(to_arrow(rows[first:end]))
        parts.append(to_table(id=ids[first:end], args=texts).filter(pc.not_equal(texts, _NOTHING)))
    return pa.concat_tables(parts)


def _split(joined: bytes) -> pa.Array:
    return pc.split_pattern(to_texts([joined.decode(errors="replace")]), "\0").flatten()


def _objects(rows: pa.Table) -> pa.Array:
    """Each row as an object, without its nulls."""
    if not rows.num_columns:
        return pa.repeat(_NOTHING, len(rows))
    members = [_members(name, rows[name].combine_chunks()) for name in rows.column_names]
    inside = pc.binary_join_element_wise(*members, _NOTHING, null_handling="replace")
    return pc.binary_join_element_wise(_OPEN, pc.utf8_slice_codeunits(inside, 1), _CLOSE, _NOTHING)


def _members(name: str, values: pa.Array) -> pa.Array:
    """`,"name":value` for each value. Integers are spelled by Arrow, and others once for each distinct value."""
    if pa.types.is_integer(values.type):
        texts = values.cast(pa.string())
    else:
        coded = values if pa.types.is_dictionary(values.type) else values.dictionary_encode()
        texts = _split(b"\0".join(map(orjson.dumps, coded.dictionary.to_pylist()))).take(coded.indices)
    return pc.binary_join_element_wise(to_texts([f",{orjson.dumps(name).decode()}:"])[0], texts, _NOTHING)
