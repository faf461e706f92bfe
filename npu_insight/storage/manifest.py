"""The first blob of a store, which lists the others. Reading it needs no array library."""

import re
from pathlib import Path

import msgspec

from npu_insight.storage.health import Health

MANIFEST_ID = 0


class Layout(msgspec.Struct):
    """The shape of one stored table."""

    columns: list[str]
    rows: int = 0
    chunks: int = 0


class Manifest(msgspec.Struct):
    """All that is known of a store once it is open."""

    blobs: dict[str, int] = {}
    tables: dict[str, Layout] = {}
    faults: dict[str, str] = {}
    """Why a table or blob that the input should have given cannot be had."""
    health: Health = msgspec.field(default_factory=Health)
    span: tuple[int, int] | None = None
    inputs: list[str] = []


def immutable_uri(path: Path) -> str:
    """How SQLite opens a file without locking it or writing beside it. It spells a network share with no authority."""
    return re.sub("^file://(?!/)", "file:////", path.absolute().as_uri()) + "?mode=ro&immutable=1"
