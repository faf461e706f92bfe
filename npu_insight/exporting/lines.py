"""Writing a line of text for each row of some columns, without touching a row in Python."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

BATCH_ROWS = 1 << 14
THREADS = 4

Spelling = Callable[[pa.Array], pa.Array]


class Cells(NamedTuple):
    """A column, how its values become text, and the text for null."""

    values: pa.Array
    spell: Spelling
    missing: str = "N/A"


def plain(values: pa.Array) -> pa.Array:
    return values.cast(pa.string())


def thousandths(values: pa.Array) -> pa.Array:
    """Whole numbers, divided by 1000 exactly: ns as µs. A float could not hold today's times."""
    text = pc.binary_replace_slice(pc.ascii_lpad(plain(pc.abs(values)), 4, "0"), -3, -3, ".")
    negative = pc.less(values, 0)
    if pc.any(negative).as_py():
        return pc.if_else(negative, pc.binary_join_element_wise("-", text, ""), text)
    return text


def write_lines(file: IO[bytes], pieces: Sequence[str | Cells]) -> None:
    """Each line is the pieces, one after another."""
    rows = next(len(piece.values) for piece in pieces if isinstance(piece, Cells))
    parts = _merged([_prepared(piece) for piece in pieces]) if rows else []

    def batch(first: int) -> pa.Buffer | bytes:
        count = min(BATCH_ROWS, rows - first)
        if len(parts) == 1 and isinstance(parts[0], str):
            return parts[0].encode() * count
        texts = [part if isinstance(part, str) else _spelled(part, first, count) for part in parts]
        lines = pc.binary_join_element_wise(*texts, "")
        return lines.buffers()[2][: np.frombuffer(lines.buffers()[1], np.int32)[count]]

    firsts = range(0, rows, BATCH_ROWS)
    with ThreadPoolExecutor(THREADS) as pool:
        for some in (firsts[at : at + 2 * THREADS] for at in range(0, len(firsts), 2 * THREADS)):
            file.writelines(pool.map(batch, some))


def _prepared(piece: str | Cells) -> str | Cells:
    """Spell each distinct text once, and a column that holds one value only once in all."""
    if isinstance(piece, str):
        return piece
    values = piece.values
    coded = pa.types.is_dictionary(values.type)
    keys = values.indices if coded else values
    if values.null_count == len(values) or (not values.null_count and pc.all(pc.equal(keys, keys[0])).as_py()):
        return str(_spelled(piece._replace(values=values[:1].dictionary_decode() if coded else values), 0, 1)[0])
    return piece._replace(values=keys, spell=piece.spell(values.dictionary).take) if coded else piece


def _merged(pieces: list[str | Cells]) -> list[str | Cells]:
    merged: list[str | Cells] = []
    for piece in pieces:
        if merged and isinstance(piece, str) and isinstance(merged[-1], str):
            merged[-1] += piece
        else:
            merged.append(piece)
    return merged


def _spelled(cells: Cells, first: int, count: int) -> pa.Array:
    text = cells.spell(cells.values.slice(first, count))
    return text.fill_null(cells.missing) if text.null_count else text
