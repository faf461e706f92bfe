"""The container: a sequence of blocks, each with a 12-byte header."""

import enum
import os
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from npu_insight.errors import InputError
from npu_insight.storage.health import Health

MAX_BLOCK_BYTES = 1 << 30
"""The most that a block other than the trace may hold: it is read in one piece."""

_HEADER = struct.Struct("<QBBBB")
_MARK = 0x5A
_PATH_BYTES = 4096


class BlockType(enum.IntEnum):
    """What a block holds."""

    SOURCE = 1
    TRACE = 2
    LINES = 3
    INSTRUCTIONS = 4
    BASE_INFO = 5
    COMPUTE_CHART = 6
    COMPUTE_TABLE = 7
    MEMORY_GRAPH = 8
    MEMORY_TABLE = 9
    CORE_LOAD = 12
    ROOFLINE = 13
    CACHE_LINES = 14
    STALL_REASONS = 15


_KNOWN = frozenset(BlockType)


@dataclass(frozen=True)
class Block:
    """Where a block's content lies."""

    type: BlockType
    version: int
    offset: int
    length: int
    """The bytes of content that the file holds, without padding."""
    missing: int = 0
    """The bytes of content that lie past the end of the file."""
    source: str = ""
    """The path of a source block's file."""

    @property
    def title(self) -> str:
        return f"{self.type.name.lower().replace('_', ' ')} block"

    def read(self, file: BinaryIO) -> bytes:
        """The content. Raises `ValueError` if it cannot be had."""
        if self.missing:
            raise ValueError(f"the file is cut short, and {self.missing:,} bytes of this block are missing")
        if self.length > MAX_BLOCK_BYTES:
            raise ValueError(f"it has {self.length:,} bytes, and the limit is {MAX_BLOCK_BYTES:,}")
        file.seek(self.offset)
        return file.read(self.length)


def index_blocks(path: Path, health: Health) -> list[Block]:
    """The file's blocks, from their headers alone: every source file, and the first block of each other type."""
    blocks: dict[tuple[int, str], Block] = {}
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if not _is_header(file.read(_HEADER.size)):
            cause = "it does not start with a block header" if size else "it is empty"
            raise InputError(f"{path} is not a kernel profile: {cause}")
        position = 0
        while position < size:
            file.seek(position)
            if not _is_header(header := file.read(_HEADER.size)):
                cause = "is cut short" if len(header) < _HEADER.size else "has a damaged block header"
                health.count("bytes of the file not read", size - position, f"{path} {cause} at byte {position:,}")
                break
            stored, kind, padding, version, _ = _HEADER.unpack(header)
            name = file.read(_PATH_BYTES).partition(b"\0")[0] if kind == BlockType.SOURCE else b""
            start = position + _HEADER.size + _PATH_BYTES * (kind == BlockType.SOURCE)
            position = start + stored
            missing = max(0, position - padding - size)
            if position > size:
                detail = f"{path} is cut short in a block of type {kind}; any blocks after it are lost"
                health.count("blocks cut short", 1, detail)
            source = name.decode(errors="replace")
            if kind not in _KNOWN:
                health.count("unknown blocks skipped", 1, f"type {kind} in {path}")
            elif (kind, source) in blocks:
                health.count("repeated blocks skipped", 1, f"type {kind} in {path}", warn=kind != BlockType.SOURCE)
            else:
                length = max(0, stored - padding - missing)
                blocks[kind, source] = Block(BlockType(kind), version, start, length, missing, source)
    return list(blocks.values())


def _is_header(header: bytes) -> bool:
    if len(header) < _HEADER.size:
        return False
    stored, _, padding, _, mark = _HEADER.unpack(header)
    return bool(mark == _MARK and padding <= min(3, stored))
