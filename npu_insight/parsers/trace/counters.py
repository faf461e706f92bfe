"""The samples of counter events, whose `args` hold a value for each series."""

import contextlib
import math
from collections.abc import Sequence
from types import GenericAlias
from typing import Any, NamedTuple, TypeVar, cast

import msgspec
import numpy as np
from msgspec import Raw

from npu_insight.arrays.grouping import spread
from npu_insight.arrays.types import Ints
from npu_insight.parsers.trace.times import count_decimals, pack
from npu_insight.storage.health import Health
from npu_insight.storage.timeline.drafts import NewSamples

MAX_SERIES = 256
_MAX_DECIMALS = 17

T = TypeVar("T")


class Counter(NamedTuple):
    """Some samples of one counter, with a column for each of `series`."""

    series: list[str]
    samples: NewSamples


class CounterValues:
    """The members that are numbers, or strings of them, of many distinct `args`."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        rows = _decode_each(texts, dict[str, Raw], {})
        numbers = [number for row in rows for number in row.values()]
        values = np.fromiter(_decode_each(numbers, float, math.nan), np.float64, len(numbers))
        self._names = sorted(set().union(*rows))
        codes = {name: code for code, name in enumerate(self._names)}
        kept = np.flatnonzero(np.isfinite(values))
        self._values = values[kept]
        self._series = np.array([codes[name] for row in rows for name in row], np.int64)[kept]
        self._decimals = count_decimals(pack(numbers))[kept]
        self._decimals[self._decimals > _MAX_DECIMALS] = -1
        self._bounds = kept.searchsorted(np.cumsum([0, *map(len, rows)]))

    def counter(self, time: Ints, texts: Ints, health: Health) -> Counter:
        """The counter whose samples have these times, and the `args` with these numbers."""
        first = self._bounds[texts]
        sizes = self._bounds[texts + 1] - first
        if not (filled := sizes > 0).all():
            health.count("counter events without a number skipped", int((~filled).sum()))
            time, first, sizes = time[filled], first[filled], sizes[filled]
        sample, cell = np.repeat(np.arange(len(time)), sizes), spread(first, sizes)
        codes = np.flatnonzero(np.bincount(self._series[cell]))
        series = _limit({self._names[code] for code in codes.tolist()}, health)
        # Series past the limit fall into a last column, which is left out.
        column = codes[: len(series)].searchsorted(self._series[cell])
        shape = len(time), min(len(codes), MAX_SERIES + 1)
        values, decimals = np.full(shape, math.nan), np.full(shape, -1, np.int8)
        values[sample, column], decimals[sample, column] = self._values[cell], self._decimals[cell]
        return Counter(series, NewSamples(time, values[:, :MAX_SERIES], decimals[:, :MAX_SERIES]))


def join_counter(parts: Sequence[Counter], health: Health) -> Counter:
    """One counter from its parts, which need not have the same series."""
    series = _limit({name for part in parts for name in part.series}, health)
    time = np.concatenate([part.samples.time for part in parts])
    values, decimals = np.full((len(time), len(series)), math.nan), np.full((len(time), len(series)), -1, np.int8)
    places, first = {name: place for place, name in enumerate(series)}, 0
    for part in parts:
        rows = slice(first, first := first + len(part.samples.time))
        for column, name in enumerate(part.series):
            if name in places:
                values[rows, places[name]] = part.samples.values[:, column]
                decimals[rows, places[name]] = np.asarray(part.samples.decimals)[:, column]
    return Counter(series, NewSamples(time, values, decimals))


def _limit(series: set[str], health: Health) -> list[str]:
    health.count(f"series past the first {MAX_SERIES} of a counter skipped", max(0, len(series) - MAX_SERIES))
    return sorted(series)[:MAX_SERIES]


def _decode_each(texts: Sequence[Raw | bytes], kind: type[T], default: T) -> list[T]:
    """All in one call if they are all of this kind."""
    with contextlib.suppress(ValueError, RecursionError):
        many: Any = GenericAlias(list, kind)
        if len(values := msgspec.json.decode(b"[%b]" % b",".join(texts), type=many, strict=False)) == len(texts):
            return cast(list[T], values)
    decoder, found = msgspec.json.Decoder(kind, strict=False), [default] * len(texts)
    for row, text in enumerate(texts):
        with contextlib.suppress(ValueError, RecursionError):
            found[row] = decoder.decode(text)
    return found
