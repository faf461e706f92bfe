"""Turns one column of the lines or instructions into arrays. A cell is one value, or a list with a value per core."""

import enum
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from npu_insight.arrays.types import Array, Ints, Mask

MAX_CORES = 1024
"""The longest list in a column sets the room that every row takes."""
MAX_CELLS = 1 << 27
"""The most rows times cores that one column may have."""

Cell = msgspec.Raw | None


class ColumnType(enum.IntEnum):
    """The type codes that a block declares for its columns."""

    HIDDEN = 0
    INT = 1
    FLOAT = 2
    STRING = 3
    PERCENTAGE = 4
    JSON = 5
    SAMPLES = 100


class Samples(msgspec.Struct, rename="pascal", gc=False):
    """A cell of PC sampling: its share of all samples, and their count by the warp's state."""

    percent: float | None = 0.0
    details: dict[str, int] | None = {}


@dataclass
class Grid:
    """A column as `values[core, row]`, numbers or JSON texts. A single layer stands for all cores."""

    values: Array
    absent: Mask | None = None
    """The rows that have no value."""
    blanked: int = 0
    """How many rows had a value of the wrong type, which became 0 or empty."""

    @property
    def layers(self) -> int:
        return len(self.values)

    def layer(self, core: int) -> pa.Array:
        values = self.values[core if core < self.layers else 0]
        return pa.array(values, pa.large_string() if values.dtype == object else None, mask=self.absent)


def texts(cells: Sequence[bytes | None]) -> Grid:
    """A column of JSON texts that is alike on all cores."""
    values = np.empty((1, len(cells)), object)
    values[0] = cells
    return Grid(values)


def read_numbers(cells: Sequence[Cell], kind: type[int] | type[float]) -> Grid:
    """A numeric column. Many rows are alike, as where -1 says "does not apply", and each is parsed once."""
    distinct = pa.array([b"[]" if cell is None else bytes(cell) for cell in cells], pa.large_binary())
    encoded = distinct.cast(pa.large_string()).dictionary_encode()
    codes, blanked = encoded.indices.to_numpy(), 0
    try:
        flat, lengths = _split(encoded.dictionary, kind)
    except pa.ArrowInvalid:
        rows = [_as_list(text) for text in encoded.dictionary.to_pylist()]
        flat, lengths = _gather(rows)
        blanked = int(_strays(rows, int, float)[codes].sum())
    values = np.ascontiguousarray(_spread(_narrow(flat), lengths, len(cells))).take(codes, axis=1)
    return Grid(values, None if lengths.all() else lengths[codes] == 0, blanked)


def read_strings(cells: Sequence[Cell]) -> Grid:
    """A column of text. What is not text becomes empty."""
    found = [None if cell is None else bytes(cell) for cell in cells]
    if all(text is None or text.startswith(b'"') for text in found):
        return texts(found)
    rows = [_as_list(text or b"[]") for text in found]
    flat = [msgspec.json.encode(value if isinstance(value, str) else "") for value in itertools.chain(*rows)]
    lengths = np.array([len(row) for row in rows], np.int64)
    return Grid(_spread(texts(flat).values[0], lengths, len(cells)), lengths == 0, int(_strays(rows, str).sum()))


def read_samples(cells: Sequence[Cell]) -> list[Samples | None]:
    decode = msgspec.json.Decoder(Samples | None).decode
    found = [None if cell is None else decode(cell) or Samples() for cell in cells]
    return [cell and Samples(cell.percent or 0.0, cell.details or {}) for cell in found]


def _split(lists: pa.Array, kind: type[int] | type[float]) -> tuple[Array, Ints]:
    """Parse lists of plain numbers, as the profiler prints them, without making an object of each."""
    parts = pc.split_pattern(pc.ascii_trim(lists, "[]"), ",")
    flat = parts.flatten().cast(pa.int64() if kind is int else pa.float64()).to_numpy()
    if not np.isfinite(flat).all():
        raise ValueError("a number is out of range")
    return flat, np.diff(parts.offsets.to_numpy()).astype(np.int64)


def _gather(rows: list[list[Any]]) -> tuple[Array, Ints]:
    """As `_split`, for any decoded JSON. What is not a number becomes 0."""
    flat = [value if type(value) in (int, float) else 0 for value in itertools.chain(*rows)]
    exact = all(type(value) is int and abs(value) < 1 << 63 for value in flat)
    return np.array(flat, np.int64 if exact else np.float64), np.array([len(row) for row in rows], np.int64)


def _strays(rows: list[list[Any]], *kinds: type) -> Mask:
    return np.array([any(type(value) not in kinds for value in row) for row in rows], bool)


def _as_list(text: bytes | str) -> list[Any]:
    value = msgspec.json.decode(text)
    return value if isinstance(value, list) else [value]


def _narrow(flat: Array) -> Array:
    if flat.dtype.kind != "i" or not len(flat):
        return flat
    return flat.astype(np.min_scalar_type(min(int(flat.min()), -1 - int(flat.max()))))


def _spread(flat: Array, lengths: Ints, rows: int) -> Array:
    """Lists laid end to end as `[core, list]`. A list that is too short repeats its first value."""
    width = int(lengths.max(initial=0))
    if width > MAX_CORES:
        raise ValueError(f"a cell has values for {width:,} cores, and the limit is {MAX_CORES:,}")
    if width * rows > MAX_CELLS:
        raise ValueError(f"{rows:,} rows on {width:,} cores are more than the limit of {MAX_CELLS:,} cells")
    if not width:
        return np.zeros((1, len(lengths)), np.int8)
    if (lengths == width).all():
        return flat.reshape(-1, width).T
    cores = np.arange(width)[:, None]
    places: Ints = np.cumsum(lengths) - lengths + np.where(cores < lengths, cores, 0)
    return flat.take(places, mode="clip")
