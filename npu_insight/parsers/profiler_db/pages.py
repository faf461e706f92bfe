"""Decode a SQLite table of numbers straight from its pages, a column at a time.

SQLite's own interface hands over one cell at a time, which is several times slower than these
array operations. The layout is that of https://www.sqlite.org/fileformat2.html. Whatever is not a
plain row of numbers raises `NotPlain`, and is left to SQLite to read or to call damaged.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from io import FileIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from npu_insight.arrays.grouping import spread
from npu_insight.arrays.types import Array, Bytes, Floats, Ints

NULL = np.iinfo(np.int64).min
"""Stands for SQL's NULL in an array of integers."""

ROWID = -1
"""The position of a column that is another name for the row id."""

_INTERIOR, _LEAF = 5, 13
_BATCH_BYTES = 1 << 20
_SLACK = 512  # lets a wide read at the end of the last page stay inside the buffer
_WORD = 8
_REAL, _ONE, _FIRST_TEXT = 7, 9, 13
_SIZES = np.array([0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0, *((n - 12) // 2 for n in range(12, 256))])
_SHIFTS = np.clip(64 - 8 * _SIZES, 0, 63)


class NotPlain(Exception):
    """The table holds something other than short rows of numbers."""


def _unaligned(data: Bytes, dtype: str) -> NDArray[np.generic]:
    """A view in which element i is the value that starts at byte i."""
    size = np.dtype(dtype).itemsize
    return np.ndarray((len(data) - size + 1,), dtype, data, strides=(1,))


def _varints(data: Bytes, at: Ints) -> tuple[Ints, Ints]:
    """The variable-length integers at the given offsets, and the offsets just after them."""
    byte = data.take(at)
    values, going, at = (byte & 0x7F).astype(np.int64), byte > 0x7F, at + 1
    for _ in range(7):
        if not going.any():
            return values, at
        byte = data.take(at)
        if going.all():
            values, at = values << 7 | byte & 0x7F, at + 1
        else:
            values, at = np.where(going, values << 7 | byte & 0x7F, values), at + going
        going &= byte > 0x7F
    raise NotPlain


def _after_varints(data: Bytes, at: Ints) -> Ints:
    """The offsets just after the variable-length integers at the given offsets."""
    for step in range(8):
        going = data[step:].take(at) > 0x7F
        if not going.all():
            return _varints(data, at + step)[1] if going.any() else at + (step + 1)
    raise NotPlain


@dataclass
class _CellGroup:
    """Neighbouring cells that lie at the same distance from `at` in every row. Fetching them all costs as much as
    fetching one."""

    data: Bytes
    at: Ints
    size: int = 0
    _fetched: Bytes | None = None

    def view(self, offset: int, dtype: str) -> NDArray[np.generic]:
        if self._fetched is None:
            self._fetched = _unaligned(self.data, f"V{self.size + _WORD}")[self.at].view(np.uint8)
        return np.ndarray((len(self.at),), dtype, self._fetched, offset, (self.size + _WORD,))


class Rows:
    """The one or more rows on a run of leaf pages."""

    def __init__(self, data: Bytes, cells: Ints, width: int, longest: int) -> None:
        length, self._rowids_at = _varints(data, cells)
        self._data = data
        record = _after_varints(data, self._rowids_at)
        header = data.take(record)
        if length.max() > longest or header.max() > min(width + 1, 0x7F):
            raise NotPlain
        shortest = header.min()
        self._columns: list[tuple[Bytes, range, _CellGroup, int]] = []
        group = _CellGroup(data, record + header)
        for position in range(1, width + 1):
            types = data[position:].take(record)
            if position >= shortest:  # rows written before the column was added
                types[header <= position] = 0
            kinds = range(int(types.min()), int(types.max()) + 1)
            if kinds[-1] > 0x7F:
                raise NotPlain
            self._columns.append((types, kinds, group, group.size))
            if len(sizes := set(_SIZES[kinds].tolist())) == 1:
                group.size += sizes.pop()
            else:
                group = _CellGroup(data, group.at + (_SIZES + group.size).take(types))
        if not np.array_equal(group.at + group.size, record + length):
            raise NotPlain

    def column(self, position: int, real: bool) -> Ints | Floats:
        if position == ROWID:
            return _varints(self._data, self._rowids_at)[0]
        types, kinds, group, offset = self._columns[position]
        result: Array = np.empty(len(types), np.float64 if real else np.int64)
        if kinds[0] < _REAL and kinds[-1] > 0:
            words = group.view(offset, ">i8").astype(np.int64)
            words >>= _SHIFTS[kinds[0]] if len(kinds) == 1 else _SHIFTS.take(types)
            result = words.astype(np.float64) if real else words
        for kind in (kind for kind in kinds if not 0 < kind < _REAL):
            rows = np.flatnonzero(types == kind) if len(kinds) > 1 else slice(None)
            if isinstance(rows, np.ndarray) and not len(rows):
                continue
            if kind == 0:
                result[rows] = np.nan if real else NULL
            elif kind == _REAL:
                numbers = group.view(offset, ">f8").astype(np.float64)[rows]
                if not real and not (np.abs(numbers) < 2.0**63).all():
                    raise NotPlain
                result[rows] = numbers
            elif kind <= _ONE:
                result[rows] = kind == _ONE
            else:
                result[rows] = self._digits(kind, group.at[rows] + offset)
        return result

    def _digits(self, kind: int, at: Ints) -> Ints:
        """Integers that were stored as text, as PyTorch's time stamps are."""
        if kind <= _FIRST_TEXT or kind % 2 == 0:
            raise NotPlain
        size = int(_SIZES[kind])
        text = _unaligned(self._data, f"V{size}")[at].view(np.uint8)
        if text.max() > ord("9"):  # Arrow would read 0x10, which SQLite does not
            raise NotPlain
        offsets = pa.py_buffer(np.arange(0, (len(at) + 1) * size, size, dtype=np.int32))
        try:
            numbers = pa.StringArray.from_buffers(len(at), offsets, pa.py_buffer(text)).cast(pa.int64())
        except pa.ArrowInvalid as error:
            raise NotPlain from error
        return np.frombuffer(numbers.buffers()[1], np.int64, len(at))


class Pages:
    """The pages of an open database file."""

    def __init__(self, file: FileIO) -> None:
        self._file = file
        header = file.read(100)
        size = int.from_bytes(header[16:18])
        self._size = 65536 if size == 1 else size
        self._longest = self._size - header[20] - 35  # a longer row spills onto other pages
        self._count = file.seek(0, 2) // self._size

    def rows(self, root: int, width: int) -> Iterator[tuple[Rows, float]]:
        """The rows of the table whose tree starts at page `root`, in row id order, and the share read so far."""
        try:
            leaves, done = self._leaves(root), 0
            for data, starts in self._batches(leaves, _LEAF):
                done += len(starts)
                if len(cells := self._cells(data, starts, 8)[0]):
                    yield Rows(data, cells, width, self._longest), done / len(leaves)
        except IndexError as error:
            raise NotPlain from error

    def _leaves(self, root: int) -> Ints:
        level, seen = np.array([root]), 0
        while self._read(level[:1])[0] == _INTERIOR:
            children = []
            for data, starts in self._batches(level, _INTERIOR):
                cells, counts = self._cells(data, starts, 12)
                pointers = np.insert(cells, np.cumsum(counts), starts + 8)
                children.append(_unaligned(data, ">u4")[pointers].astype(np.int64))
                seen += len(pointers)
                if seen > self._count:  # the tree has a loop
                    raise NotPlain
            level = np.concatenate(children)
        return level

    def _batches(self, numbers: Ints, kind: int) -> Iterator[tuple[Bytes, Ints]]:
        step = _BATCH_BYTES // self._size
        for first in range(0, len(numbers), step):
            data = self._read(numbers[first : first + step])
            starts = np.arange(0, len(data) - _SLACK, self._size)
            if (data[starts] != kind).any():
                raise NotPlain
            yield data, starts

    def _read(self, numbers: Ints) -> Bytes:
        if numbers.min() < 2 or numbers.max() > self._count:
            raise NotPlain
        data = np.empty(len(numbers) * self._size + _SLACK, np.uint8)
        runs = [0, *(np.flatnonzero(np.diff(numbers) != 1) + 1).tolist(), len(numbers)]
        for first, last in itertools.pairwise(runs):
            self._file.seek((int(numbers[first]) - 1) * self._size)
            self._file.readinto(data[first * self._size : last * self._size].data)
        return data

    def _cells(self, data: Bytes, starts: Ints, header: int) -> tuple[Ints, Ints]:
        """The offset of every cell on the given pages, and the number of cells on each."""
        shorts = data.view(">u2")
        counts = _unaligned(data, ">u2")[starts + 3].astype(np.int64)
        if counts.max() > self._size // 4:
            raise NotPlain
        pointers = spread((starts + header) // 2, counts)
        return np.repeat(starts, counts) + shorts.take(pointers), counts
