"""The stretch of time that a question is about."""

from typing import NamedTuple

from npu_insight.storage.timeline.reader import EARLIEST, LATEST
from npu_insight.storage.timeline.slices import Ints


class Window(NamedTuple):
    """Absolute nanoseconds, both ends included. By default, all time."""

    start: int = EARLIEST
    end: int = LATEST

    def touches(self, start: Ints, end: Ints) -> Ints:
        """For each event, whether any of it is inside. Such an event counts whole."""
        found: Ints = (end >= self.start) & (start <= self.end)
        return found

    def holds(self, start: Ints, end: Ints) -> Ints:
        """For each event, whether all of it is inside."""
        found: Ints = (start >= self.start) & (end <= self.end)
        return found


ALWAYS = Window()
