"""Rounding for display, as SQL's ROUND does it."""

import math

import numpy as np

from npu_insight.arrays.types import Array, Floats

MICROSECOND = 1e3
MILLISECOND = 1e6
KILOBYTE = float(1 << 10)
MEGABYTE = float(1 << 20)

_NUDGE = 1 + 4.5e-16
"""Lifts a decimal half, which a float may hold as just under it."""


def rounded(values: Array, digits: int) -> Floats:
    """To so many decimals, with a half going away from zero. NaN stays."""
    scaled = values * (10.0**digits * _NUDGE)
    scaled += np.copysign(0.5, scaled)
    np.trunc(scaled, out=scaled)
    scaled /= 10.0**digits
    scaled += 0.0  # no -0.0
    return np.asarray(scaled)


def hundredths(value: float) -> float:
    """To two decimals, as the tables show a figure: a half is rounded up."""
    return math.floor(value * 100 + 0.5) / 100
