"""The stretch of time that a question is about."""

from typing import NamedTuple

from npu_insight.arrays.types import Array
from npu_insight.storage.timeline.reader import EARLIEST, LATEST


class Window(NamedTuple):
    """Absolute nanoseconds, both ends included. By default, all time."""

    start: int = EARLIEST
    end: int = LATEST

    def touches(self, start: Array, end: Array) -> Array:
        """For each event, whether any of it is inside. Such an event counts whole."""
        found: Array = (end >= self.start) & (start <= self.end)
        return found

    def holds(self, start: Array, end: Array) -> Array:
        """For each event, whether all of it is inside."""
        found: Array = (start >= self.start) & (end <= self.end)
        return found


ALWAYS = Window()
