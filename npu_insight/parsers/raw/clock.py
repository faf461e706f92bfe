"""From counter ticks to wall time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from npu_insight.arrays.grouping import distinct
from npu_insight.arrays.types import Floats, Ints, Mask

Ticks = NDArray[np.integer[Any]]
_LIMIT_NS = 2**58
"""Nine years. A tick further from its anchor is damaged, and is held here so that no difference overflows."""
_EXACT_NS = 10**11
"""Below this, a float holds far more than the ps."""


@dataclass(frozen=True)
class Clock:
    """A counter, tied to the host's monotonic clock at one instant."""

    mhz: float
    anchor_tick: int
    anchor_ns: int
    """The monotonic time of `anchor_tick`."""
    wall_offset: int
    """Unix time minus monotonic time, in ns."""

    def wall(self, ticks: Ticks) -> Ints:
        """Unix time in whole ns."""
        elapsed: Ints
        if self.mhz == 1000:
            elapsed = self._since_anchor(ticks).clip(-_LIMIT_NS, _LIMIT_NS)
        else:
            elapsed = np.floor(self._elapsed(ticks)).astype(np.int64)
        return elapsed + (self.anchor_ns + self.wall_offset)

    def is_interval(self, first: Ticks, last: Ticks) -> Mask:
        """Which pairs of ticks are in order, and near enough to the capture to be real."""
        first, last, limit = self._since_anchor(first), self._since_anchor(last), _LIMIT_NS * self.mhz / 1000
        return (first > -limit) & (first <= last) & (last < limit)

    def span(self, first: Ticks, last: Ticks) -> Floats:
        """The ns between two ticks, with the fraction that a sum of many spans needs."""
        return (last.astype(np.int64, copy=False) - first.astype(np.int64, copy=False)) * 1000.0 / self.mhz

    def monotonic(self, ticks: Ticks) -> Floats:
        """Monotonic ns as a float. The vendor times tasks through it, so this gives its figures to the last digit."""
        return self._elapsed(ticks) + self.anchor_ns

    def monotonic_by_digits(self, ticks: Ticks) -> Floats:
        """The same as the vendor's C++ library gives it: to the ps, then summed from the lowest decimal digit up.

        Each sum rounds, by up to a ns on a host that has been up for months.
        """
        elapsed = self._elapsed(ticks)
        whole = np.floor(elapsed)
        carry, low = np.divmod(whole.astype(np.int64) + self.anchor_ns, _EXACT_NS)
        total: Floats = low + np.round(elapsed - whole, 3)
        highs, high = distinct(carry)
        for place in 10 ** np.arange(len(str(highs.max(initial=0)))):
            total += (highs.clip(0) // place % 10 * float(place * _EXACT_NS))[high]
        total += (highs.clip(max=0) * float(_EXACT_NS))[high]
        return total

    def _elapsed(self, ticks: Ticks) -> Floats:
        return (self._since_anchor(ticks) * 1000.0 / self.mhz).clip(-_LIMIT_NS, _LIMIT_NS)

    def _since_anchor(self, ticks: Ticks) -> Ints:
        # Signed, as ticks can precede the anchor, and before any float, which cannot hold a tick.
        return ticks.astype(np.int64, copy=False) - self.anchor_tick
