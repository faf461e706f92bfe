"""Every kind of record, and how to read any of them."""

import re
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from npu_insight.parsers.raw import chips, dictionaries, network, slices
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.layout import Layout, Records
from npu_insight.parsers.raw.layouts import ai_cpu, device, device_details, host, host_details, packed, sampled
from npu_insight.parsers.raw.variable import read_captured_operators

LAYOUTS: dict[str, Layout] = {
    layout.name: layout
    for module in (host, host_details, device, device_details, ai_cpu, sampled, packed)
    for name, layout in vars(module).items()
    if isinstance(layout, Layout) and not name.startswith("_")
}

RECOGNISED = [layout for layout in LAYOUTS.values() if layout is not host_details.CAPTURE_OP_INFO_2025]
"""The kinds that a capture itself shows to be there."""

_TEXT_FILES = (dictionaries.HASH_FILE, dictionaries.TYPE_FILE, network.FILES)
_TRACK_HEADER_BYTES = 4
_NAMED_TAGS = 10


def read_kind(folder: Folder, layout: Layout) -> Iterator[tuple[str, Records]]:
    """The records of one kind in each of the folder's byte streams, with the stream's name."""
    reader = _IRREGULAR.get(layout, lambda folder, stream: slices.read(folder, layout, stream))
    for stream in layout.streams(folder):
        if len(records := reader(folder, stream)):
            yield stream, records


def unknown_streams(folder: Folder) -> list[str]:
    """The folder's byte streams that nothing here can decode."""
    known = {stream for layout in LAYOUTS.values() for stream in layout.streams(folder)}
    return [name for name in folder.streams if name not in known and not re.fullmatch("|".join(_TEXT_FILES), name)]


def count_unknown_records(folder: Folder) -> None:
    """Count the records that no layout describes, in the streams that were read."""
    for stream, counts in folder.tags_seen.items():
        tags = [layout.tag for layout in LAYOUTS.values() if layout.tag and stream in layout.streams(folder)]
        known = {value for tag in tags for value in tag.values}
        unknown = {tag: count for tag, count in counts.items() if tag not in known}
        detail = f"{folder.path.name}/data/{stream}: kind {', '.join(map(str, list(unknown)[:_NAMED_TAGS]))}"
        folder.health.count("records of an unknown kind skipped", sum(unknown.values()), detail)


def _captured_operators(folder: Folder, stream: str) -> Records:
    """They are read from all their streams at once, and listed under the first."""
    heads, _ = read_captured_operators(folder)
    return heads if stream == host.CAPTURE_OP_HEAD.streams(folder)[0] else heads[:0]


def _walked(layout: Layout, folder: Folder, stream: str) -> Records:
    """On the Ascend 310 each record of `ts_track` gives its own length, so only the one before can place it."""
    assert layout.tag is not None
    data, size = slices.stream_bytes(folder, stream).tobytes(), layout.dtype.itemsize
    found, at = [], 0
    while _TRACK_HEADER_BYTES <= (length := int.from_bytes(data[at + 2 : at + 4], "little")) <= len(data) - at:
        if data[at + 1] in layout.tag.values and length >= size:
            found.append(data[at : at + size])
        at += length
    folder.count_once("bytes of damaged records skipped", len(data) - at, stream)
    return np.frombuffer(b"".join(found), layout.dtype)


_IRREGULAR: dict[Layout, Callable[[Folder, str], Records]] = {
    packed.BIU_FLOW: packed.read_flow,
    packed.BIU_CYCLES: packed.read_cycles,
    host.CAPTURE_OP_HEAD: _captured_operators,
    **{layout: partial(_walked, layout) for layout in LAYOUTS.values() if layout.tag and layout.chips == chips.MINI},
}
