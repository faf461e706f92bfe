"""The arithmetic of the Details page."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from npu_insight.storage.operator.details import real, whole


def levels(values: Sequence[float]) -> list[int]:
    """Each value's standard score, through a sigmoid, in tenths: 5 is the mean. All 0 if the values are alike."""
    if len(set(values)) < 2:
        return [0] * len(values)
    mean = statistics.fmean(values)
    spread = math.hypot(*(value - mean for value in values)) / math.sqrt(len(values) - 1)
    return [int(5 + 5 * math.tanh((value - mean) / spread / 2)) for value in values]


def text_difference(ours: str, theirs: str) -> str:
    """One decimal less another, with three significant places after the point. `NA` counts as 0."""
    if not ours or not theirs:
        return ""
    first, second = (np.longdouble(0 if real(text) is None else text.strip()) for text in (ours, theirs))
    difference = first - second
    if not (fraction := abs(difference) % 1):
        return str(int(difference))
    places = 3 - int(np.log10(fraction))
    return np.format_float_positional(difference, places, unique=False).rstrip("0").rstrip(".")


def count_difference(ours: str, theirs: str) -> str:
    return str((whole(ours) or 0) - (whole(theirs) or 0))
