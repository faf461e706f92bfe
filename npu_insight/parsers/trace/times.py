"""Exact nanoseconds from microsecond times as JSON writes them, a whole column at a time."""

from collections.abc import Sequence
from decimal import ROUND_FLOOR, Decimal
from typing import NamedTuple

import numpy as np
from msgspec import Raw

from npu_insight.arrays.types import Array, Bytes, Ints, Mask

#: Parts of a nanosecond that eight decimals of a microsecond resolve.
_PARTS = 100_000
#: Microseconds from which a time is refused, so that a start plus a duration still fits 64 bits.
_LIMIT = 4_600_000_000_000_000
_PAD = b"\0" * 16
_DIGIT_BITS = 0x0F0F0F0F0F0F0F0F
#: Indexed by a count of digits: masks that keep that many from the start, or the end, of eight bytes.
_LEADING = np.array([_DIGIT_BITS >> (64 - 8 * n) for n in range(9)], np.uint64)
_TRAILING = _LEADING.byteswap()


class Times(NamedTuple):
    """A column of times, each `whole + parts / 100000` nanoseconds where `valid`."""

    whole: Ints
    parts: Ints
    valid: Mask

    def rounded(self) -> Ints:
        """To the nearest nanosecond, halves upwards."""
        return self.whole + (self.parts + _PARTS // 2) // _PARTS

    def plus(self, other: "Times") -> "Times":
        return Times(self.whole + other.whole, self.parts + other.parts, self.valid & other.valid)


def pack(values: Sequence[Raw | bytes]) -> bytes:
    """JSON values in the form that `read_times` takes. No JSON text holds the separator."""
    return b"\0".join(values)


def count_decimals(packed: bytes) -> Ints:
    """How many decimals each value has; -1 for one that is no plain decimal."""
    _, first, point, stop, unusual = _locate([packed.replace(b"-", b"0")])
    return np.where(unusual | (point <= first), -1, np.maximum(stop - point - 1, 0))


def read_times(packed: Sequence[bytes]) -> Times:
    """Read numbers or strings of microseconds. Plain decimals never pass through a Python object."""
    text, first, point, stop, unusual = _locate(packed)
    unusual |= (point <= first) | (point - first > 16)
    words = np.ndarray((len(text) - 7,), "<u8", text, strides=(1,))
    count = np.clip(point - first, 0, 16)
    micros = _eight_digits(words[point - 8] & _TRAILING[np.minimum(count, 8)])
    if count.max() > 8:
        micros += _eight_digits(words[point - 16] & _TRAILING[np.maximum(count - 8, 0)]) * 10**8
    fraction = _eight_digits(words[point + 1] & _LEADING[np.clip(stop - point - 1, 0, 8)])
    nanos = fraction // _PARTS
    times = Times(micros * 1000 + nanos, fraction - nanos * _PARTS, ~unusual & (micros < _LIMIT))
    for row in np.flatnonzero(unusual & (stop > first)).tolist():
        parts = _read_unusual(text[first[row] : stop[row]])
        if parts is not None:
            times.whole[row], times.parts[row] = divmod(parts, _PARTS)
            times.valid[row] = True
    return times


def _locate(packed: Sequence[bytes]) -> tuple[bytes, Ints, Ints, Ints, Mask]:
    """One padded text; where each value in it starts, has its point and stops; and which are unusual."""
    text = b"\0".join([_PAD, *packed, _PAD])
    chars = np.frombuffer(text, np.uint8)
    separators = np.flatnonzero(chars == 0)[len(_PAD) : -len(_PAD)]
    quoted = chars[separators[:-1] + 1] == ord('"')
    first, stop = separators[:-1] + 1 + quoted, separators[1:] - quoted
    point, unusual = _find_points(chars, stop)
    return text, first, point, stop, unusual


def _find_points(chars: Bytes, stop: Ints) -> tuple[Ints, Mask]:
    """Where each value's whole part ends, and which values hold more than digits and one point."""
    is_point = chars == ord(".")
    points = np.flatnonzero(is_point)
    unusual = np.zeros(len(stop), np.bool_)
    if len(points) == len(stop) and (points < stop).all() and (points[1:] > stop[:-1]).all():
        point = points
    else:
        rows = np.searchsorted(stop, points)
        point = stop.copy()
        point[rows] = points
        unusual[rows[1:][rows[1:] == rows[:-1]]] = True
    other = (chars - np.uint8(ord("0")) > 9) & ~is_point & (chars != 0) & (chars != ord('"'))
    unusual[np.searchsorted(stop, np.flatnonzero(other))] = True
    return point, unusual


def _eight_digits(word: Array) -> Ints:
    """The number spelt by the eight digit values in each word: pairs, then fours, then all."""
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF
    number: Ints = ((word * 10000 + (word >> 32)) & 0xFFFFFFFF).view(np.int64)
    return number


def _read_unusual(text: bytes) -> int | None:
    """A time with a sign, an exponent or padding, in parts of a nanosecond; None if it is no time."""
    try:
        value = Decimal(text.decode("ascii").replace("\\t", ""))
        if abs(value) < _LIMIT:
            return int(value.scaleb(8).to_integral_value(ROUND_FLOOR))
    except (ArithmeticError, ValueError):
        pass
    return None
