"""A capture's records as they were written, for people who want to look for themselves."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from npu_insight.parsers.raw.catalogue import read_kind, unknown_streams
from npu_insight.parsers.raw.dictionaries import Dictionaries
from npu_insight.parsers.raw.find import find_captures
from npu_insight.parsers.raw.folder import Folder, result_folders
from npu_insight.parsers.raw.layout import Layout, Records
from npu_insight.storage.health import Health

_HASHES = ("name", "item", "group", "domain")


class Holding(NamedTuple):
    """The records of one kind in one byte stream."""

    kind: str
    file: str
    """The stream's path without `.slice_<n>`, from the capture's parent."""
    records: Records
    names: dict[int, str]


def holdings(path: Path, layouts: Collection[Layout], health: Health) -> Iterator[Holding]:
    """What the captures at or under `path` hold of these kinds."""
    for capture in find_captures(path):
        host, devices = result_folders(capture, health)
        names = Dictionaries(host).hashes if host else {}
        for folder in filter(None, (host, *devices)):
            for stream in unknown_streams(folder):
                health.count("files of an unknown kind", 1, _file(folder, stream))
            for layout in layouts:
                for stream, records in read_kind(folder, layout):
                    yield Holding(layout.name, _file(folder, stream), records, names)


def decoded(holding: Holding) -> Iterator[dict[str, Any]]:
    """Each record as plain values. A hash that the capture's dictionary knows is followed by its text."""
    for record in holding.records:
        row: dict[str, Any] = {"file": holding.file}
        for field, value in _plain(record).items():
            row[field] = value
            if field.endswith(_HASHES) and value in holding.names:
                row[f"{field}_text"] = holding.names[value]
        yield row


def _file(folder: Folder, stream: str) -> str:
    return f"{folder.path.parent.name}/{folder.path.name}/data/{stream}"


def _plain(value: Any) -> Any:
    if isinstance(value, np.void):
        return {name: _plain(value[name]) for name in value.dtype.names or ()}
    if isinstance(value, np.bytes_):
        return value.partition(b"\0")[0].decode(errors="replace")
    if isinstance(value, np.floating) and not np.isfinite(value):
        return str(value)  # JSON has no such numbers
    return [_plain(item) for item in value] if value.ndim and value.dtype.names else value.tolist()
