"""The samples of counter events, whose `args` hold a value for each series."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from npu_insight.storage.health import Health
from npu_insight.storage.timeline.columns import Ints
from npu_insight.storage.timeline.model import Samples

MAX_SERIES = 256
_MAX_DECIMALS = 17
_VALUES = msgspec.json.Decoder(dict[str, msgspec.Raw])


class Counter(NamedTuple):
    """Some samples of one counter, with a column for each of `series`."""

    series: list[str]
    samples: Samples


def read_counter(time: Ints, codes: Ints, texts: Sequence[bytes], health: Health) -> Counter:
    """`codes` says which of `texts` is the `args` of each sample, so that equal ones are read once."""
    used, codes = np.unique(codes, return_inverse=True)
    rows = [_read_values(texts[code]) for code in used.tolist()]
    series = _limit({name for row in rows for name in row}, health)
    cells = np.array([[row.get(name, (math.nan, -1)) for name in series] for row in rows]).reshape(
        len(rows), len(series), 2
    )
    usable = np.array([bool(row) for row in rows])[codes]
    health.count("counter events without a number skipped", len(codes) - int(usable.sum()))
    codes = codes[usable]
    return Counter(series, Samples(time[usable], cells[:, :, 0][codes], cells[:, :, 1].astype(np.int8)[codes]))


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


def _read_values(args: bytes) -> dict[str, tuple[float, int]]:
    """Each member that is a number, or a string of one, with how many decimals it has."""
    try:
        members = _VALUES.decode(args)
    except (ValueError, RecursionError):
        return {}
    values = {}
    for name, raw in members.items():
        text = bytes(raw).strip(b'"')
        try:
            value = float(text)
        except ValueError:
            continue
        if math.isfinite(value):
            decimals = len(text.partition(b".")[2])
            values[name] = value, -1 if decimals > _MAX_DECIMALS or b"e" in text.lower() else decimals
    return values
