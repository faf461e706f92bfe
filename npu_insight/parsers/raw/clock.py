"""From counter ticks to wall time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ticks = NDArray[np.integer[Any]]
_LIMIT = 2.0**62


@dataclass(frozen=True)
class Clock:
    """A counter, tied to the host's monotonic clock at one instant."""

    mhz: float
    anchor_tick: int
    anchor_ns: int
    """The monotonic time of `anchor_tick`."""
    wall_offset: int
    """Unix time minus monotonic time, in ns."""

    def wall(self, ticks: Ticks) -> NDArray[np.int64]:
        """Unix time in whole ns."""
        if self.mhz == 1000:
            return self._since_anchor(ticks) + (self.anchor_ns + self.wall_offset)
        elapsed = np.floor(self._elapsed(ticks).clip(-_LIMIT, _LIMIT))
        return elapsed.astype(np.int64) + (self.anchor_ns + self.wall_offset)

    def span(self, first: Ticks, last: Ticks) -> NDArray[np.float64]:
        """The ns between two ticks, with the fraction that a sum of many spans needs."""
        return (last.astype(np.int64, copy=False) - first.astype(np.int64, copy=False)) * 1000.0 / self.mhz

    def monotonic(self, ticks: Ticks) -> NDArray[np.float64]:
        """Monotonic ns as a float. The vendor times tasks through it, so this gives its figures to the last digit."""
        return (self._elapsed(ticks) + self.anchor_ns).clip(-_LIMIT, _LIMIT)

    def _elapsed(self, ticks: Ticks) -> NDArray[np.float64]:
        return self._since_anchor(ticks) * 1000.0 / self.mhz

    def _since_anchor(self, ticks: Ticks) -> NDArray[np.int64]:
        # Signed, as ticks can precede the anchor, and before any float, which cannot hold a tick.
        return ticks.astype(np.int64, copy=False) - self.anchor_tick
