"""Reading records out of slices: the numbered files that a byte stream is cut into."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from npu_insight.arrays.grouping import distinct
from npu_insight.arrays.types import Bytes, Mask
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.layout import Layout, Magic, Records

PROBED_RECORDS = 64


def read(folder: Folder, layout: Layout, stream: str | None = None) -> Records:
    """The folder's records of one kind, in file order; `stream` narrows them to one byte stream."""
    (records,) = read_kinds(folder, [layout], stream)
    return records


def read_kinds(folder: Folder, layouts: Sequence[Layout], stream: str | None = None) -> list[Records]:
    """The records of several kinds, reading a file that they share only once."""
    loaded: dict[tuple[str, int], Bytes] = {}
    kinds = []
    for layout in layouts:
        size, parts = layout.dtype.itemsize, []
        for name in layout.streams(folder):
            if stream in (None, name):
                if (name, size) not in loaded:
                    loaded[name, size] = _whole_records(folder, name, size, layout.magic)
                    _note_tags(folder, name, layout, loaded[name, size])
                parts.append(loaded[name, size])
        records = _joined(parts).view(layout.dtype)
        kinds.append(select(records, layout.tag.matches(records)) if layout.tag else records)
    return kinds


def select(records: Records, keep: Mask) -> Records:
    """`records[keep]`, copying whole records instead of one field after another."""
    if keep.all():
        return records
    return np.compress(keep, records.view(f"V{records.itemsize}")).view(records.dtype)


def stream_bytes(folder: Folder, stream: str) -> Bytes:
    """A stream's slices, joined end to end."""
    folder.streams_read.add(stream)
    return _load(list(folder.streams[stream].values()))


def _note_tags(folder: Folder, stream: str, layout: Layout, data: Bytes) -> None:
    if layout.tag and folder.device is not None and stream not in folder.tags_seen:
        tags, places = distinct(layout.tag.of(data.view(layout.dtype)))
        folder.tags_seen[stream] = dict(zip(tags.tolist(), np.bincount(places).tolist(), strict=True))


def _whole_records(folder: Folder, stream: str, size: int, magic: Magic | None) -> Bytes:
    folder.streams_read.add(stream)
    parts, cut, damaged = [], 0, 0
    for first, paths in _runs(folder.streams[stream]):
        data = _load(paths)
        head = _first_record(data, size, magic, aged=first > 0)
        tail = (len(data) - head) % size
        cut += bool(head) + bool(tail)
        data = data[head : len(data) - tail]
        if magic and not (sound := _has_magic(data, size, magic)).all():
            damaged += int((~sound).sum())
            data = data.reshape(-1, size)[sound].ravel()
        parts.append(data)
    folder.count_once("incomplete records skipped", cut, stream)
    folder.count_once("records with a bad magic number skipped", damaged, stream)
    numbers = list(folder.streams[stream])
    folder.count_once("slices missing or aged out", numbers[-1] + 1 - len(numbers), stream)
    return _joined(parts)


def _runs(slices: dict[int, Path]) -> Iterator[tuple[int, list[Path]]]:
    """Each unbroken run of slices, with its first number. No record straddles a missing slice."""
    for _, run in groupby(enumerate(slices), key=lambda pair: pair[1] - pair[0]):
        numbers = [number for _, number in run]
        yield numbers[0], [slices[number] for number in numbers]


def _load(paths: list[Path]) -> Bytes:
    sizes = [path.stat().st_size for path in paths]
    data, filled = np.empty(sum(sizes), np.uint8), 0
    for path, size in zip(paths, sizes, strict=True):
        with path.open("rb") as file:
            filled += file.readinto(data[filled : filled + size].data)
    return data[:filled]


def _first_record(data: Bytes, size: int, magic: Magic | None, *, aged: bool) -> int:
    """Where the first whole record starts. Only a run that has lost earlier slices starts inside one.

    A stream whose first slice was overwritten shows it too, by its magic numbers.
    """
    leftover = len(data) % size
    likely = [leftover, 0] if aged else [0, leftover]
    if magic is None:
        return likely[0]
    probe = data[: size * (PROBED_RECORDS + 1)]

    def soundness(head: int) -> float:
        sound = _has_magic(probe[head:], size, magic)
        return float(sound.mean()) if len(sound) else 0.0

    if soundness(likely[0]) > 1 / 2:
        return likely[0]
    return max([*likely, *range(min(size, len(data)))], key=soundness)


def _has_magic(data: Bytes, size: int, magic: Magic) -> Mask:
    rows = data[: len(data) // size * size].reshape(-1, size)
    found: Mask = rows[:, magic.offset : magic.offset + 2].view("<u2")[:, 0] == magic.value
    return found


def _joined(parts: list[Bytes]) -> Bytes:
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, np.uint8), *parts])
