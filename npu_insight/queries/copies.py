"""The device's asynchronous memory copies."""

import re
from dataclasses import dataclass

import numpy as np

from npu_insight.analysis.views.window import ALWAYS, Window
from npu_insight.arrays.types import Array
from npu_insight.importing.card import Card
from npu_insight.queries.events import arguments, named, threads, timeline_of
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.slices import Slices

_SIZE = re.compile("[0-9]{1,18}")


@dataclass(frozen=True)
class Copies:
    slices: Slices
    lane: Array
    size: Array
    """Bytes; 0 where the profile does not say."""
    direction: Array
    """Its place in `directions`, which are in order."""
    directions: list[str]

    def __getitem__(self, rows: Array) -> "Copies":
        return Copies(self.slices[rows], self.lane[rows], self.size[rows], self.direction[rows], self.directions)


async def memory_copies(card: Card, window: Window = ALWAYS) -> Copies:
    """The copies that lie wholly inside the window."""
    timeline = await timeline_of(card)

    async def read() -> Copies:
        slices = await named(timeline, "^MEMCPY_ASYNC$", threads(card, timeline, Layer.HARDWARE, Layer.OTHER))
        fields = await arguments(card, slices)
        sizes = (_SIZE.match(str(each.get("size(b)"))) for each in fields)
        size = np.array([int(found[0]) if found else 0 for found in sizes], np.int64)
        names = np.array([str(each.get("operation", "")) for each in fields], object)
        directions, direction = np.unique(names, return_inverse=True)
        return Copies(slices, timeline.lane_numbers(slices.id), size, direction, directions.tolist())

    copies = await timeline.store.memo((memory_copies, card.profile.device_id), read)
    return copies[window.holds(copies.slices.start, copies.slices.end)]
