"""How a kind of record is declared: its fields, its files, and what tells it from its neighbours."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from npu_insight.arrays.types import Array, Mask
from npu_insight.parsers.raw import chips
from npu_insight.parsers.raw.folder import Folder

Records = NDArray[np.void]
Field = tuple[Any, int]
"""A numpy format such as `"<u4"` or `"(8,)<u8"`, and a byte offset."""


def fields(size: int, /, **named: Field) -> np.dtype[np.void]:
    """A packed record of `size` bytes. Bytes that no field names are reserved."""
    formats, offsets = zip(*named.values(), strict=True)
    return np.dtype({"names": list(named), "formats": formats, "offsets": offsets, "itemsize": size})


@dataclass(frozen=True)
class Magic:
    """A 16-bit constant that every record of a file holds."""

    offset: int
    value: int


HOST_MAGIC = Magic(0, 0x5A5A)
STARS_MAGIC = Magic(2, 0x6BD3)


@dataclass(frozen=True)
class Tag:
    """Tells apart the kinds that share a file: `field & mask` is one of `values`, or none of them."""

    field: str
    values: Collection[int]
    mask: int | None = None
    negated: bool = False

    def of(self, records: Records) -> Array:
        """Each record's tag."""
        return np.ascontiguousarray(records[self.field]) if self.mask is None else records[self.field] & self.mask

    def matches(self, records: Records) -> Mask:
        """Which of the records carry this tag."""
        found, hit = self.of(records), np.zeros(len(records), bool)
        for value in self.values:
            hit |= found == value
        return ~hit if self.negated else hit


def func(*values: int) -> Tag:
    """The function code of a STARS record: the low 6 bits of its first word."""
    return Tag("word", values, mask=0x3F)


@dataclass(frozen=True, eq=False)
class Layout:
    """One kind of record."""

    name: str
    file: str
    """A regular expression for the names of its files, without `.slice_<n>`."""
    dtype: np.dtype[np.void]
    magic: Magic | None = None
    tag: Tag | None = None
    chips: frozenset[int] = chips.ALL
    when: Callable[[Folder], bool] | None = None
    """A further condition on the capture's metadata, such as its version or collection mode."""

    def streams(self, folder: Folder) -> list[str]:
        """The names of the folder's byte streams that hold this kind."""
        # What the host's software writes for every chip, it writes for one that is not known too.
        is_general = self.magic == HOST_MAGIC and self.chips == chips.ALL
        if not (is_general or folder.chip in self.chips) or (self.when and not self.when(folder)):
            return []
        return [name for name in folder.streams if re.fullmatch(self.file, name)]


def host_file(kind: str) -> str:
    """The pattern of a host file such as `compact.task_track`."""
    return r"(?:un)?aging\." + re.escape(kind)


def device_file(kind: str) -> str:
    """The pattern of a device file such as `stars_soc.data`."""
    return re.escape(kind) + r"\.\d+"


def host_fields(size: int, /, **payload: Field) -> np.dtype[np.void]:
    """A record that starts with the 24-byte header of host records."""
    header = {"magic": ("<u2", 0), "level": ("<u2", 2), "type": ("<u4", 4), "thread": ("<u4", 8)}
    return fields(size, **header, length=("<u4", 12), tick=("<u8", 16), **payload)


def stars_fields(size: int, /, **payload: Field) -> np.dtype[np.void]:
    """A record that starts with the STARS word (function, sequence, queue-entry type) and magic."""
    return fields(size, word=("<u2", 0), magic=("<u2", 2), **payload)


def track_fields(size: int, /, **payload: Field) -> np.dtype[np.void]:
    """A record that starts with the header of `ts_track`."""
    return fields(size, mode=("u1", 0), tag=("u1", 1), length=("<u2", 2), **payload)
