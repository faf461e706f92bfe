"""The forms in which events travel between the steps of an import."""

import enum
import hashlib
from collections.abc import Iterable

import numpy as np

from npu_insight.arrays.types import Array, Ints
from npu_insight.parsers.trace.events import Scalar

Records = Array


class Phase(enum.IntEnum):
    """What an event is. The first three make a slice, and the ends of flows are in their order along a flow."""

    COMPLETE = 0
    INSTANT = 1
    BEGIN = 2
    END = 3
    FLOW_START = 4
    FLOW_STEP = 5
    FLOW_END = 6
    COUNTER = 7
    METADATA = 8
    OTHER = 9


PHASES = dict(zip("XIBEstfCM", Phase, strict=False)) | {"i": Phase.INSTANT}

SLICE = np.dtype([("start", "i8"), ("end", "i8"), ("args", "i8"), ("group", "i8"), ("shape", "i8")])
"""`args` also names the event, and grows along the input. Events of one shape differ only in times, ids and args."""

POINT = np.dtype(
    [("time", "i8"), ("id", "i8"), ("args", "i8"), ("lane", "i4"), ("name", "i4"), ("category", "i4"), ("phase", "i4")]
)
"""An event that means nothing until it meets another: a begin, an end or a point of a flow."""

NO_ID = -1
_PRIME = (1 << 63) - 25


def id_numbers(ids: Iterable[Scalar]) -> Ints:
    """Ids as numbers: a decimal stands for itself, in a string or not, and anything else for a 63-bit digest."""
    return np.array([each % _PRIME if type(each) is int else _id_number(each) for each in ids], np.int64)


def _id_number(value: Scalar) -> int:
    if value is None or value == "":
        return NO_ID
    text = str(value)
    if text.isdecimal() and len(text) < 64:
        return int(text) % _PRIME
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) % _PRIME
