"""The device's asynchronous memory copies."""

import re
from dataclasses import dataclass

import numpy as np

from npu_insight.analysis.views.window import ALWAYS, Window
from npu_insight.arrays.types import Array
from npu_insight.compute import compute
from npu_insight.importing.card import Card
from npu_insight.queries.events import fields, named, threads, timeline_of
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.slices import Slices

_SIZE = re.compile("[0-9]{1,18}")
_SIZE_KEYS = ("size(b)", "data size(byte)")
_DIRECTION_KEYS = ("operation", "memcpy direction")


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
        sizes, names = await fields(card, slices, _SIZE_KEYS, _DIRECTION_KEYS)
        return await compute(20 * len(slices), lambda: _copies(slices, timeline.lane_numbers(slices.id), sizes, names))

    copies = await timeline.store.memo((memory_copies, card.profile.device_id), read)
    return copies[window.holds(copies.slices.start, copies.slices.end)]


def _copies(slices: Slices, lanes: Array, sizes: Array, names: Array) -> Copies:
    size_texts, size = _distinct_texts(sizes)
    amounts = np.array([int(found[0]) if (found := _SIZE.match(text)) else 0 for text in size_texts], np.int64)
    directions, direction = _distinct_texts(names)
    return Copies(slices, lanes, amounts[size], direction, directions)


def _distinct_texts(values: Array) -> tuple[list[str], Array]:
    """The distinct values as texts, in order, and each value's place among them."""
    texts, places = np.unique(
        np.array(["" if each is None else str(each) for each in values], "T"), return_inverse=True
    )
    return texts.tolist(), places
