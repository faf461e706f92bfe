"""Sampled values, before they are given a place on the timeline."""

from typing import NamedTuple

import numpy as np

from npu_insight.arrays.types import Array, Ints

MEGABYTE = 2**20


class Series(NamedTuple):
    """One counter lane, with a value for each of its quantities at each time."""

    name: str
    time: Ints
    values: dict[str, Array]


def per_second(name: str, time: Ints, amounts: dict[str, Array]) -> Series:
    """Rates, from the amounts counted since the sample before. The first sample has no such interval."""
    seconds = np.diff(time) / 1e9
    later = np.flatnonzero(seconds > 0)
    return Series(name, time[later + 1], {key: values[later + 1] / seconds[later] for key, values in amounts.items()})
