"""Rounding for display, as SQL's ROUND does it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MICROSECOND = 1e3
MILLISECOND = 1e6
KILOBYTE = float(1 << 10)
MEGABYTE = float(1 << 20)

_SPLITTER = float(1 << 27) + 1


def rounded(values: NDArray[Any], digits: int) -> Floats:
    """The nearest number with so many decimals, and away from zero at an exact half. NaN stays.

    Unlike `numpy.round`, this judges the float itself, not its product with a power of ten, which may round to a half.
    """
    scale = 10.0**digits
    scaled = values * scale
    whole = np.rint(scaled)
    if len(halves := np.flatnonzero(np.abs(scaled - whole) == 0.5)):
        value, product = np.abs(values[halves]), np.abs(scaled[halves])
        high = value * _SPLITTER - (value * _SPLITTER - value)
        excess = (high * scale - product) + (value - high) * scale  # Dekker's exact product
        whole[halves] = np.copysign(product + np.where(excess < 0, -0.5, 0.5), scaled[halves])
    return np.asarray(whole / scale + 0.0)
