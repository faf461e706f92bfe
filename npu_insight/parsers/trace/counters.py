"""The samples of counter events, whose `args` hold a value for each series."""

import contextlib
import math
from collections.abc import Sequence
from types import GenericAlias
from typing import Any, NamedTuple, TypeVar, cast

import msgspec
import numpy as np
from msgspec import Raw

from npu_insight.parsers.trace.times import count_decimals, pack
from npu_insight.storage.health import Health
from npu_insight.storage.timeline.columns import Ints
from npu_insight.storage.timeline.model import Samples

MAX_SERIES = 256
_MAX_DECIMALS = 17
_ABSENT = Raw(b'"NaN"')

T = TypeVar("T")


class Counter(NamedTuple):
    """Some samples of one counter, with a column for each of `series`."""

    series: list[str]
    samples: Samples


def read_counter(time: Ints, args: Sequence[Raw], health: Health) -> Counter:
    """The members of each sample's `args` that are numbers, or strings of them."""
    rows = _decode_each(args, dict[str, Raw], {})
    series = _limit(set().union(*rows), health)
    values, decimals = np.empty((len(rows), len(series))), np.empty((len(rows), len(series)), np.int8)
    for column, name in enumerate(series):
        texts = [row.get(name, _ABSENT) for row in rows]
        values[:, column] = np.fromiter(_decode_each(texts, float, math.nan), np.float64, len(rows))
        written = count_decimals(pack(texts))
        decimals[:, column] = np.where(written > _MAX_DECIMALS, -1, written)
    if (known := np.isfinite(values)).all() and series:
        return Counter(series, Samples(time, values, decimals))
    values[~known] = math.nan
    samples, columns = known.any(axis=1), known.any(axis=0)
    health.count("counter events without a number skipped", int((~samples).sum()))
    kept = np.ix_(samples, columns)
    return Counter(
        [series[column] for column in np.flatnonzero(columns)], Samples(time[samples], values[kept], decimals[kept])
    )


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
    return Counter(series, Samples(time, values, decimals))


def _limit(series: set[str], health: Health) -> list[str]:
    health.count(f"series past the first {MAX_SERIES} of a counter skipped", max(0, len(series) - MAX_SERIES))
    return sorted(series)[:MAX_SERIES]


def _decode_each(texts: Sequence[Raw], kind: type[T], default: T) -> list[T]:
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
